//! Where the IR keeps the sharding of each value and function result, and how to read and change it there.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use smalti_ir::{Attr, Definition, Dict, Function, Ir, Op, Result, Type, Value, error, symbols};
use smalti_stablehlo::stablehlo::AsyncStartOp;

use crate::dataflow;
use crate::dialect::{ManualComputationOp, MeshAttr, MeshOp, OpKind, ShardingPerValueAttr, TensorShardingAttr};
use crate::manual::ManualAxes;
use crate::model::{Layout, MeshRef};

/// The attribute in which ops of other dialects, and the arguments and results of functions, carry their shardings.
pub const SHARDING: &str = "sdy.sharding";

pub(crate) type Shardings = SmallVec<[Option<TensorShardingAttr>; 2]>;

/// The sharding of `value`, wherever it is stored. A value that has none is replicated, or yet to be decided.
///
/// An argument of a manual computation's body is sharded only along the axes that are free there.
pub fn sharding_of(ir: &Ir, value: Value) -> Option<TensorShardingAttr> {
    let (list, index) = List::holding(ir, holder(ir, value))?;
    list.get(ir, index)
}

/// The sharding of the result at `index` of `function`.
pub fn result_sharding(ir: &Ir, function: impl Into<Op>, index: usize) -> Option<TensorShardingAttr> {
    List::FunctionResults(function.into()).get(ir, index)
}

/// Gives `value` a sharding. The other results of its op, if they have none, get open ones.
pub fn set_sharding(ir: &mut Ir, value: Value, sharding: TensorShardingAttr) -> Result<()> {
    match List::holding(ir, holder(ir, value)) {
        Some((list, index)) => list.update(ir, [(index, sharding)]),
        None => Err(error!("the arguments of this region cannot have a sharding").at(value.loc(ir).position(ir))),
    }
}

/// Gives the result at `index` of `function` a sharding.
pub fn set_result_sharding(
    ir: &mut Ir,
    function: impl Into<Op>,
    index: usize,
    sharding: TensorShardingAttr,
) -> Result<()> {
    List::FunctionResults(function.into()).update(ir, [(index, sharding)])
}

/// The mesh of a sharding that is used in or at `op`.
pub fn mesh_of(ir: &Ir, op: impl Into<Op>, sharding: TensorShardingAttr) -> Option<MeshAttr> {
    match sharding.mesh_name(ir) {
        Some(name) => Some(symbols::lookup(ir, op.into(), name)?.cast::<MeshOp>(ir)?.mesh(ir)),
        None => MeshAttr::cast(ir, sharding.mesh_or_ref(ir)),
    }
}

/// The type of each device's piece of a value of type `ty` that is sharded so in or at `op`. Uneven pieces are padded.
pub fn local_type(ir: &Ir, op: impl Into<Op>, ty: Type, sharding: Option<TensorShardingAttr>) -> Result<Type> {
    let (Some(sharding), Some(shape)) = (sharding, ty.shape(ir)) else { return Ok(ty) };
    Ok(ty.with_shape(ir, &sharding.local_shape(ir, mesh_ref(ir, op.into(), sharding)?.attr, shape)?))
}

pub(crate) fn mesh_ref(ir: &Ir, op: Op, sharding: TensorShardingAttr) -> Result<MeshRef> {
    let reference = sharding.mesh_or_ref(ir);
    let attr =
        mesh_of(ir, op, sharding).ok_or_else(|| op.error(ir, format!("there is no mesh {}", reference.display(ir))))?;
    Ok(MeshRef { reference, attr })
}

/// Resolves a sharding that is used in or at `op`.
pub(crate) fn decode(ir: &Ir, op: Op, sharding: TensorShardingAttr) -> Result<Layout> {
    Layout::decode(ir, sharding, mesh_ref(ir, op, sharding)?).map_err(|error| op.blame(ir, error))
}

/// The layout of a value that is used in or at `op`.
pub(crate) fn layout_of(ir: &Ir, op: Op, value: Value) -> Result<Option<Layout>> {
    sharding_of(ir, value).map(|sharding| decode(ir, op, sharding)).transpose()
}

/// Whatever has no shape is sharded like a scalar.
pub(crate) fn rank(ir: &Ir, ty: Type) -> usize {
    ty.rank(ir).unwrap_or(0)
}

/// The value whose stored sharding counts for `value`.
pub(crate) fn holder(ir: &Ir, value: Value) -> Value {
    if let Some(owner) = dataflow::owner(ir, value) {
        return dataflow::edge_op(ir, owner).map_or(owner, |edge| edge.result(ir));
    }
    match value.definition(ir) {
        Definition::Argument(block, index) => {
            let start = block.parent_op(ir).filter(|op| op.is::<AsyncStartOp>(ir));
            start.and_then(|start| start.operands(ir).get(index)).map_or(value, |&operand| holder(ir, operand))
        }
        Definition::Result(..) => value,
    }
}

