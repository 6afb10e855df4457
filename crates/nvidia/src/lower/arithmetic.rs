//! The ops of arith.

use smalti_gpu::llvm::{self, IntPredicate, OpKind as Llvm};
use smalti_ir::{Attr, AttrKind, Op, Result, Type, Value, ensure};
use smalti_std::arith::{self, FastMath, OpKind};

use super::{Lowering, unsupported};

const FAST_MATH: [(FastMath, llvm::FastMath); 7] = [
    (FastMath::REASSOC, llvm::FastMath::REASSOC),
    (FastMath::NNAN, llvm::FastMath::NNAN),
    (FastMath::NINF, llvm::FastMath::NINF),
    (FastMath::NSZ, llvm::FastMath::NSZ),
    (FastMath::ARCP, llvm::FastMath::ARCP),
    (FastMath::CONTRACT, llvm::FastMath::CONTRACT),
    (FastMath::AFN, llvm::FastMath::AFN),
];

/// How LLVM has an op that it has with the same operands.
enum Counterpart {
    Integer(Llvm),
    Float(Llvm),
    Cast(Llvm),
    Intrinsic(&'static str),
}

fn counterpart(kind: OpKind) -> Option<Counterpart> {
    use Counterpart::{Cast, Float, Integer, Intrinsic};
    Some(match kind {
        OpKind::Addi => Integer(Llvm::Add),
        OpKind::Subi => Integer(Llvm::Sub),
        OpKind::Muli => Integer(Llvm::Mul),
        OpKind::Divsi => Integer(Llvm::Sdiv),
        OpKind::Divui => Integer(Llvm::Udiv),
        OpKind::Remsi => Integer(Llvm::Srem),
        OpKind::Remui => Integer(Llvm::Urem),
        OpKind::Andi => Integer(Llvm::And),
        OpKind::Ori => Integer(Llvm::Or),
        OpKind::Xori => Integer(Llvm::Xor),
        OpKind::Shli => Integer(Llvm::Shl),
        OpKind::Shrsi => Integer(Llvm::Ashr),
        OpKind::Shrui => Integer(Llvm::Lshr),
        OpKind::Addf => Float(Llvm::Fadd),
        OpKind::Subf => Float(Llvm::Fsub),
        OpKind::Mulf => Float(Llvm::Fmul),
        OpKind::Divf => Float(Llvm::Fdiv),
        OpKind::Negf => Float(Llvm::Fneg),
        OpKind::Extsi => Cast(Llvm::Sext),
        OpKind::Extui => Cast(Llvm::Zext),
        OpKind::Trunci => Cast(Llvm::Trunc),
        OpKind::Extf => Cast(Llvm::Fpext),
        OpKind::Truncf => Cast(Llvm::Fptrunc),
        OpKind::Sitofp => Cast(Llvm::Sitofp),
        OpKind::Uitofp => Cast(Llvm::Uitofp),
        OpKind::Fptosi => Cast(Llvm::Fptosi),
        OpKind::Fptoui => Cast(Llvm::Fptoui),
        OpKind::Maxsi => Intrinsic("llvm.smax"),
        OpKind::Maxui => Intrinsic("llvm.umax"),
        OpKind::Minsi => Intrinsic("llvm.smin"),
        OpKind::Minui => Intrinsic("llvm.umin"),
        OpKind::Maximumf => Intrinsic("llvm.maximum"),
        OpKind::Minimumf => Intrinsic("llvm.minimum"),
        OpKind::Maxnumf => Intrinsic("llvm.maxnum"),
        OpKind::Minnumf => Intrinsic("llvm.minnum"),
        OpKind::Maximumnumf => Intrinsic("llvm.maximumnum"),
        OpKind::Minimumnumf => Intrinsic("llvm.minimumnum"),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub fn arithmetic(&mut self, op: Op, kind: OpKind) -> Result<Value> {
        let ty = self.result_type(op)?;
        let operands = self.operands(op)?;
        let predicate = op.attr(self.ir(), "predicate").and_then(|predicate| predicate.as_int(self.ir()));
        match kind {
            OpKind::Constant => return self.constant(op.attr(self.ir(), "value").ok_or_else(unsupported)?, ty),
            OpKind::Select => return Ok(self.e.select(operands[0], operands[1], operands[2])),
            OpKind::Bitcast => return Ok(self.e.bitcast(operands[0], ty)),
            _ => self.check_is_computable(op)?,
        }
        let element = ty.element(self.ir());
        Ok(match (kind, counterpart(kind)) {
            (_, Some(Counterpart::Integer(op))) => self.e.binary(op, operands[0], operands[1]),
            (_, Some(Counterpart::Float(float_op))) => {
                self.e.pure(float_op, &operands, &self.fast_math_attribute(op), ty)
            }
            (_, Some(Counterpart::Cast(cast))) => self.e.cast(cast, operands[0], element),
            (_, Some(Counterpart::Intrinsic(name))) => self.e.intrinsic(name, &operands, ty),
            // Both dialects number their predicates alike.
            (OpKind::Cmpi, _) => self.e.compare_by(Llvm::Icmp, predicate.unwrap_or(0), operands[0], operands[1]),
            (OpKind::Cmpf, _) => self.e.compare_by(Llvm::Fcmp, predicate.unwrap_or(0), operands[0], operands[1]),
            (OpKind::IndexCast, _) if self.e.bits_of(self.e.ty(operands[0])) < self.e.bits_of(ty) => {
                self.e.cast(Llvm::Sext, operands[0], element)
            }
            (OpKind::IndexCast | OpKind::IndexCastui, _) => self.e.resize(operands[0], element),
            (OpKind::Floordivsi | OpKind::Ceildivsi | OpKind::Ceildivui, _) => {
                self.rounded_quotient(kind, operands[0], operands[1])
            }
            (OpKind::Remf, _) => self.libdevice("fmod", &operands, false),
            _ => return Err(unsupported()),
        })
    }

    /// Narrow floats are kept as integers, on which LLVM would compute something else.
    pub fn check_is_computable(&self, op: Op) -> Result<()> {
        let ir = self.ir();
        for value in op.operands(ir).iter().chain(op.results(ir)) {
            let element = value.ty(ir).element(ir);
            let is_native = matches!(element, Type::F16 | Type::BF16 | Type::F32 | Type::F64);
            ensure!(is_native || element.as_float(ir).is_none(), "computing on {} is not supported", element.brief(ir));
        }
        ensure!(op.attr(ir, "roundingmode").is_none(), "a rounding mode is not supported");
        Ok(())
    }

    pub fn fast_math(&self, op: Op) -> FastMath {
        let ir = self.ir();
        let flags = op.attr(ir, "fastmath").and_then(|flags| arith::FastMathAttr::cast(ir, flags));
        flags.map_or(FastMath::NONE, |flags| flags.value(ir))
    }

    fn fast_math_attribute(&self, op: Op) -> [(&'static str, Attr); 1] {
        let own = self.fast_math(op);
        let set = FAST_MATH.into_iter().filter(|&(flag, _)| own.contains(flag));
        let flags = set.fold(llvm::FastMath::NONE, |flags, (_, flag)| flags | flag);
        [("fastmathFlags", llvm::FastMathAttr::new_unchecked(self.ir(), flags).into())]
    }

    fn constant(&mut self, value: Attr, ty: Type) -> Result<Value> {
        let ir = self.ir();
        let Some(dense) = value.as_dense(ir) else { return self.number(value, ty) };
        let count = if dense.is_splat() { 1 } else { ty.element_count(ir).unwrap_or(0) as u64 };
        let numbers: Option<Vec<Attr>> = (0..count).map(|index| dense.get(ir, index)).collect();
        if let Some(&[only]) = numbers.as_deref() {
            return self.number(only, ty);
        }
        let element = ty.element(ir);
        let numbers = numbers.ok_or_else(unsupported)?;
        let elements: Vec<Value> = numbers.into_iter().map(|it| self.number(it, element)).collect::<Result<_>>()?;
        Ok(self.e.vector_of(&elements, ty))
    }

    /// `number` as a scalar of `ty`, or in each element of it.
    fn number(&mut self, number: Attr, ty: Type) -> Result<Value> {
        let ir = self.ir();
        if number.ty(ir) == Some(ty.element(ir)) {
            return Ok(self.e.constant(number, ty));
        }
        let bits = match number.kind(ir) {
            AttrKind::Float { bits, .. } => bits as i64,
            _ => number.as_int(ir).ok_or_else(unsupported)?,
        };
        Ok(self.e.int(ty, bits))
    }

    /// Division rounds towards zero. Where it is not exact and that is the wrong way, the quotient moves by one.
    fn rounded_quotient(&mut self, kind: OpKind, dividend: Value, divisor: Value) -> Value {
        let is_signed = kind != OpKind::Ceildivui;
        let quotient = self.e.binary(if is_signed { Llvm::Sdiv } else { Llvm::Udiv }, dividend, divisor);
        let product = self.e.binary(Llvm::Mul, quotient, divisor);
        let mut moves = self.e.compare_by(Llvm::Icmp, IntPredicate::Ne.value(), product, dividend);
        if is_signed {
            let signs = self.e.binary(Llvm::Xor, dividend, divisor);
            let wrong_way = if kind == OpKind::Floordivsi { IntPredicate::Slt } else { IntPredicate::Sge };
            let is_wrong_way = self.e.compare(wrong_way, signs, 0);
            moves = self.e.binary(Llvm::And, moves, is_wrong_way);
        }
        let moved = self.e.with(Llvm::Add, quotient, if kind == OpKind::Floordivsi { -1 } else { 1 });
        self.e.select(moves, moved, quotient)
    }
}
