//! Loops and conditionals, which become blocks and branches. The elements of what they hand on become block arguments.

use smalti_gpu::llir::marks::NO_HOISTING;
use smalti_gpu::llvm::{IntPredicate, OpKind as Llvm, Overflow};
use smalti_ir::{Attr, Block, Op, Result, Type, Value, ensure};
use smalti_std::scf;
use smalti_triton::{tt, ttg};

use super::{Elements, Lowering};
use crate::analysis::access::Access;
use crate::analysis::links;
use crate::lds::view_layout;
use crate::prepare::forbids_hoisting;
use crate::target::Generation;
use crate::tensors;

/// How the elements of a value pass from block to block: `count` of them, in vectors of `width`.
#[derive(Clone, Copy)]
struct Passing {
    element: Type,
    count: usize,
    width: usize,
}

impl Lowering<'_> {
    /// The results of matrix instructions, and narrow elements, stay in the vectors in which they are used.
    fn passing(&mut self, values: Vec<Value>) -> Result<Vec<Passing>> {
        let one = |value: Value| {
            let count = self.element_count(value)?;
            let element = if count == 0 { Type::I32 } else { self.element_type(value)? };
            let width = match (self.accumulator_width(value), self.e.bits_of(element)) {
                (Some(width), 32) if count % width == 0 => width,
                (_, bits @ (8 | 16)) => count.min(32 / bits as usize),
                _ => 1,
            };
            Ok(Passing { element, count, width })
        };
        values.into_iter().map(one).collect()
    }

    /// A new block that gets values in these ways.
    fn block_for(&mut self, passing: &[Passing]) -> Block {
        let ty = |way: &Passing| if way.width == 1 { way.element } else { self.e.packed_type(way.width, way.element) };
        let types: Vec<Type> = passing.iter().flat_map(|way| vec![ty(way); way.count / way.width]).collect();
        self.e.new_block(&types)
    }

    /// The operands of a branch that hands on `values`.
    fn send(&mut self, passing: &[Passing], values: &[Elements]) -> Vec<Value> {
        let chunks = passing.iter().zip(values).flat_map(|(way, elements)| elements.chunks(way.width));
        chunks.map(|chunk| if let &[only] = chunk { only } else { self.e.pack(chunk) }).collect()
    }

    /// Goes on in `block`, and gives the elements of the values that it gets.
    fn receive(&mut self, passing: &[Passing], block: Block) -> Vec<Vec<Value>> {
        let mut arguments = self.e.enter(block).into_iter();
        let mut next = |way: &Passing| {
            let own: Vec<Value> = arguments.by_ref().take(way.count / way.width).collect();
            if way.width == 1 {
                own
            } else {
                own.into_iter().flat_map(|packed| self.e.unpack(packed, way.element)).collect()
            }
        };
        passing.iter().map(&mut next).collect()
    }

    fn receive_shared(&mut self, passing: &[Passing], block: Block) -> Vec<Elements> {
        self.receive(passing, block).into_iter().map(Elements::from).collect()
    }

    /// Only the address of a buffer passes through control flow, so all else about it must be the same on each way.
    fn check_buffers(&self, op: Op) -> Result<()> {
        let ir = self.ir();
        let is_of_buffer = |link: &links::Link| ttg::MemDescType::cast(ir, link.outputs[0].ty(ir)).is_some();
        for link in links::of(ir, op).into_iter().filter(is_of_buffer) {
            for source in link.sources(ir) {
                let is_alike = !self.offset_xors.contains_key(&source)
                    && view_layout(ir, source)? == view_layout(ir, link.outputs[0])?;
                ensure!(is_alike, "passing a part of a buffer through control flow is not supported");
            }
        }
        Ok(())
    }

    fn blocks_of(&self, op: Op) -> Vec<Block> {
        op.regions(self.ir()).iter().filter_map(|region| region.entry(self.ir())).collect()
    }

    /// Whether what the loop `op` carries and loads leaves little more than the registers for the operands of its dots.
    fn is_short_of_registers(&self, op: Op) -> bool {
        let ir = self.ir();
        let loads = Access::inside(ir, op).into_iter().flat_map(|access| access.op.results(ir));
        let held: u32 = op.results(ir).iter().chain(loads).map(|&value| tensors::words_per_thread(ir, value)).sum();
        match self.options.arch.generation() {
            // Both halves of a warp hold the whole of an operand.
            Generation::Rdna3 => held >= 192,
            Generation::Rdna4 => held >= 216,
            _ => false,
        }
    }

    /// `counter - counter`, which LLVM cannot simplify.
    fn zero_from(&mut self, counter: Value) -> Value {
        let counter = self.e.resize(counter, Type::I32);
        let bits = self.e.bitcast(counter, Type::F32);
        let hidden = self.e.intrinsic("llvm.arithmetic.fence", &[bits], Type::F32);
        let same = self.e.bitcast(hidden, Type::I32);
        self.e.binary(Llvm::Sub, counter, same)
    }

    fn pass_on_hints(&mut self, loop_op: Op, back_edge: Op) {
        if forbids_hoisting(self.ir(), loop_op) {
            self.e.ir.set_attr(back_edge, NO_HOISTING, Attr::UNIT);
        }
    }

    /// The test comes before the loop and at the end of its body, so that an iteration takes one branch.
    pub fn for_loop(&mut self, for_op: scf::ForOp) -> Result<Vec<Vec<Value>>> {
        let op = *for_op;
        let body = self.blocks_of(op)[0];
        let operands = self.operands(op);
        let passing = self.passing(body.arguments(self.ir()).to_vec())?;
        // The first argument is the counter, which is no result.
        let inside = self.block_for(&passing);
        let after = self.block_for(&passing[1..]);
        let first = operands[0][0];
        let end = operands[1][0];
        let step = operands[2][0];
        let less = if for_op.unsigned_cmp(self.ir()) { IntPredicate::Ult } else { IntPredicate::Slt };
        let go_on = |lowering: &mut Self, counter: Value, carried: &[Elements]| {
            let runs = lowering.e.compare_by(Llvm::Icmp, less.value(), counter, end);
            let carried = lowering.send(&passing[1..], carried);
            lowering.e.branch(runs, (inside, &[&[counter][..], &carried].concat()), (after, &carried))
        };
        let is_short_of_registers = self.is_short_of_registers(op);
        let is_outermost = op.parent_op(self.ir()).is_some_and(|owner| owner.is::<tt::FuncOp>(self.ir()));
        // Such a loop keeps only the warp's number, in a scalar register, and the thread's is rematerialized after it.
        let warp = (is_short_of_registers && is_outermost).then(|| self.warp());
        go_on(self, first, &operands[3..]);

        let scope = self.e.scope_start();
        let arguments = self.receive_shared(&passing, inside);
        let zero = is_short_of_registers.then(|| self.zero_from(arguments[0][0]));
        let outer_zero = std::mem::replace(&mut self.opaque_zero, zero);
        let carried = self.block(body, &arguments)?;
        self.opaque_zero = outer_zero;
        let no_overflow = if less == IntPredicate::Slt { Overflow::NSW } else { Overflow::NUW };
        let flags = [("overflowFlags", self.ir().wrapping_int(Type::I32, no_overflow.value()))];
        let next = self.e.pure(Llvm::Add, &[arguments[0][0], step], &flags, self.e.ty(step));
        let back_edge = go_on(self, next, &carried);
        self.pass_on_hints(op, back_edge);
        self.e.end_scope(scope);
        self.check_buffers(op)?;
        let results = self.receive(&passing[1..], after);
        if let Some(warp) = warp {
            self.rematerialize_thread(warp);
        }
        Ok(results)
    }

    pub fn conditional(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let arms = self.blocks_of(op);
        let passing = self.passing(op.results(self.ir()).to_vec())?;
        let starts: Vec<Block> = arms.iter().map(|_| self.e.new_block(&[])).collect();
        let after = self.block_for(&passing);
        self.e.branch(self.operand(op, 0)[0], (starts[0], &[]), (starts.get(1).copied().unwrap_or(after), &[]));
        for (arm, start) in arms.into_iter().zip(starts) {
            let scope = self.e.scope_start();
            self.e.enter(start);
            let results = self.block(arm, &[])?;
            let results = self.send(&passing, &results);
            self.e.jump(after, &results);
            self.e.end_scope(scope);
        }
        self.check_buffers(op)?;
        Ok(self.receive(&passing, after))
    }

    pub fn while_loop(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let blocks = self.blocks_of(op);
        let passing = self.passing(blocks[0].arguments(self.ir()).to_vec())?;
        let test = self.block_for(&passing);
        let inside = self.e.new_block(&[]);
        let after = self.e.new_block(&[]);
        let first = self.send(&passing, &self.operands(op));
        self.e.jump(test, &first);
        let arguments = self.receive_shared(&passing, test);
        // The test dominates the body and what follows, so its values need no block arguments. The first is the
        // condition.
        let tested = self.block(blocks[0], &arguments)?;
        self.e.branch(tested[0][0], (inside, &[]), (after, &[]));

        let scope = self.e.scope_start();
        self.e.enter(inside);
        let carried = self.block(blocks[1], &tested[1..])?;
        let carried = self.send(&passing, &carried);
        let back_edge = self.e.jump(test, &carried);
        self.pass_on_hints(op, back_edge);
        self.e.end_scope(scope);
        self.e.enter(after);
        self.check_buffers(op)?;
        Ok(tested[1..].iter().map(|elements| elements.to_vec()).collect())
    }
}
