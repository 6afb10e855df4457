//! The text of a `launch.json`. It is read as JSON5, which has the `-Infinity` and `NaN` that Python's `json` writes.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, Unexpected, Visitor};
use smalti_ir::{Error, Position, Result, bail, ensure, error};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a grid")]
pub struct Launch {
    pub kernel: Option<String>,
    pub grid: Grid,
    pub num_warps: Option<Count>,
    pub num_stages: Option<Count>,
    pub lds_bytes: Option<Count>,
    pub args: Option<Vec<ArgumentKeys>>,
    pub expect: Option<Vec<Expectation>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub arg: Count,
    pub file: String,
    pub dtype: Option<String>,
    pub rtol: Option<Number>,
    pub atol: Option<Number>,
}

#[derive(Deserialize)]
#[serde(try_from = "Vec<Count>")]
pub struct Grid(pub [u32; 3]);

impl TryFrom<Vec<Count>> for Grid {
    type Error = &'static str;

    fn try_from(sizes: Vec<Count>) -> Result<Self, Self::Error> {
        if !(1..=3).contains(&sizes.len()) {
            return Err("'grid' must have one to three numbers");
        }
        Ok(Self([0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |size| size.0))))
    }
}

pub enum Argument {
    /// The offset counts elements.
    Buffer {
        file: String,
        dtype: Option<String>,
        offset: usize,
    },
    Int(i64),
    Float(f64),
    Bf16(f64),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an argument, such as {"file": "x.npy"} or {"i32": 4}"#)]
pub struct ArgumentKeys {
    file: Option<String>,
    dtype: Option<String>,
    offset: Option<Count>,
    // The kernel knows the width of each parameter, so that of the key does not matter.
    #[serde(alias = "i1", alias = "i8", alias = "i16", alias = "i64")]
    #[serde(alias = "u8", alias = "u16", alias = "u32", alias = "u64")]
    i32: Option<Number>,
    #[serde(alias = "f16", alias = "f64")]
    f32: Option<Number>,
    bf16: Option<Number>,
}

const ONE_THING: &str = r#"an argument is one file or one number, such as {"file": "x.npy"} or {"f32": 0.5}"#;

impl TryFrom<ArgumentKeys> for Argument {
    type Error = Error;

    fn try_from(keys: ArgumentKeys) -> Result<Self> {
        let ArgumentKeys { file, dtype, offset, .. } = keys;
        ensure!(file.is_some() || dtype.is_none() && offset.is_none(), "{ONE_THING}");
        match (file, keys.i32, keys.f32, keys.bf16) {
            (Some(file), None, None, None) => {
                Ok(Self::Buffer { file, dtype, offset: offset.map_or(0, |count| count.0 as usize) })
            }
            (None, None, Some(number), None) => Ok(Self::Float(number.to_f64())),
            (None, None, None, Some(number)) => Ok(Self::Bf16(number.to_f64())),
            (None, Some(Number::Float(value)), None, None) => bail!("{value:?} is no integer of up to 64 bits"),
            (None, Some(Number::Int(value)), None, None) => {
                // An unsigned number is passed as its bits.
                let bits = i64::try_from(value).or(u64::try_from(value).map(u64::cast_signed));
                bits.map(Self::Int).map_err(|_| error!("{value} is no integer of up to 64 bits"))
            }
            _ => bail!("{ONE_THING}"),
        }
    }
}

/// A `u32` whose errors do not speak of Rust's types.
#[derive(Clone, Copy)]
pub struct Count(pub u32);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CountVisitor)
    }
}

struct CountVisitor;

impl Visitor<'_> for CountVisitor {
    type Value = Count;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number that is not negative and fits in 32 bits")
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Count, E> {
        u32::try_from(value).map(Count).map_err(|_| E::invalid_value(Unexpected::Unsigned(value), &self))
    }

    /// A grid that NumPy's `ceil` has computed is written as `4.0`.
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Count, E> {
        let count = value as u32;
        if f64::from(count) == value {
            Ok(Count(count))
        } else {
            Err(E::invalid_value(Unexpected::Float(value), &self))
        }
    }
}

/// A number, a boolean, or a number in quotes such as `"-inf"`, which strict JSON has no other way to write.
#[derive(Clone, Copy)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Number, E> {
        Ok(Number::Int(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
        Ok(Number::Int(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Number, E> {
        Ok(Number::Int(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
        let number = text.parse().map(Number::Int).or_else(|_| text.parse().map(Number::Float));
        number.map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// Reads `text`, which errors name `name`.
pub fn parse(text: &[u8], name: &str) -> Result<Launch> {
    let text = String::from_utf8_lossy(text);
    json5::from_str(&text).map_err(|fault| {
        let place = fault.position().unwrap_or(json5::Position { line: 0, column: 0 });
        let message = fault.to_string();
        let error = Error::new(message.strip_suffix(&format!(" at {place}")).unwrap_or(&message));

        // json5 counts characters from 0, and smalti bytes from 1.
        let line = text.lines().nth(place.line).unwrap_or_default();
        let column = line.char_indices().nth(place.column).map_or(line.len(), |(offset, _)| offset);
        let error =
            error.at(Position { file: name.to_owned(), line: place.line as u32 + 1, column: column as u32 + 1 });

        let rest = line[column..].trim_start_matches(['+', '-']);
        if rest.starts_with("inf") || rest.starts_with("nan") {
            return error.with_note(Error::new(r#"put such a number in quotes, as in {"f32": "-inf"}"#));
        }
        error
    })
}
