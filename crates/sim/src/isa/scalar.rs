//! Scalar arithmetic. Most instructions also set SCC, the scalar condition code.

use smalti_ir::Result;

use super::decoder::{Decoder, Run, Uniform, in_registers};
use super::types::{I32, Type, U32, U64, split_types};
use super::vector::{Predicate, leading_bits, trailing_zeros};
use super::wave::register;
use crate::bits::mask;
use crate::bits::sign_extend;

/// The operands, extended to 64 bits, with the type of the first and the old SCC.
#[derive(Clone, Copy)]
struct Inputs {
    a: u64,
    b: u64,
    ty: Type,
    scc: bool,
}

/// What an instruction leaves in SCC.
#[derive(Clone, Copy)]
enum Condition {
    Unchanged,
    NotZero,
    /// That the exact result does not fit its type: a carry, a borrow or an overflow.
    Overflow,
    /// That the result is the first operand, by this comparison with the second.
    Chose(fn(&i128, &i128) -> bool),
}

/// Gives the exact result, which is then cut to the width of its type.
type Compute = fn(Inputs) -> i128;

impl Inputs {
    /// The number that the first operand stands for.
    fn exact_a(self) -> i128 {
        self.ty.integer(self.a)
    }

    fn exact_b(self) -> i128 {
        self.ty.integer(self.b)
    }

    fn shift(self) -> u64 {
        self.b % u64::from(self.ty.bits())
    }
}

/// RDNA's names for instructions that CDNA has too.
fn older_name(stem: &str) -> &str {
    match stem {
        "add_co" | "add_nc" => "add",
        "sub_co" | "sub_nc" => "sub",
        "add_co_ci" => "addc",
        "sub_co_ci" => "subb",
        "addk_co" => "addk",
        "and_not0" => "andn1",
        "and_not1" => "andn2",
        "or_not0" => "orn1",
        "or_not1" => "orn2",
        other => other,
    }
}

fn bitwise(stem: &str) -> Option<fn(u64, u64) -> u64> {
    Some(match older_name(stem) {
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        "andn1" => |a, b| !a & b,
        "andn2" => |a, b| a & !b,
        "orn1" => |a, b| !a | b,
        "orn2" => |a, b| a | !b,
        "nand" => |a, b| !(a & b),
        "nor" => |a, b| !(a | b),
        "xnor" => |a, b| !(a ^ b),
        _ => return None,
    })
}

fn operation(stem: &str, ty: Type) -> Option<(Compute, Condition)> {
    use Condition::*;
    // RDNA's sums of 64 bits have no carry.
    let carry = if ty.bits() == 64 { Unchanged } else { Overflow };
    Some(match stem {
        "mov" | "movk" | "sext" => (|it| it.a.into(), Unchanged),
        "cselect" => (|it| if it.scc { it.a.into() } else { it.b.into() }, Unchanged),
        "cmov" | "cmovk" => (|it| if it.scc { it.b.into() } else { it.a.into() }, Unchanged),
        "add" | "addk" => (|it| it.exact_a() + it.exact_b(), carry),
        "sub" => (|it| it.exact_a() - it.exact_b(), carry),
        "addc" => (|it| it.exact_a() + it.exact_b() + i128::from(it.scc), Overflow),
        "subb" => (|it| it.exact_a() - it.exact_b() - i128::from(it.scc), Overflow),
        "lshl1_add" => (|it| ((it.a << 1) + it.b).into(), Overflow),
        "lshl2_add" => (|it| ((it.a << 2) + it.b).into(), Overflow),
        "lshl3_add" => (|it| ((it.a << 3) + it.b).into(), Overflow),
        "lshl4_add" => (|it| ((it.a << 4) + it.b).into(), Overflow),
        "mul" | "mulk" => (|it| it.a.wrapping_mul(it.b).into(), Unchanged),
        "mul_hi" => (|it| (it.exact_a() * it.exact_b()) >> 32, Unchanged),
        "min" => (|it| it.exact_a().min(it.exact_b()), Chose(i128::lt)),
        "max" => (|it| it.exact_a().max(it.exact_b()), Chose(i128::gt)),
        "abs" => (|it| it.exact_a().abs(), NotZero),
        "absdiff" => (|it| (it.a.wrapping_sub(it.b) as i32).unsigned_abs().into(), NotZero),
        "not" => (|it| (!it.a).into(), NotZero),
        "lshl" => (|it| (it.a << it.shift()).into(), NotZero),
        "lshr" | "ashr" => (|it| it.exact_a() >> it.shift(), NotZero),
        "bfm" => (|it| (mask((it.a % u64::from(it.ty.bits())) as u32) << it.shift()).into(), Unchanged),
        "bfe" => (extract_field, NotZero),
        "brev" => (|it| (it.a.reverse_bits() >> (64 - it.ty.bits())).into(), Unchanged),
        "bitset0" => (|it| (it.a & !(1 << it.shift())).into(), Unchanged),
        "bitset1" => (|it| (it.a | 1 << it.shift()).into(), Unchanged),
        "bcnt0" => (|it| (it.ty.bits() - it.a.count_ones()).into(), NotZero),
        "bcnt1" => (|it| it.a.count_ones().into(), NotZero),
        "ff0" => (|it| trailing_zeros(it.ty.extend(!it.a)).into(), Unchanged),
        "ff1" | "ctz" => (|it| trailing_zeros(it.a).into(), Unchanged),
        "flbit" | "clz" | "cls" => (|it| leading_bits(it.a, it.ty).into(), Unchanged),
        "pack_ll" => (|it| (it.a & 0xFFFF | it.b << 16).into(), Unchanged),
        "pack_lh" => (|it| (it.a & 0xFFFF | it.b & !0xFFFF).into(), Unchanged),
        "pack_hl" => (|it| (it.a >> 16 | it.b << 16).into(), Unchanged),
        "pack_hh" => (|it| (it.a >> 16 | it.b & !0xFFFF).into(), Unchanged),
        _ => return None,
    })
}

