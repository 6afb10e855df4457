//! Ops that work on each element by itself.

use smalti_gpu::llvm::{self, FastMath, FastMathAttr};
use smalti_ir::{Attr, Op, Result, Type, Value, bail, ensure, error};
use smalti_triton::tt;

use super::{Elements, Lowering, register_type};
use crate::Arch;
use crate::tensors::{element, int_attr, is_zero, result};

/// The op of the llvm dialect that does to one element what the op `name` does.
fn instruction(name: &str) -> Option<&'static str> {
    Some(match name {
        "arith.addi" => "llvm.add",
        "arith.subi" => "llvm.sub",
        "arith.muli" => "llvm.mul",
        "arith.divsi" => "llvm.sdiv",
        "arith.divui" => "llvm.udiv",
        "arith.remsi" => "llvm.srem",
        "arith.remui" => "llvm.urem",
        "arith.andi" => "llvm.and",
        "arith.ori" => "llvm.or",
        "arith.xori" => "llvm.xor",
        "arith.shli" => "llvm.shl",
        "arith.shrsi" => "llvm.ashr",
        "arith.shrui" => "llvm.lshr",
        "arith.divf" | "tt.precise_divf" => "llvm.fdiv",
        "arith.remf" => "llvm.frem",
        "arith.negf" => "llvm.fneg",
        "arith.extsi" => "llvm.sext",
        "arith.extui" => "llvm.zext",
        "arith.trunci" => "llvm.trunc",
        "arith.sitofp" => "llvm.sitofp",
        "arith.uitofp" => "llvm.uitofp",
        "tt.int_to_ptr" => "llvm.inttoptr",
        "tt.ptr_to_int" => "llvm.ptrtoint",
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
        let (mut results, count) = (Vec::new(), lists[0].len());
        while results.len() < count {
            let first = results.len();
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
    pub fn float_arithmetic(&mut self, name: &'static str, lists: &[&[Value]]) -> Vec<Value> {
        let flags = if self.options.fp_fusion { FastMath::CONTRACT } else { FastMath::NONE };
        let attrs = [("fastmathFlags", FastMathAttr::new_unchecked(self.ir(), flags).into())];
        self.in_pairs(lists, self.e.ty(lists[0][0]), |lowering, operands| {
            lowering.e.pure(name, operands, &attrs, lowering.e.ty(operands[0]))
        })
    }

    /// LLVM's AMD back end takes `0 - x` for `-x` where another instruction uses it, although `0 - 0` is not `-0`.
    fn subtract_from_zero(&mut self, lists: &[&[Value]]) -> Vec<Value> {
        let ty = self.e.ty(lists[0][0]);
        let wide = if ty == Type::BF16 { Type::F32 } else { ty };
        let subtract = |(&zero, &value): (&Value, &Value)| {
            let [zero, value] =
                [zero, value].map(|it| if wide == ty { it } else { self.e.cast("llvm.fpext", it, wide) });
            let hidden_zero = self.e.intrinsic("llvm.arithmetic.fence", &[zero], wide);
            let difference = self.e.binary("llvm.fsub", hidden_zero, value);
            if wide == ty { difference } else { self.e.cast("llvm.fptrunc", difference, ty) }
        };
        lists[0].iter().zip(lists[1]).map(subtract).collect()
    }

    pub fn elementwise(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (name, &[value]) = (op.def(self.ir()).name, op.results(self.ir())) else {
            bail!("is not supported on AMD GPUs")
        };
        let (count, ty, to) = (self.element_count(value)?, self.element_type(value)?, element(self.ir(), value));
        let widen = |list: Elements| if list.len() == 1 { vec![list[0]; count].into() } else { list };
        let lists: Vec<Elements> = self.operands(op).into_iter().map(widen).collect();
        ensure!(lists.iter().all(|list| list.len() == count), "its operands must have the layout of its result");
        let lists: Vec<&[Value]> = lists.iter().map(|list| &list[..]).collect();
        let from = op.operands(self.ir()).first().map_or(to, |&operand| element(self.ir(), operand));
        let is_fp8 = |ty: Type| ty.as_float(self.e.ir).is_some() && ty.bit_width(self.e.ir) == Some(8);
        let computes_with_fp8 = is_fp8(from) || is_fp8(to);
        let subtracts_from_zero = name == "arith.subf" && is_zero(self.ir(), op.operands(self.ir())[0]);
        Ok(vec![match name {
            "arith.extf" | "arith.truncf" | "arith.convertf" | "tt.fp_to_fp" => {
                let (own, general) = (int_attr(self.ir(), op, "rounding"), int_attr(self.ir(), op, "roundingmode"));
                ensure!(
                    matches!(general, None | Some(0 | 3)),
                    "only rounding to the nearest and towards zero are supported"
                );
                self.convert_floats(lists[0], from, to, own == Some(tt::Rounding::Rtz.value()) || general == Some(3))?
            }
            _ if computes_with_fp8 && !matches!(name, "arith.bitcast" | "tt.bitcast" | "arith.select") => {
                self.through_f32(op, &lists, from, to)?
            }
            "arith.addf" | "arith.subf" | "arith.mulf" if to == Type::BF16 && !subtracts_from_zero => {
                self.through_f32(op, &lists, from, to)?
            }
            "arith.addi" if count > 1 && op.ancestors(self.ir()).any(|owner| owner.name(self.ir()) == "scf.for") => {
                let mut sums = self.each(op, &lists, count, ty)?;
                self.chain_sums(value, &mut sums)?;
                sums
            }
            "math.exp" if to == Type::F32 => self.exponentials(lists[0]),
            "arith.addf" => self.float_arithmetic("llvm.fadd", &lists),
            "arith.subf" if subtracts_from_zero => self.subtract_from_zero(&lists),
            "arith.subf" => self.float_arithmetic("llvm.fsub", &lists),
            "arith.mulf" => self.float_arithmetic("llvm.fmul", &lists),
            "math.fma" => self.in_pairs(&lists, ty, |lowering, operands| {
                lowering.e.intrinsic("llvm.fma", operands, lowering.e.ty(operands[0]))
            }),
            _ => self.each(op, &lists, count, ty)?,
        }])
    }

    fn each(&mut self, op: Op, lists: &[&[Value]], count: usize, ty: Type) -> Result<Vec<Value>> {
        (0..count)
            .map(|index| {
                self.one_element(op, &lists.iter().map(|list| list[index]).collect::<smallvec::SmallVec<[_; 3]>>(), ty)
            })
            .collect()
    }

    /// Outside their matrix cores, the GPUs do not compute with 8-bit floats or with `bf16`.
    fn through_f32(&mut self, op: Op, lists: &[&[Value]], from: Type, to: Type) -> Result<Vec<Value>> {
        let (takes_floats, gives_floats) = (from.as_float(self.ir()).is_some(), to.as_float(self.ir()).is_some());
        let wide = lists.iter().map(|list| {
            if takes_floats { self.convert_floats(list, from, Type::F32, false) } else { Ok(list.to_vec()) }
        });
        let wide = wide.collect::<Result<Vec<_>>>()?;
        let wide: Vec<&[Value]> = wide.iter().map(Vec::as_slice).collect();
        let count = wide.first().map_or(1, |list| list.len());
        let results = match op.name(self.ir()) {
            "arith.addf" => self.in_pairs(&wide, Type::F32, |own, pair| own.e.binary("llvm.fadd", pair[0], pair[1])),
            "arith.subf" => self.in_pairs(&wide, Type::F32, |own, pair| own.e.binary("llvm.fsub", pair[0], pair[1])),
            "arith.mulf" => self.in_pairs(&wide, Type::F32, |own, pair| own.e.binary("llvm.fmul", pair[0], pair[1])),
            _ => self.each(op, &wide, count, if gives_floats { Type::F32 } else { to })?,
        };
        if gives_floats { self.convert_floats(&results, Type::F32, to, false) } else { Ok(results) }
    }

    fn one_element(&mut self, op: Op, operands: &[Value], ty: Type) -> Result<Value> {
        let (name, predicate) = (op.def(self.ir()).name, int_attr(self.ir(), op, "predicate").unwrap_or(0));
        Ok(match (name, instruction(name), operands) {
            (_, Some(name), &[lhs, rhs]) => self.e.binary(name, lhs, rhs),
            (_, Some(name), _) => self.e.pure(name, operands, &[], ty),
            ("arith.fptosi" | "arith.fptoui", _, &[value]) => self.float_to_integer(value, ty, name == "arith.fptosi"),
            ("arith.cmpi", _, &[lhs, rhs]) => self.e.compare_by("llvm.icmp", predicate, lhs, rhs),
            ("arith.cmpf", _, &[lhs, rhs]) => self.e.compare_by("llvm.fcmp", predicate, lhs, rhs),
            ("arith.select", _, &[condition, taken, otherwise]) => self.e.select(condition, taken, otherwise),
            ("arith.bitcast" | "tt.bitcast", _, &[value]) if ty.bit_width(self.ir()).is_some() => {
                self.e.bitcast(value, ty)
            }
            ("tt.bitcast", _, &[pointer]) => self.e.cast("llvm.addrspacecast", pointer, ty),
            ("arith.index_cast", _, &[value]) if ty == Type::I64 => self.e.cast("llvm.sext", value, ty),
            ("arith.index_cast" | "arith.index_castui", _, &[value]) => self.e.resize(value, ty),
            ("tt.addptr", _, &[pointer, offset]) => {
                let pointee = tt::pointee(self.ir(), result(self.ir(), op).ty(self.ir()))
                    .ok_or_else(|| error!("needs a pointer"))?;
                self.e.address(pointer, self.e.stored_type(register_type(self.ir(), pointee)?), offset)
            }
            ("tt.mulhiui", _, &[lhs, rhs]) => {
                let bits = self.e.bits_of(ty);
                let [lhs, rhs] = [lhs, rhs].map(|value| self.e.resize(value, self.e.ir.int_type(2 * bits)));
                let product = self.e.binary("llvm.mul", lhs, rhs);
                let high = self.e.with("llvm.lshr", product, bits);
                self.e.resize(high, ty)
            }
            ("tt.extern_elementwise", ..) => {
                let symbol =
                    op.attr(self.ir(), "symbol").and_then(|name| name.as_str(self.ir())).unwrap_or_default().to_owned();
                match op.attr(self.ir(), "pure") {
                    Some(Attr::TRUE) => self.e.pure_call(&symbol, operands, ty),
                    _ => self.e.call(&symbol, operands, ty),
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
        let name = if is_signed || bits <= 8 { "llvm.fptosi" } else { "llvm.fptoui" };
        let wide = self.e.cast(name, value, self.e.ir.int_type(bits.max(native_bits)));
        self.e.resize(wide, ty)
    }

    pub fn map_elementwise(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (lists, pack) = (self.operands(op), int_attr(self.ir(), op, "pack").unwrap_or(1) as usize);
        let body = op.regions(self.ir())[0].entry(self.ir()).ok_or_else(|| error!("has no body"))?;
        let count = self.element_count(result(self.ir(), op))?;
        ensure!(count % pack == 0, "a thread holds {count} elements, which is no multiple of 'pack'");
        let mut results = vec![Vec::new(); op.results(self.ir()).len()];
        for first in (0..count).step_by(pack) {
            let arguments: Vec<Elements> =
                lists.iter().flat_map(|list| &list[first..first + pack]).map(|&value| [value].into()).collect();
            results
                .iter_mut()
                .zip(self.block(body, &arguments)?.chunks(pack))
                .for_each(|(list, values)| list.extend(values.concat()));
        }
        Ok(results)
    }

    /// Each call takes `packed_element` elements of each operand, with narrow ones side by side in 32 bits.
    pub fn inline_assembly(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (lists, values) = (self.operands(op), op.results(self.ir()).to_vec());
        let pack = int_attr(self.ir(), op, "packed_element").unwrap_or(1) as usize;
        ensure!(pack <= 64 && !values.is_empty(), "needs a result, and at most 64 elements at once");
        let (count, types) = (
            self.element_count(values[0])?,
            values.iter().map(|&value| self.element_type(value)).collect::<Result<Vec<_>>>()?,
        );
        let per_register = |lowering: &Self, ty: Type| (32 / lowering.e.bits_of(ty) as usize).clamp(1, pack);
        let registers =
            |&ty: &Type| vec![self.e.vector_type(per_register(self, ty), ty); pack.div_ceil(per_register(self, ty))];
        let outputs: Vec<Vec<Type>> = types.iter().map(registers).collect();
        let all_outputs: Vec<Type> = outputs.iter().flatten().map(|&ty| self.type_in_register(ty)).collect();
        let ty = if let [only] = all_outputs[..] { only } else { llvm::struct_of(self.ir(), &all_outputs)? };
        let mut attrs: Vec<(&str, Attr)> = ["asm_string", "constraints"]
            .into_iter()
            .filter_map(|name| Some((name, op.attr(self.ir(), name)?)))
            .collect();
        attrs.extend((op.attr(self.ir(), "pure") != Some(Attr::TRUE)).then_some(("has_side_effects", Attr::UNIT)));

        let mut results = vec![Vec::new(); values.len()];
        for first in (0..count).step_by(pack) {
            let mut inputs = Vec::new();
            for list in &lists {
                let elements: Vec<Value> = (first..first + pack).map(|index| list[index % list.len()]).collect();
                for chunk in elements.chunks(per_register(self, self.e.ty(list[0]))) {
                    let vector = self.e.vector(chunk);
                    let ty = self.type_in_register(self.e.ty(vector));
                    inputs.push(self.e.bitcast(vector, ty));
                }
            }
            let (outcome, mut position) = (self.e.effect_value("llvm.inline_asm", &inputs, &attrs, ty), 0..);
            for (list, types) in results.iter_mut().zip(&outputs) {
                for (&part, position) in types.iter().zip(position.by_ref()) {
                    let place = [("position", self.ir().int_array(Type::I64, &[position]))];
                    let held = self.type_in_register(part);
                    let register =
                        if held == ty { outcome } else { self.e.pure("llvm.extractvalue", &[outcome], &place, held) };
                    let register = self.e.bitcast(register, part);
                    list.extend(self.e.elements(register));
                }
                list.truncate(count.min(first + pack));
            }
        }
        Ok(results)
    }

    /// LLVM gives a vector of bytes no register, so inline assembly takes it as one integer.
    fn type_in_register(&mut self, ty: Type) -> Type {
        match [2, 4].into_iter().find(|&count| ty == self.e.vector_type(count, Type::I8)) {
            Some(count) => self.ir().int_type(8 * count as u32),
            None => ty,
        }
    }
}
