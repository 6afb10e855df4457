//! From TritonGPU IR to the llvm dialect: each tensor becomes the elements that one thread holds.
//!
//! A [`Distributed`] layout is a linear map over GF(2) from the bits of a register's number, a lane's and a warp's to
//! the bits of an element's index. So an index is `from_register ^ from_thread`, where the first is known here and the
//! second is computed once in the kernel. With 64 lanes and the register bases `[1, 128]`:
//!
//! ```text
//! %y = math.exp %x : tensor<256xf32>    =>    four calls, for the elements 2 * lane ^ {0, 1, 128, 129}
//! ```
//!
//! [`Lowering::values`] has the elements of each value that has been lowered, always as many as its layout has
//! registers. The other files add the methods for each family of ops.

mod atomics;
mod buffers;
mod builtins;
mod caches;
mod control;
mod debug;
mod dot;
mod elementwise;
mod exchange;
mod fences;
mod floats;
mod function;
mod global;
mod inline_asm;
mod interleave;
mod math;
mod queries;
mod reduce;
mod scaled;
mod scan;
mod shapes;
mod shuffles;
mod sink;
mod strides;
mod threads;
mod tiles;
mod views;

use std::rc::Rc;

pub use builtins::expand_builtins;
pub use function::{add_attribute, to_llvm};
use hashbrown::HashMap;
use smalti_gpu::emit::Emitter;
use smalti_gpu::llvm;
use smalti_ir::{Block, Error, Ir, Op, OpView, Result, Traits, Type, Value, bail, ensure, error, limits};
use smalti_triton::layout::Distributed;
use smalti_triton::{tt, ttg};

use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::Alignment;
use crate::barriers::ORDERS_GLOBAL;
use crate::kind::Kind;
use crate::target::Workgroup;
use crate::{Arch, lds};

/// LLVM's numbers for AMD's address spaces.
const GLOBAL: u32 = 1;
const LDS: u32 = 3;
const CONSTANT: u32 = 4;

/// Far more than fits into registers; LLVM would take hours.
const MOST_ELEMENTS_PER_THREAD: u32 = 1 << 13;

#[derive(Clone, Copy)]
pub struct LowerOptions {
    pub arch: Arch,
    /// Whether `exp2`, `sqrt` and `rsqrt` may flush denormal numbers to zero.
    pub ftz: bool,
    /// Whether a product and a sum may be rounded once.
    pub fp_fusion: bool,
}

/// A thread's part of a value: its elements in the order of their registers, the address of a buffer, or nothing for a
/// token.
type Elements = Rc<[Value]>;

struct Lowering<'a> {
    e: Emitter<'a>,
    options: LowerOptions,
    group: Workgroup,
    /// What is known about addresses and masks, and what about all values.
    alignment: Alignment,
    value_alignment: Alignment,
    thread: Value,
    /// In a loop that is short of registers, a 0 that LLVM takes for a new number in each iteration.
    opaque_zero: Option<Value>,
    /// Whether the kernel has copies that may bypass registers.
    loads_to_lds: bool,
    /// Whether the barriers of the current op order global memory too.
    orders_global: bool,
    values: HashMap<Value, Elements>,
    /// For a view inside a tile, the offset of its first element, which is combined with its own offsets by exclusive
    /// or.
    offset_xors: HashMap<Value, u32>,
    layouts: HashMap<Type, Rc<Distributed>>,
}

fn unsupported() -> Error {
    error!("is not supported on AMD GPUs")
}

/// The type of one element in a register.
fn register_type(ir: &Ir, ty: Type) -> Result<Type> {
    let element = ty.element(ir);
    Ok(match (tt::PointerType::cast(ir, element), element.as_float(ir), element.bit_width(ir)) {
        (Some(pointer), ..) => {
            llvm::pointer(ir, if pointer.space(ir) == tt::AddressSpace::Constant { CONSTANT } else { GLOBAL })
        }
        _ if ttg::MemDescType::cast(ir, ty).is_some() => llvm::pointer(ir, LDS),
        _ if matches!(element, Type::F16 | Type::BF16 | Type::F32 | Type::F64) => element,
        _ if element == Type::INDEX => Type::I64,
        (_, Some(_), Some(8)) => Type::I8,
        (_, None, Some(bits @ (1 | 8 | 16 | 32 | 64))) => ir.int_type(bits),
        _ => bail!("values of the type {} are not supported", ty.brief(ir)),
    })
}

