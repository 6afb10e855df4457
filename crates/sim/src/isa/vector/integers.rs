//! Operations on integers.
//! Operands of up to 32 bits have room in 64 for the exact result, which a clamp then saturates.

use super::Operation;
use crate::arithmetic::{clamp, permute_bytes};
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::isa::types::{Type, U16, U32};

/// What the instructions that look for a bit give if there is none.
const NOT_FOUND: u32 = u32::MAX;

pub fn trailing_zeros(value: u64) -> u32 {
    if value == 0 { NOT_FOUND } else { value.trailing_zeros() }
}

/// The zeros before the first one, or in a signed type the bits before the first that differs from the sign.
pub fn leading_bits(value: u64, ty: Type) -> u32 {
    let value = if ty.is_signed() && (value as i64) < 0 { !value } else { value };
    if value == 0 { NOT_FOUND } else { value.leading_zeros() - (64 - ty.bits()) }
}

/// `result` and `ty` are the first and the last type in the instruction's name.
pub fn operation(stem: &str, result: Type, ty: Type) -> Option<Operation> {
    arithmetic(stem, result, ty)
        .or_else(|| with_carry(stem, result, ty))
        .or_else(|| choice(stem, ty))
        .or_else(|| on_bits(stem, ty))
}

fn arithmetic(stem: &str, result: Type, ty: Type) -> Option<Operation> {
    let amount = u64::from(ty.bits()) - 1;
    Some(match stem {
        "add" => Operation::of(ty, |[a, b]| a.wrapping_add(b)),
        "sub" => Operation::of(ty, |[a, b]| a.wrapping_sub(b)),
        "subrev" => Operation::of(ty, |[a, b]| b.wrapping_sub(a)),
        "add3" => Operation::of(ty, |[a, b, c]| a + b + c),
        "xad" => Operation::of(ty, |[a, b, c]| (a ^ b) + c),
        "add_lshl" => Operation::of(ty, |[a, b, c]| (a + b) << (c & 31)),
        "lshl_add" => Operation::new(ty, [ty, U32, ty], move |[a, b, c]| (a << (b & amount)).wrapping_add(c)),
        "mul" | "mul_lo" => Operation::new(result, [ty; 2], |[a, b]| a.wrapping_mul(b)),
        "mul_hi" => Operation::new(result, [ty; 2], |[a, b]| a.wrapping_mul(b) >> 32),
        "mad" if result.bits() < 64 => {
            Operation::new(result, [ty, ty, result], |[a, b, c]| a.wrapping_mul(b).wrapping_add(c))
        }
        "sad" => Operation::new(U32, [U32; 3], move |[a, b, sum]| {
            let difference = |start: u32| (a >> start & mask(ty.bits())).abs_diff(b >> start & mask(ty.bits()));
            (0..32).step_by(ty.bits() as usize).map(difference).sum::<u64>() + sum
        }),
        "cvt" => Operation::new(result, [ty], |[a]| a),
        "cvt_pk" => Operation::new(U32, [ty; 2], move |pair| pack_saturated(pair, result)),
        "sat_pk" => {
            Operation::new(U16, [U32], move |[a]| pack_saturated([a, a >> 16].map(|half| ty.extend(half)), result))
        }
        "ashr_pk" => Operation::new(U16, [ty, ty, U32], move |[a, b, shift]| {
            pack_saturated([a, b].map(|value| (value as i64 >> (shift & 31)) as u64), result)
        }),
        _ => return None,
    })
}

fn pack_saturated(pair: [u64; 2], ty: Type) -> u64 {
    let [low, high] =
        pair.map(|value| clamp((value as i64).into(), ty.bits(), ty.is_signed()) as u64 & mask(ty.bits()));
    high << ty.bits() | low
}

fn with_carry(stem: &str, result: Type, ty: Type) -> Option<Operation> {
    /// The carry, or the borrow, is the bit above the result.
    fn carrying<const N: usize>(sources: [Type; N], exact: fn([u64; N]) -> u64) -> Operation {
        Operation::new(U32, sources, exact).with_carry(move |values| exact(values) >> 32 & 1 == 1)
    }
    let with_carry_in = [U32, U32, Type::Mask];
    Some(match stem {
        "add_co" => carrying([U32; 2], |[a, b]| a + b),
        "sub_co" => carrying([U32; 2], |[a, b]| a.wrapping_sub(b)),
        "subrev_co" => carrying([U32; 2], |[a, b]| b.wrapping_sub(a)),
        "addc_co" | "add_co_ci" => carrying(with_carry_in, |[a, b, carry]| a + b + carry),
        "subb_co" | "sub_co_ci" => carrying(with_carry_in, |[a, b, borrow]| a.wrapping_sub(b + borrow)),
        "subbrev_co" | "subrev_co_ci" => carrying(with_carry_in, |[a, b, borrow]| b.wrapping_sub(a + borrow)),
        "mad" | "mad_co" => Operation::new(result, [ty, ty, result], |[a, b, c]| a.wrapping_mul(b).wrapping_add(c))
            .with_carry(move |[a, b, c]| (ty.integer(a) * ty.integer(b) + result.integer(c)) >> 64 & 1 == 1),
        _ => return None,
    })
}

