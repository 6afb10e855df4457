//! Printing a random program and parsing the text changes nothing, in either form.

use fastrand::Rng;
use smalti::ir::{OpName, OpState, Place};
use smalti::stablehlo::{self, ComparisonDirection};
use smalti::{Builder, Context, Ir, Loc, Op, Result, Type, Value, func, sdy};

struct Generator {
    rng: Rng,
    mesh: sdy::Mesh,
}

fn random_text(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(1..6)).map(|_| if rng.bool() { rng.alphanumeric() as u8 } else { rng.u8(..) }).collect()
}

fn random_loc(rng: &mut Rng, cx: &Context, depth: u8) -> Loc {
    let inner = |rng: &mut Rng| random_loc(rng, cx, depth + 1);
    match rng.u8(..if depth < 3 { 5 } else { 2 }) {
        0 => Loc::UNKNOWN,
        1 => cx.file_loc(cx.intern(random_text(rng)), rng.u32(..99), rng.u32(..99)),
        2 => cx.name_loc(cx.intern(random_text(rng)), inner(rng)),
        3 => cx.call_site_loc(inner(rng), inner(rng)),
        _ => cx.fused_loc(&[inner(rng), inner(rng)], rng.bool().then(|| cx.i64_attr(depth.into()))),
    }
}

impl Generator {
    /// Builds some ops on square matrices, and returns one of the values that are then in reach.
    fn ops(&mut self, b: &mut Builder<'_>, reach: &[Value], depth: u8) -> Result<Value> {
        let mut reach = reach.to_vec();
        for _ in 0..self.rng.usize(..8) {
            let loc = random_loc(&mut self.rng, b, 0);
            b.use_loc(Some(loc));
            let value = self.op(b, &reach, depth)?;
            if let Some(op) = value.defining_op(b).filter(|_| self.rng.u8(..4) == 0) {
                let (name, note) = (format!("test.{}", self.rng.u8(..3)), b.string(random_text(&mut self.rng)));
                b.set_attr(op, &name, note);
            }
            reach.push(value);
        }
        Ok(reach[self.rng.usize(..reach.len())])
    }

    fn op(&mut self, b: &mut Builder<'_>, reach: &[Value], depth: u8) -> Result<Value> {
        let [x, y] = [0, 1].map(|_| reach[self.rng.usize(..reach.len())]);
        match self.rng.u8(..if depth < 3 { 9 } else { 7 }) {
            0 => stablehlo::add(b, x, y),
            1 => stablehlo::transpose(b, x, &[1, 0]),
            2 => stablehlo::dot(b, x, y),
            3 => stablehlo::constant(b, &[4, 4], &[0; 16].map(|_| f32::from_bits(self.rng.u32(..)))),
            4 => stablehlo::compare(b, x, y, ComparisonDirection::Lt).and_then(|less| stablehlo::select(b, less, x, y)),
            5 => {
                let sharding = self.mesh.sharding().dim(&["x", "y"][..self.rng.usize(..3)]).open_dim().build(b)?;
                sdy::sharding_constraint(b, x, sharding)
            }
            6 => {
                let zero = stablehlo::scalar(b, 0.0f32)?;
                let sums = stablehlo::reduce(b, x, zero, &[1], stablehlo::add)?;
                stablehlo::broadcast_in_dim(b, sums, &[4, 4], &[0])
            }
            7 => {
                let step = |b: &mut Builder<'_>, carried: [Value; 2]| {
                    Ok([self.ops(b, &[reach, &carried].concat(), depth + 1)?, carried[0]])
                };
                Ok(stablehlo::while_(b, [x, y], |b, _| stablehlo::scalar(b, true), step)?[1])
            }
            _ => self.unregistered_op_with_blocks(b, reach, depth),
        }
    }

    fn unregistered_op_with_blocks(&mut self, b: &mut Builder<'_>, reach: &[Value], depth: u8) -> Result<Value> {
        let (ty, loc, region) = (reach[0].ty(b), b.current_loc(), b.create_region());
        let mut state = OpState::new(OpName::Unregistered(b.intern("test.graph")), loc);
        (state.regions, state.result_types) = ([region][..].into(), [ty][..].into());
        let op = b.create(state)?;
        let blocks: Vec<_> = (0..self.rng.usize(1..4)).map(|_| b.add_block(region, &[ty], loc)).collect();
        for &block in &blocks {
            let reach = [reach, block.arguments(b)].concat();
            let mut b = b.elsewhere(Place::End(block));
            let mut branch = OpState::new(OpName::Unregistered(b.intern("test.branch")), loc);
            branch.operands.push(self.ops(&mut b, &reach, depth + 1)?);
            branch.successors.extend(blocks[1..].iter().copied().filter(|_| self.rng.bool()));
            b.create(branch)?;
        }
        Ok(op.results(b)[0])
    }
}

