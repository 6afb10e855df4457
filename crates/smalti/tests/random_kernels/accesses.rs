//! Loads, stores and atomics, each on a buffer of its own with random strides, alignment and masks.

use smalti::ir::FloatFormat;

use crate::PROGRAMS;
use crate::generator::{Generator, Given, Ty, Val};

/// What a buffer starts with.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Any,
    /// Whole numbers from -3 to 4.
    Small,
}

/// Pointers to a block, and perhaps a mask for them.
pub struct Block {
    pub pointers: Val,
    pub mask: Option<Val>,
    /// How many elements further the next block along the chosen axis starts.
    pub advance: usize,
}

impl Generator {
    fn buffer(&mut self, ty: &Ty, count: usize, contents: Contents) -> Val {
        let format = FloatFormat::from_name(ty.element.as_bytes());
        // Encoding is slow, so floats are drawn from a few dozen.
        let floats: Vec<u64> = (0..64)
            .filter_map(|_| {
                let value = if contents == Contents::Small {
                    self.random.i32(-3..5).into()
                } else {
                    self.random.f64() * 16.0 - 8.0
                };
                format.map(|format| format.from_f64(value) as u64)
            })
            .collect();
        let mut bytes = Vec::new();
        for _ in 0..count {
            let bits = match (format, contents) {
                (Some(_), _) => self.pick(&floats),
                (None, Contents::Small) => self.random.i64(-3..5) as u64,
                (None, Contents::Any) => self.random.u64(..),
            };
            bytes.extend(&bits.to_le_bytes()[..ty.bits() / 8]);
        }
        let promises = ["tt.divisibility = 16 : i32", "tt.pointer_range = 32 : i32"];
        let kept = self.pick(&[0..2, 0..2, 0..2, 0..1, 1..2, 0..0]);
        self.parameter(Ty::new(&[], &format!("!tt.ptr<{}>", ty.element)), &promises[kept], Given::Buffer(bytes))
    }

    /// The coordinates along `axis` in a tensor of `shape`, after `change` has worked on the range of them.
    pub fn along(&mut self, shape: &[usize], axis: usize, change: impl FnOnce(&mut Self, Val) -> Val) -> Val {
        let ty = Ty::new(&shape[axis..=axis], "i32");
        let range = self.op(&ty, format!("tt.make_range {{start = 0 : i32, end = {} : i32}} : {ty}", shape[axis]));
        let mut value = change(self, range);
        for other in (0..shape.len()).filter(|&other| other != axis) {
            value = self.expand(&value, other);
        }
        if value.ty.shape == shape { value } else { self.unary("tt.broadcast", &value, "", &value.ty.shaped(shape)) }
    }

    pub fn add_pointer(&mut self, pointers: &Val, offsets: &Val) -> Val {
        self.op(&pointers.ty, format!("tt.addptr {pointers}, {offsets} : {}, {}", pointers.ty, offsets.ty))
    }

    /// This program's block of a new buffer, which has room for `repeats.1` of them along the axis `repeats.0`.
    pub fn block(&mut self, ty: &Ty, contents: Contents, repeats: (usize, usize)) -> Block {
        let (shape, mut axes) = (&ty.shape, (0..ty.shape.len()).rev().collect::<Vec<_>>());
        if self.random.u8(..3) == 0 {
            self.random.shuffle(&mut axes);
        }
        let (mut strides, mut size) = (vec![0; shape.len()], self.pick(&[1, 1, 1, 1, 1, 1, 1, 2]));
        for axis in axes {
            strides[axis] = size;
            size = size * shape[axis] * if axis == repeats.0 { repeats.1 } else { 1 } + self.pick(&[0, 0, 0, 16, 1]);
        }
        let start = self.pick(&[0, 0, 0, 16, 1]);
        let buffer = self.buffer(ty, start + size * PROGRAMS as usize, contents);
        let (size, start) = (self.number(size), self.number(start));
        let before = self.binary("arith.muli", &Val { name: "%pid".to_owned(), ty: size.ty.clone() }, &size);
        let before = self.binary("arith.addi", &before, &start);
        let base = self.add_pointer(&buffer, &before);
        let mut pointers = self.splat(&base, shape);
        for (axis, &stride) in strides.iter().enumerate() {
            let offsets = self.along(shape, axis, |g, range| {
                let factor = if stride == 1 { return range } else { g.number(stride) };
                let factor = g.splat(&factor, &range.ty.shape);
                g.binary("arith.muli", &range, &factor)
            });
            let offsets =
                if self.random.u8(..8) == 0 { self.unary("arith.extsi", &offsets, "", &ty.of("i64")) } else { offsets };
            pointers = self.add_pointer(&pointers, &offsets);
        }
        Block {
            pointers,
            mask: self.mask(shape),
            advance: strides.get(repeats.0).map_or(0, |stride| stride * shape[repeats.0]),
        }
    }

