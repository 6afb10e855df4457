//! JAX's text for a symbolic size, such as `4*batch` or `floordiv(n + 1, 2)`.

use smalti_ir::{Result, bail, ensure, error};

/// Far above real use. It bounds the depth of recursion.
const MAX_TOKENS: usize = 1000;

/// Names, numbers and single signs.
fn tokens(text: &str) -> Vec<&str> {
    let is_in_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '.');
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let word_length = rest.find(|character| !is_in_word(character)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(word_length.max(first.len_utf8()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// The dimension variables in `text`.
pub fn variables(text: &str) -> Vec<&str> {
    let tokens = tokens(text);
    let is_called = |index: usize| tokens.get(index + 1) == Some(&"(");
    (0..tokens.len()).filter(|&index| is_name(tokens[index]) && !is_called(index)).map(|index| tokens[index]).collect()
}

/// The value of `text`, given those of its variables.
pub fn evaluate(text: &str, values: &[(String, i64)]) -> Result<i64> {
    let tokens = tokens(text);
    ensure!(tokens.len() <= MAX_TOKENS, "it has more than {MAX_TOKENS} parts");
    let mut reader = Reader { tokens: &tokens, values };
    let value = reader.sum()?;
    ensure!(reader.tokens.is_empty(), "unexpected '{}'", reader.tokens[0]);
    Ok(value)
}

struct Reader<'a> {
    tokens: &'a [&'a str],
    values: &'a [(String, i64)],
}

fn checked(value: Option<i64>) -> Result<i64> {
    value.ok_or_else(|| error!("it overflows, or divides by zero"))
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.tokens.first() == Some(&token);
        if is_next {
            self.tokens = &self.tokens[1..];
        }
        is_next
    }

    fn sum(&mut self) -> Result<i64> {
        let mut sum = self.product()?;
        loop {
            if self.eat("+") {
                sum = checked(sum.checked_add(self.product()?))?;
            } else if self.eat("-") {
                sum = checked(sum.checked_sub(self.product()?))?;
            } else {
                return Ok(sum);
            }
        }
    }

    fn product(&mut self) -> Result<i64> {
        let mut product = self.power()?;
        while self.eat("*") {
            product = checked(product.checked_mul(self.power()?))?;
        }
        Ok(product)
    }

    fn power(&mut self) -> Result<i64> {
        if self.eat("-") {
            return checked(self.power()?.checked_neg());
        }
        let base = self.atom()?;
        if !self.eat("^") {
            return Ok(base);
        }
        let exponent = u32::try_from(self.atom()?).ok();
        checked(exponent.and_then(|exponent| base.checked_pow(exponent)))
    }

    fn atom(&mut self) -> Result<i64> {
        let Some(&token) = self.tokens.split_off_first() else { bail!("it ends too early") };
        if !is_name(token) {
            return token.parse().map_err(|_| error!("unexpected '{token}'"));
        }
        if self.eat("(") {
            return self.call(token);
        }
        let known = self.values.iter().find(|(name, _)| name == token);
        known.map(|&(_, value)| value).ok_or_else(|| error!("{token} has no size"))
    }

    /// Reads what follows `function(`.
    fn call(&mut self, function: &str) -> Result<i64> {
        let mut arguments = vec![self.sum()?];
        while self.eat(",") {
            arguments.push(self.sum()?);
        }
        ensure!(self.eat(")"), "a ) is missing");
        match (function, &arguments[..]) {
            ("floordiv", &[a, b]) => checked(floor_divide(a, b)),
            ("mod", &[a, b]) => {
                checked(floor_divide(a, b).and_then(|quotient| a.checked_sub(quotient.checked_mul(b)?)))
            }
            ("max", &[a, b]) => Ok(a.max(b)),
            ("min", &[a, b]) => Ok(a.min(b)),
            _ => bail!("there is no function {function} of {} sizes", arguments.len()),
        }
    }
}

/// Python's `a // b`.
fn floor_divide(a: i64, b: i64) -> Option<i64> {
    let truncated = a.checked_div(b)?;
    let was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
    Some(truncated - i64::from(was_rounded_up))
}

#[cfg(test)]
mod tests {
    use super::{evaluate, variables};

    #[test]
    fn sizes_are_computed_as_python_does() {
        let value = |text| evaluate(text, &[("a".to_owned(), 5), ("b_1".to_owned(), 3)]).map_err(|it| it.to_string());
        for (text, wanted) in [
            ("4*a", 20),
            ("a^2*b_1 - 2*a + 1", 66),
            ("- a^2 + 30", 5),
            ("floordiv(- a, 2)", -3),
            ("mod(- a, b_1)", 1),
            ("max(a, min(b_1, 9) + 4)", 7),
        ] {
            assert_eq!(value(text), Ok(wanted), "{text}");
        }
        assert_eq!(value("a^99"), Err("it overflows, or divides by zero".to_owned()));
        assert_eq!(value("a b_1"), Err("unexpected 'b_1'".to_owned()));
        assert_eq!(variables("max(a, 2*b_1)"), ["a", "b_1"]);
    }
}
