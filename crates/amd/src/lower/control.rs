//! Loops, conditionals, and the ops that ask for a position or wait.

use smalti_gpu::llir::marks::NO_HOISTING;
use smalti_gpu::llvm::{IntPredicate, Overflow};
use smalti_ir::{Attr, Block, Op, Result, Type, Value, bail, ensure};
use smalti_triton::{tt, ttg};

use super::CONSTANT;
use super::fences::Memory;
use super::{Elements, Lowering};
use crate::analysis::access::Access;
use crate::lds::view_layout;
use crate::prepare::forbids_hoisting;
use crate::target::Generation;
use crate::tensors::{self, int_attr};

/// Where the sizes of the grid, in threads, lie in the packet that starts a kernel.
const GRID_SIZE_WORD: i64 = 3;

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

    fn block_for(&mut self, passing: &[Passing]) -> Block {
        let ty = |way: &Passing| if way.width == 1 { way.element } else { self.e.packed_type(way.width, way.element) };
        let types: Vec<Type> = passing.iter().flat_map(|way| vec![ty(way); way.count / way.width]).collect();
        self.e.new_block(&types)
    }

    fn send(&mut self, passing: &[Passing], values: &[Elements]) -> Vec<Value> {
        let chunks = passing.iter().zip(values).flat_map(|(way, elements)| elements.chunks(way.width));
        chunks.map(|chunk| if let &[only] = chunk { only } else { self.e.pack(chunk) }).collect()
    }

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
        for link in crate::analysis::links::of(ir, op)
            .iter()
            .filter(|link| ttg::MemDescType::cast(ir, link.outputs[0].ty(ir)).is_some())
        {
            for source in link.sources(ir) {
                let is_alike =
                    !self.twists.contains_key(&source) && view_layout(ir, source)? == view_layout(ir, link.outputs[0])?;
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
        self.e.binary("llvm.sub", counter, same)
    }

    fn pass_on_hints(&mut self, loop_op: Op, back_edge: Op) {
        if forbids_hoisting(self.ir(), loop_op) {
            self.e.ir.set_attr(back_edge, NO_HOISTING, Attr::UNIT);
        }
    }

    pub fn for_loop(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (body, operands) = (self.blocks_of(op)[0], self.operands(op));
        let passing = self.passing(body.arguments(self.ir()).to_vec())?;
        let (inside, after) = (self.block_for(&passing), self.block_for(&passing[1..]));
        let (first, end, step) = (operands[0][0], operands[1][0], operands[2][0]);
        let less = if op.attr(self.ir(), "unsignedCmp").is_some() { IntPredicate::Ult } else { IntPredicate::Slt };
        let go_on = |lowering: &mut Self, counter: Value, carried: &[Elements]| {
            let (runs, carried) =
                (lowering.e.compare_by("llvm.icmp", less.value(), counter, end), lowering.send(&passing[1..], carried));
            lowering.e.branch(runs, (inside, &[&[counter][..], &carried].concat()), (after, &carried))
        };
        let is_short_of_registers = self.is_short_of_registers(op);
        let is_outermost = op.parent_op(self.ir()).is_some_and(|owner| owner.is::<tt::FuncOp>(self.ir()));
        let warp = (is_short_of_registers && is_outermost).then(|| self.warp());
        go_on(self, first, &operands[3..]);

        let scope = self.e.scope_start();
        let arguments = self.receive_shared(&passing, inside);
        let zero = is_short_of_registers.then(|| self.zero_from(arguments[0][0]));
        let outer_zero = std::mem::replace(&mut self.changing_zero, zero);
        let carried = self.block(body, &arguments)?;
        self.changing_zero = outer_zero;
        let no_overflow = if less == IntPredicate::Slt { Overflow::NSW } else { Overflow::NUW };
        let flags = [("overflowFlags", self.ir().wrapping_int(Type::I32, no_overflow.value()))];
        let next = self.e.pure("llvm.add", &[arguments[0][0], step], &flags, self.e.ty(step));
        let back_edge = go_on(self, next, &carried);
        self.pass_on_hints(op, back_edge);
        self.e.end_scope(scope);
        self.check_buffers(op)?;
        let results = self.receive(&passing[1..], after);
        if let Some(warp) = warp {
            self.renew_thread(warp);
        }
        Ok(results)
    }

    pub fn conditional(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (arms, passing) = (self.blocks_of(op), self.passing(op.results(self.ir()).to_vec())?);
        let (starts, after): (Vec<Block>, _) =
            (arms.iter().map(|_| self.e.new_block(&[])).collect(), self.block_for(&passing));
        self.e.branch(self.operand(op, 0)[0], (starts[0], &[]), (starts.get(1).copied().unwrap_or(after), &[]));
        for (arm, start) in arms.into_iter().zip(starts) {
            let scope = self.e.scope_start();
            self.e.enter(start);
            let results = self.block(arm, &[])?;
            let results = self.send(&passing, &results);
            self.e.jump(after, &results);
            self.e.end_scope(scope);
        }
        self.check_buffers(op).map(|()| self.receive(&passing, after))
    }

    pub fn while_loop(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let blocks = self.blocks_of(op);
        let passing = self.passing(blocks[0].arguments(self.ir()).to_vec())?;
        let (test, inside, after) = (self.block_for(&passing), self.e.new_block(&[]), self.e.new_block(&[]));
        let first = self.send(&passing, &self.operands(op));
        self.e.jump(test, &first);
        let arguments = self.receive_shared(&passing, test);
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
        self.check_buffers(op).map(|()| tested[1..].iter().map(|elements| elements.to_vec()).collect())
    }

    pub fn program_id(&mut self, axis: usize) -> Value {
        let id = self.e.intrinsic(&format!("llvm.amdgcn.workgroup.id.{}", ["x", "y", "z"][axis]), &[], Type::I32);
        if self.options.arch.generation() == Generation::Rdna4 && axis == 1 {
            // y and z share a register. Where nothing reads z, LLVM takes it for 0, but the grid may have it all the same.
            return self.e.with("llvm.and", id, 0xFFFF);
        }
        id
    }

    fn program_count(&mut self, axis: usize) -> Value {
        let (packet, word) = (
            self.e.intrinsic("llvm.amdgcn.dispatch.ptr", &[], self.e.pointer_type(CONSTANT)),
            self.e.i32(GRID_SIZE_WORD + axis as i64),
        );
        let address = self.e.address(packet, Type::I32, word);
        let threads = self.e.load(address, Type::I32, &[("invariant", Attr::UNIT)]);
        self.e.with("llvm.lshr", threads, if axis == 0 { self.group.threads().ilog2() } else { 0 })
    }

    /// Waits until at most `count` accesses to global memory are under way. Other GPUs have copied through registers.
    fn wait_for_copies(&mut self, count: i64) {
        const OTHER_COUNTERS: i64 = 0x0F70;
        if self.loads_to_lds {
            let count = count.clamp(0, 63);
            let counters = self.e.i32(count & 0xF | count >> 4 << 14 | OTHER_COUNTERS);
            self.e.intrinsic_effect("llvm.amdgcn.s.waitcnt", &[counters], None);
        }
    }

    pub fn query_or_wait(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let number = |name: &str| int_attr(self.ir(), op, name).unwrap_or(0);
        let (axis, instructions, spaces) = (number("axis") as usize, number("num_inst"), number("addrSpace"));
        let name = op.def(self.ir()).name;
        match name {
            "tt.get_program_id" => return Ok(vec![vec![self.program_id(axis)]]),
            "tt.get_num_programs" => return Ok(vec![vec![self.program_count(axis)]]),
            "ttg.warp_id" => return Ok(vec![vec![self.warp()]]),
            "rocdl.workitem.id.x" if tensors::element(self.ir(), tensors::result(self.ir(), op)) == Type::I32 => {
                return Ok(vec![vec![self.thread]]);
            }
            "ttg.barrier" if spaces & !ttg::Fence::LOCAL.value() != 0 => self.barrier(Memory::All),
            "gpu.barrier" => self.barrier(Memory::All),
            "ttg.barrier" | "ttg.local_barrier" | "rocdl.s.barrier" => self.barrier(Memory::Lds),
            "amdg.cond_barrier" => {
                self.wait_for(Memory::Lds);
                let condition = self.operand(op, 0)[0];
                self.e.only_when(condition, |e| _ = e.intrinsic_effect("llvm.amdgcn.s.barrier", &[], None));
            }
            "amdg.async_wait" => self.wait_for_copies(instructions),
            "rocdl.s.setprio" | "rocdl.sched.barrier" | "rocdl.iglp.opt" | "amdg.instruction_sched_hint" => {
                let copy = self.e.ir.clone_op(op);
                // Such attributes were for the passes before this one.
                self.e.ir.set_discardable_attrs(copy, smalti_ir::Dict::EMPTY);
                self.e.adopt(copy)?;
            }
            "llvm.intr.assume" => _ = self.e.intrinsic_effect("llvm.assume", &self.operand(op, 0), None),
            "ttg.local_dealloc" | "ttg.async_commit_group" => {}
            _ => bail!("is not supported on AMD GPUs"),
        }
        Ok(Vec::new())
    }
}
