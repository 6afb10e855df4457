//! How values pass through loops and conditionals, as their [`RegionFlow`] describes it.
//!
//! A [`Link`] is one value that such an op hands on, with all operands that feed it and all names under which it
//! arrives:
//!
//! ```text
//! %sum = scf.for … iter_args(%partial = %zero) {      inputs:  the uses of %zero and %next
//!   scf.yield %next                                   outputs: %partial and %sum
//! }
//! ```
//!
//! Every input of a link may reach every output, so all of them have one type, and a pass changes them together.
//! Inputs and outputs are in program order: the first input of a loop is its initial value, and the first output is the
//! argument of its body.

use std::ops::Range;

use smallvec::SmallVec;
use smalti_ir::interfaces::RegionFlow;
use smalti_ir::{Ir, Op, Region, Type, Use, Value};
use smalti_passes::flow::{exits, transfers};

#[derive(Clone, Debug)]
pub struct Link {
    pub inputs: Vec<Use>,
    pub outputs: Vec<Value>,
}

impl Link {
    /// The values of the inputs.
    pub fn sources<'a>(&'a self, ir: &'a Ir) -> impl Iterator<Item = Value> + 'a {
        self.inputs.iter().map(|input| input.op.operands(ir)[input.index])
    }
}

/// An op that hands on some of its operands.
struct Sender {
    op: Op,
    operands: Range<usize>,
}

/// The arguments of a region, or without one the results of the op, from the position `first` on.
#[derive(PartialEq)]
struct Receiver {
    region: Option<Region>,
    first: usize,
}

/// The links that have the same senders and receivers, and differ only in their position.
struct Bundle {
    owner: Op,
    senders: SmallVec<[Sender; 2]>,
    receivers: SmallVec<[Receiver; 2]>,
}

fn bundles(ir: &Ir, owner: Op) -> Vec<Bundle> {
    let mut bundles: Vec<Bundle> = Vec::new();
    for op in std::iter::once(owner).chain(exits(ir, owner)) {
        let Some(transfers) = transfers(ir, owner, op, None) else { break };
        let Some(first) = transfers.first() else { continue };
        debug_assert!(transfers.iter().all(|it| it.operands == first.operands), "every way gets the same operands");
        let sender = Sender { op, operands: first.operands.clone() };
        let receivers = transfers.iter().map(|it| Receiver { region: it.target, first: it.first_input }).collect();
        match bundles.iter_mut().find(|bundle| bundle.receivers == receivers) {
            Some(bundle) => bundle.senders.push(sender),
            None => bundles.push(Bundle { owner, senders: SmallVec::from_iter([sender]), receivers }),
        }
    }
    bundles
}

impl Bundle {
    fn len(&self) -> usize {
        self.senders[0].operands.len()
    }

    fn link(&self, ir: &Ir, index: usize) -> Link {
        let input = |sender: &Sender| Use { op: sender.op, index: sender.operands.start + index };
        let output = |receiver: &Receiver| {
            let values = receiver.region.map_or(self.owner.results(ir), |region| region.arguments(ir));
            values[receiver.first + index]
        };
        Link { inputs: self.senders.iter().map(input).collect(), outputs: self.receivers.iter().map(output).collect() }
    }

    /// Adds a last link, whose inputs are all `placeholder`.
    fn append(self, ir: &mut Ir, ty: Type, placeholder: Value) -> Link {
        for Sender { op, operands } in &self.senders {
            debug_assert_eq!(operands.end, op.operands(ir).len(), "the operands that are handed on come last");
            ir.set_operands(*op, &[op.operands(ir), &[placeholder]].concat());
        }
        for receiver in &self.receivers {
            if let Some(entry) = receiver.region.and_then(|region| region.entry(ir)) {
                ir.add_argument(entry, ty, self.owner.loc(ir));
            } else {
                ir.add_results(self.owner, &[ty]);
            }
        }
        self.link(ir, self.len())
    }
}

/// The loop or conditional that `op` is, or of which it ends a block.
pub fn owner(ir: &Ir, op: Op) -> Option<Op> {
    let has_flow = |op: &Op| op.interface::<RegionFlow>(ir).is_some();
    if has_flow(&op) {
        return Some(op);
    }
    let is_exit = op.next(ir).is_none() && op.successors(ir).is_empty();
    if is_exit { op.parent_op(ir).filter(has_flow) } else { None }
}

