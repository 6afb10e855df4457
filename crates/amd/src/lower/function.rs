//! Replacing each kernel by an `llvm.func`.

use hashbrown::HashMap;
use smalti_gpu::emit::{Emitter, erase_unused, forget_purity};
use smalti_gpu::llir::marks::{BESIDE_COPIES, COPY};
use smalti_gpu::llvm::{self, OpKind as Llvm};
use smalti_ir::{Attr, Block, Function, Ir, Op, Place, Result, Type, ensure, error};

use super::interleave::{interleave_reads, intrinsic};
use super::sink::sink_computations;
use super::{Elements, GLOBAL, LDS, LowerOptions, Lowering, register_type};
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::{Alignment, Assumption};
use crate::target::Workgroup;
use crate::tensors::functions;
use crate::{barriers, lds, pointers, prepare, schedule};

/// Pointers to scratch and to a profile, which Triton's launcher passes after the kernel's own arguments.
const EXTRA_ARGUMENTS: usize = 2;

/// Gives shared memory its offsets and barriers, and replaces each kernel of `module` by an `llvm.func`.
pub fn to_llvm(ir: &mut Ir, module: Op, options: LowerOptions) -> Result<()> {
    let body = module.regions(ir).first().and_then(|region| region.entry(ir));
    let body = body.ok_or_else(|| module.error(ir, "is no module"))?;
    prepare::flatten(ir, module)?;
    pointers::collapse_long_chains(ir, module)?;
    schedule::count_async_instructions(ir, module, options.arch)?;
    lds::allocate(ir, module)?;
    for function in functions(ir, module) {
        let op: Op = function.into();
        barriers::insert_barriers(ir, op)?;
        lower_function(ir, body, function, options).map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
}

fn lower_function(ir: &mut Ir, module: Block, function: Function, options: LowerOptions) -> Result<()> {
    let old: Op = function.into();
    let body = function.body(ir).single_block(ir).ok_or_else(|| error!("a kernel needs a body of one block"))?;
    let takes_tensor = function.inputs(ir).iter().any(|ty| ty.is_tensor(ir));
    ensure!(function.outputs(ir).is_empty() && !takes_tensor, "a kernel takes scalars and returns nothing");
    let group = Workgroup::around(ir, old)?;
    group.check_suits(options.arch)?;
    let alignment = Alignment::of_addresses(ir, old);
    let value_alignment = Alignment::new(ir, old, Assumption::ProgramIndex);
    let mut inputs = function.inputs(ir).iter().map(|&ty| register_type(ir, ty)).collect::<Result<Vec<_>>>()?;
    inputs.extend([llvm::pointer(ir, GLOBAL); EXTRA_ARGUMENTS]);
    let has_copies = Access::inside(ir, old).iter().any(|access| access.kind == AccessKind::Copy);
    let loads_to_lds = has_copies && !options.arch.copy_bytes().is_empty();

    // The new body is made apart from the module, so that a failure leaves no half of a function there.
    let loc = old.loc(ir);
    let region = ir.create_region();
    let entry = ir.add_block(region, &inputs, loc);
    let arguments: Vec<Elements> = entry.arguments(ir).iter().map(|&value| [value].into()).collect();
    let mut e = Emitter::new(ir, module, region, entry, loc);
    let thread = e.intrinsic("llvm.amdgcn.workitem.id.x", &[], Type::I32);
    let mut lowering = Lowering {
        e,
        options,
        group,
        alignment,
        value_alignment,
        thread,
        opaque_zero: None,
        loads_to_lds,
        orders_global: false,
        values: HashMap::new(),
        offset_xors: HashMap::new(),
        layouts: HashMap::new(),
    };
    if let Err(error) = lowering.block(body, &arguments) {
        ir.erase_region(region)?;
        return Err(error);
    }
    lowering.e.effect(Llvm::Return, &[], &[], None);

    let kernel = declare_kernel(&mut lowering.e, function, &inputs)?;
    ir.move_blocks(region, kernel.regions(ir)[0], None)?;
    ir.erase_region(region)?;
    ir.insert(kernel, Place::Before(old))?;
    add_attribute(ir, kernel, "amdgpu-flat-work-group-size", &format!("1,{}", group.threads()));
    add_attribute(ir, kernel, "uniform-work-group-size", "true");
    order_for_llvm(ir, kernel)?;
    if loads_to_lds {
        mark_accesses_to_lds(ir, kernel);
    }
    ir.erase(old)
}

/// An `llvm.func` with the name of `function` and no body yet.
fn declare_kernel(e: &mut Emitter<'_>, function: Function, inputs: &[Type]) -> Result<Op> {
    let ir = &*e.ir;
    let signature = llvm::FunctionType::new(ir, llvm::VoidType::new(ir)?.into(), inputs, false)?;
    let in_registers = ir.dict(&[ir.named("llvm.inreg", Attr::UNIT)]).into();
    let attrs = [
        ("sym_name", function.name(ir).into()),
        ("function_type", ir.type_attr(signature.into())),
        ("CConv", llvm::CConvAttr::new(ir, llvm::CConv::AmdgpuKernelcc)?.into()),
        ("arg_attrs", ir.array(&vec![in_registers; inputs.len()])),
    ];
    Ok(e.declare(Llvm::Func, &attrs))
}

/// Puts the ops of `kernel` into an order that needs few registers, from which LLVM's scheduler starts.
fn order_for_llvm(ir: &mut Ir, kernel: Op) -> Result<()> {
    erase_unused(ir, kernel)?;
    let blocks: Vec<Block> = kernel.regions(ir)[0].blocks(ir).collect();
    for block in blocks {
        sink_computations(ir, block)?;
        interleave_reads(ir, block)?;
    }
    forget_purity(ir, kernel);
    Ok(())
}

/// Gives an `llvm.func` an attribute that only LLVM knows.
pub fn add_attribute(ir: &mut Ir, function: Op, name: &str, value: &str) {
    let earlier = function.attr(ir, "passthrough").and_then(|list| list.as_array(ir)).unwrap_or_default();
    let list = ir.array(&[earlier, &[ir.array(&[ir.string(name), ir.string(value)])]].concat());
    ir.set_attr(function, "passthrough", list);
}

/// Tells LLVM that the copies to LDS alias no other access there, since the kernel has its own waits for them.
fn mark_accesses_to_lds(ir: &mut Ir, kernel: Op) {
    let pointer = llvm::pointer(ir, LDS);
    let ops: Vec<Op> = kernel.children(ir).filter(|op| op.operand_types(ir).any(|ty| ty == pointer)).collect();
    for op in ops {
        if intrinsic(ir, op).ends_with(".load.lds") {
            ir.set_attr(op, COPY, Attr::UNIT);
        } else if matches!(Llvm::of(ir, op), Some(Llvm::CallIntrinsic | Llvm::Load | Llvm::Store)) {
            ir.set_attr(op, BESIDE_COPIES, Attr::UNIT);
        }
    }
}
