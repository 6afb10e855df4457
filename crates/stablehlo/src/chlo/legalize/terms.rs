//! Arithmetic on tensors that writes StableHLO as it goes, so that a formula reads as one.
//!
//! Ops appear in the order in which Rust evaluates them, and a number becomes a constant just before the op that uses it.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use smalti_ir::{Attr, Builder, Error, Ir, Result, Type, Value};

use crate::stablehlo::{self as hlo, ComparisonDirection};

type Unary = fn(&mut Builder<'_>, Value) -> Result<Value>;
type Binary = fn(&mut Builder<'_>, Value, Value) -> Result<Value>;

trait Sink {
    /// `None` from the first error on.
    fn make(&self, make: &dyn Fn(&mut Builder<'_>) -> Result<Value>) -> Option<(Value, Type)>;
}

impl Sink for RefCell<(&mut Builder<'_>, Option<Error>)> {
    fn make(&self, make: &dyn Fn(&mut Builder<'_>) -> Result<Value>) -> Option<(Value, Type)> {
        let (b, failure) = &mut *self.borrow_mut();
        let value = if failure.is_some() { None } else { make(b).map_err(|error| *failure = Some(error)).ok() }?;
        Some((value, value.ty(b).element(b)))
    }
}

/// A tensor in a formula.
#[derive(Clone, Copy)]
pub(super) struct Term<'f> {
    sink: &'f dyn Sink,
    value: Value,
    pub element: Type,
}

/// Writes `formula` of `operands`, and returns its value.
pub(super) fn evaluate(
    b: &mut Builder<'_>,
    operands: &[Value],
    formula: impl for<'f> FnOnce(&[Term<'f>]) -> Term<'f>,
) -> Result<Value> {
    let elements: Vec<Type> = operands.iter().map(|operand| operand.ty(b).element(b)).collect();
    let sink = RefCell::new((b, None));
    let terms: Vec<_> =
        operands.iter().zip(elements).map(|(&value, element)| Term { sink: &sink, value, element }).collect();
    let value = formula(&terms).value;
    sink.into_inner().1.map_or(Ok(value), Err)
}

/// A tensor of the shape of `like`. `elements` makes the value of a constant of a given shape.
pub(super) fn filled_like(
    b: &mut Builder<'_>,
    like: Value,
    elements: impl Fn(&Ir, &[i64]) -> Result<Attr>,
) -> Result<Value> {
    let ty = like.ty(b);
    let Some(shape) = ty.shape(b).map(<[i64]>::to_vec) else {
        smalti_ir::bail!("the rank of the operand must be known")
    };
    let is_static = ty.has_static_shape(b);
    let constant = elements(b, if is_static { &shape } else { &[] })?;
    let constant = hlo::constant_from_attr(b, constant)?;
    if is_static {
        return Ok(constant);
    }
    let size = |dim| hlo::get_dimension_size(b, like, dim).and_then(|size| hlo::reshape(b, size, &[1]));
    let sizes = (0..shape.len() as i64).map(size).collect::<Result<Vec<_>>>()?;
    let sizes = hlo::concatenate(b, &sizes, 0)?;
    let ty = ty.with_element(b, constant.ty(b).element(b));
    hlo::dynamic_broadcast_in_dim(b, ty, constant, sizes, &[])
}

/// A term, or a number that is to be like one.
pub(super) trait Operand<'f> {
    fn like(self, term: Term<'f>) -> Term<'f>;
}

impl<'f> Operand<'f> for Term<'f> {
    fn like(self, _: Term<'f>) -> Term<'f> {
        self
    }
}

impl<'f> Operand<'f> for f64 {
    fn like(self, term: Term<'f>) -> Term<'f> {
        term.number(self)
    }
}

macro_rules! unary_ops {
    ($($name:ident $op:ident),*) => {$(
        pub fn $name(self) -> Self {
            self.unary(hlo::$op)
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident $direction:ident),*) => {$(
        pub fn $name(self, other: impl Operand<'f>) -> Self {
            let other = other.like(self);
            self.make(|b| hlo::compare(b, self.value, other.value, ComparisonDirection::$direction))
        }
    )*};
}

impl<'f> Term<'f> {
    fn make(self, make: impl Fn(&mut Builder<'_>) -> Result<Value>) -> Self {
        self.sink.make(&make).map_or(self, |(value, element)| Self { value, element, ..self })
    }

    /// A constant of the type of this term.
    pub fn number(self, number: f64) -> Self {
        let elements = |ir: &Ir, shape: &[i64]| match self.element.as_complex(ir) {
            Some(_) => ir.dense_floats(ir.tensor(shape, self.element), &[number, 0.0]),
            None => ir.dense_floats(ir.tensor(shape, self.element), &[number]),
        };
        self.make(|b| filled_like(b, self.value, elements))
    }

    pub fn integer(self, number: i64) -> Self {
        self.make(|b| filled_like(b, self.value, |ir, shape| ir.dense_ints(ir.tensor(shape, self.element), &[number])))
    }

    fn unary(self, op: Unary) -> Self {
        self.make(|b| op(b, self.value))
    }

    pub fn binary(self, op: Binary, other: impl Operand<'f>) -> Self {
        let other = other.like(self);
        self.make(|b| op(b, self.value, other.value))
    }

    unary_ops!(abs abs, sign sign, floor floor, sqrt sqrt, log log, log1p log_plus_one, exp exponential);
    unary_ops!(expm1 exponential_minus_one, sin sine, cos cosine, tan tan, re real, im imag, is_finite is_finite);
    comparisons!(lt Lt, le Le, gt Gt, ge Ge, eq Eq, ne Ne);

    pub fn atan2(self, other: impl Operand<'f>) -> Self {
        self.binary(hlo::atan2, other)
    }

    pub fn pow(self, exponent: Self) -> Self {
        self.binary(hlo::power, exponent)
    }

    /// This real part with `im`.
    pub fn complex(self, im: Self) -> Self {
        self.binary(hlo::complex, im)
    }

    /// `yes` where this condition holds, else `no`.
    pub fn pick(self, yes: Self, no: Self) -> Self {
        self.make(|b| hlo::select(b, self.value, yes.value, no.value))
    }

    pub fn clamp(self, low: f64, high: f64) -> Self {
        let low = self.number(low);
        let high = self.number(high);
        self.make(|b| hlo::clamp(b, low.value, self.value, high.value))
    }

    pub fn convert(self, element: Type) -> Self {
        if element == self.element { self } else { self.make(|b| hlo::convert(b, self.value, element)) }
    }

    pub fn bitcast(self, element: Type) -> Self {
        self.make(|b| hlo::bitcast_convert(b, self.value, element))
    }

    /// By Horner's rule, from the highest power down.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        coefficients[1..].iter().fold(self.number(coefficients[0]), |sum, &next| sum * self + next)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'f, T: Operand<'f>> $trait<T> for Term<'f> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(hlo::$op, other)
            }
        }

        impl<'f> $trait<Term<'f>> for f64 {
            type Output = Term<'f>;

            fn $method(self, other: Term<'f>) -> Term<'f> {
                other.number(self).$method(other)
            }
        }
    )*};
}

operators!(Add add add, Sub sub subtract, Mul mul multiply, Div div divide, BitAnd bitand and, BitOr bitor or);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(hlo::negate)
    }
}
