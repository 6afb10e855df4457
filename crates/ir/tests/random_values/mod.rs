//! Random builtin types, attributes and locations.

use fastrand::Rng;
use smalti_ir::affine::{AffineConstraint, AffineExpr, AffineMap, AffineOp, IntegerSet};
use smalti_ir::{
    Attr, AttrKind, Context, DYNAMIC, FileRange, FloatFormat, Loc, Name, NamedAttr, Scalar, Signedness, Type, TypeKind,
};

pub struct Random<'c> {
    cx: &'c Context,
    rng: Rng,
}

impl<'c> Random<'c> {
    pub fn new(cx: &'c Context, seed: u64) -> Self {
        Self { cx, rng: Rng::with_seed(seed) }
    }

    fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(..=most)).map(|_| make(self)).collect()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.rng.bool().then(|| make(self))
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn name(&mut self) -> Name {
        let mut text = self.several(5, |random| random.pick(b"az_.09 \"\\\n\xFF<>"));
        text.push(b'x');
        self.cx.intern(text)
    }

    fn number_type(&mut self) -> Type {
        match self.rng.u8(..5) {
            0 => Type::INDEX,
            1 | 2 => self.cx.float_type(self.pick(FloatFormat::ALL)),
            _ => {
                let signedness = self.pick(&[Signedness::Signless, Signedness::Signed, Signedness::Unsigned]);
                self.cx.integer_type(self.pick(&[1, 2, 7, 8, 32, 63, 64, 65, 128, 200]), signedness)
            }
        }
    }

    fn number(&mut self, ty: Type) -> Attr {
        // Only these patterns of `f80` are numbers.
        if ty.as_float(self.cx) == Some(FloatFormat::F80) {
            return self.cx.float(ty, self.rng.f64());
        }
        let bytes: Vec<_> = (0..self.pick(&[1, 32, 32])).map(|_| self.rng.u8(..)).collect();
        self.cx.number_from_bytes(ty, &bytes).unwrap()
    }

    pub fn ty(&mut self, depth: u32) -> Type {
        if depth == 0 {
            return self.number_type();
        }
        loop {
            let (element, others) = (self.ty(depth - 1), self.several(2, |random| random.ty(depth - 1)));
            let shape = &self.several(3, |random| random.pick(&[0, 1, 3, 1 << 40, DYNAMIC]));
            let scalable = &shape.iter().map(|_| self.rng.bool()).collect::<Vec<_>>();
            let layout = self.maybe(|random| random.cx.strided(random.pick(&[0, -2, DYNAMIC]), shape));
            let attr = self.maybe(|random| random.attr(0));
            let kind = self.pick(&[
                TypeKind::None,
                TypeKind::Complex(element),
                TypeKind::Tuple(&others),
                TypeKind::Function { inputs: std::slice::from_ref(&element), results: &others },
                TypeKind::Tensor { shape, element, encoding: attr },
                TypeKind::UnrankedTensor { element },
                TypeKind::Vector { shape, scalable, element },
                TypeKind::MemRef { shape, element, layout, space: attr },
                TypeKind::UnrankedMemRef { element, space: attr },
            ]);
            if let Ok(ty) = self.cx.checked_type(kind) {
                return ty;
            }
        }
    }

    pub fn attr(&mut self, depth: u32) -> Attr {
        let cx = self.cx;
        match self.rng.u8(..if depth == 0 { 3 } else { 12 }) {
            0 | 1 => {
                let ty = self.number_type();
                self.number(ty)
            }
            2 => self.name().into(),
            3 => cx.type_attr(self.ty(depth - 1)),
            4 => cx.array(&self.several(3, |random| random.attr(depth - 1))),
            5 => cx
                .dict(&self.several(3, |random| NamedAttr { name: random.name(), value: random.attr(depth - 1) }))
                .into(),
            6 => cx.intern_attr(AttrKind::Symbol { root: self.name(), nested: &self.several(2, Self::name) }),
            7 => self.dense_array(),
            8 => self.affine(),
            9 => self.loc(depth - 1).into(),
            _ => self.dense(),
        }
    }

    fn dense_array(&mut self) -> Attr {
        let wide = self.cx.int_type(128);
        let element = self.pick(&[Type::I1, Type::UI8, Type::I32, Type::I64, Type::BF16, Type::F64, wide]);
        let data = self.several(4, |random| random.number(element).number_bytes(random.cx).unwrap());
        self.cx.dense_array_from_bytes(element, &data.concat()).unwrap()
    }

    fn dense(&mut self) -> Attr {
        let (cx, number_type) = (self.cx, self.number_type());
        let is_complex = number_type != Type::INDEX && self.rng.u8(..4) == 0;
        let shape = self.several(2, |random| random.pick(&[0, 1, 2, 11]));
        let ty = cx.tensor(&shape, if is_complex { cx.complex(number_type) } else { number_type });
        let count = ty.element_count(cx).unwrap();
        let is_slow = Scalar::of(cx, number_type).unwrap().width() > 64;
        let stored = if is_slow || self.rng.u8(..4) == 0 { count.min(1) } else { count };
        let numbers =
            (0..stored << u8::from(is_complex)).flat_map(|_| self.number(number_type).number_bytes(cx).unwrap());
        cx.dense_from_bytes(ty, &numbers.collect::<Vec<_>>()).unwrap()
    }

    /// Other expressions may simplify further when they are read again, as they do in MLIR.
    fn affine_expr(&mut self) -> AffineExpr {
        let op = self.pick(&[AffineOp::Mul, AffineOp::Mod, AffineOp::FloorDiv, AffineOp::CeilDiv]);
        let term = AffineExpr::binary(op, AffineExpr::Dim(self.rng.u32(..2)), self.rng.i64(1..5).into());
        term + AffineExpr::Symbol(0) * self.rng.i64(-2..2) + self.rng.i64(-2..2)
    }

    fn affine(&mut self) -> Attr {
        let exprs = self.several(3, Self::affine_expr);
        match self.rng.u8(..3) {
            0 => self.cx.affine_map(&AffineMap::new(2, 1, exprs).unwrap()),
            1 => self.cx.affine_map(&AffineMap::selecting(2, self.several(2, |random| random.rng.u32(..2))).unwrap()),
            _ => {
                let constraints = exprs.into_iter().map(|expr| AffineConstraint { expr, is_equality: self.rng.bool() });
                self.cx.integer_set(&IntegerSet::new(2, 1, constraints).unwrap())
            }
        }
    }

    pub fn loc(&mut self, depth: u32) -> Loc {
        let cx = self.cx;
        match self.rng.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => Loc::UNKNOWN,
            1 => {
                let [line, column, end_line, end_column] = [(); 4].map(|()| self.pick(&[0, 7, u32::MAX]));
                cx.range_loc(FileRange { file: self.name(), line, column, end_line, end_column })
            }
            2 => cx.name_loc(self.name(), self.loc(depth - 1)),
            3 => cx.call_site_loc(self.loc(depth - 1), self.loc(depth - 1)),
            _ => cx.fused_loc(&self.several(3, |random| random.loc(depth - 1)), self.maybe(|random| random.attr(0))),
        }
    }
}
