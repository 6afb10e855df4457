//! The text of types, constants and operands.

use std::fmt::Write;

use smalti_gpu::llvm;
use smalti_ir::{Attr, AttrKind, Block, FloatFormat, Ir, Op, Result, Type, Value, bail, error};

use super::Writer;

pub fn quoted(bytes: &[u8]) -> String {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
    let inside: String = bytes
        .iter()
        .map(|&byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") })
        .collect();
    format!("\"{inside}\"")
}

pub fn type_text(ir: &Ir, ty: Type) -> Result<String> {
    if let Some(pointer) = llvm::PointerType::cast(ir, ty) {
        return Ok(format!("ptr addrspace({})", pointer.address_space(ir)));
    }
    if let Some(array) = llvm::ArrayType::cast(ir, ty) {
        return Ok(format!("[{} x {}]", array.count(ir), type_text(ir, array.element(ir))?));
    }
    if let Some(fields) = llvm::StructType::cast(ir, ty).and_then(|parts| parts.fields(ir)) {
        return Ok(format!(
            "{{{}}}",
            fields.iter().map(|field| type_text(ir, field)).collect::<Result<Vec<_>>>()?.join(", ")
        ));
    }
    Ok(match (ty, ty.shape(ir), ty.as_integer(ir)) {
        (Type::F16, ..) => "half".to_owned(),
        (Type::BF16, ..) => "bfloat".to_owned(),
        (Type::F32, ..) => "float".to_owned(),
        (Type::F64, ..) => "double".to_owned(),
        (_, Some(&[count]), _) => format!("<{count} x {}>", type_text(ir, ty.element(ir))?),
        (.., Some((bits, _))) => format!("i{bits}"),
        _ if llvm::VoidType::cast(ir, ty).is_some() => "void".to_owned(),
        _ => bail!("the type {} cannot be written as LLVM IR", ty.brief(ir)),
    })
}

fn number_text(ir: &Ir, number: Attr) -> Result<String> {
    Ok(match number.kind(ir) {
        AttrKind::Float { ty: Type::F16, bits } => format!("0xH{bits:04X}"),
        AttrKind::Float { ty: Type::BF16, bits } => format!("0xR{bits:04X}"),
        AttrKind::Float { ty: Type::F32, bits } => {
            format!("0x{:016X}", FloatFormat::F32.convert(bits, FloatFormat::F64))
        }
        AttrKind::Float { ty: Type::F64, bits } => format!("0x{bits:016X}"),
        _ => match number.as_bool() {
            Some(flag) => flag.to_string(),
            None => number
                .as_big_int(ir)
                .ok_or_else(|| error!("{} cannot be written as LLVM IR", number.brief(ir)))?
                .to_string(),
        },
    })
}

/// What stands for the result of `op` wherever it is used, if it is a constant.
pub fn literal(ir: &Ir, op: Op) -> Result<Option<String>> {
    Ok(Some(match (op.name(ir), op.attr(ir, "value"), op.cast::<llvm::MlirAddressofOp>(ir)) {
        ("llvm.mlir.poison", ..) => "poison".to_owned(),
        ("llvm.mlir.zero", ..) => "zeroinitializer".to_owned(),
        ("llvm.mlir.constant", Some(value), _) => match value
            .as_dense(ir)
            .and_then(|dense| dense.splat_value(ir).zip(Some(dense.ty())))
        {
            Some((number, ty)) => format!("splat ({} {})", type_text(ir, ty.element(ir))?, number_text(ir, number)?),
            None => number_text(ir, value)?,
        },
        (.., Some(address)) => format!("@{}", quoted(address.global_name(ir).bytes(ir))),
        _ => return Ok(None),
    }))
}

impl Writer<'_> {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    pub fn ty(&mut self, ty: Type) -> Result<&mut Self> {
        if !self.types.contains_key(&ty) {
            self.types.insert(ty, type_text(self.ir, ty)?);
        }
        self.out.push_str(&self.types[&ty]);
        Ok(self)
    }

    pub fn value(&mut self, value: Value) -> &mut Self {
        let _ = match self.literals.get(&value) {
            Some(literal) => self.out.write_str(literal),
            None => write!(self.out, "%v{}", self.numbers[value]),
        };
        self
    }

    /// Each value after its type.
    pub fn typed(&mut self, values: &[Value]) -> Result<&mut Self> {
        for (index, &value) in values.iter().enumerate() {
            let ty = value.ty(self.ir);
            self.text(if index == 0 { "" } else { ", " }).ty(ty)?.text(" ").value(value);
        }
        Ok(self)
    }

    pub fn label(&mut self, block: Block) -> &mut Self {
        let _ = write!(self.out, "%b{}", self.labels[block]);
        self
    }
}
