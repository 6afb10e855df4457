//! From TritonGPU IR to the llvm dialect: each tensor becomes the elements that one thread holds.

mod arithmetic;
mod atomics;
mod buffers;
mod builtins;
mod caches;
mod control;
mod debug;
mod dot;
mod exchange;
mod fences;
mod floats;
mod global;
mod interleave;
mod math;
mod reduce;
mod scaled;
mod scan;
mod shapes;
mod shuffles;
mod sink;
mod strides;
mod threads;
mod tiles;

use std::rc::Rc;

pub use builtins::expand_builtins;
use hashbrown::HashMap;
use smalti_gpu::emit::{Emitter, erase_unused, forget_purity};
use smalti_gpu::llir::marks::{BESIDE_COPIES, COPY};
use smalti_gpu::llvm;
use smalti_ir::{Attr, Block, Function, Ir, Op, Place, Result, Traits, Type, Value, bail, ensure, error, limits};
use smalti_triton::layout::Distributed;
use smalti_triton::{tt, ttg};

use crate::analysis::access::{Access, Kind};
use crate::analysis::axes::Axes;
use crate::barriers::ORDERS_GLOBAL;
use crate::target::Workgroup;
use crate::tensors::all;
use crate::{Arch, lds};

/// LLVM's numbers for AMD's address spaces.
const GLOBAL: u32 = 1;
const LDS: u32 = 3;
const CONSTANT: u32 = 4;

/// Pointers to scratch and to a profile, which Triton's launcher passes after the kernel's own arguments.
const EXTRA_ARGUMENTS: usize = 2;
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

/// A thread's part of a value: its elements in the order of their registers, the address of a buffer, or nothing for a token.
type Elements = Rc<[Value]>;