fn random_module(ir: &mut Ir, seed: u64) -> Result<Op> {
    let matrix = ir.tensor(&[4, 4], Type::F32);
    ir.module(|b| {
        let mut generator = Generator { rng: Rng::with_seed(seed), mesh: sdy::mesh(b, "mesh", &[("x", 2), ("y", 2)])? };
        for name in ["main", "needs quotes"] {
            func::define(b, name, [matrix, matrix], |b, arguments| Ok([generator.ops(b, &arguments, 0)?]))?;
        }
        Ok(())
    })
}

/// Compares two ops without the printer, which is what is being tested. Some custom forms have no room for the
/// locations of arguments.
fn assert_same(ir: &Ir, left: Op, right: Op, is_generic: bool) {
    let definitions = |root: Op| -> Vec<Value> {
        let arguments =
            |op: Op| op.regions(ir).iter().flat_map(|region| region.blocks(ir)).flat_map(|block| block.arguments(ir));
        root.walk(ir).flat_map(|op| op.results(ir).iter().chain(arguments(op))).copied().collect()
    };
    let describe = |root: Op| {
        let values = definitions(root);
        let number = |value: &Value| values.iter().position(|known| known == value);
        let targets =
            |op: Op| op.successors(ir).iter().map(|block| number(&block.arguments(ir)[0])).collect::<Vec<_>>();
        let operands = |op: Op| op.operands(ir).iter().map(number).collect::<Vec<_>>();
        let ops: Vec<_> =
            root.walk(ir).map(|op| (op.op_name(ir), op.loc(ir), op.attrs(ir), operands(op), targets(op))).collect();
        (ops, values.iter().map(|value| (value.ty(ir), is_generic.then(|| value.loc(ir)))).collect::<Vec<_>>())
    };
    let ((left_ops, left_values), (right_ops, right_values)) = (describe(left), describe(right));
    for ((op, built), parsed) in left.walk(ir).zip(&left_ops).zip(&right_ops) {
        assert_eq!(built, parsed, "{}", ir.display(op).generic().with_locations());
    }
    assert_eq!((left_ops.len(), left_values), (right_ops.len(), right_values));
}

#[test]
fn printing_then_parsing_changes_nothing() {
    for seed in 0..150 {
        let mut ir = Ir::new(&smalti::context());
        ir.allow_unregistered_dialects(true);
        let module = random_module(&mut ir, seed).unwrap();
        let custom = ir.display(module).with_locations();
        for (text, is_generic) in [(custom.to_string(), false), (custom.generic().to_string(), true)] {
            let parsed = ir.parse(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
            assert_same(&ir, module, parsed, is_generic);
        }
    }
}

#[test]
fn damaged_text_is_refused_and_leaves_nothing_behind() {
    let mut refused = 0;
    for seed in 0..40 {
        let mut ir = Ir::new(&smalti::context());
        ir.allow_unregistered_dialects(true);
        let module = random_module(&mut ir, seed).unwrap();
        let (text, mut rng) = (ir.display(module).with_locations().to_string().into_bytes(), Rng::with_seed(seed));
        ir.erase(module).unwrap();
        for _ in 0..50 {
            let (mut damaged, at) = (text.clone(), rng.usize(..text.len()));
            match rng.u8(..3) {
                0 => damaged.truncate(at),
                1 => damaged[at] = text[rng.usize(..text.len())],
                _ => drop(damaged.drain(at..(at + rng.usize(..30)).min(text.len()))),
            }
            match ir.parse(&damaged) {
                Ok(parsed) => ir.erase(parsed).unwrap(),
                Err(error) => refused += usize::from(error.position().is_some()),
            }
            assert_eq!(ir.op_count(), 0);
        }
    }
    assert!(refused > 1500, "only {refused} were refused with a position");
}
