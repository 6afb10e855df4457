//! Error, gamma, zeta and Bessel functions, in f32 or f64.

use std::f64::consts::PI;

use smalti_ir::Type;

use super::coefficients as table;
use super::terms::Term;
use crate::stablehlo as hlo;

fn is_double(x: Term<'_>) -> bool {
    x.element == Type::F64
}

/// `erf` for `|x| < 1`.
fn erf_near_zero(x: Term<'_>) -> Term<'_> {
    let square = x * x;
    match is_double(x) {
        true => x * square.polynomial(table::ERF_64[0]) / square.polynomial(table::ERF_64[1]),
        false => x * square.polynomial(table::ERF_SERIES_32),
    }
}

/// `erfc` for `|x| >= 1`.
fn erfc_far_out(x: Term<'_>) -> Term<'_> {
    let square = x * x;
    let exponent = -square;
    let (tail, two, least) = if is_double(x) {
        let bell = exponent.exp();
        let size = x.abs();
        let [near, far] = table::ERFC_64.map(|[above, below]| bell * size.polynomial(above) / size.polynomial(below));
        (size.lt(8.0).pick(near, far), None, f64::MAX.ln())
    } else {
        let size = x.abs();
        let one = x.number(1.0);
        let inverse = one / square;
        let bell = exponent.exp() * (one / size);
        let two = x.number(2.0);
        let series = size.lt(two).pick(inverse.polynomial(table::ERFC_32[0]), inverse.polynomial(table::ERFC_32[1]));
        (bell * series, Some(two), f64::from(f32::MAX).ln())
    };
    let underflows = exponent.lt(-least);
    let zero = x.number(0.0);
    let tail = underflows.pick(zero, tail);
    x.lt(zero).pick(two.unwrap_or_else(|| x.number(2.0)) - tail, tail)
}

pub(super) fn erf(x: Term<'_>) -> Term<'_> {
    if is_double(x) {
        let near = erf_near_zero(x);
        let one = x.number(1.0);
        let far = one - erfc_far_out(x);
        return x.abs().lt(one).pick(near, far);
    }
    let x = x.clamp(-4.0, 4.0);
    let square = x * x;
    let [above, below] = table::ERF_32.map(|coefficients| square.polynomial(coefficients));
    (x * above / below).clamp(-1.0, 1.0)
}

pub(super) fn erfc(x: Term<'_>) -> Term<'_> {
    let far = erfc_far_out(x);
    let one = x.number(1.0);
    let near = one - erf_near_zero(x);
    x.abs().lt(one).pick(near, far)
}

/// A polynomial in `-log(1 - x²)` or its root, for each of two or three ranges.
pub(super) fn erf_inv(x: Term<'_>) -> Term<'_> {
    let depth = -(x * -x).log1p();
    let ratio = if is_double(x) { erf_inv_ratio_64(depth) } else { erf_inv_ratio_32(depth) };
    let finite = ratio * x;
    x.abs().eq(1.0).pick(x * f64::INFINITY, finite)
}

fn erf_inv_ratio_32(depth: Term<'_>) -> Term<'_> {
    let is_central = depth.lt(5.0);
    let w = is_central.pick(depth - 2.5, depth.sqrt() - 3.0);
    let [central, tail] = table::ERF_INV_32;
    let coefficient = |index: usize| is_central.pick(w.number(central[index]), w.number(tail[index]));
    (1..central.len()).fold(coefficient(0), |sum, index| coefficient(index) + sum * w)
}

fn erf_inv_ratio_64(depth: Term<'_>) -> Term<'_> {
    let is_central = depth.lt(6.25);
    let is_inner = depth.lt(16.0);
    let root = depth.sqrt();
    let w = is_central.pick(depth - 3.125, root - is_inner.pick(root.number(3.25), root.number(5.0)));
    let [central, middle, tail] = table::ERF_INV_64;
    let coefficient = |index: usize| {
        let mut chosen = w.number(central[index]);
        for (test, other) in [(is_central, middle), (is_inner, tail)] {
            chosen = other.get(index).map_or(chosen, |&other| test.pick(chosen, w.number(other)));
        }
        chosen
    };
    // The shorter polynomials are done sooner.
    (1..central.len()).fold(coefficient(0), |sum, index| match coefficient(index) + sum * w {
        next if index < tail.len() => next,
        next => if index < middle.len() { is_inner } else { is_central }.pick(next, sum),
    })
}

/// `z + 7.5` and its logarithm.
fn lanczos_base(z: Term<'_>) -> [Term<'_>; 2] {
    let shift = z.number(table::LANCZOS_G + 0.5);
    [shift + z, z.number((table::LANCZOS_G + 0.5).ln()) + (z / shift).log1p()]
}

/// Lanczos's approximation, and Euler's reflection below one half.
pub(super) fn lgamma(x: Term<'_>) -> Term<'_> {
    let half = x.number(0.5);
    let reflects = x.lt(half);
    let negated = -x;
    let one = x.number(1.0);
    let z = reflects.pick(negated, x - one);
    let term = |sum, (index, &weight): (u8, &f64)| sum + x.number(weight) / (z + f64::from(index));
    let sum = (1..).zip(&table::LANCZOS[1..]).fold(x.number(table::LANCZOS[0]), term);
    let [base, log_base] = lanczos_base(z);
    let ratio = base / log_base;
    let power = (z + half - ratio) * log_base;
    let log_sum = sum.log();
    let direct = (2.0 * PI).sqrt().ln() + power + log_sum;

    let size = x.abs();
    let fraction = size - size.floor();
    let log_sine = (PI * half.lt(fraction).pick(one - fraction, fraction)).sin().log();
    let reflected = PI.ln() - log_sine - direct;
    let finite = reflects.pick(log_sine.is_finite().pick(reflected, -log_sine), direct);
    x.abs().eq(f64::INFINITY).pick(x.number(f64::INFINITY), finite)
}

/// The derivative of [`lgamma`].
pub(super) fn digamma(x: Term<'_>) -> Term<'_> {
    let reflects = x.lt(0.5);
    let z = reflects.pick(-x, x - 1.0);
    let zero = x.number(0.0);
    let mut slope = zero;
    let mut sum = x.number(table::LANCZOS[0]);
    for (index, &weight) in (1u8..).zip(&table::LANCZOS[1..]) {
        let weight = x.number(weight);
        let shifted = z + f64::from(index);
        (slope, sum) = (slope - weight / (shifted * shifted), sum + weight / shifted);
    }
    let [base, log_base] = lanczos_base(z);
    let growth = slope / sum;
    let damping = table::LANCZOS_G / base;
    let direct = log_base + growth - damping;

    let reduced = x + (x + 0.5).floor().abs();
    let pi = x.number(PI);
    let angle = pi * reduced;
    let cosine = angle.cos();
    let sine = angle.sin();
    let regular = reflects.pick(direct - pi * cosine / sine, direct);
    let is_zero = x.eq(zero);
    let is_pole = x.lt(zero) & x.eq(x.floor());
    let elsewhere = is_pole.pick(x.number(f64::NAN), regular);
    is_zero.pick(x.number(f64::NEG_INFINITY), elsewhere)
}

/// Hurwitz's zeta function: ten terms of its series, and the rest by the Euler-Maclaurin formula.
pub(super) fn zeta<'f>(s: Term<'f>, q: Term<'f>) -> Term<'f> {
    let zero = s.number(0.0);
    let one = s.number(1.0);
    let exponent = -s;
    let mut base = q;
    let mut sum = q.pow(exponent);
    for _ in 0..9 {
        base = base + one;
        sum = sum + base.pow(exponent);
    }
    let base = base + one;
    let last = base.pow(exponent);
    let unit = s.number(1.0);
    let excess = s - unit;
    let integral = base.pow(-excess) / excess;
    let step = unit / (base * base);
    let (&first, higher) = table::EULER_MACLAURIN.split_first().unwrap_or((&0.0, &[]));
    let series = (1u8..12).zip(higher).rev().fold(zero, |series, (index, &divisor)| {
        let rising = (s + f64::from(2 * index)) * (s + f64::from(2 * index - 1));
        rising * (step * (series + 1.0 / divisor))
    });
    let correction = last * (s.number(0.5) + s / base * (1.0 / first + series));
    let total = sum + integral + correction;
    let tiny = if is_double(s) { f64::from_bits(1) } else { f32::from_bits(1).into() };
    let value = last.abs().lt(sum.abs() * tiny).pick(sum, total);

    let diverges = s.lt(one);
    let nan = s.number(f64::NAN);
    let value = diverges.pick(nan, value);
    let is_low = q.le(zero);
    let value = (is_low & s.ne(s.floor())).pick(nan, value);
    let infinity = s.number(f64::INFINITY);
    let is_pole = is_low & q.eq(q.floor());
    let two = s.number(2.0);
    let is_even = s.eq(s.floor()) & s.binary(hlo::remainder, two).eq(zero);
    let value = is_pole.pick(is_even.pick(infinity, nan), value);
    s.eq(one).pick(infinity, value)
}

/// `(-1)ⁿ⁺¹ n! zeta(n + 1, x)`
pub(super) fn polygamma<'f>(n: Term<'f>, x: Term<'f>) -> Term<'f> {
    let one = n.number(1.0);
    let two = n.number(2.0);
    let sign = two * n.binary(hlo::remainder, two) - one;
    let next = n + one;
    let factorial = lgamma(next).exp();
    let series = zeta(next, x);
    let higher = sign * factorial * series;
    let zero = n.number(0.0);
    let value = n.eq(zero).pick(digamma(x), higher);
    (n.ne(n.floor()) | n.lt(zero)).pick(n.number(f64::NAN), value)
}

/// A Chebyshev series, by Clenshaw's recurrence.
fn chebyshev<'f>(x: Term<'f>, coefficients: &[f64]) -> Term<'f> {
    let start = [0.0; 3].map(|zero| x.number(zero));
    let [newest, _, oldest] =
        coefficients.iter().fold(start, |[first, second, _], &next| [x * first - second + next, first, second]);
    (newest - oldest) * 0.5
}

/// `I₁(x) exp(-|x|)`
pub(super) fn bessel_i1e(x: Term<'_>) -> Term<'_> {
    let [near, far] = table::BESSEL_I1E;
    let [near, far] = if is_double(x) { [near, far] } else { [&near[near.len() - 17..], &far[far.len() - 7..]] };
    let size = x.abs();
    let [half, two, scale, border] = [0.5, 2.0, 32.0, 8.0].map(|number| x.number(number));
    let near = size * chebyshev(half * size - two, near);
    let far = chebyshev(scale / size - two, far) / size.sqrt();
    let magnitude = size.le(border).pick(near, far);
    x.sign() * magnitude
}