struct Lowering<'a> {
    e: Emitter<'a>,
    options: LowerOptions,
    group: Workgroup,
    /// What is known about addresses and masks, and what about all values.
    axes: Axes,
    value_axes: Axes,
    thread: Value,
    /// In a loop that is short of registers, a 0 that LLVM takes for a new number in each iteration.
    changing_zero: Option<Value>,
    /// Whether the kernel has copies that may bypass registers.
    loads_to_lds: bool,
    /// Whether the barriers of the current op order global memory too.
    orders_global: bool,
    values: HashMap<Value, Elements>,
    /// For a part of a buffer, the bits in which its offsets differ from those of the whole.
    twists: HashMap<Value, u32>,
    layouts: HashMap<Type, Rc<Distributed>>,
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
        let layout = match ty.is_tensor(self.ir()) {
            true => Distributed::of_type(self.ir(), ty)?,
            false => {
                let everywhere =
                    ttg::BlockedAttr::new(self.ir(), &[1], &[self.group.lanes], &[self.group.warps], &[0], None)?;
                Distributed::new(self.ir(), everywhere.into(), &[1])?
            }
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
        let (mut ops, outer_loc): (Vec<Op>, _) = (block.ops(self.ir()).collect(), self.e.loc);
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
            (0..elements.len()).for_each(|register| elements[register] = elements[register & !copies as usize]);
        }
        Ok(elements)
    }

    /// The bits of a register's number that do not change its element of `value`.
    fn equal_register_bits(&mut self, value: Value) -> Result<u32> {
        let (layout, facts) = (self.layout(value)?, self.value_axes.of(self.ir(), value));
        let within_group =
            |axis: usize| layout.extents.steps(axis).take(facts.along(axis).repeat.max(1).ilog2() as usize);
        let equal: u32 = (0..layout.extents.sizes().len()).flat_map(within_group).sum();
        Ok((0..).zip(&layout.register).filter(|&(_, basis)| basis & !equal == 0).map(|(bit, _)| 1 << bit).sum())
    }

    fn op(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (name, one) = (op.def(self.ir()).name, |elements: Vec<Value>| vec![elements]);
        if let Some(access) = Access::of(self.ir(), op) {
            return match access.kind {
                Kind::Load => self.load(access).map(one),
                Kind::Store => self.store(access).map(|()| Vec::new()),
                Kind::Atomic => self.atomic(access),
                Kind::Copy => self.copy(access).map(|()| Vec::new()),
            };
        }
        if let Some(moved) = lds::Move::of(self.ir(), op)? {
            return self.move_elements(op, &moved).map(one);
        }
        if let Some(dot) = op.cast::<tt::DotScaledOp>(self.ir()) {
            return self.scaled_dot(dot).map(one);
        }
        match name {
            "scf.for" => self.for_loop(op),
            "scf.if" => self.conditional(op),
            "scf.while" => self.while_loop(op),
            "arith.constant" | "ub.poison" => self.constant(op).map(one),
            "tt.make_range" | "tt.splat" | "tt.unsplat" | "tt.broadcast" | "tt.join" | "tt.split" => self.rearrange(op),
            "tt.dot" => self.dot(op).map(one),
            "amdg.scaled_upcast_fp4" | "amdg.scaled_upcast_fp8" => self.scaled_upcast(op).map(one),
            "ttg.local_gather" => self.local_gather(op).map(one),
            "ttg.local_scatter" => self.local_scatter(op).map(|()| Vec::new()),
            "tt.atomic_poll" => self.poll(op).map(one),
            "tt.reduce" => self.reduce(op),
            "tt.scan" => self.scan(op),
            "tt.gather" => self.gather(op).map(one),
            "tt.histogram" => self.histogram(op).map(one),
            "tt.map_elementwise" => self.map_elementwise(op),
            "tt.elementwise_inline_asm" => self.inline_assembly(op),
            "tt.print" => self.print(op).map(|()| Vec::new()),
            "tt.assert" | "cf.assert" => self.assert(op).map(|()| Vec::new()),
            "ttg.local_alloc" | "ttg.local_load" | "ttg.local_store" => self.local_access(op),
            _ if name.starts_with("ttg.memdesc_") => self.view(op).map(|base| vec![vec![base]]),
            _ if op.has(self.ir(), Traits::ELEMENTWISE) || name == "arith.select" => self.elementwise(op),
            _ => self.query_or_wait(op),
        }
    }
}

