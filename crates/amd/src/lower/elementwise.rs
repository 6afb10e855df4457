//! Ops that work on each element by itself.

use smallvec::SmallVec;
use smalti_gpu::llvm::{FastMath, FastMathAttr, OpKind as Llvm};
use smalti_ir::{Op, OpView, Result, Type, Value, ensure, error};
use smalti_std::math::OpKind as Math;
use smalti_triton::tt;

use super::{Elements, Lowering, register_type, unsupported};
use crate::Arch;
use crate::kind::Kind;
use crate::tensors::{element, int_attr, is_zero, result};

/// The values of `arith`'s attribute `roundingmode`.
const TO_NEAREST_EVEN: i64 = 0;
const TOWARD_ZERO: i64 = 3;

/// The op of the llvm dialect that does to one element what an op of this `kind` does.
fn instruction(kind: Kind) -> Option<Llvm> {
    Some(match kind {
        Kind::Addi => Llvm::Add,
        Kind::Subi => Llvm::Sub,
        Kind::Muli => Llvm::Mul,
        Kind::Divsi => Llvm::Sdiv,
        Kind::Divui => Llvm::Udiv,
        Kind::Remsi => Llvm::Srem,
        Kind::Remui => Llvm::Urem,
        Kind::Andi => Llvm::And,
        Kind::Ori => Llvm::Or,
        Kind::Xori => Llvm::Xor,
        Kind::Shli => Llvm::Shl,
        Kind::Shrsi => Llvm::Ashr,
        Kind::Shrui => Llvm::Lshr,
        Kind::Addf => Llvm::Fadd,
        Kind::Subf => Llvm::Fsub,
        Kind::Mulf => Llvm::Fmul,
        Kind::Divf | Kind::PreciseDivf => Llvm::Fdiv,
        Kind::Remf => Llvm::Frem,
        Kind::Negf => Llvm::Fneg,
        Kind::Extsi => Llvm::Sext,
        Kind::Extui => Llvm::Zext,
        Kind::Trunci => Llvm::Trunc,
        Kind::Sitofp => Llvm::Sitofp,
        Kind::Uitofp => Llvm::Uitofp,
        Kind::IntToPtr => Llvm::Inttoptr,
        Kind::PtrToInt => Llvm::Ptrtoint,
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Applies `apply` to pairs of neighbours as vectors, where one instruction does two elements of the type `packed`.
    pub fn in_pairs(
        &mut self,
        lists: &[&[Value]],
        packed: Type,
        mut apply: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Vec<Value> {
        let packs_f32 = self.options.arch.is_cdna() && self.options.arch != Arch::Gfx908;
        let is_packed = packed == Type::F16 || packed == Type::F32 && packs_f32;
        let mut results = Vec::new();
        let count = lists[0].len();
        while results.len() < count {
            let first = results.len();
            // A pair of equal elements is cheaper as one scalar, which the emitter then reuses.
            let differs =
                first % 2 == 0 && first + 1 < count && lists.iter().any(|list| list[first] != list[first + 1]);
            let width = if is_packed && differs { 2 } else { 1 };
            let operands: Vec<Value> = lists.iter().map(|list| self.e.vector(&list[first..first + width])).collect();
            let value = apply(self, &operands);
            results.extend(self.e.elements(value));
        }
        results
    }

    /// A sum, a difference or a product, which may fuse with another.
    pub fn float_arithmetic(&mut self, kind: Llvm, lists: &[&[Value]]) -> Vec<Value> {
        let flags = if self.options.fp_fusion { FastMath::CONTRACT } else { FastMath::NONE };
        let attrs = [("fastmathFlags", FastMathAttr::new_unchecked(self.ir(), flags).into())];
        self.in_pairs(lists, self.e.ty(lists[0][0]), |lowering, operands| {
            lowering.e.pure(kind, operands, &attrs, lowering.e.ty(operands[0]))
        })
    }

    /// LLVM's AMD back end takes `0 - x` for `-x` where another instruction uses it, although `0 - 0` is not `-0`.
    fn subtract_from_zero(&mut self, lists: &[&[Value]]) -> Vec<Value> {
        let ty = self.e.ty(lists[0][0]);
        let wide = if ty == Type::BF16 { Type::F32 } else { ty };
        let subtract = |(&zero, &value): (&Value, &Value)| {
            let [zero, value] = [zero, value].map(|it| self.e.cast(Llvm::Fpext, it, wide));
            let hidden_zero = self.e.intrinsic("llvm.arithmetic.fence", &[zero], wide);
            let difference = self.e.binary(Llvm::Fsub, hidden_zero, value);
            self.e.cast(Llvm::Fptrunc, difference, ty)
        };
        lists[0].iter().zip(lists[1]).map(subtract).collect()
    }

    pub fn elementwise(&mut self, op: Op) -> Result<Vec<Value>> {
        let &[value] = op.results(self.ir()) else { return Err(unsupported()) };
        let count = self.element_count(value)?;
        let ty = self.element_type(value)?;
        // A scalar operand, such as the condition of a select, stands for all elements.
        let spread = |list: Elements| if list.len() == 1 { vec![list[0]; count].into() } else { list };
        let lists: Vec<Elements> = self.operands(op).into_iter().map(spread).collect();
        ensure!(lists.iter().all(|list| list.len() == count), "its operands must have the layout of its result");
        let lists: Vec<&[Value]> = lists.iter().map(|list| &list[..]).collect();

        let ir = self.ir();
        let kind = Kind::of(ir, op);
        let math = Math::of(ir, op);
        let to = element(ir, value);
        let from = op.operands(ir).first().map_or(to, |&operand| element(ir, operand));
        let is_fp8 = |ty: Type| ty.as_float(ir).is_some() && ty.bit_width(ir) == Some(8);
        let only_moves_bits = matches!(kind, Kind::ArithBitcast | Kind::Bitcast | Kind::Select);
        let computes_with_fp8 = (is_fp8(from) || is_fp8(to)) && !only_moves_bits;
        let subtracts_from_zero = kind == Kind::Subf && is_zero(ir, op.operands(ir)[0]);
        Ok(match kind {
            Kind::Extf | Kind::Truncf | Kind::Convertf | Kind::FpToFp => {
                let truncates = self.rounds_towards_zero(op)?;
                self.convert_floats(lists[0], from, to, truncates)?
            }
            _ if computes_with_fp8 => self.through_f32(op, &lists, from, to)?,
            _ if subtracts_from_zero => self.subtract_from_zero(&lists),
            Kind::Addf | Kind::Subf | Kind::Mulf if to == Type::BF16 => self.through_f32(op, &lists, from, to)?,
            Kind::Addf => self.float_arithmetic(Llvm::Fadd, &lists),
            Kind::Subf => self.float_arithmetic(Llvm::Fsub, &lists),
            Kind::Mulf => self.float_arithmetic(Llvm::Fmul, &lists),
            Kind::Addi if count > 1 && op.ancestors(ir).any(|owner| Kind::of(ir, owner) == Kind::For) => {
                let mut sums = self.each(op, &lists, count, ty)?;
                self.chain_sums(value, &mut sums)?;
                sums
            }
            _ if math == Some(Math::Exp) && to == Type::F32 => self.exponentials(lists[0]),
            _ if math == Some(Math::Fma) => self.in_pairs(&lists, ty, |lowering, operands| {
                lowering.e.intrinsic("llvm.fma", operands, lowering.e.ty(operands[0]))
            }),
            _ => self.each(op, &lists, count, ty)?,
        })
    }

    /// Triton's conversion and those of `arith` have different attributes for this.
    fn rounds_towards_zero(&self, op: Op) -> Result<bool> {
        let ir = self.ir();
        if let Some(conversion) = op.cast::<tt::FpToFpOp>(ir) {
            return Ok(conversion.rounding(ir) == Some(tt::Rounding::Rtz));
        }
        let mode = int_attr(ir, op, "roundingmode").unwrap_or(TO_NEAREST_EVEN);
        ensure!(
            matches!(mode, TO_NEAREST_EVEN | TOWARD_ZERO),
            "only rounding to the nearest and towards zero are supported"
        );
        Ok(mode == TOWARD_ZERO)
    }

    fn each(&mut self, op: Op, lists: &[&[Value]], count: usize, ty: Type) -> Result<Vec<Value>> {
        let element = |index: usize| {
            let operands: SmallVec<[Value; 3]> = lists.iter().map(|list| list[index]).collect();
            self.one_element(op, &operands, ty)
        };
        (0..count).map(element).collect()
    }

    /// Outside their matrix cores, the GPUs do not compute with 8-bit floats or with `bf16`.
    fn through_f32(&mut self, op: Op, lists: &[&[Value]], from: Type, to: Type) -> Result<Vec<Value>> {
        let takes_floats = from.as_float(self.ir()).is_some();
        let gives_floats = to.as_float(self.ir()).is_some();
        let wide = lists.iter().map(|list| {
            if takes_floats { self.convert_floats(list, from, Type::F32, false) } else { Ok(list.to_vec()) }
        });
        let wide = wide.collect::<Result<Vec<_>>>()?;
        let wide: Vec<&[Value]> = wide.iter().map(Vec::as_slice).collect();
        let count = wide.first().map_or(1, |list| list.len());
        let kind = Kind::of(self.ir(), op);
        let results = match (kind, instruction(kind)) {
            (Kind::Addf | Kind::Subf | Kind::Mulf, Some(packed)) => {
                self.in_pairs(&wide, Type::F32, |own, pair| own.e.binary(packed, pair[0], pair[1]))
            }
            _ => self.each(op, &wide, count, if gives_floats { Type::F32 } else { to })?,
        };
        if gives_floats { self.convert_floats(&results, Type::F32, to, false) } else { Ok(results) }
    }

    fn one_element(&mut self, op: Op, operands: &[Value], ty: Type) -> Result<Value> {
        let kind = Kind::of(self.ir(), op);
        // Both dialects number their predicates alike.
        let predicate = int_attr(self.ir(), op, "predicate").unwrap_or(0);
        Ok(match (kind, instruction(kind), operands) {
            (_, Some(binary), &[lhs, rhs]) => self.e.binary(binary, lhs, rhs),
            (_, Some(unary), _) => self.e.pure(unary, operands, &[], ty),
            (Kind::Fptosi | Kind::Fptoui, _, &[value]) => self.float_to_integer(value, ty, kind == Kind::Fptosi),
            (Kind::Cmpi, _, &[lhs, rhs]) => self.e.compare_by(Llvm::Icmp, predicate, lhs, rhs),
            (Kind::Cmpf, _, &[lhs, rhs]) => self.e.compare_by(Llvm::Fcmp, predicate, lhs, rhs),
            (Kind::Select, _, &[condition, taken, otherwise]) => self.e.select(condition, taken, otherwise),
            (Kind::ArithBitcast | Kind::Bitcast, _, &[value]) if ty.bit_width(self.ir()).is_some() => {
                self.e.bitcast(value, ty)
            }
            (Kind::Bitcast, _, &[pointer]) => self.e.cast(Llvm::Addrspacecast, pointer, ty),
            (Kind::IndexCast, _, &[value]) if ty == Type::I64 => self.e.cast(Llvm::Sext, value, ty),
            (Kind::IndexCast | Kind::IndexCastui, _, &[value]) => self.e.resize(value, ty),
            (Kind::AddPtr, _, &[pointer, offset]) => {
                let pointee = tt::pointee(self.ir(), result(self.ir(), op).ty(self.ir()))
                    .ok_or_else(|| error!("needs a pointer"))?;
                self.e.address(pointer, self.e.stored_type(register_type(self.ir(), pointee)?), offset)
            }
            (Kind::Mulhiui, _, &[lhs, rhs]) => {
                let bits = self.e.bits_of(ty);
                let [lhs, rhs] = [lhs, rhs].map(|value| self.e.resize(value, self.e.ir.int_type(2 * bits)));
                let product = self.e.binary(Llvm::Mul, lhs, rhs);
                let high = self.e.with(Llvm::Lshr, product, bits);
                self.e.resize(high, ty)
            }
            (Kind::ExternElementwise, ..) => {
                let call = tt::ExternElementwiseOp::wrap(op);
                let symbol = call.symbol(self.ir()).to_owned();
                if call.pure(self.ir()) {
                    self.e.pure_call(&symbol, operands, ty)
                } else {
                    self.e.call(&symbol, operands, ty)
                }
            }
            _ => self.math(op, operands, ty)?,
        })
    }

    /// The GPU converts to 32 bits, or from `f16` to 16, and a narrower integer is the low bits of that.
    ///
    /// To LLVM a number that does not fit is poison, so the two steps are spelt out: kernels rely on -3.0 becoming 253.
    fn float_to_integer(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        let bits = self.e.bits_of(ty);
        let native_bits = if self.e.ty(value) == Type::F16 { 16 } else { 32 };
        let cast = if is_signed || bits <= 8 { Llvm::Fptosi } else { Llvm::Fptoui };
        let wide = self.e.cast(cast, value, self.e.ir.int_type(bits.max(native_bits)));
        self.e.resize(wide, ty)
    }

    pub fn map_elementwise(&mut self, op: tt::MapElementwiseOp) -> Result<Vec<Vec<Value>>> {
        let lists = self.operands(*op);
        let pack = op.pack(self.ir()) as usize;
        let body = op.regions(self.ir())[0].entry(self.ir()).ok_or_else(|| error!("has no body"))?;
        let count = self.element_count(result(self.ir(), op))?;
        ensure!(count % pack == 0, "a thread holds {count} elements, which is no multiple of 'pack'");
        let mut results = vec![Vec::new(); op.results(self.ir()).len()];
        for first in (0..count).step_by(pack) {
            let arguments: Vec<Elements> =
                lists.iter().flat_map(|list| &list[first..first + pack]).map(|&value| [value].into()).collect();
            for (list, values) in results.iter_mut().zip(self.block(body, &arguments)?.chunks(pack)) {
                list.extend(values.concat());
            }
        }
        Ok(results)
    }
}
