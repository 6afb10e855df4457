//! The ops that JAX has already written in the llvm dialect.

use smalti_gpu::llvm::{ExtractvalueOp, OpKind, VoidType};
use smalti_ir::{Attr, Op, Place, Result, Value, effects, error, symbols};

use super::{Lowered, Lowering, unsupported};

impl Lowering<'_> {
    pub fn pass_on(&mut self, op: Op, kind: OpKind) -> Result<Vec<Value>> {
        let ir = self.ir();
        if !op.regions(ir).is_empty() {
            return Err(unsupported());
        }
        if let Some(extract) = op.cast::<ExtractvalueOp>(ir) {
            let container = extract.container(ir);
            let position = extract.position(ir).to_vec();
            if let Lowered::View(view) = &self.lowered[&container]
                && let Some(field) = view.field(&position)
            {
                return Ok(vec![field]);
            }
            let container = self.value(container)?;
            return Ok(vec![self.e.extract_value(container, &position)]);
        }

        let def = op.def(ir);
        let properties = def.attrs.iter().zip(op.properties(ir));
        let mut attributes: Vec<(&str, Attr)> = properties.filter_map(|(slot, it)| Some((slot.name, (*it)?))).collect();
        attributes.extend(op.attr(ir, "operandSegmentSizes").map(|sizes| ("operandSegmentSizes", sizes)));
        // Otherwise LLVM copies it into both arms of a branch, which makes more code and needs more registers.
        if kind == OpKind::InlineAsm && op.attr(ir, "has_side_effects").is_some() {
            attributes.push(("convergent", Attr::UNIT));
        }
        // JAX gives inline assembly a result of the type void, where LLVM has none.
        let ty = op.result_types(ir).next().filter(|&ty| VoidType::cast(ir, ty).is_none());
        let is_pure = effects::is_pure(ir, op);
        let operands = self.operands(op)?;

        if kind == OpKind::CallIntrinsic && self.commit_products(op, &operands) {
            return Ok(Vec::new());
        }
        for &(_, attribute) in &attributes {
            self.bring_symbol(attribute)?;
        }
        Ok(match ty {
            Some(ty) if is_pure => vec![self.e.pure(kind, &operands, &attributes, ty)],
            _ => self.e.effect(kind, &operands, &attributes, ty).results(self.ir()).to_vec(),
        })
    }

    /// If `attribute` names a function or a global of the kernel's module, copies that to the new module.
    fn bring_symbol(&mut self, attribute: Attr) -> Result<()> {
        let ir = &mut *self.e.ir;
        let Some(name) = attribute.as_flat_symbol(ir) else { return Ok(()) };
        let is_named = |op: &Op| symbols::name(ir, *op) == Some(name);
        if self.e.module.ops(ir).any(|op| is_named(&op)) {
            return Ok(());
        }
        let original = self.source.children(ir).find(is_named);
        let original = original.ok_or_else(|| error!("the module has no symbol @{}", name.as_str(ir)))?;
        let copy = ir.clone_op(original);
        ir.insert(copy, Place::Start(self.e.module))
    }
}
