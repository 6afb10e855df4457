//! Writing dense and sparse elements, and dense arrays.

use crate::resources::ELIDED_RESOURCE;
use crate::text::printer::Printer;
use crate::{Attr, AttrKind, Dense, Scalar, Signedness, Type};

/// Dense numbers beyond this many are written as their bytes, in hexadecimal.
const MOST_LISTED: u64 = 100;

/// So much data is turned into digits before the output may be flushed.
const BYTES_AT_ONCE: usize = 64 << 10;

impl Printer<'_> {
    pub(super) fn elements(&mut self, attr: Attr) {
        let kind = attr.kind(self.cx);
        let is_elided = match kind {
            AttrKind::Sparse { indices, values, .. } => self.is_elided(indices) || self.is_elided(values),
            _ => self.is_elided(attr),
        };
        if is_elided {
            return write!(self, "dense_resource<{ELIDED_RESOURCE}>");
        }
        let AttrKind::Sparse { indices, values, .. } = kind else {
            return self.in_angles("dense", |printer| printer.dense_body(attr));
        };
        self.in_angles("sparse", |printer| {
            if let Some(indices) = indices.as_dense(printer.cx).filter(|indices| !indices.is_empty()) {
                printer.listed_numbers(indices);
                printer.write(", ");
                printer.dense_body(values);
            }
        });
    }

    fn is_elided(&self, attr: Attr) -> bool {
        let Some(limit) = self.options.elide_elements_above else { return false };
        let stored = match attr.kind(self.cx) {
            AttrKind::DenseStrings { strings, .. } => strings.len() as u64,
            _ => attr.as_dense(self.cx).filter(|dense| !dense.is_splat()).map_or(1, Dense::len),
        };
        stored > limit.max(1) as u64
    }

    fn dense_body(&mut self, attr: Attr) {
        match (attr.kind(self.cx), attr.as_dense(self.cx)) {
            (_, Some(dense)) if dense.is_splat() || dense.len() <= MOST_LISTED => self.listed_numbers(dense),
            (AttrKind::Dense { data, .. }, _) => self.hex_string(&[data]),
            (AttrKind::DenseStrings { strings: &[only], .. }, _) => self.name(only),
            (AttrKind::DenseStrings { ty, strings }, _) => self.bracketed(ty, strings.iter().copied(), Self::name),
            _ => {}
        }
    }

    fn listed_numbers(&mut self, dense: Dense<'_>) {
        let scalar = dense.scalar();
        let element = |printer: &mut Self, bytes: &[u8]| {
            if !dense.is_complex() {
                return printer.number(scalar, bytes);
            }
            let parts: [&[u8]; 2] = bytes.split_at(scalar.size()).into();
            printer.write("(");
            printer.join(",", parts, |printer, part| printer.number(scalar, part));
            printer.write(")");
        };
        if dense.is_splat() {
            return element(self, dense.bytes());
        }
        self.bracketed(dense.ty(), dense.bytes().chunks(dense.element_size()), element);
    }

    /// Writes the elements of `ty` in one level of brackets per dimension; nothing if there are none.
    fn bracketed<T>(&mut self, ty: Type, elements: impl Iterator<Item = T>, element: impl Fn(&mut Self, T)) {
        let shape = ty.shape(self.cx).unwrap_or_default();
        let lists_starting_at = |mut index: i64| {
            let mut lists = 0;
            for &size in shape.iter().rev() {
                if index % size != 0 {
                    break;
                }
                (index, lists) = (index / size, lists + 1);
            }
            lists
        };
        self.list(elements.zip(0..), |printer, (next, index)| {
            printer.out.extend(std::iter::repeat_n(b'[', lists_starting_at(index)));
            element(printer, next);
            printer.out.extend(std::iter::repeat_n(b']', lists_starting_at(index + 1)));
        });
    }

    fn number(&mut self, scalar: Scalar, bytes: &[u8]) {
        match scalar {
            Scalar::Float(format) => self.float(format, scalar.read_bits(bytes)),
            Scalar::Int { width: 65.., .. } => write!(self, "{}", scalar.read_big(bytes)),
            Scalar::Int { width: 1, .. } => self.boolean(scalar.read_word(bytes) != 0),
            Scalar::Int { signedness: Signedness::Unsigned, .. } => self.int(scalar.read_word(bytes) as u64),
            Scalar::Int { .. } => self.int(scalar.read_word(bytes)),
        }
    }

    pub(super) fn dense_array(&mut self, attr: Attr, element: Type, values: &[i64]) {
        self.in_angles("array", |printer| {
            printer.ty(element);
            if values.is_empty() {
                return;
            }
            printer.write(": ");
            match Scalar::of(printer.cx, element).filter(|_| element != Type::I64 && element != Type::I32) {
                Some(scalar) => {
                    let bytes = attr.dense_array_bytes(printer.cx).unwrap_or_default();
                    printer.list(bytes.chunks(scalar.size().max(1)), |printer, bytes| printer.number(scalar, bytes));
                }
                None => printer.list(values.iter().copied(), Self::int),
            }
        });
    }

    /// Writes `"0x0AFF"` for the bytes of all `pieces`.
    pub(super) fn hex_string(&mut self, pieces: &[&[u8]]) {
        self.write("\"0x");
        for piece in pieces.iter().flat_map(|piece| piece.chunks(BYTES_AT_ONCE)) {
            let start = self.out.len();
            self.out.resize(start + piece.len() * 2, 0);
            faster_hex::hex_encode_upper(piece, &mut self.out[start..]).expect("there is room for two digits a byte");
            if self.unfinished == 0 {
                self.flush_if_full();
            }
        }
        self.write("\"");
    }
}