/// Operations that give one of their operands.
fn choice(stem: &str, ty: Type) -> Option<Operation> {
    let min = |a: u64, b: u64| (a as i64).min(b as i64) as u64;
    let max = |a: u64, b: u64| (a as i64).max(b as i64) as u64;
    Some(match stem {
        "mov" | "accvgpr_mov" | "accvgpr_read" | "accvgpr_write" => Operation::of(ty, |[a]| a),
        "cndmask" => Operation::new(ty, [ty, ty, Type::Mask], |[a, b, takes_b]| if takes_b == 1 { b } else { a }),
        "min" => Operation::of(ty, move |[a, b]| min(a, b)),
        "max" => Operation::of(ty, move |[a, b]| max(a, b)),
        "min3" => Operation::of(ty, move |[a, b, c]| min(min(a, b), c)),
        "max3" => Operation::of(ty, move |[a, b, c]| max(max(a, b), c)),
        "minmax" => Operation::of(ty, move |[a, b, c]| max(min(a, b), c)),
        "maxmin" => Operation::of(ty, move |[a, b, c]| min(max(a, b), c)),
        "med3" => Operation::of(ty, move |[a, b, c]| max(min(a, b), min(max(a, b), c))),
        _ => return None,
    })
}

fn on_bits(stem: &str, ty: Type) -> Option<Operation> {
    let amount = u64::from(ty.bits()) - 1;
    let shift_types = [if ty.bits() == 64 { U32 } else { ty }, ty];
    Some(match stem {
        "not" => Operation::of(ty, |[a]| !a),
        "and" => Operation::of(ty, |[a, b]| a & b),
        "or" => Operation::of(ty, |[a, b]| a | b),
        "xor" => Operation::of(ty, |[a, b]| a ^ b),
        "xnor" => Operation::of(ty, |[a, b]| !(a ^ b)),
        "or3" => Operation::of(ty, |[a, b, c]| a | b | c),
        "xor3" => Operation::of(ty, |[a, b, c]| a ^ b ^ c),
        "and_or" => Operation::of(ty, |[a, b, c]| a & b | c),
        "lshl_or" => Operation::of(ty, |[a, b, c]| a << (b & 31) | c),
        "lshlrev" => Operation::new(ty, shift_types, move |[shift, a]| a << (shift & amount)),
        "lshrrev" => Operation::new(ty, shift_types, move |[shift, a]| a >> (shift & amount)),
        "ashrrev" => Operation::new(ty, shift_types, move |[shift, a]| (a as i64 >> (shift & amount)) as u64),
        "alignbit" => Operation::of(ty, |[high, low, shift]| (high << 32 | low) >> (shift & 31)),
        "alignbyte" => Operation::of(ty, |[high, low, shift]| (high << 32 | low) >> (8 * (shift & 3))),
        "perm" => Operation::of(ty, permute_bytes),
        "bfi" => Operation::of(ty, |[chosen, a, b]| chosen & a | !chosen & b),
        "bfm" => Operation::of(ty, |[width, start]| mask(width as u32 & 31) << (start & 31)),
        "bfe" => Operation::of(ty, move |[a, start, width]| match width as u32 & 31 {
            width @ 1.. if ty.is_signed() => sign_extend(a >> (start & 31), width) as u64,
            width => a >> (start & 31) & mask(width),
        }),
        "bfrev" => Operation::of(ty, |[a]| a.reverse_bits() >> 32),
        "bcnt" => Operation::of(ty, |[a, sum]| u64::from(a.count_ones()) + sum),
        "ffbl" | "ctz" => Operation::of(ty, |[a]| trailing_zeros(a).into()),
        "ffbh" | "clz" | "cls" => Operation::of(ty, move |[a]| leading_bits(a, ty).into()),
        // The last operand is the lane's index.
        "mbcnt_lo" => Operation::of(ty, |[bits, sum, lane]| u64::from((bits & mask(lane as u32)).count_ones()) + sum),
        "mbcnt_hi" => {
            Operation::of(ty, |[bits, sum, lane]| u64::from((bits & mask(lane as u32) >> 32).count_ones()) + sum)
        }
        _ => return None,
    })
}

/// `v_bitop3`: `table` has the result for each combination of three bits, the first operand being the most significant.
pub fn truth_table(table: u8, ty: Type) -> Operation {
    Operation::of(ty, move |[a, b, c]| {
        let wanted = |value: u64, bit: u8| if bit != 0 { value } else { !value };
        let rows = (0..8).filter(|row| table >> row & 1 == 1);
        rows.fold(0, |result, row| result | wanted(a, row & 4) & wanted(b, row & 2) & wanted(c, row & 1))
    })
}
