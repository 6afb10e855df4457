//! Writing builtin attributes.

use super::rank_of_appearance;
use crate::text::print_value::TypeSuffix;
use crate::text::printer::Printer;
use crate::{Attr, AttrKind, FloatFormat, Signedness, Type};

impl Printer<'_> {
    pub(in crate::text) fn builtin_attr(&mut self, attr: Attr, suffix: TypeSuffix) {
        let is_default_type = match attr.kind(self.cx) {
            AttrKind::Integer { ty: Type::I1, value } => return self.boolean(value != 0),
            AttrKind::String(text) => return self.string(text),
            AttrKind::Integer { ty, value } => {
                match ty.as_integer(self.cx) {
                    Some((_, Signedness::Unsigned)) => self.int(value as u64),
                    _ => self.int(value),
                }
                ty == Type::I64
            }
            AttrKind::Float { ty, bits } => {
                let took_hex = ty.as_float(self.cx).unwrap_or(FloatFormat::F64).print(bits, &mut self.out);
                ty == Type::F64 && !took_hex
            }
            _ => {
                self.attr_before_type(attr, suffix);
                false
            }
        };
        let shows_type = suffix == TypeSuffix::Always || suffix == TypeSuffix::UnlessDefault && !is_default_type;
        if let Some(ty) = attr.ty(self.cx).filter(|_| shows_type) {
            self.write(" : ");
            self.ty(ty);
        }
    }

    fn attr_before_type(&mut self, attr: Attr, suffix: TypeSuffix) {
        match attr.kind(self.cx) {
            AttrKind::Foreign => self.write("<<attribute of another context>>"),
            AttrKind::Unit => self.write("unit"),
            AttrKind::WideInteger { .. } => write!(self, "{}", attr.as_big_int(self.cx).unwrap_or_default()),
            AttrKind::TypedString { text, .. } => self.name(text),
            AttrKind::Type(ty) => self.ty(ty),
            AttrKind::Array(items) => {
                self.write("[");
                self.list(items, |printer, &item| printer.attr_with(item, TypeSuffix::UnlessDefault));
                self.write("]");
            }
            AttrKind::Dict(entries) => self.dict_entries(entries),
            AttrKind::Symbol { root, nested } => {
                self.join("::", [root].iter().chain(nested).copied(), Self::symbol_name)
            }
            AttrKind::DenseArray { element, values } => self.dense_array(attr, element, values),
            AttrKind::Dense { .. } | AttrKind::DenseStrings { .. } | AttrKind::Sparse { .. } => self.elements(attr),
            AttrKind::Resource { name, .. } => self.resource_reference(name),
            AttrKind::AffineMap(map) => write!(self, "affine_map<{map}>"),
            AttrKind::IntegerSet(set) => write!(self, "affine_set<{set}>"),
            AttrKind::Strided { offset, strides } => self.strided_layout(offset, strides),
            AttrKind::Distinct { value, .. } => {
                let number = rank_of_appearance(&mut self.builtin.distinct, attr);
                write!(self, "distinct[{number}]<");
                if value != Attr::UNIT {
                    self.attr(value);
                }
                self.write(">");
            }
            _ => self.attr_body(attr, suffix),
        }
    }

    fn strided_layout(&mut self, offset: i64, strides: &[i64]) {
        self.write("strided<[");
        self.list(strides.iter().copied(), Self::int_or_dynamic);
        self.write("]");
        if offset != 0 {
            self.write(", offset: ");
            self.int_or_dynamic(offset);
        }
        self.write(">");
    }

    /// Writes the float with these bits.
    pub fn float(&mut self, format: FloatFormat, bits: u128) {
        format.print(bits, &mut self.out);
    }
}
