//! A tensor in a line or two of text.

use std::fmt;

use smalti_ir::FloatFormat;

use crate::element::{Element, Number, round_to};
use crate::tensor::Tensor;

/// A longer tensor shows only its first elements, and statistics.
const SHOWN: usize = 8;

/// The type and the first elements; for a longer tensor of real numbers also the least, the greatest and the mean.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.element();
        let first: Vec<String> = self.numbers().take(SHOWN).map(|number| spell(element, number)).collect();
        write!(f, "{} ", self.type_name())?;
        if self.rank() == 0 {
            return f.write_str(&first[0]);
        }
        if self.len() <= SHOWN {
            return write!(f, "[{}]", first.join(", "));
        }
        write!(f, "[{}, ...]", first.join(", "))?;
        let statistics = statistics(self);
        if !statistics.is_empty() {
            write!(f, "\n  {}", statistics.join(", "))?;
        }
        Ok(())
    }
}

fn statistics(tensor: &Tensor) -> Vec<String> {
    let element = tensor.element();
    let mut parts = Vec::new();
    let finite = tensor.numbers().filter(|number| number.to_complex().is_finite());
    let order = |a: &Number, b: &Number| match (a, b) {
        (Number::Int(a), Number::Int(b)) => a.cmp(b),
        _ => a.to_f64().total_cmp(&b.to_f64()),
    };
    let finite_count = finite.clone().count();
    let sum: f64 = finite.clone().map(Number::to_f64).sum();
    match (element, finite.clone().min_by(order), finite.max_by(order)) {
        (Element::Bool, ..) => parts.push(format!("{sum} of {} true", tensor.len())),
        (Element::Int { .. } | Element::Float(_), Some(least), Some(greatest)) => {
            parts.push(format!("min {}", spell(element, least)));
            parts.push(format!("max {}", spell(element, greatest)));
            parts.push(format!("mean {}", rounded(sum / finite_count as f64, 6)));
        }
        _ => {}
    }
    let nans = tensor.numbers().filter(|number| number.to_complex().is_nan()).count();
    let infinities = tensor.len() - finite_count - nans;
    for (count, what) in [(nans, "NaN"), (infinities, "infinite")] {
        if count > 0 {
            parts.push(format!("{count} {what}"));
        }
    }
    parts
}

/// `number` with the fewest digits that tell it from the other values of `element`.
pub(crate) fn spell(element: Element, number: Number) -> String {
    match (element, number) {
        (Element::Bool, _) => (number != Number::Int(0)).to_string(),
        (_, Number::Int(value)) => value.to_string(),
        (Element::Complex(format), Number::Complex(value)) => {
            format!("({}, {})", shortest(format, value.re), shortest(format, value.im))
        }
        (Element::Float(format), _) => shortest(format, number.to_f64()),
        _ => shortest(FloatFormat::F64, number.to_f64()),
    }
}

fn shortest(format: FloatFormat, value: f64) -> String {
    // With fewer digits, 448 in an 8-bit format would read 450.
    const LEAST_DIGITS: usize = 4;
    let mut candidates = (LEAST_DIGITS..17).map(|digits| rounded(value, digits));
    format!("{:?}", candidates.find(|&candidate| round_to(format, candidate) == value).unwrap_or(value))
}

/// `value` with so many significant decimal digits.
fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
