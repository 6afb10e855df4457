//! Writing builtin types.

use crate::text::print_value::TypeSuffix;
use crate::text::printer::Printer;
use crate::{Attr, DYNAMIC, Signedness, Type, TypeKind};

impl Printer<'_> {
    pub(in crate::text) fn builtin_type(&mut self, ty: Type) {
        match ty.kind(self.cx) {
            TypeKind::Integer { width, signedness } => {
                self.write(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.int(width);
            }
            TypeKind::Float(format) => self.write(format.name()),
            TypeKind::Index => self.write("index"),
            TypeKind::None => self.write("none"),
            TypeKind::Foreign => self.write("<<type of another context>>"),
            TypeKind::Token => self.write("token"),
            TypeKind::MxInt8 => self.write("mxi8"),
            TypeKind::Complex(part) => self.in_angles("complex", |printer| printer.ty(part)),
            TypeKind::Tuple(types) => self.in_angles("tuple", |printer| printer.types(types.iter().copied())),
            TypeKind::Function { inputs, results } => {
                self.function_type(inputs.iter().copied(), results.iter().copied())
            }
            TypeKind::Tensor { shape, element, encoding } => self.in_angles("tensor", |printer| {
                printer.shape_and_element(Some(shape), element);
                printer.trailing_attr(encoding, TypeSuffix::Always);
            }),
            TypeKind::UnrankedTensor { element } => {
                self.in_angles("tensor", |printer| printer.shape_and_element(None, element));
            }
            TypeKind::Vector { shape, scalable, element } => self.vector_type(shape, scalable, element),
            TypeKind::MemRef { shape, element, layout, space } => self.memref_type(Some(shape), element, layout, space),
            TypeKind::UnrankedMemRef { element, space } => self.memref_type(None, element, None, space),
            TypeKind::Opaque { .. } | TypeKind::Dialect { .. } => self.type_body(ty),
        }
    }

    /// Writes `keyword<...>`.
    pub(super) fn in_angles(&mut self, keyword: &str, inside: impl FnOnce(&mut Self)) {
        self.write(keyword);
        self.write("<");
        inside(self);
        self.write(">");
    }

    fn vector_type(&mut self, shape: &[i64], scalable: &[bool], element: Type) {
        self.in_angles("vector", |printer| {
            for (dim, size) in shape.iter().enumerate() {
                match scalable.get(dim) {
                    Some(true) => write!(printer, "[{size}]x"),
                    _ => write!(printer, "{size}x"),
                }
            }
            printer.ty(element);
        });
    }

    fn memref_type(&mut self, shape: Option<&[i64]>, element: Type, layout: Option<Attr>, space: Option<Attr>) {
        self.in_angles("memref", |printer| {
            printer.shape_and_element(shape, element);
            printer.trailing_attr(layout, TypeSuffix::UnlessDefault);
            printer.trailing_attr(space, TypeSuffix::UnlessDefault);
        });
    }

    fn shape_and_element(&mut self, shape: Option<&[i64]>, element: Type) {
        match shape {
            None => self.write("*x"),
            Some([]) => {}
            Some(shape) => {
                self.dimensions(shape);
                self.write("x");
            }
        }
        self.ty(element);
    }

    fn trailing_attr(&mut self, attr: Option<Attr>, suffix: TypeSuffix) {
        if let Some(attr) = attr {
            self.write(", ");
            self.attr_with(attr, suffix);
        }
    }

    /// Writes `2x?x3`.
    pub fn dimensions(&mut self, shape: &[i64]) {
        self.join("x", shape.iter().copied(), Self::int_or_dynamic);
    }

    /// Writes an integer, or `?` for [`DYNAMIC`].
    pub fn int_or_dynamic(&mut self, value: i64) {
        if value == DYNAMIC { self.write("?") } else { self.int(value) }
    }
}
