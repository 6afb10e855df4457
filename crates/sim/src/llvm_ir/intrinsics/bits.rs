//! Functions on integers and their bits.

use smalti_ir::{Result, bail};

use super::Call;
use crate::arithmetic::{clamp, permute_bytes, widen};
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::{Decoder, Value};

/// A function of up to three operands and their width.
type Function = fn([u64; 3], u32) -> u64;

/// The function of this name, and how many operands it has.
fn function(name: &str) -> Option<(Function, usize)> {
    Some(match name {
        "abs" => (|[a, ..], bits| sign_extend(a, bits).unsigned_abs(), 1),
        "ctpop" => (|[a, ..], _| a.count_ones().into(), 1),
        "ctlz" => (|[a, ..], bits| (a.leading_zeros() + bits).saturating_sub(64).into(), 1),
        "cttz" => (|[a, ..], bits| a.trailing_zeros().min(bits).into(), 1),
        "bitreverse" => (|[a, ..], bits| a.reverse_bits() >> (64 - bits), 1),
        "bswap" => (|[a, ..], bits| a.swap_bytes() >> (64 - bits), 1),
        "ucmp" => (|[a, b, _], _| a.cmp(&b) as i64 as u64, 2),
        "scmp" => (|[a, b, _], bits| sign_extend(a, bits).cmp(&sign_extend(b, bits)) as i64 as u64, 2),
        "fshl" => {
            (|[a, b, by], bits| ((u128::from(a) << bits | u128::from(b)) << (by % u64::from(bits)) >> bits) as u64, 3)
        }
        "fshr" => (|[a, b, by], bits| ((u128::from(a) << bits | u128::from(b)) >> (by % u64::from(bits))) as u64, 3),
        "amdgcn.perm" => (|words, _| permute_bytes(words), 3),
        "amdgcn.alignbyte" => (|[a, b, by], _| (a << 32 | b) >> (by % 4 * 8), 3),
        "amdgcn.ubfe" => (|[a, start, width], _| a >> (start % 32) & mask(width as u32 % 32), 3),
        "amdgcn.sbfe" => (
            |[a, start, width], _| {
                if width % 32 == 0 {
                    0
                } else {
                    sign_extend((sign_extend(a, 32) >> (start % 32)) as u64, width as u32 % 32) as u64
                }
            },
            3,
        ),
        "amdgcn.mul.u24" => (|[a, b, _], _| (a & mask(24)) * (b & mask(24)), 2),
        "amdgcn.mul.i24" => (|[a, b, _], _| (sign_extend(a, 24) * sign_extend(b, 24)) as u64, 2),
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn bit_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        if let Some((compute, count)) = function(call.stem) {
            // A function of fewer operands gets its last one again.
            let operands = [call.argument(0)?, call.argument(1.min(count - 1))?, call.argument(count - 1)?];
            let bits = operands[0].ty.narrow_bits()?;
            let all = mask(call.ty.narrow_bits()?);
            return self.elementwise(call.ty, operands, move |operands| compute(operands, bits) & all).map(Some);
        }
        let value = match call.stem.split_once('.') {
            _ if matches!(call.stem, "smax" | "smin" | "umax" | "umin") => {
                let [a, b] = call.values()?;
                self.integer_binary(call.stem, a, b)
            }
            Some((operation, "sat" | "with.overflow")) => self.checked(call, operation),
            Some(("vector", name)) if name.starts_with("reduce.") => self.reduce(call, &name["reduce.".len()..]),
            Some(("amdgcn", "sdot2" | "udot2" | "sdot4" | "udot4" | "sudot4" | "sdot8" | "udot8" | "sudot8")) => {
                self.integer_dot(call)
            }
            _ => return Ok(None),
        };
        value.map(Some)
    }

    /// Arithmetic that saturates, or that tells whether it overflows.
    fn checked(&mut self, call: &Call<'_>, operation: &str) -> Result<Value> {
        let operands = call.values()?;
        let is_signed = operation.starts_with('s');
        let ty = &operands[0].ty;
        let bits = operands[0].ty.narrow_bits()?;
        let compute = match operation.get(1..) {
            Some("add") => i128::wrapping_add,
            Some("sub") => i128::wrapping_sub,
            Some("mul") => i128::wrapping_mul,
            _ => bail!("the simulator does not have the intrinsic llvm.{}", call.name),
        };
        let exact = move |[a, b]: [u64; 2]| compute(widen(a, bits, is_signed), widen(b, bits, is_signed));
        if call.stem.ends_with("sat") {
            return self.elementwise(ty, operands, move |pair| clamp(exact(pair), bits, is_signed) as u64 & mask(bits));
        }
        let wrapped = self.elementwise(ty, operands, move |pair| exact(pair) as u64 & mask(bits))?;
        let overflows =
            self.elementwise(ty, operands, move |pair| (clamp(exact(pair), bits, is_signed) != exact(pair)).into())?;
        Ok(call.result([wrapped.leaves, overflows.leaves].concat()))
    }

    /// Combines the elements of all arguments in order: a sum of floats has its start before the vector.
    fn reduce(&mut self, call: &Call<'_>, operation: &str) -> Result<Value> {
        call.ty.narrow_bits()?;
        let mut elements = call.arguments.iter().flat_map(|value| &value.leaves).map(|&leaf| call.result(vec![leaf]));
        let Some(first) = elements.next() else { bail!("llvm.{} needs a vector", call.name) };
        let combine = if call.ty.float().is_ok() { Self::float_binary } else { Self::integer_binary };
        elements.try_fold(first, |total, element| combine(self, operation, &total, &element))
    }

    /// A dot product of the small integers in two words, such as `sdot4`, which is added to a third word.
    fn integer_dot(&mut self, call: &Call<'_>) -> Result<Value> {
        let is_signed = !call.stem.contains(".udot");
        // In `sudot`, each factor comes after a flag that says whether it is signed.
        let has_flags = call.stem.contains("sudot");
        let [a_is_signed, b_is_signed] =
            if has_flags { [call.constant(0)? != 0, call.constant(2)? != 0] } else { [is_signed; 2] };
        let [a, b, sum, clamps] = if has_flags { [1, 3, 4, 5] } else { [0, 1, 2, 3] };
        let mut word = |position: usize| self.extract_bits(call.argument(position)?, 0, &Type::Int(32))?.leaf();
        let words = [word(a)?, word(b)?, word(sum)?];
        let clamps = call.constant(clamps)? != 0;
        let elements: u32 = call.stem[call.stem.len() - 1..].parse().expect("the name should end in a digit");
        let bits = 32 / elements;
        let leaf = self.lanewise(words, move |[a, b, sum]| {
            let mut total = widen(sum, 32, is_signed);
            for start in (0..32).step_by(bits as usize) {
                total += widen(a >> start, bits, a_is_signed) * widen(b >> start, bits, b_is_signed);
            }
            (if clamps { clamp(total, 32, is_signed) } else { total }) as u64 & mask(32)
        });
        Ok(call.result(vec![leaf]))
    }
}