impl Lowering<'_> {
    fn ir(&self) -> &Ir {
        self.e.ir
    }

    fn get(&self, value: Value) -> Elements {
        self.values.get(&value).cloned().unwrap_or_default()
    }

    fn scalar(&self, value: Value) -> Value {
        self.values[&value][0]
    }

    fn operand(&self, op: Op, index: usize) -> Elements {
        self.get(op.operands(self.ir())[index])
    }

    fn operands(&self, op: Op) -> Vec<Elements> {
        op.operands(self.ir()).iter().map(|&value| self.get(value)).collect()
    }

    fn element_type(&self, value: Value) -> Result<Type> {
        register_type(self.ir(), value.ty(self.ir()))
    }

    /// A scalar counts as a tensor of one element that all threads hold.
    fn layout(&mut self, value: Value) -> Result<Rc<Distributed>> {
        let ty = value.ty(self.ir());
        if let Some(known) = self.layouts.get(&ty) {
            return Ok(known.clone());
        }
        let layout = if ty.is_tensor(self.ir()) {
            Distributed::of_type(self.ir(), ty)?
        } else {
            let everywhere =
                ttg::BlockedAttr::new(self.ir(), &[1], &[self.group.lanes], &[self.group.warps], &[0], None)?;
            Distributed::new(self.ir(), everywhere.into(), &[1])?
        };
        let fits = 1 << layout.lane.len() == self.group.lanes && 1 << layout.warp.len() == self.group.warps;
        ensure!(
            fits,
            "the layout of {} is not for {} warps of {} threads",
            ty.brief(self.ir()),
            self.group.warps,
            self.group.lanes
        );
        let count = layout.register_count();
        ensure!(
            count <= MOST_ELEMENTS_PER_THREAD,
            "each thread would hold {count} elements of a tensor, but the limit is {MOST_ELEMENTS_PER_THREAD}"
        );
        Ok(self.layouts.entry(ty).or_insert(layout.into()).clone())
    }

    fn element_count(&mut self, value: Value) -> Result<usize> {
        match ttg::AsyncTokenType::cast(self.ir(), value.ty(self.ir())) {
            Some(_) => Ok(0),
            None => self.layout(value).map(|layout| layout.register_count() as usize),
        }
    }

    /// Lowers the ops of `block` but its last, and returns what that one hands on.
    fn block(&mut self, block: Block, arguments: &[Elements]) -> Result<Vec<Elements>> {
        self.values.extend(block.arguments(self.e.ir).iter().copied().zip(arguments.iter().cloned()));
        let mut ops: Vec<Op> = block.ops(self.ir()).collect();
        let outer_loc = self.e.loc;
        let end = ops.pop().ok_or_else(|| error!("a block is empty"))?;
        for op in ops {
            self.e.loc = op.loc(self.ir());
            let orders_global = op.attr(self.ir(), ORDERS_GLOBAL).is_some();
            let outer_order = std::mem::replace(&mut self.orders_global, orders_global);
            let results = limits::with_stack(|| self.op(op)).map_err(|error| op.blame(self.e.ir, error))?;
            self.orders_global = outer_order;
            for (index, elements) in results.into_iter().enumerate() {
                let value = op.results(self.ir())[index];
                ensure!(
                    elements.len() == self.element_count(value)?,
                    "the layouts of '{}' do not fit each other",
                    op.name(self.ir())
                );
                let elements = self.merge_equal_neighbours(value, elements)?;
                self.values.insert(value, elements.into());
            }
        }
        self.e.loc = outer_loc;
        Ok(self.operands(end))
    }

    /// Gives all registers that are known to hold equal neighbours the value of the first, so that what follows from
    /// them is computed once.
    fn merge_equal_neighbours(&mut self, value: Value, mut elements: Vec<Value>) -> Result<Vec<Value>> {
        if elements.len() > 1 {
            let copies = self.equal_register_bits(value)?;
            for register in 0..elements.len() {
                elements[register] = elements[register & !copies as usize];
            }
        }
        Ok(elements)
    }

    /// The bits of a register's number that do not change its element of `value`.
    fn equal_register_bits(&mut self, value: Value) -> Result<u32> {
        let layout = self.layout(value)?;
        let facts = self.value_alignment.of(self.ir(), value);
        let within_group =
            |axis: usize| layout.extents.steps(axis).take(facts.along(axis).constancy.max(1).ilog2() as usize);
        let equal: u32 = (0..layout.extents.sizes().len()).flat_map(within_group).sum();
        Ok((0..).zip(&layout.register).filter(|&(_, basis)| basis & !equal == 0).map(|(bit, _)| 1 << bit).sum())
    }

    /// Gives the elements of each result. Those that are left out, such as tokens, have none.
    fn op(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let one = |elements: Vec<Value>| vec![elements];
        let none = |()| Vec::new();
        if let Some(access) = Access::of(self.ir(), op) {
            return match access.kind {
                AccessKind::Load => self.load(access).map(one),
                AccessKind::Store => self.store(access).map(none),
                AccessKind::Atomic => self.atomic(access),
                AccessKind::Copy => self.copy(access).map(none),
            };
        }
        if let Some(moved) = lds::Move::of(self.ir(), op)? {
            return self.move_elements(op, &moved).map(one);
        }
        match Kind::of(self.ir(), op) {
            Kind::For => self.for_loop(OpView::wrap(op)),
            Kind::If => self.conditional(op),
            Kind::While => self.while_loop(op),
            Kind::Constant | Kind::Poison => self.constant(op).map(one),
            Kind::MakeRange => self.range(OpView::wrap(op)).map(one),
            Kind::Splat | Kind::Unsplat | Kind::Broadcast | Kind::Join | Kind::Split => self.rearrange(op),
            Kind::Dot => self.dot(OpView::wrap(op)).map(one),
            Kind::DotScaled => self.scaled_dot(OpView::wrap(op)).map(one),
            Kind::ScaledUpcastFp4 | Kind::ScaledUpcastFp8 => self.scaled_upcast(op).map(one),
            Kind::LocalAlloc => self.local_alloc(op).map(none),
            Kind::LocalLoad => self.local_load(OpView::wrap(op)).map(one),
            Kind::LocalStore => self.write_buffer(op.operands(self.ir())[0], op.operands(self.ir())[1]).map(none),
            Kind::LocalGather => self.local_gather(op).map(one),
            Kind::LocalScatter => self.local_scatter(op).map(none),
            Kind::AtomicPoll => self.poll(op).map(one),
            Kind::Reduce => self.reduce(OpView::wrap(op)),
            Kind::Scan => self.scan(OpView::wrap(op)),
            Kind::Gather => self.gather(OpView::wrap(op)).map(one),
            Kind::Histogram => self.histogram(op).map(one),
            Kind::MapElementwise => self.map_elementwise(OpView::wrap(op)),
            Kind::ElementwiseInlineAsm => self.inline_assembly(OpView::wrap(op)),
            Kind::Print => self.print(OpView::wrap(op)).map(none),
            Kind::Assert | Kind::CfAssert => self.assert(op).map(none),
            Kind::GetProgramId | Kind::GetNumPrograms | Kind::WarpId | Kind::RocdlWorkitemIdX => {
                self.query(op).map(|number| one(vec![number]))
            }
            kind if kind.is_view() => self.view(op).map(|address| one(vec![address])),
            kind if kind == Kind::Select || op.has(self.ir(), Traits::ELEMENTWISE) => self.elementwise(op).map(one),
            _ => self.wait_or_hint(op).map(none),
        }
    }
}
