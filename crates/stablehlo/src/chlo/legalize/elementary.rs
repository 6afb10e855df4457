//! Inverse trigonometric and hyperbolic functions, and ops on the bits of numbers.
//!
//! The complex ones are Kahan's, from "Branch Cuts for Complex Elementary Functions".

use smalti_ir::{Context, FloatFormat, Signedness, Type};

use super::terms::Term;
use crate::stablehlo as hlo;

/// `sqrt(1 - x²)`, without cancellation.
fn cathetus(x: Term<'_>) -> Term<'_> {
    let one = x.number(1.0);
    ((one - x) * (one + x)).sqrt()
}

pub(super) fn asin(x: Term<'_>) -> Term<'_> {
    x.atan2(cathetus(x))
}

pub(super) fn acos(x: Term<'_>) -> Term<'_> {
    cathetus(x).atan2(x)
}

/// Where the square would overflow, it is `log(2 |x|)`.
pub(super) fn asinh(x: Term<'_>, format: FloatFormat) -> Term<'_> {
    let sign = x.sign();
    let size = x.abs();
    let is_huge = size.ge(x.number(hlo::largest_finite(format)).sqrt());
    let huge = x.number(2.0).log() + size.log();
    let square = size * size;
    let one = x.number(1.0);
    sign * is_huge.pick(huge, (size + square / (one + (one + square).sqrt())).log1p())
}

pub(super) fn acosh(x: Term<'_>, format: FloatFormat) -> Term<'_> {
    let largest = x.number(hlo::largest_finite(format));
    let two = x.number(2.0);
    let is_huge = x.ge(largest / two);
    let huge = two.log() + x.log();
    let one = x.number(1.0);
    let root = (x - one).sqrt();
    is_huge.pick(huge, (root * ((x + one).sqrt() + root)).log1p())
}

pub(super) fn atanh(x: Term<'_>) -> Term<'_> {
    x.abs().gt(1.0).pick(x.number(f64::NAN), complex_atanh(x))
}

pub(super) fn complex_atanh(z: Term<'_>) -> Term<'_> {
    (z.log1p() - (-z).log1p()) * 0.5
}

/// Half of `exp(x)` and of `exp(-x)`, halved in the exponent so that they overflow no sooner than their sum.
fn exponential_halves(x: Term<'_>) -> [Term<'_>; 2] {
    let log_half = x.number(0.5).log();
    [(x + log_half).exp(), (log_half - x).exp()]
}

pub(super) fn cosh(x: Term<'_>) -> Term<'_> {
    let [up, down] = exponential_halves(x);
    up + down
}

pub(super) fn complex_sinh(z: Term<'_>) -> Term<'_> {
    let [up, down] = exponential_halves(z);
    up - down
}

/// Near 0 the two exponentials would cancel.
pub(super) fn sinh(x: Term<'_>) -> Term<'_> {
    let far = complex_sinh(x);
    let excess = x.expm1();
    let one = x.number(1.0);
    let half = x.number(0.5);
    let near = half * (excess + excess / (excess + one));
    x.abs().lt(one).pick(near, far)
}

pub(super) fn conj(z: Term<'_>) -> Term<'_> {
    z.re().complex(-z.im())
}

/// With parts of equal size the real part is 0, even if their sum overflows.
pub(super) fn complex_square(z: Term<'_>) -> Term<'_> {
    let re = z.re();
    let is_finite = re.is_finite();
    let size = re.abs();
    let im = z.im();
    let real = (is_finite & size.eq(im.abs())).pick(re.number(0.0), (re - im) * (re + im));
    real.complex(re.number(2.0) * (re * im))
}

/// `sqrt(1 - z)` and `sqrt(1 + z)`, which keep the sign of a zero imaginary part.
fn roots(z: Term<'_>) -> [Term<'_>; 2] {
    let re = z.re();
    let im = z.im();
    [(1.0 - re).complex(-im).sqrt(), (1.0 + re).complex(im).sqrt()]
}

pub(super) fn complex_asin(z: Term<'_>, format: FloatFormat) -> Term<'_> {
    let [below, above] = roots(z);
    z.re().atan2((below * above).re()).complex(asinh((conj(below) * above).im(), format))
}

pub(super) fn complex_acos(z: Term<'_>, format: FloatFormat) -> Term<'_> {
    let [below, above] = roots(z);
    (below.re().atan2(above.re()) * 2.0).complex(asinh((conj(above) * below).im(), format))
}

pub(super) fn complex_acosh(z: Term<'_>, format: FloatFormat) -> Term<'_> {
    let [below, above] = [-1.0, 1.0].map(|shift| (z.re() + shift).complex(z.im()).sqrt());
    asinh((conj(below) * above).re(), format).complex(below.im().atan2(above.re()) * 2.0)
}

/// `-i f(i z)`, which makes `asinh` of `asin`, and `atan` of `atanh`.
pub(super) fn turned<'f>(z: Term<'f>, f: impl FnOnce(Term<'f>) -> Term<'f>) -> Term<'f> {
    let turned = f((-z.im()).complex(z.re()));
    turned.im().complex(-turned.re())
}

/// Apart from its sign, a float grows with its bits.
pub(super) fn next_after<'f>(from: Term<'f>, to: Term<'f>, bits: Type, width: u32) -> Term<'f> {
    let old = from.bitcast(bits);
    let goal = to.bitcast(bits);
    let is_nan = from.ne(from) | to.ne(to);
    let nan = from.number(f64::NAN).bitcast(bits);
    let sign = old.integer(-1 << (width - 1));
    let magnitude = old.integer(!(-1 << (width - 1)));
    let old_size = old & magnitude;
    let goal_size = goal & magnitude;
    let has_arrived = from.eq(to);
    let zero = old.integer(0);
    let from_zero = old_size.eq(zero);
    let to_zero = goal_size.eq(zero);
    let old_sign = old & sign;
    let goal_sign = goal & sign;
    let one = old.integer(1);
    let least = goal_sign | one;
    let shrinks = old_sign.ne(goal_sign);
    let stepped = old + (old_size.gt(goal_size) | shrinks).pick(old.integer(-1), one);
    let next = has_arrived.pick(goal, from_zero.pick(to_zero.pick(goal, least), stepped));
    is_nan.pick(nan, next).bitcast(from.element)
}

/// The upper half of the product.
pub(super) fn multiply_high<'f>(
    cx: &Context,
    x: Term<'f>,
    y: Term<'f>,
    width: u32,
    signedness: Signedness,
) -> Term<'f> {
    let is_unsigned = signedness == Signedness::Unsigned;
    if width < 64 {
        let wide = cx.integer_type(2 * width, signedness);
        let product = x.convert(wide) * y.convert(wide);
        let shift = if is_unsigned { hlo::shift_right_logical } else { hlo::shift_right_arithmetic };
        return product.binary(shift, product.integer(width.into())).convert(x.element);
    }
    // There is no wider type, so this multiplies halves.
    let unsigned = cx.integer_type(64, Signedness::Unsigned);
    let u = x.convert(unsigned);
    let v = y.convert(unsigned);
    let half = u.integer(32);
    let mask = u.integer(u32::MAX.into());
    let high = |term: Term<'f>| term.binary(hlo::shift_right_logical, half);
    let u_high = high(u);
    let v_high = high(v);
    let top = u_high * v_high;
    let u_low = u & mask;
    let cross = u_low * v_high;
    let v_low = v & mask;
    let middle = cross + high(u_low * v_low);
    let product = top + high(middle) + high(u_high * v_low + (middle & mask));
    if is_unsigned {
        return product;
    }
    let zero = x.integer(0);
    let nothing = u.integer(0);
    (product - x.lt(zero).pick(v, nothing) - y.lt(zero).pick(u, nothing)).convert(x.element)
}
