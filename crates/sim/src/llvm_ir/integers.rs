//! Arithmetic on integers. Where LLVM gives poison, the result is what the GPU would most likely give.

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Leaf, Value};
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::llvm_ir::text::Type;

fn join(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// The two leaves of each of two integers of 65 to 128 bits.
fn wide_leaves(a: &Value, b: &Value) -> Result<[Leaf; 4]> {
    match (&a.ty, &a.leaves[..], &b.leaves[..]) {
        (Type::Int(_), &[a_low, a_high], &[b_low, b_high]) => Ok([a_low, a_high, b_low, b_high]),
        _ => bail!("the simulator does this only on integers of up to 64 bits, and on scalars of up to 128"),
    }
}

impl Decoder<'_> {
    pub fn integer_binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Result<Value> {
        b.check_type(&a.ty)?;
        let ty = &a.ty;
        let both = [a, b];
        let bits = a.ty.scalar_bits();
        ensure!(matches!(ty.scalar(), Type::Int(_)), "'{opcode}' needs integers");
        let all = mask(bits);
        // The GPU ignores the high bits of a shift amount.
        let amount = move |amount: u64| (amount as u32) & (bits.next_power_of_two() - 1);
        let on_signed = move |f: fn(i64, i64) -> i64, a, b| {
            if b == 0 { all } else { f(sign_extend(a, bits), sign_extend(b, bits)) as u64 & all }
        };
        match opcode {
            "and" => self.elementwise(ty, both, |[a, b]| a & b),
            "or" => self.elementwise(ty, both, |[a, b]| a | b),
            "xor" => self.elementwise(ty, both, |[a, b]| a ^ b),
            _ if bits > 64 => self.wide_binary(opcode, a, b),
            "add" => self.elementwise(ty, both, move |[a, b]| a.wrapping_add(b) & all),
            "sub" => self.elementwise(ty, both, move |[a, b]| a.wrapping_sub(b) & all),
            "mul" => self.elementwise(ty, both, move |[a, b]| a.wrapping_mul(b) & all),
            "udiv" => self.elementwise(ty, both, move |[a, b]| a.checked_div(b).unwrap_or(all)),
            "urem" => self.elementwise(ty, both, |[a, b]| a.checked_rem(b).unwrap_or(a)),
            "sdiv" => self.elementwise(ty, both, move |[a, b]| on_signed(i64::wrapping_div, a, b)),
            "srem" => self.elementwise(ty, both, move |[a, b]| on_signed(i64::wrapping_rem, a, b)),
            "shl" => self.elementwise(ty, both, move |[a, b]| a << amount(b) & all),
            "lshr" => self.elementwise(ty, both, move |[a, b]| a >> amount(b)),
            "ashr" => self.elementwise(ty, both, move |[a, b]| (sign_extend(a, bits) >> amount(b)) as u64 & all),
            "smax" => self.elementwise(
                ty,
                both,
                move |[a, b]| if sign_extend(a, bits) > sign_extend(b, bits) { a } else { b },
            ),
            "smin" => self.elementwise(
                ty,
                both,
                move |[a, b]| if sign_extend(a, bits) < sign_extend(b, bits) { a } else { b },
            ),
            "umax" => self.elementwise(ty, both, |[a, b]| a.max(b)),
            "umin" => self.elementwise(ty, both, |[a, b]| a.min(b)),
            _ => bail!("the simulator does not have '{opcode}' on integers"),
        }
    }

    fn wide_binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Result<Value> {
        let bits = a.ty.scalar_bits();
        if let ("shl" | "lshr", Type::Int(_), Leaf::Constant(amount)) = (opcode, &a.ty, b.leaves[0]) {
            let amount = amount.min(bits.into()) as i64;
            return self.extract_bits(a, if opcode == "shl" { -amount } else { amount }, &a.ty);
        }
        let leaves = wide_leaves(a, b)?;
        // The operands come with the number of their unused bits, for the sign.
        let compute: fn(u128, u128, u32) -> u128 = match opcode {
            "add" => |a, b, _| a.wrapping_add(b),
            "sub" => |a, b, _| a.wrapping_sub(b),
            "mul" => |a, b, _| a.wrapping_mul(b),
            "shl" => |a, b, _| a.wrapping_shl(b as u32),
            "lshr" => |a, b, _| a.wrapping_shr(b as u32),
            "ashr" => |a, b, unused| ((a << unused) as i128 >> unused).wrapping_shr(b as u32) as u128,
            _ => bail!("the simulator does not have '{opcode}' on integers of {bits} bits"),
        };
        // One step computes each leaf of the result.
        let halves = [0, 64].map(|start| {
            self.lanewise(leaves, move |[a_low, a_high, b_low, b_high]| {
                (compute(join(a_low, a_high), join(b_low, b_high), 128 - bits) >> start) as u64 & mask(bits - start)
            })
        });
        Ok(Value { ty: a.ty.clone(), leaves: halves.to_vec() })
    }

    pub fn compare_integers(&mut self, predicate: &str, a: &Value, b: &Value) -> Result<Value> {
        // A bit each for less, equal and greater.
        let wanted: u64 = match predicate.trim_start_matches(['s', 'u']) {
            "lt" => 0b001,
            "le" => 0b011,
            "eq" => 0b010,
            "ne" => 0b101,
            "ge" => 0b110,
            "gt" => 0b100,
            _ => bail!("'{predicate}' is no comparison of integers"),
        };
        let ty = a.ty.with_scalar(Type::Int(1));
        let bits = a.ty.scalar_bits();
        ensure!(bits > 0, "expected integers or pointers");
        // Flipping the sign bits makes a signed comparison an unsigned one.
        let sign = u64::from(predicate.starts_with('s')) << ((bits - 1) % 64);
        let answer = move |order: std::cmp::Ordering| wanted >> (order as i32 + 1) & 1;
        if bits <= 64 {
            return self.elementwise(&ty, [a, b], move |[a, b]| answer((a ^ sign).cmp(&(b ^ sign))));
        }
        let leaf = self.lanewise(wide_leaves(a, b)?, move |[a_low, a_high, b_low, b_high]| {
            answer(join(a_low, a_high ^ sign).cmp(&join(b_low, b_high ^ sign)))
        });
        Ok(Value::scalar(ty, leaf))
    }
}