/// Shardings that are stored together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum List {
    Results(Op),
    /// Of a function, or of the body of a computation.
    Arguments(Op),
    FunctionResults(Op),
}

/// The form in which a list is stored.
enum Store {
    /// An inherent attribute with the only sharding.
    Single(&'static str),
    /// An attribute with a sharding for every value.
    PerValue(&'static str),
    /// An entry in a dictionary for each value.
    Signature(Function),
    Nowhere,
}

impl List {
    pub fn holding(ir: &Ir, value: Value) -> Option<(Self, usize)> {
        match value.definition(ir) {
            Definition::Result(op, index) => Some((Self::Results(op), index)),
            Definition::Argument(block, index) => {
                let list = Self::Arguments(block.parent_op(ir).filter(|_| block.is_entry(ir))?);
                (!matches!(list.store(ir), Store::Nowhere)).then_some((list, index))
            }
        }
    }

    pub fn op(self) -> Op {
        let (Self::Results(op) | Self::Arguments(op) | Self::FunctionResults(op)) = self;
        op
    }

    fn store(self, ir: &Ir) -> Store {
        let op = self.op();
        match (self, OpKind::of(ir, op)) {
            (Self::Results(_), None) => Store::PerValue(SHARDING),
            (Self::Results(_), Some(OpKind::ManualComputation | OpKind::NamedComputation)) => {
                Store::PerValue("out_shardings")
            }
            (Self::Results(_), Some(OpKind::ShardingConstraint | OpKind::Reshard | OpKind::DataFlowEdge)) => {
                Store::Single("sharding")
            }
            (Self::Results(_), _) if op.def(ir).is_in("Collective") => Store::Single("out_sharding"),
            (Self::Results(_), _) => Store::PerValue(SHARDING),
            (Self::Arguments(_), Some(OpKind::ManualComputation | OpKind::NamedComputation)) => {
                Store::PerValue("in_shardings")
            }
            _ => Function::of(ir, op).map_or(Store::Nowhere, Store::Signature),
        }
    }

    /// Whether one value of the list can have a sharding only if all do.
    pub fn is_all_or_none(self, ir: &Ir) -> bool {
        matches!(self.store(ir), Store::PerValue(_))
    }

    pub fn types(self, ir: &Ir) -> SmallVec<[Type; 2]> {
        match (self, self.store(ir)) {
            (Self::Results(op), _) => op.result_types(ir).collect(),
            (Self::Arguments(_), Store::Signature(function)) => function.inputs(ir).into(),
            (Self::FunctionResults(_), Store::Signature(function)) => function.outputs(ir).into(),
            (Self::Arguments(op), _) => ir.types_of(dataflow::body_arguments(ir, op)).collect(),
            (Self::FunctionResults(_), _) => SmallVec::new(),
        }
    }

    fn dict(self, ir: &Ir, function: Function, index: usize) -> Dict {
        if matches!(self, Self::Arguments(_)) {
            function.argument_attrs(ir, index)
        } else {
            function.result_attrs(ir, index)
        }
    }

    /// Changes the dictionary of each argument or result of a function, and stores them all at once.
    pub fn edit_dicts(self, ir: &mut Ir, mut edit: impl FnMut(&Ir, usize, Dict) -> Result<Dict>) -> Result<()> {
        let Store::Signature(function) = self.store(ir) else { return Ok(()) };
        let old: Vec<Dict> = (0..self.types(ir).len()).map(|index| self.dict(ir, function, index)).collect();
        let new = old.iter().enumerate().map(|(index, &dict)| edit(ir, index, dict)).collect::<Result<Vec<_>>>()?;
        match self {
            _ if new == old => {}
            Self::Arguments(_) => function.set_argument_attrs(ir, &new),
            _ => function.set_result_attrs(ir, &new),
        }
        Ok(())
    }

    /// The manual computation whose own axes are hidden from the values of this list.
    fn manual(self, ir: &Ir) -> Option<ManualComputationOp> {
        if let Self::Arguments(op) = self { op.cast(ir) } else { None }
    }

    pub fn get(self, ir: &Ir, index: usize) -> Option<TensorShardingAttr> {
        match self.store(ir) {
            Store::Single(name) => TensorShardingAttr::cast(ir, self.op().attr(ir, name)?),
            Store::Signature(function) => {
                TensorShardingAttr::cast(ir, self.dict(ir, function, index).get(ir, SHARDING)?)
            }
            Store::PerValue(name) => {
                let op = self.op();
                let attr = if name == SHARDING { op.discardable_attrs(ir).get(ir, name) } else { op.attr(ir, name) };
                let stored = ShardingPerValueAttr::cast(ir, attr?)?.shardings(ir).get(index)?;
                match self.manual(ir) {
                    Some(manual) => {
                        Some(ManualAxes::of(ir, manual).ok()?.hide(&decode(ir, op, stored).ok()?).encode(ir))
                    }
                    None => Some(stored),
                }
            }
            Store::Nowhere => None,
        }
    }

    pub fn read(self, ir: &Ir) -> Shardings {
        (0..self.types(ir).len()).map(|index| self.get(ir, index)).collect()
    }

    pub fn update(self, ir: &mut Ir, changes: impl IntoIterator<Item = (usize, TensorShardingAttr)>) -> Result<()> {
        let mut shardings = self.read(ir);
        for (index, sharding) in changes {
            let place =
                shardings.get_mut(index).ok_or_else(|| self.op().error(ir, format!("there is no value {index}")))?;
            *place = Some(sharding);
        }
        self.write(ir, &shardings)
    }

    /// Replaces the whole list. Where all values need a sharding if one has it, gaps are filled with open ones.
    pub fn write(self, ir: &mut Ir, shardings: &[Option<TensorShardingAttr>]) -> Result<()> {
        let (op, example) = (self.op(), shardings.iter().flatten().next());
        match (self.store(ir), example) {
            (Store::Signature(_), _) => {
                return self
                    .edit_dicts(ir, |ir, index, dict| Ok(dict.with(ir, SHARDING, shardings[index].map(Attr::from))));
            }
            (Store::Single(name), Some(&sharding)) => ir.set_attr(op, name, sharding),
            (Store::PerValue(name), Some(&example)) => {
                let mut all = completed(ir, shardings, &self.types(ir), example);
                if let Some(manual) = self.manual(ir) {
                    let axes = ManualAxes::of(ir, manual)?;
                    for (inner, outer) in all.iter_mut().zip(manual.in_shardings(ir).shardings(ir)) {
                        *inner = axes.restore(&decode(ir, op, *inner)?, &decode(ir, op, outer)?).encode(ir);
                    }
                }
                ir.set_attr(op, name, ShardingPerValueAttr::new_unchecked(ir, &all));
            }
            _ => {}
        }
        Ok(())
    }
}

/// A sharding for each argument or each result of a function, if any of them lies on a real mesh.
pub(crate) fn signature(ir: &Ir, list: List) -> Option<SmallVec<[TensorShardingAttr; 2]>> {
    let shardings = list.read(ir);
    let example = shardings.iter().flatten().find(|&&sharding| !is_single_device(ir, list.op(), sharding))?;
    Some(completed(ir, &shardings, &list.types(ir), *example))
}

pub(crate) fn is_single_device(ir: &Ir, op: Op, sharding: TensorShardingAttr) -> bool {
    sharding.rank(ir) == 0 && mesh_of(ir, op, sharding).is_some_and(|mesh| mesh.single_device_id(ir).is_some())
}

/// Whether every device holds the same data under both shardings, which are used in or at `op`.
pub(crate) fn equivalent(
    ir: &Ir,
    op: Op,
    first: Option<TensorShardingAttr>,
    second: Option<TensorShardingAttr>,
) -> Result<bool> {
    let layout = |sharding: Option<_>| sharding.map(|sharding| decode(ir, op, sharding)).transpose();
    Ok(first == second || Layout::equivalent(layout(first)?.as_ref(), layout(second)?.as_ref()))
}

/// Changes to many lists, each of which is then written once.
#[derive(Default)]
pub(crate) struct Batch {
    lists: Vec<(List, Vec<(usize, TensorShardingAttr)>)>,
    positions: HashMap<List, usize>,
}

impl Batch {
    pub fn set(&mut self, (list, index): (List, usize), sharding: TensorShardingAttr) {
        let position = *self.positions.entry(list).or_insert_with(|| {
            self.lists.push((list, Vec::new()));
            self.lists.len() - 1
        });
        self.lists[position].1.push((index, sharding));
    }

    pub fn apply(self, ir: &mut Ir) -> Result<()> {
        self.lists.into_iter().try_for_each(|(list, changes)| list.update(ir, changes))
    }
}

/// Fills the gaps in `shardings` with open ones on the mesh of `example`.
fn completed(
    ir: &Ir,
    shardings: &[Option<TensorShardingAttr>],
    types: &[Type],
    example: TensorShardingAttr,
) -> SmallVec<[TensorShardingAttr; 2]> {
    let fill = |(sharding, &ty): (&Option<_>, _)| sharding.unwrap_or_else(|| example.blank(ir, rank(ir, ty), false));
    shardings.iter().zip(types).map(fill).collect()
}

/// The distinct shardings in `root`, in the order of the text.
pub(crate) fn distinct(ir: &Ir, root: Op) -> Vec<TensorShardingAttr> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut add = |attr: Attr| {
        if seen.insert(attr) {
            let attr = attr.as_dict(ir).map_or(Some(attr), |dict| dict.get(ir, SHARDING));
            found.extend(attr.and_then(|attr| TensorShardingAttr::cast(ir, attr)));
            found.extend(
                attr.and_then(|attr| ShardingPerValueAttr::cast(ir, attr))
                    .into_iter()
                    .flat_map(|list| list.shardings(ir)),
            );
        }
    };
    for op in root.walk(ir) {
        if OpKind::of(ir, op).is_some() {
            op.properties(ir).iter().flatten().for_each(|&attr| add(attr));
        } else if let Some(function) = Function::of(ir, op) {
            (0..function.inputs(ir).len()).for_each(|index| add(function.argument_attrs(ir, index).into()));
            (0..function.outputs(ir).len()).for_each(|index| add(function.result_attrs(ir, index).into()));
        }
        if !op.discardable_attrs(ir).is_empty() {
            add(op.discardable_attrs(ir).into());
        }
    }
    let mut seen = HashSet::new();
    found.retain(|&sharding| seen.insert(sharding));
    found
}

/// Replaces every sharding in `root`. `change` sees each distinct sharding once.
pub(crate) fn map_all(ir: &mut Ir, root: Op, change: impl Fn(Layout) -> Layout) -> Result<()> {
    map_all_attrs(ir, root, |ir, op, sharding| Ok(change(decode(ir, op, sharding)?).encode(ir)))
}

/// [`map_all`] for shardings whose mesh need not exist.
pub(crate) fn map_all_attrs(
    ir: &mut Ir,
    root: Op,
    change: impl FnMut(&Ir, Op, TensorShardingAttr) -> Result<TensorShardingAttr>,
) -> Result<()> {
    let mut mapper = Mapper { change, known: HashMap::new() };
    for op in root.walk(ir).collect::<Vec<_>>() {
        if OpKind::of(ir, op).is_some() {
            for slot in 0..op.properties(ir).len() {
                let mapped = op.properties(ir)[slot].map(|attr| mapper.map(ir, op, attr)).transpose()?;
                ir.set_property(op, slot, mapped);
            }
        } else if Function::of(ir, op).is_some() {
            for list in [List::Arguments(op), List::FunctionResults(op)] {
                list.edit_dicts(ir, |ir, _, dict| mapper.map_dict(ir, op, dict))?;
            }
        }
        let dict = mapper.map_dict(ir, op, op.discardable_attrs(ir))?;
        if dict != op.discardable_attrs(ir) {
            ir.set_discardable_attrs(op, dict);
        }
    }
    Ok(())
}

struct Mapper<F> {
    change: F,
    known: HashMap<Attr, Attr>,
}

impl<F: FnMut(&Ir, Op, TensorShardingAttr) -> Result<TensorShardingAttr>> Mapper<F> {
    fn map_dict(&mut self, ir: &Ir, op: Op, dict: Dict) -> Result<Dict> {
        if dict.is_empty() {
            return Ok(dict);
        }
        if let Some(known) = self.known.get(&Attr::from(dict)).and_then(|known| known.as_dict(ir)) {
            return Ok(known);
        }
        let mapped = dict.with(ir, SHARDING, dict.get(ir, SHARDING).map(|attr| self.map(ir, op, attr)).transpose()?);
        self.known.insert(dict.into(), mapped.into());
        Ok(mapped)
    }

    fn map(&mut self, ir: &Ir, op: Op, attr: Attr) -> Result<Attr> {
        if let Some(list) = ShardingPerValueAttr::cast(ir, attr) {
            let mapped = list.shardings(ir).iter().map(|sharding| self.map_sharding(ir, op, sharding));
            return Ok(ShardingPerValueAttr::new_unchecked(ir, &mapped.collect::<Result<Vec<_>>>()?).into());
        }
        TensorShardingAttr::cast(ir, attr)
            .map_or(Ok(attr), |sharding| self.map_sharding(ir, op, sharding).map(Attr::from))
    }

    fn map_sharding(&mut self, ir: &Ir, op: Op, sharding: TensorShardingAttr) -> Result<TensorShardingAttr> {
        if let Some(known) =
            self.known.get(&Attr::from(sharding)).and_then(|&known| TensorShardingAttr::cast(ir, known))
        {
            return Ok(known);
        }
        let mapped = (self.change)(ir, op, sharding)?;
        self.known.insert(sharding.into(), mapped.into());
        Ok(mapped)
    }
}