fn lower_function(ir: &mut Ir, module: Block, function: Function, options: LowerOptions) -> Result<()> {
    let old: Op = function.into();
    let body = function.body(ir).single_block(ir).ok_or_else(|| error!("a kernel needs a body of one block"))?;
    ensure!(
        function.outputs(ir).is_empty() && !function.inputs(ir).iter().any(|ty| ty.is_tensor(ir)),
        "a kernel takes scalars and returns nothing"
    );
    let (group, axes, loc) = (Workgroup::around(ir, old)?, Axes::new(ir, old), old.loc(ir));
    ensure!(
        group.lanes == options.arch.warp_size().into(),
        "a warp of {} does not have {} threads",
        options.arch,
        group.lanes
    );
    let value_axes = Axes::of_values(ir, old);
    let mut inputs = function.inputs(ir).iter().map(|&ty| register_type(ir, ty)).collect::<Result<Vec<_>>>()?;
    inputs.extend([llvm::pointer(ir, GLOBAL); EXTRA_ARGUMENTS]);
    let has_copies = Access::inside(ir, old).iter().any(|access| access.kind == Kind::Copy);
    let loads_to_lds = has_copies && !options.arch.copy_bytes().is_empty();

    let region = ir.create_region();
    let entry = ir.add_block(region, &inputs, loc);
    let mut e = Emitter::new(ir, module, region, entry, loc);
    let thread = e.intrinsic("llvm.amdgcn.workitem.id.x", &[], Type::I32);
    let arguments: Vec<Elements> = entry.arguments(e.ir).iter().map(|&value| [value].into()).collect();
    let (values, twists, layouts) = Default::default();
    let mut lowering = Lowering {
        e,
        options,
        group,
        axes,
        value_axes,
        thread,
        changing_zero: None,
        loads_to_lds,
        orders_global: false,
        values,
        twists,
        layouts,
    };
    if let Err(error) = lowering.block(body, &arguments) {
        return ir.erase_region(region).and(Err(error));
    }
    lowering.e.effect("llvm.return", &[], &[], None);

    let signature = llvm::FunctionType::new(ir, llvm::VoidType::new(ir)?.into(), &inputs, false)?;
    let in_registers = ir.dict(&[ir.named("llvm.inreg", Attr::UNIT)]).into();
    let attrs = [
        ("sym_name", function.name(ir).into()),
        ("function_type", ir.type_attr(signature.into())),
        ("CConv", llvm::CConvAttr::new(ir, llvm::CConv::AmdgpuKernelcc)?.into()),
        ("arg_attrs", ir.array(&vec![in_registers; inputs.len()])),
    ];
    let kernel = Emitter::new(ir, module, region, entry, loc).declare("llvm.func", &attrs);
    ir.move_blocks(region, kernel.regions(ir)[0], None)?;
    ir.erase_region(region)?;
    ir.insert(kernel, Place::Before(old))?;
    add_attribute(ir, kernel, "amdgpu-flat-work-group-size", &format!("1,{}", group.threads()));
    add_attribute(ir, kernel, "uniform-work-group-size", "true");
    erase_unused(ir, kernel)?;
    for block in kernel.regions(ir)[0].blocks(ir).collect::<Vec<_>>() {
        sink::sink_computations(ir, block)?;
        interleave::interleave_reads(ir, block)?;
    }
    forget_purity(ir, kernel);
    if loads_to_lds {
        mark_accesses_to_lds(ir, kernel);
    }
    ir.erase(old)
}

/// Gives an `llvm.func` an attribute that only LLVM knows.
pub fn add_attribute(ir: &mut Ir, function: Op, name: &str, value: &str) {
    let earlier = function.attr(ir, "passthrough").and_then(|list| list.as_array(ir)).unwrap_or_default();
    let list = ir.array(&[earlier, &[ir.array(&[ir.string(name), ir.string(value)])]].concat());
    ir.set_attr(function, "passthrough", list);
}

fn mark_accesses_to_lds(ir: &mut Ir, kernel: Op) {
    let pointer = llvm::pointer(ir, LDS);
    for op in kernel.children(ir).filter(|op| op.operand_types(ir).any(|ty| ty == pointer)).collect::<Vec<_>>() {
        let intrinsic = op.attr(ir, "intrin").and_then(|name| name.as_str(ir));
        if intrinsic.is_some_and(|name| name.ends_with(".load.lds")) {
            ir.set_attr(op, COPY, Attr::UNIT);
        } else if intrinsic.is_some() || matches!(op.name(ir), "llvm.load" | "llvm.store") {
            ir.set_attr(op, BESIDE_COPIES, Attr::UNIT);
        }
    }
}

/// Gives shared memory its offsets and barriers, and replaces each kernel of `module` by an `llvm.func`.
pub fn to_llvm(ir: &mut Ir, module: Op, options: LowerOptions) -> Result<()> {
    let body = module
        .regions(ir)
        .first()
        .and_then(|region| region.entry(ir))
        .ok_or_else(|| module.error(ir, "is no module"))?;
    crate::prepare::flatten(ir, module)?;
    crate::schedule::count_async_instructions(ir, module, options.arch)?;
    lds::allocate(ir, module)?;
    for function in all::<tt::FuncOp>(ir, module).into_iter().filter_map(|op| Function::of(ir, op)).collect::<Vec<_>>()
    {
        let op: Op = function.into();
        crate::barriers::insert_barriers(ir, op)?;
        lower_function(ir, body, function, options).map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
}
