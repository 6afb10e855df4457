//! The text of calls: of functions, of intrinsics, and of inline assembly.

use crate::{llvm, rocdl};
use smalti_ir::def::Form;
use smalti_ir::{Attr, Op, Result, Value, bail, ensure};

use super::Writer;
use super::attributes::Attributes;
use super::promises::{calling_convention, dict_at};
use super::text::quoted;

impl Writer<'_> {
    /// `llvm.call` or `llvm.call_intrinsic`. LLVM declares an intrinsic itself, and completes its name from its types.
    pub fn call(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        ensure!(attributes.ints("op_bundle_sizes").is_empty(), "bundles of operands cannot be written as LLVM IR");
        // There is one for each bundle.
        attributes.take("op_bundle_tags");
        let name = attributes.string("callee").or_else(|| attributes.string("intrin"));
        let (pointer, arguments) = op.operands(ir).split_at(usize::from(name.is_none()));

        self.word(attributes.keyword("TailCallKind").filter(|&kind| kind != "none"));
        self.text("call ").fast_math(attributes).text(&calling_convention(attributes)).result_attributes(attributes)?;
        if let Some(ty) = ir.types_of(pointer).find_map(|ty| llvm::PointerType::cast(ir, ty)) {
            write!(self, "addrspace({}) ", ty.address_space(ir));
        }
        match attributes.ty("var_callee_type") {
            Some(signature) => self.ty(signature)?,
            None => self.result_type(op)?,
        };
        match name {
            Some(name) => self.text(" @").text(&quoted(name)),
            None => self.text(" ").value(pointer[0]),
        };
        self.arguments(arguments, attributes.array("arg_attrs").unwrap_or_default())?;
        self.function_attributes(attributes)
    }

    pub fn inline_assembly(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        self.word(attributes.keyword("tail_call_kind").filter(|&kind| kind != "none"));
        self.text("call ").result_type(op)?.text(" asm ");
        self.text(attributes.text_if("has_side_effects", "sideeffect "));
        self.text(attributes.text_if("is_align_stack", "alignstack "));
        if attributes.keyword("asm_dialect") == Some("intel") {
            self.text("inteldialect ");
        }
        let [code, constraints] = ["asm_string", "constraints"].map(|name| attributes.string(name).unwrap_or_default());
        write!(self, "{}, {}", quoted(code), quoted(constraints));
        self.arguments(op.operands(self.ir), &[])?;
        self.function_attributes(attributes)
    }

    /// An op of rocdl that has no operands and no results. Its attributes are the arguments of its intrinsic.
    pub fn rocdl_call(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let def = op.def(ir);
        let is_plain = *def.dialect == rocdl::DIALECT && op.operands(ir).is_empty() && op.results(ir).is_empty();
        ensure!(is_plain, "cannot be written as LLVM IR");
        if op.is::<rocdl::BarrierOp>(ir) {
            // Unlike the instruction, it also orders accesses to memory.
            self.text("fence syncscope(\"workgroup\") release\n  call void @llvm.amdgcn.s.barrier()\n");
            self.text("  fence syncscope(\"workgroup\") acquire");
            return Ok(());
        }
        let mut arguments = Vec::new();
        for slot in def.attrs {
            let ty = match (slot.rule.form, slot.rule.form.wrapped_enum()) {
                (Form::Int(ty), _) => ty,
                (_, Some((_, values))) => values.storage,
                _ => continue,
            };
            if let Some(number) = attributes.int(slot.name) {
                arguments.push(format!("{} {number}", self.type_text(ty)?));
            }
        }
        write!(self, "call void @llvm.amdgcn.{}({})", &def.name["rocdl.".len()..], arguments.join(", "));
        Ok(())
    }

    fn result_type(&mut self, call: Op) -> Result<&mut Self> {
        match call.results(self.ir).first() {
            Some(result) => self.ty(result.ty(self.ir)),
            None => Ok(self.text("void")),
        }
    }

    /// Writes `(type attributes value, ...)`.
    fn arguments(&mut self, arguments: &[Value], dicts: &[Attr]) -> Result<()> {
        let ir = self.ir;
        if dicts.len() > arguments.len() {
            bail!("'arg_attrs' has {} entries for {} arguments", dicts.len(), arguments.len());
        }
        self.text("(");
        for (index, &argument) in arguments.iter().enumerate() {
            let promises = self.parameter_attributes(dict_at(ir, dicts, index));
            let promises = promises.map_err(|error| error.about(format_args!("argument #{index}")))?;
            self.text(if index == 0 { "" } else { ", " })
                .ty(argument.ty(ir))?
                .text(" ")
                .text(&promises)
                .value(argument);
        }
        self.text(")");
        Ok(())
    }
}
