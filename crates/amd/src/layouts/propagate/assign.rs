//! Choosing a layout for each value that is not to be rematerialized.
//!
//! Layouts flow forwards from the results of anchors, and a heavier one replaces a lighter. Weights only grow and there
//! are finitely many, so that comes to an end. A value that no anchor reaches, but that cannot be rematerialized
//! either, such as a sum that a loop carries, takes the layout that its users ask for, and that flows forwards in turn.
//!
//! Across a loop or a branch, layouts follow its [`links`]: all the outputs of one link get the same layout.

use smalti_ir::{Ir, Op, Result, Value};
use smalti_triton::ttg;

use super::{Candidate, Candidates, Propagation, Weight, tensors_among};
use crate::analysis::links;
use crate::kind::Kind;
use crate::layouts::rules::{backward, forward, is_matrix};
use crate::tensors::{count, is_tensor, layout};

impl Propagation {
    pub(super) fn assign_layouts(&mut self, ir: &Ir) -> Result<()> {
        self.assign_to_anchors(ir);
        self.propagate_forwards(ir)?;

        let required = self.values_that_need_a_layout(ir);
        for &value in &required {
            if self.assigned.get(value).is_none() {
                self.assign_by_demand(ir, value)?;
                self.propagate_forwards(ir)?;
            }
        }
        debug_assert!(required.iter().all(|&value| self.assigned.get(value).is_some()), "the rest is rematerialized");
        Ok(())
    }

    fn assign_to_anchors(&mut self, ir: &Ir) {
        for &op in self.ops.iter().filter(|&&op| self.anchors.contains(op)) {
            let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
            for &value in arguments.chain(op.results(ir)) {
                let Some(layout) = layout(ir, value) else { continue };
                let weight = Weight { is_matrix: is_matrix(ir, layout), elements: count(ir, value) };
                self.assigned.offer([value], Candidate { layout, weight });
            }
        }
    }

    /// The tensors that cannot be rematerialized, in program order.
    fn values_that_need_a_layout(&self, ir: &Ir) -> Vec<Value> {
        let mut values = Vec::new();
        for &op in self.ops.iter().filter(|&&op| !self.can_rematerialize(ir, op)) {
            values.extend(links::of(ir, op).iter().map(|link| link.outputs[0]).filter(|&value| is_tensor(ir, value)));
            values.extend(tensors_among(ir, op.results(ir)));
        }
        values
    }

    /// Gives `value`, with the values that must share its layout, the one that their users ask for most.
    fn assign_by_demand(&mut self, ir: &Ir, value: Value) -> Result<()> {
        let demands = self.demands(ir)?;
        let wanted = |values: &[Value]| demands.heaviest(values).map(|candidate| candidate.layout);
        let (values, layout) = match (links::behind(ir, value), value.defining_op(ir)) {
            (Some(link), _) => {
                let layout = self.or_default(ir, wanted(&link.outputs), value)?;
                (link.outputs, layout)
            }
            (None, Some(op)) => (op.results(ir).to_vec(), self.layouts_for(ir, op, wanted(op.results(ir)))?.results),
            (None, None) => unreachable!("only links and results need a layout"),
        };
        // With no weight, it gives way to any layout that an anchor sends later.
        self.assigned.offer(values, Candidate { layout, weight: Weight::default() });
        Ok(())
    }

    fn propagate_forwards(&mut self, ir: &Ir) -> Result<()> {
        loop {
            let mut has_changed = false;
            for &op in self.ops.iter().filter(|&&op| !self.anchors.contains(op)) {
                if links::is_control(ir, op) {
                    for link in links::of(ir, op) {
                        let sources: Vec<Value> = link.sources(ir).collect();
                        if let Some(candidate) = self.assigned.heaviest(&sources) {
                            has_changed |= self.assigned.offer(link.outputs, candidate);
                        }
                    }
                } else if let Some(candidate) = self.candidate_for_results(ir, op)? {
                    has_changed |= self.assigned.offer(op.results(ir).iter().copied(), candidate);
                }
            }
            if !has_changed {
                return Ok(());
            }
        }
    }

    /// The layout that the operands of `op` send to its results, if that is heavier than the one they have.
    fn candidate_for_results(&self, ir: &Ir, op: Op) -> Result<Option<Candidate>> {
        let Some(first) = tensors_among(ir, op.results(ir)).next() else { return Ok(None) };
        let Some(Candidate { layout, weight }) = self.assigned.heaviest(op.operands(ir)) else { return Ok(None) };
        // A layout that was chosen for a small tensor does not suit a large one.
        let outgrows = Kind::of(ir, op) == Kind::Broadcast && count(ir, first) > weight.elements && !weight.is_matrix;
        if outgrows || self.assigned.get(first).is_some_and(|old| old.weight >= weight) {
            return Ok(None);
        }
        let layout = forward(ir, op, layout).map_err(|error| op.blame(ir, error))?;
        Ok(layout.map(|layout| Candidate { layout, weight }))
    }

    /// The layouts in which values are needed, from one pass backwards.
    fn demands(&self, ir: &Ir) -> Result<Candidates> {
        let mut demands = Candidates::default();
        let needed = |demands: &Candidates, values: &[Value]| {
            self.assigned.heaviest(values).or_else(|| demands.heaviest(values))
        };
        for &op in self.ops.iter().rev() {
            if let Some(layouts) = self.anchors.operand_layouts(op) {
                // Operands of dots ask for nothing: they take many registers, and are converted where they are used.
                for (index, layout) in layouts.filter(|&(_, layout)| ttg::DotOperandAttr::cast(ir, layout).is_none()) {
                    let value = op.operands(ir)[index];
                    let weight = Weight { is_matrix: false, elements: count(ir, value) };
                    demands.offer([value], Candidate { layout, weight });
                }
            } else if let Some(owner) = links::owner(ir, op) {
                // A loop is met twice: at its end for the demands on its results, at its start for those of its body.
                for link in links::of(ir, owner) {
                    if let Some(candidate) = needed(&demands, &link.outputs) {
                        demands.offer(link.sources(ir), candidate);
                    }
                }
            } else if let Some(candidate) = needed(&demands, op.results(ir))
                && let Some(layout) = backward(ir, op, candidate.layout)?
            {
                demands.offer(tensors_among(ir, op.operands(ir)), Candidate { layout, ..candidate });
            }
        }
        Ok(demands)
    }
}