    fn mask(&mut self, shape: &[usize]) -> Option<Val> {
        let mut mask: Option<Val> = None;
        for axis in 0..shape.len() {
            if self.random.u8(..3) > 0 {
                continue;
            }
            let (limit, is_ragged) =
                (self.random.usize(..=shape[axis]).next_multiple_of(self.pick(&[1, 16])), self.random.u8(..6) == 0);
            let inside = self.along(shape, axis, |g, range| {
                let (limit, range) =
                    (g.number(limit), if is_ragged { g.with_constant("arith.xori", &range, 5) } else { range });
                let limit = g.splat(&limit, &range.ty.shape);
                g.compare("slt", &range, &limit)
            });
            mask = Some(mask.map_or(inside.clone(), |mask| self.binary("arith.andi", &mask, &inside)));
        }
        mask
    }

    pub fn load_from(&mut self, ty: &Ty, pointers: &Val, mask: Option<&Val>) -> Val {
        let other = self.pick(&[0, 0, 2]);
        let rest = mask.map(|mask| format!(", {mask}, {}", self.constant(ty, other))).unwrap_or_default();
        self.op(ty, format!("tt.load {pointers}{rest} : {}", pointers.ty))
    }

    pub fn load_of(&mut self, ty: &Ty, contents: Contents) -> Val {
        let block = self.block(ty, contents, (0, 1));
        self.load_from(ty, &block.pointers, block.mask.as_ref())
    }

    pub fn load(&mut self, ty: &Ty) -> Val {
        self.load_of(ty, Contents::Any)
    }

    pub fn store(&mut self, value: &Val) {
        let Block { pointers, mask, .. } = self.block(&value.ty, Contents::Any, (0, 1));
        let mask = mask.map(|mask| format!(", {mask}")).unwrap_or_default();
        self.line(format!("tt.store {pointers}, {value}{mask} : {}", pointers.ty));
    }

    /// Updates memory with `value`: each element a place of its own, whose old value is given, or many the same place.
    pub fn atomic(&mut self, value: &Val) -> Val {
        let element = self.pick(&["i32", "i32", "i64", "f32", "f16", "bf16", "f64"]);
        let (operand, ty) = (self.small(value, element), value.ty.of(element));
        let kind = if ty.is_float() {
            "fadd"
        } else {
            self.pick(&["add", "add", "max", "min", "umax", "umin", "and", "or", "xor"])
        };
        let collides = ty.bits() > 16 && self.random.bool();
        let (pointers, mask) = if collides {
            let (buffer, whole) = (self.buffer(&ty, 8, Contents::Small), self.like(&ty.of("i32")));
            let (pointers, places) = (self.splat(&buffer, &ty.shape), self.with_constant("arith.andi", &whole, 7));
            (self.add_pointer(&pointers, &places), self.mask(&ty.shape))
        } else {
            let block = self.block(&ty, Contents::Small, (0, 1));
            (block.pointers, block.mask)
        };
        let (mask_operand, mask_type) =
            mask.as_ref().map(|mask| (format!(", {mask}"), format!(", {}", mask.ty))).unwrap_or_default();
        let order = self.pick(&["relaxed", "acq_rel"]);
        let old = self.op(&ty, format!("tt.atomic_rmw {kind}, {order}, gpu, {pointers}, {operand}{mask_operand} : ({}, {ty}{mask_type}) -> {ty}", pointers.ty));
        match mask {
            _ if collides => operand,
            Some(mask) => self.select(&mask, &old, &operand),
            None => old,
        }
    }
}