/// Whether `op` is a loop or a conditional, or ends a block of one.
pub fn is_control(ir: &Ir, op: Op) -> bool {
    owner(ir, op).is_some()
}

/// The links of `op`; none unless it is a loop or a conditional.
pub fn of(ir: &Ir, op: Op) -> Vec<Link> {
    let mut links = Vec::new();
    for bundle in bundles(ir, op) {
        links.extend((0..bundle.len()).map(|index| bundle.link(ir, index)));
    }
    links
}

/// The bundle by which `value` arrives, and the index of its link there.
fn locate(ir: &Ir, value: Value) -> Option<(Bundle, usize)> {
    let (owner, region) = match value.defining_op(ir) {
        Some(op) => (op, None),
        None => {
            let entry = value.parent_block(ir).filter(|block| block.is_entry(ir))?;
            (entry.parent_op(ir)?, entry.parent_region(ir))
        }
    };
    bundles(ir, owner).into_iter().find_map(|bundle| {
        let receiver = bundle.receivers.iter().find(|receiver| receiver.region == region)?;
        let index = value.position(ir).checked_sub(receiver.first)?;
        (index < bundle.len()).then_some((bundle, index))
    })
}

/// The link by which `value` arrives, if it does by one.
pub fn behind(ir: &Ir, value: Value) -> Option<Link> {
    locate(ir, value).map(|(bundle, index)| bundle.link(ir, index))
}

/// Adds a link of the type `ty` beside the one by which `value` arrives. The caller must set its inputs.
pub fn add_beside(ir: &mut Ir, value: Value, ty: Type) -> Option<Link> {
    locate(ir, value).map(|(bundle, _)| bundle.append(ir, ty, value))
}

/// Makes `loop_op` carry one more value, which starts as `first`. The caller must set the other inputs.
pub fn carry(ir: &mut Ir, loop_op: Op, first: Value) -> Link {
    let entering = bundles(ir, loop_op).swap_remove(0);
    entering.append(ir, first.ty(ir), first)
}

pub fn set_input(ir: &mut Ir, input: Use, value: Value) {
    ir.set_operand(input.op, input.index, value);
}

#[cfg(test)]
mod tests {
    use hashbrown::HashSet;
    use smalti_passes::flow::region_links;

    use super::*;
    use crate::testing::parse;

    const NESTED: &str = "
        tt.func @f(%n: i32, %c: i1, %x: f32) {
          %for:2 = scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %x) -> (i32, f32) : i32 {
            %if = scf.if %c -> i32 { scf.yield %a : i32 } else { scf.yield %i : i32 }
            scf.if %c { }
            %while = scf.while (%p = %if, %q = %c) : (i32, i1) -> f32 {
              scf.condition(%q) %b : f32
            } do {
            ^body(%r: f32):
              scf.yield %n, %c : i32, i1
            }
            scf.yield %if, %while : i32, f32
          }
          tt.return
        }";

    #[test]
    fn links_pair_exactly_the_operands_and_values_that_the_interface_does() {
        let (ir, module) = parse(NESTED);
        let mut link_count = 0;
        for op in module.walk(&ir) {
            let mut pairs = HashSet::new();
            for link in of(&ir, op) {
                link_count += 1;
                for &output in &link.outputs {
                    assert_eq!(behind(&ir, output).unwrap().outputs, link.outputs);
                    pairs.extend(link.inputs.iter().map(|input| (input.op, input.index, output)));
                }
            }
            let expected = region_links(&ir, op).into_iter().map(|(input, output)| (input.op, input.index, output));
            assert_eq!(pairs, expected.collect());
        }
        assert_eq!(link_count, 6);
    }

    #[test]
    fn a_link_can_be_added_beside_any_other() {
        let (mut ir, module) = parse(NESTED);
        let condition = module.children(&ir).next().unwrap().regions(&ir)[0].arguments(&ir)[1];
        let links: Vec<Link> = module.walk(&ir).flat_map(|op| of(&ir, op)).collect();
        for link in links {
            let added = add_beside(&mut ir, link.outputs[0], Type::I1).unwrap();
            assert_eq!(added.outputs.len(), link.outputs.len());
            for input in added.inputs {
                set_input(&mut ir, input, condition);
            }
            ir.verify(module).unwrap();
        }
    }
}
