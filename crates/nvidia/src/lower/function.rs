//! The kernel's function: its parameters, and what it tells LLVM about its launch.

use hashbrown::HashMap;
use smalti_gpu::emit::{self, Emitter};
use smalti_gpu::llvm::{self, ArrayType, CConv, OpKind as Llvm, PointerType};
use smalti_ir::{Attr, Block, Ir, Op, Result, Type, Value};

use super::buffers::View;
use super::{GENERIC, Lowered, Lowering, is_memref};
use crate::launch::{Launch, known};

/// XLA aligns each buffer to this many bytes.
const BUFFER_ALIGNMENT: i64 = 256;
/// What the hardware needs of a TMA descriptor.
const TENSOR_MAP_ALIGNMENT: i64 = 64;

/// Adds the function of `launch`, which stands in the module `source`, to the module `target`.
pub fn to_llvm(ir: &mut Ir, source: Op, launch: &Launch, target: Op) -> Result<()> {
    let loc = launch.op.loc(ir);
    let module = target.regions(ir)[0].entry(ir).expect("a module has a block");
    let region = ir.create_region();
    let entry = ir.add_block(region, &[], loc);
    let e = Emitter::new(ir, module, region, entry, loc);
    let mut lowering = Lowering { e, source, launch, lowered: HashMap::new() };

    let outcome = lowering.body(entry);
    let function = lowering.declare(entry, outcome.as_deref().unwrap_or_default());
    ir.move_blocks(region, function.regions(ir)[0], None)?;
    ir.erase_region(region)?;
    outcome?;
    emit::erase_unused(ir, function)?;
    emit::forget_purity(ir, function);
    Ok(())
}

impl Lowering<'_> {
    /// Gives the attributes of each parameter.
    fn body(&mut self, entry: Block) -> Result<Vec<Attr>> {
        let launch = self.launch;
        let mut attributes = Vec::new();
        for &old in &launch.parameters {
            let new = self.parameter(old, entry, &mut attributes).map_err(|error| launch.op.blame(self.ir(), error))?;
            self.lowered.insert(old, new);
        }
        for &op in &launch.repeated {
            self.op(op)?;
        }
        self.bind_coordinates();
        self.block(launch.body)?;
        self.e.effect(Llvm::Return, &[], &[], None);
        Ok(attributes)
    }

    /// A memref is passed as the fields of its descriptor, and an array as a pointer to constant memory.
    fn parameter(&mut self, old: Value, entry: Block, attributes: &mut Vec<Attr>) -> Result<Lowered> {
        let old_type = old.ty(self.ir());
        let mut add = |lowering: &mut Self, ty: Type| {
            let (passed, promises) = passing(lowering.ir(), ty);
            attributes.push(promises);
            lowering.e.ir.add_argument(entry, passed, lowering.e.loc)
        };
        if !is_memref(self.ir(), old_type) {
            return Ok(Lowered::Value(add(self, self.ty(old_type)?)));
        }
        let rank = old_type.shape(self.ir()).map_or(0, <[i64]>::len);
        let pointer = self.pointer_into(old_type)?;
        let _allocation = add(self, pointer);
        Ok(Lowered::View(View {
            base: add(self, pointer),
            offset: add(self, Type::I64),
            sizes: (0..rank).map(|_| add(self, Type::I64)).collect(),
            strides: (0..rank).map(|_| add(self, Type::I64)).collect(),
        }))
    }

    /// The function, with no body yet.
    fn declare(&mut self, entry: Block, parameter_attributes: &[Attr]) -> Op {
        let ir = self.ir();
        let launch = self.launch;
        let inputs: Vec<Type> = ir.types_of(entry.arguments(ir)).collect();
        let signature = llvm::FunctionType::new_unchecked(ir, llvm::VoidType::new_unchecked(ir).into(), &inputs, false);
        let list = |[x, y, z]: [i64; 3]| format!("{x},{y},{z}");
        let bounds = [
            ("nvvm.maxntid", known(launch.block).map(list)),
            ("nvvm.cluster_dim", launch.cluster.and_then(known).map(list)),
            // Without this bound, ptxas ignores the instruction that moves registers between warps.
            ("nvvm.minctasm", Some("1".to_owned())),
        ];
        let pair = |(name, value): (&str, Option<String>)| Some(ir.array(&[ir.string(name), ir.string(&value?)]));
        let attributes = [
            ("sym_name", ir.string(&launch.name)),
            ("function_type", ir.type_attr(signature.into())),
            ("CConv", llvm::CConvAttr::new_unchecked(ir, CConv::PtxKernelcc).into()),
            ("arg_attrs", ir.array(parameter_attributes)),
            ("passthrough", ir.array(&bounds.into_iter().filter_map(pair).collect::<Vec<_>>())),
        ];
        self.e.loc = launch.op.loc(self.ir());
        self.e.declare(Llvm::Func, &attributes)
    }
}

/// The type of the parameter for a value of `ty`, and its attributes.
fn passing(ir: &Ir, ty: Type) -> (Type, Attr) {
    let aligned = |bytes: i64| ir.named("llvm.align", ir.i64_attr(bytes));
    let (passed, promises) = if ArrayType::cast(ir, ty).is_some() {
        let in_place = [ir.named("llvm.byval", ir.type_attr(ty)), ir.named("nvvm.grid_constant", Attr::UNIT)];
        (llvm::pointer(ir, GENERIC), [&in_place[..], &[aligned(TENSOR_MAP_ALIGNMENT)]].concat())
    } else if PointerType::cast(ir, ty).is_some() {
        (ty, vec![aligned(BUFFER_ALIGNMENT)])
    } else {
        (ty, Vec::new())
    };
    (passed, ir.dict(&promises).into())
}
