//! How values pass through `scf.for`, `scf.if` and `scf.while`.

use smalti_ir::{Block, Ir, Op, Type, Use, Value};

/// One value that a loop or a conditional hands on: where it comes from, and the names under which it arrives.
#[derive(Clone, Debug)]
pub struct Link {
    pub inputs: Vec<Use>,
    pub outputs: Vec<Value>,
}

impl Link {
    pub fn sources<'a>(&'a self, ir: &'a Ir) -> impl Iterator<Item = Value> + 'a {
        self.inputs.iter().map(|input| input.op.operands(ir)[input.index])
    }
}

/// Links that begin and end at the same places.
struct Bundle {
    /// Each op, and how many of its operands come before those of the links.
    inputs: Vec<(Op, usize)>,
    /// The same for the arguments of a block.
    block: Option<(Block, usize)>,
    has_results: bool,
}

fn bundles(ir: &Ir, op: Op) -> Vec<Bundle> {
    let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
    let ends: Vec<Op> = blocks.iter().filter_map(|block| block.last_op(ir)).collect();
    match (op.name(ir), &blocks[..], &ends[..]) {
        ("scf.for", &[body], &[end]) => {
            vec![Bundle { inputs: vec![(op, 3), (end, 0)], block: Some((body, 1)), has_results: true }]
        }
        ("scf.if", _, [_, ..]) => {
            vec![Bundle { inputs: ends.iter().map(|&end| (end, 0)).collect(), block: None, has_results: true }]
        }
        ("scf.while", &[test, body], &[condition, end]) => vec![
            Bundle { inputs: vec![(op, 0), (end, 0)], block: Some((test, 0)), has_results: false },
            Bundle { inputs: vec![(condition, 1)], block: Some((body, 0)), has_results: true },
        ],
        _ => Vec::new(),
    }
}

impl Bundle {
    fn len(&self, ir: &Ir) -> usize {
        self.inputs[0].0.operands(ir).len() - self.inputs[0].1
    }

    fn link(&self, ir: &Ir, owner: Op, index: usize) -> Link {
        let argument = self.block.map(|(block, skipped)| block.arguments(ir)[skipped + index]);
        Link {
            inputs: self.inputs.iter().map(|&(op, skipped)| Use { op, index: skipped + index }).collect(),
            outputs: argument.into_iter().chain(self.has_results.then(|| owner.results(ir)[index])).collect(),
        }
    }
}

/// Whether `op` is a loop or a conditional, or ends a block of one.
pub fn is_control(ir: &Ir, op: Op) -> bool {
    matches!(op.name(ir), "scf.for" | "scf.if" | "scf.while" | "scf.yield" | "scf.condition")
}

/// The links of `op`; none unless it is a loop or a conditional.
pub fn of(ir: &Ir, op: Op) -> Vec<Link> {
    let links = |bundle: Bundle| (0..bundle.len(ir)).map(move |index| bundle.link(ir, op, index));
    bundles(ir, op).into_iter().flat_map(links).collect()
}

fn locate(ir: &Ir, value: Value) -> Option<(Op, Bundle, usize)> {
    let (producer, home) = (value.defining_op(ir), value.parent_block(ir)?);
    let owner = producer.or_else(|| home.parent_op(ir))?;
    bundles(ir, owner).into_iter().find_map(|bundle| {
        let skipped = match producer {
            Some(_) => bundle.has_results.then_some(0)?,
            None => bundle.block.filter(|&(block, _)| block == home)?.1,
        };
        Some((owner, bundle, value.position(ir).checked_sub(skipped)?))
    })
}

/// The link by which `value` arrives, if it does by one.
pub fn behind(ir: &Ir, value: Value) -> Option<Link> {
    locate(ir, value).map(|(owner, bundle, index)| bundle.link(ir, owner, index))
}

fn append(ir: &mut Ir, owner: Op, bundle: &Bundle, ty: Type, placeholder: Value) -> Link {
    let index = bundle.len(ir);
    for &(op, _) in &bundle.inputs {
        ir.set_operands(op, &[op.operands(ir), &[placeholder]].concat());
    }
    if let Some((block, _)) = bundle.block {
        ir.add_argument(block, ty, owner.loc(ir));
    }
    if bundle.has_results {
        ir.add_results(owner, &[ty]);
    }
    bundle.link(ir, owner, index)
}

/// Adds a link of the type `ty` beside the one by which `value` arrives. The caller must set its inputs.
pub fn add_beside(ir: &mut Ir, value: Value, ty: Type) -> Option<Link> {
    locate(ir, value).map(|(owner, bundle, _)| append(ir, owner, &bundle, ty, value))
}

/// Makes the `scf.for` carry one more value, which starts as `first`. The caller must set the second input.
pub fn carry(ir: &mut Ir, for_op: Op, first: Value) -> Link {
    let bundle = bundles(ir, for_op).swap_remove(0);
    append(ir, for_op, &bundle, first.ty(ir), first)
}

pub fn set_input(ir: &mut Ir, input: Use, value: Value) {
    ir.set_operand(input.op, input.index, value);
}
