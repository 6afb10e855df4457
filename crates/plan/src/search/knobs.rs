//! The *knobs* of a search, which are the shardings that it may choose: one for each set of arguments that are alike,
//! and one for each site.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::classes::{ClassId, ClassList, Classes};
use crate::mesh::{AxisId, AxisRef, DimSpec, Spec};
use crate::plan::Choice;
use crate::problem::Problem;
use crate::program::{Dims, Kind, NodeId, PortId};

/// The axes that cut each dimension, from major to minor.
pub type Cuts = Vec<SmallVec<[AxisId; 2]>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KnobKind {
    Weight,
    /// It has the dimensions of a weight, as the state of an optimizer does.
    State,
    /// Any other argument.
    Input,
    /// The site of this number. It may also be left to propagation.
    Site(usize),
}

pub struct Knob {
    pub kind: KnobKind,
    pub dims: Dims,
    pub classes: ClassList,
    /// The size of the largest tensor that it stands for.
    pub bytes: u64,
    /// Its arguments, and the results that take their place in the next step.
    pub ports: Vec<PortId>,
    nodes: Vec<NodeId>,
}

impl Knob {
    pub fn is_site(&self) -> bool {
        matches!(self.kind, KnobKind::Site(_))
    }

    /// Whether the two are a weight and its state, which mostly should be cut alike.
    pub fn is_tied_to(&self, other: &Self) -> bool {
        let is_model = |knob: &Self| matches!(knob.kind, KnobKind::Weight | KnobKind::State);
        is_model(self) && is_model(other) && self.dims == other.dims && self.classes == other.classes
    }

    pub fn position_of(&self, class: ClassId) -> Option<usize> {
        self.classes.iter().position(|&own| own == class)
    }
}

/// The placeholders of each site.
pub fn site_nodes(problem: &Problem, sites: usize) -> Vec<Vec<NodeId>> {
    let mut nodes = vec![Vec::new(); sites];
    for id in problem.nodes() {
        if let Some(site) = problem.spec(id).and_then(|spec| spec.site) {
            nodes[site as usize].push(id);
        }
    }
    nodes
}

pub fn find(problem: &Problem, classes: &Classes, site_nodes: &[Vec<NodeId>]) -> Vec<Knob> {
    let program = &problem.program;
    let is_free = |node: NodeId| !program.is_scalar(node) && problem.spec(node).is_none();
    let likeness = |node: NodeId| (program.dims(node).clone(), classes.of(node));
    let knob = |kind: KnobKind, node: NodeId| {
        let (dims, classes) = likeness(node);
        Knob { kind, dims, classes, bytes: 0, ports: Vec::new(), nodes: Vec::new() }
    };
    let arguments = || problem.ports().filter(|(_, port)| !port.is_result);
    let of_weights: HashSet<_> =
        arguments().filter(|&(id, _)| problem.weights.is_weight[id]).map(|(_, port)| likeness(port.node)).collect();
    // The result that updates an argument must come back as that argument is given.
    let updated: HashMap<NodeId, PortId> = problem
        .standing_arguments()
        .filter_map(|(id, _)| Some((problem.port(problem.weights.updates[id]?).node, id)))
        .collect();

    let mut knobs: Vec<Knob> = Vec::new();
    let mut positions = HashMap::new();
    for (id, port) in problem.ports().filter(|(_, port)| is_free(port.node)) {
        let argument = if port.is_result { updated.get(&port.node).copied() } else { Some(id) };
        let node = argument.map_or(port.node, |argument| problem.port(argument).node);
        let kind = match (argument, of_weights.contains(&likeness(node))) {
            (Some(argument), _) if problem.weights.is_weight[argument] => KnobKind::Weight,
            (_, true) => KnobKind::State,
            (Some(_), false) => KnobKind::Input,
            (None, false) => continue,
        };
        let position = *positions.entry((kind, likeness(node))).or_insert(knobs.len());
        if position == knobs.len() {
            knobs.push(knob(kind, node));
        }
        knobs[position].ports.push(id);
        knobs[position].nodes.push(port.node);
    }
    for (site, nodes) in site_nodes.iter().enumerate() {
        if let Some(&first) = nodes.first() {
            knobs.push(Knob { nodes: nodes.clone(), ..knob(KnobKind::Site(site), first) });
        }
    }
    for knob in &mut knobs {
        knob.nodes.sort();
        knob.nodes.dedup();
        knob.bytes = knob.nodes.iter().map(|&node| program.shape(node).bytes()).max().unwrap_or(0);
    }
    knobs
}

/// The choice in which each knob has its `cuts`, or none.
pub fn choice(problem: &Problem, knobs: &[Knob], sizes: &[i64], cuts: &[Option<Cuts>]) -> Choice {
    let program = &problem.program;
    let mut choice = Choice::with_sizes(sizes.to_vec());
    // Shardy copies a constraint to its operand, unless that has a sharding or another constraint disagrees.
    let mut demands: Vec<(NodeId, Option<&Cuts>)> = Vec::new();
    for (knob, cuts) in knobs.iter().zip(cuts).filter_map(|(knob, cuts)| Some((knob, cuts.as_ref()?))) {
        choice.pins.push((knob.nodes.clone(), spec(cuts)));
        if !knob.is_site() {
            continue;
        }
        for &node in &knob.nodes {
            let operand = program.operands(node)[0];
            let is_edge = matches!(program.kind(operand), Kind::Carried | Kind::Exit | Kind::Argument { .. });
            match demands.iter_mut().find(|(known, _)| *known == operand) {
                Some((_, demand)) if *demand == Some(cuts) => {}
                Some((_, demand)) => *demand = None,
                None if is_edge || problem.spec(operand).is_some() => {}
                None => demands.push((operand, Some(cuts))),
            }
        }
    }
    choice.pins.extend(demands.into_iter().filter_map(|(operand, cuts)| Some((vec![operand], spec(cuts?)))));
    choice
}

fn spec(cuts: &Cuts) -> Spec {
    let dim = |axes: &SmallVec<[AxisId; 2]>| DimSpec {
        axes: axes.iter().map(|&axis| AxisRef { axis, part: None }).collect(),
        ..DimSpec::default()
    };
    Spec { dims: cuts.iter().map(dim).collect(), ..Spec::default() }
}