/// The second operand has the first bit of the field, and its width from bit 16 on.
fn extract_field(it: Inputs) -> i128 {
    let width = (it.b >> 16 & 0x7F).min(64) as u32;
    let field = (it.exact_a() >> it.shift()) as u64;
    match width {
        0 => 0,
        _ if it.ty.is_signed() => sign_extend(field, width).into(),
        _ => (field & mask(width)).into(),
    }
}

impl Decoder<'_> {
    pub(super) fn scalar(&mut self, name: &str) -> Result<Option<Run>> {
        let (stem, types) = split_types(name, self.arch);
        let (Some(&result_type), Some(&last_type)) = (types.first(), types.last()) else { return Ok(None) };
        if types.iter().any(|ty| ty.float().is_some()) {
            return self.scalar_float(name);
        }
        if stem.starts_with("cmp") || stem.starts_with("bitcmp") {
            return self.scalar_compare(stem, last_type);
        }
        if let Some(combine) = stem.strip_suffix("_saveexec").and_then(bitwise) {
            return self.change_exec(combine, last_type, true).map(Some);
        }
        if let Some(combine) = stem.strip_suffix("_wrexec").and_then(bitwise) {
            return self.change_exec(combine, last_type, false).map(Some);
        }
        if let Some(combine) = bitwise(stem) {
            let [a, b] = [self.uniform(1, last_type)?, self.uniform(2, last_type)?];
            let result = self.scalar_result(0)?;
            return Ok(Some(in_registers(move |wave| {
                let value = last_type.extend(combine(a.get(wave), b.get(wave)));
                result.set(wave, value);
                wave.scc = value != 0;
            })));
        }

        let stem = older_name(stem);
        let ty = if stem.starts_with("pack") { U32 } else { last_type };
        let Some((compute, condition)) = operation(stem, ty) else { return Ok(None) };
        let second_type = if matches!(stem, "lshl" | "lshr" | "ashr" | "bfe") { U32 } else { ty };
        // The instructions that end in `k` have a constant of 16 bits. Some others read the register that they write.
        let short = Uniform::Constant(sign_extend(self.immediate().into(), 16) as u64);
        let [a, b] = match stem {
            "movk" => [short, short],
            "addk" | "mulk" | "cmovk" => [self.uniform(0, ty)?, short],
            "cmov" | "bitset0" | "bitset1" => [self.uniform(0, ty)?, self.uniform(1, ty)?],
            _ => [self.uniform(1, ty)?, self.uniform(self.operand_count() - 1, second_type)?],
        };
        let result = self.scalar_result(0)?;
        Ok(Some(in_registers(move |wave| {
            let inputs = Inputs { a: ty.extend(a.get(wave)), b: second_type.extend(b.get(wave)), ty, scc: wave.scc };
            let exact = compute(inputs);
            let value = result_type.extend(exact as u64);
            result.set(wave, value);
            wave.scc = match condition {
                Condition::Unchanged => wave.scc,
                Condition::NotZero => value != 0,
                Condition::Overflow => result_type.integer(value) != exact,
                Condition::Chose(prefers) => prefers(&inputs.exact_a(), &inputs.exact_b()),
            };
        })))
    }

    fn scalar_compare(&mut self, stem: &str, ty: Type) -> Result<Option<Run>> {
        let (kind, predicate) = stem.split_once('_').unwrap_or((stem, ""));
        let a = self.uniform(0, ty)?;
        let b = match kind {
            "cmpk" if ty == I32 => Uniform::Constant(sign_extend(self.immediate().into(), 16) as u64),
            "cmpk" => Uniform::Constant(self.immediate().into()),
            _ => self.uniform(1, ty)?,
        };
        if let Some(wanted) = kind.strip_prefix("bitcmp") {
            let wanted = u64::from(wanted == "1");
            let bits = u64::from(ty.bits());
            return Ok(Some(in_registers(move |wave| wave.scc = a.get(wave) >> (b.get(wave) % bits) & 1 == wanted)));
        }
        let Some(predicate) = Predicate::named(predicate) else { return Ok(None) };
        Ok(Some(in_registers(move |wave| {
            let [a, b] = [a, b].map(|operand| ty.integer(ty.extend(operand.get(wave))));
            wave.scc = predicate.holds(Some(a.cmp(&b)));
        })))
    }

    /// Combines an operand with EXEC. The result gets the old EXEC if it `saves` that, and else the new one.
    fn change_exec(&mut self, combine: fn(u64, u64) -> u64, ty: Type, saves: bool) -> Result<Run> {
        let operand = self.uniform(1, ty)?;
        let result = self.scalar_result(0)?;
        let exec = self.write_scalars(register::EXEC, if ty == U64 { 2 } else { 1 });
        Ok(in_registers(move |wave| {
            let old = exec.get(wave);
            let new = ty.extend(combine(operand.get(wave), old));
            exec.set(wave, new);
            result.set(wave, if saves { old } else { new });
            wave.scc = new != 0;
        }))
    }
}
