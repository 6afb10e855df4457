//! `tt.print` and `tt.assert`, which reach the host through ockl.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llir::source_line;
use smalti_gpu::llvm::{Linkage, OpKind as Llvm};
use smalti_ir::{Attr, Op, Result, Type, Value};
use smalti_triton::tt;

use super::Lowering;
use crate::tensors::{element, is_tensor};

const ARGUMENTS_PER_CALL: usize = 7;

/// Adds `text` to the message that is being built, and gives its new handle. Equal texts share one global.
fn append_text(e: &mut Emitter<'_>, message: Value, text: &str, is_last: bool) -> Value {
    let bytes = e.ir.string([text.as_bytes(), &[0]].concat());
    let known = e.module.ops(e.ir).find(|op| op.attr(e.ir, "value") == Some(bytes));
    let name = known.and_then(|op| smalti_ir::symbols::name(e.ir, op)).map(|name| name.as_str(e.ir).to_owned());
    let name = name.unwrap_or_else(|| format!(".text.{}", e.module.ops(e.ir).count()));
    let attrs = [e.linkage(Linkage::Private), ("constant", Attr::UNIT), ("value", bytes)];
    let address = e.global(&name, 0, text.len() + 1, &attrs);
    let length = e.int(Type::I64, text.len() as i64 + 1);
    let is_last = e.i32(is_last);
    e.call("__ockl_printf_append_string_n", &[message, address, length, is_last], Type::I64)
}

/// `arguments` are of `i64`.
fn printf(e: &mut Emitter<'_>, format: &str, arguments: &[Value]) {
    let zero = e.int(Type::I64, 0);
    let message = e.call("__ockl_printf_begin", &[zero], Type::I64);
    let mut message = append_text(e, message, format, arguments.is_empty());
    for (index, chunk) in arguments.chunks(ARGUMENTS_PER_CALL).enumerate() {
        let count = e.i32(chunk.len() as i64);
        let is_last = e.i32((index + 1) * ARGUMENTS_PER_CALL >= arguments.len());
        let all = [&[message, count], chunk, &vec![zero; ARGUMENTS_PER_CALL - chunk.len()], &[is_last]].concat();
        message = e.call("__ockl_printf_append_args", &all, Type::I64);
    }
}

impl Lowering<'_> {
    /// The conversion that prints elements of `tensor`, and these as arguments for it.
    fn printable(&mut self, tensor: Value, is_hex: bool, is_signed: bool) -> Result<(String, Vec<Value>)> {
        let ty = element(self.ir(), tensor);
        let mut elements = self.get(tensor).to_vec();
        let bits = ty.bit_width(self.ir());
        let conversion = match (bits, ty.as_float(self.ir())) {
            (None, _) => "%p".to_owned(),
            (Some(bits), _) if is_hex => format!("0x%0{}llx", bits.div_ceil(4)),
            (_, Some(_)) => {
                elements = self.convert_floats(&elements, ty, Type::F64, false)?;
                "%f".to_owned()
            }
            _ if is_signed => "%lli".to_owned(),
            _ => "%llu".to_owned(),
        };
        let extension = if conversion == "%lli" { Llvm::Sext } else { Llvm::Zext };
        let argument = |value: Value| {
            let stored = self.e.storable(value);
            let bits = self.e.bitcast(stored, self.e.ir.int_type(self.e.bits_of(self.e.ty(stored))));
            self.e.cast(extension, bits, Type::I64)
        };
        let arguments = elements.into_iter().map(argument).collect();
        Ok((conversion, arguments))
    }

    /// Each element is printed once, in Triton's format.
    pub fn print(&mut self, op: tt::PrintOp) -> Result<()> {
        let ir = self.ir();
        let operands = op.operands(ir).to_vec();
        let is_hex = op.hex(ir);
        let prefix = op.prefix(ir).replace('%', "%%");
        let signs = op.is_signed(ir).to_vec();
        let ids: Vec<Value> = (0..3).map(|axis| self.program_id(axis)).collect();
        let ids: Vec<Value> = ids.into_iter().map(|id| self.e.resize(id, Type::I64)).collect();
        if operands.is_empty() {
            let is_first = self.lacks_bits(self.group.threads() as u32 - 1);
            self.e.only_when(is_first, |e| printf(e, &format!("pid (%u, %u, %u){prefix}\n"), &ids));
        }
        for (index, &tensor) in operands.iter().enumerate() {
            let layout = self.layout(tensor)?;
            let rank = if is_tensor(self.ir(), tensor) { layout.extents.sizes().len() } else { 0 };
            let coordinates: Vec<Vec<Value>> = (0..rank).map(|axis| self.coordinates(&layout, axis)).collect();
            let places: Vec<String> = layout.extents.sizes()[..rank]
                .iter()
                .map(|size| format!("%{}u", (size - 1).to_string().len()))
                .collect();
            let which = if operands.len() > 1 { format!("(operand {index}) ") } else { String::new() };
            let (conversion, values) = self.printable(tensor, is_hex, signs.get(index) == Some(&1))?;
            let format = format!("pid (%u, %u, %u) idx ({}){prefix}{which}{conversion}\n", places.join(", "));
            let is_first = self.is_first_holder(&layout);
            self.e.only_when(is_first, |e| {
                for (register, value) in values.into_iter().enumerate() {
                    let place: Vec<Value> =
                        coordinates.iter().map(|along| e.resize(along[register], Type::I64)).collect();
                    printf(e, &format, &[&ids[..], &place, &[value]].concat());
                }
            });
        }
        Ok(())
    }

    pub fn assert(&mut self, op: Op) -> Result<()> {
        let ir = self.ir();
        let message =
            op.attr(ir, "message").or(op.attr(ir, "msg")).and_then(|text| text.as_str(ir)).unwrap_or_default();
        let place = source_line(ir, op.loc(ir))
            .map_or(String::new(), |place| format!(", at {}:{}", place.file.as_str(ir), place.line));
        let text = format!("device assertion failed: '{message}'{place}\n").replace('%', "%%");
        let always = self.e.bool(true);
        let holds = self.operand(op, 0).iter().fold(always, |all, &condition| self.e.binary(Llvm::And, all, condition));
        let fails = self.e.binary(Llvm::Xor, holds, always);
        self.e.only_when(fails, |e| {
            let message = e.call("__ockl_fprintf_stderr_begin", &[], Type::I64);
            append_text(e, message, &text, true);
            e.intrinsic_effect("llvm.trap", &[], None);
        });
        Ok(())
    }
}
