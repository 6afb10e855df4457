//! Functions of complex numbers, in forms that neither overflow nor cancel where the result is of ordinary size.

use std::cmp::Ordering;
use std::f64::consts::LN_2;

use num_complex::Complex64 as Complex;
use smalti_stablehlo::stablehlo::OpKind;

/// The functions whose result is real.
pub(super) fn to_real(kind: OpKind) -> Option<fn(Complex) -> f64> {
    Some(match kind {
        OpKind::Abs => Complex::norm,
        OpKind::Real => |z| z.re,
        OpKind::Imag => |z| z.im,
        _ => return None,
    })
}

/// The functions whose result is complex. One with a single operand ignores the second.
pub(super) fn function(kind: OpKind) -> Option<fn(Complex, Complex) -> Complex> {
    Some(match kind {
        OpKind::Add => |a, b| a + b,
        OpKind::Subtract => |a, b| a - b,
        OpKind::Mul => |a, b| a * b,
        OpKind::Div => divide,
        OpKind::Pow => power,
        OpKind::Max => |a, b| if order(a, b).is_some_and(Ordering::is_lt) { b } else { a },
        OpKind::Min => |a, b| if order(a, b).is_some_and(Ordering::is_gt) { b } else { a },
        OpKind::Atan2 => |y, x| -Complex::I * log(divide(x + Complex::I * y, sqrt(x * x + y * y))),
        OpKind::Neg => |z, _| -z,
        OpKind::Sign => |z, _| if z == Complex::ZERO { Complex::ZERO } else { z / z.norm() },
        OpKind::Sqrt => |z, _| sqrt(z),
        OpKind::Rsqrt => |z, _| divide(Complex::ONE, sqrt(z)),
        OpKind::Cbrt => |z, _| z.cbrt(),
        OpKind::Exp => |z, _| exp(z),
        OpKind::Exp2 => |z, _| exp(Complex::new(0.0, z.im * LN_2)) * z.re.exp2(),
        OpKind::Expm1 => |z, _| exp_minus_one(z),
        OpKind::Log => |z, _| log(z),
        OpKind::Log2 => |z, _| log(z) / LN_2,
        OpKind::Log1p => |z, _| log_plus_one(z),
        OpKind::Logistic => |z, _| divide(Complex::ONE, exp(-z) + 1.0),
        OpKind::Sine => |z, _| z.sin(),
        OpKind::Cosine => |z, _| z.cos(),
        OpKind::Tanh => |z, _| tanh(z),
        OpKind::Tan => |z, _| {
            let turned = tanh(Complex::new(-z.im, z.re));
            Complex::new(turned.im, -turned.re)
        },
        _ => return None,
    })
}

/// The order of the real parts, and then of the imaginary parts.
pub(super) fn order(a: Complex, b: Complex) -> Option<Ordering> {
    (a.re, a.im).partial_cmp(&(b.re, b.im))
}

/// Smith's division, which scales by the larger part of the divisor in place of squaring it.
fn divide(a: Complex, b: Complex) -> Complex {
    if b == Complex::ZERO {
        return a / b.re;
    }
    if a.is_finite() && b.is_infinite() {
        return Complex::ZERO;
    }
    if b.re.abs() >= b.im.abs() {
        let ratio = b.im / b.re;
        Complex::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
    } else {
        let ratio = b.re / b.im;
        Complex::new(a.re * ratio + a.im, a.im * ratio - a.re) / (b.re * ratio + b.im)
    }
}

fn sqrt(z: Complex) -> Complex {
    if z.im.is_infinite() {
        return Complex::new(f64::INFINITY, z.im);
    }
    if z == Complex::ZERO {
        return Complex::new(0.0, z.im);
    }
    // The larger part comes from a sum with no cancellation, and the smaller part from it.
    let larger = (z.re.abs() / 2.0 + z.norm() / 2.0).sqrt();
    let smaller = z.im.abs() / (2.0 * larger);
    if z.re >= 0.0 {
        Complex::new(larger, smaller.copysign(z.im))
    } else {
        Complex::new(smaller, larger.copysign(z.im))
    }
}

fn exp(z: Complex) -> Complex {
    // An infinite magnitude times a zero sine would be NaN.
    if z.im == 0.0 { Complex::new(z.re.exp(), z.im) } else { z.exp() }
}

fn exp_minus_one(z: Complex) -> Complex {
    let cos_minus_one = -2.0 * (z.im / 2.0).sin().powi(2);
    Complex::new(z.re.exp_m1() * z.im.cos() + cos_minus_one, exp(z).im)
}

fn log(z: Complex) -> Complex {
    let larger = z.re.abs().max(z.im.abs());
    let smaller = z.re.abs().min(z.im.abs());
    if !(0.5..2.0).contains(&z.norm()) {
        return z.ln();
    }
    // Near the unit circle, the logarithm depends on the last digits of the magnitude.
    let squared_minus_one = smaller.mul_add(smaller, larger.mul_add(larger, -1.0));
    Complex::new(squared_minus_one.ln_1p() / 2.0, z.arg())
}

fn log_plus_one(z: Complex) -> Complex {
    if z.norm() > 0.5 {
        return log(z + 1.0);
    }
    let squared_minus_one = z.im.mul_add(z.im, z.re.mul_add(z.re, 2.0 * z.re));
    Complex::new(squared_minus_one.ln_1p() / 2.0, z.im.atan2(z.re + 1.0))
}

fn power(base: Complex, exponent: Complex) -> Complex {
    if exponent == Complex::ZERO || base == Complex::ONE {
        return Complex::ONE;
    }
    if base == Complex::ZERO && exponent.re > 0.0 {
        return Complex::ZERO;
    }
    exp(exponent * log(base))
}

fn tanh(z: Complex) -> Complex {
    // From here on, the real part rounds to 1, and soon the squares below would overflow.
    const SATURATED: f64 = 20.0;
    let (sin, cos) = z.im.sin_cos();
    if z.re.abs() > SATURATED {
        return Complex::new(z.re.signum(), 4.0 * sin * cos * (-2.0 * z.re.abs()).exp());
    }
    let sinh = z.re.sinh();
    Complex::new(sinh * z.re.cosh(), sin * cos) / (sinh * sinh + cos * cos)
}
