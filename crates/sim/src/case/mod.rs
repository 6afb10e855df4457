//! A launch as a `launch.json` describes it, with its arrays and the results that are expected.

mod array;

use std::fmt;
use std::path::Path;

pub use array::Array;
use serde_json::Value as Json;
use smalti_ir::{Error, Position, Result, bail, ensure, error};

use crate::{Argument, Kernel, Launch};

#[derive(Clone, Debug)]
enum Given {
    Buffer(String, Array),
    Int(i64),
    Float(f64),
}

#[derive(Clone, Debug)]
struct Expectation {
    argument: usize,
    values: Array,
    rtol: f64,
    atol: f64,
}

/// A launch with its arguments, and what some of its buffers should hold afterwards.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// The kernel's name, if it is given.
    pub kernel: Option<String>,
    /// The workgroups along x, y and z.
    pub grid: [u32; 3],
    /// The waves of a workgroup, if they are given.
    pub num_warps: Option<u32>,
    /// The stages of pipelined loops, if they are given.
    pub num_stages: Option<u32>,
    /// The LDS of a workgroup, if it is given.
    pub lds_bytes: Option<u32>,
    arguments: Vec<Given>,
    expectations: Vec<Expectation>,
}

/// How a buffer compares with what was expected of it.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The buffer's file.
    pub file: String,
    /// Its elements.
    pub count: usize,
    /// How many are NaN, or farther from the expected value than `atol + rtol * |expected|`.
    pub wrong: usize,
    /// The first of those: its index, its value and the expected value.
    pub first_wrong: Option<(usize, f64, f64)>,
    /// The greatest distance from an expected value.
    pub greatest_error: f64,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, count, wrong, greatest_error, .. } = self;
        match self.first_wrong {
            Some((index, value, expected)) => {
                write!(
                    f,
                    "{file}: {wrong} of {count} elements are wrong; the first, at {index}, is {value} and not {expected}"
                )
            }
            None if *greatest_error == 0.0 => write!(f, "{file}: all {count} elements are exactly as expected"),
            None => write!(f, "{file}: all {count} elements are as expected, off by {greatest_error:.1e} at most"),
        }
    }
}

fn count(value: &Json, name: &str) -> Result<Option<u32>> {
    let number = value.as_u64().and_then(|number| u32::try_from(number).ok());
    ensure!(number.is_some() || value.is_null(), "'{name}' must hold whole numbers that are not negative, not {value}");
    Ok(number)
}

fn list<'j>(launch: &'j Json, name: &str) -> Result<&'j [Json]> {
    ensure!(launch[name].is_array() || launch[name].is_null(), "'{name}' must be a list");
    Ok(launch[name].as_array().map_or(&[], Vec::as_slice))
}

/// Reads the array that `entry` names. Its name is plain, since it is written under the same name elsewhere.
fn array(entry: &Json, folder: &Path) -> Result<(String, Array)> {
    let name = entry["file"].as_str().filter(|name| Path::new(name).file_name().is_some_and(|last| last == *name));
    let name = name.ok_or_else(|| error!("'file' must be the name of a file, with no folder, in {entry}"))?;
    let path = folder.join(name);
    let array = std::fs::read(&path)
        .map_err(|fault| error!("{fault}"))
        .and_then(|file| Array::parse(file, entry["dtype"].as_str()));
    Ok((name.to_owned(), array.map_err(|error| error!("cannot read {}: {}", path.display(), error.message()))?))
}

fn argument(entry: &Json, folder: &Path) -> Result<Given> {
    if !entry["file"].is_null() {
        return array(entry, folder).map(|(name, array)| Given::Buffer(name, array));
    }
    let typed = entry.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
    let given = typed.and_then(|(ty, value)| match ty.as_str() {
        "i1" | "i8" | "i16" | "i32" | "i64" | "u8" | "u16" | "u32" | "u64" => {
            value.as_i64().or(value.as_u64().map(|bits| bits as i64)).or(value.as_bool().map(i64::from)).map(Given::Int)
        }
        "f16" | "bf16" | "f32" | "f64" => value.as_f64().map(Given::Float),
        _ => None,
    });
    given
        .ok_or_else(|| error!(r#"{entry} is no argument, such as {{"file": "x.npy"}}, {{"i32": 4}} or {{"f32": 0.5}}"#))
}

impl Case {
    /// Reads the text of a `launch.json`, which errors name `name`, and its arrays from the folder `data`.
    pub fn parse(text: &[u8], name: &str, data: &Path) -> Result<Self> {
        let launch: Json =
            serde_json::from_slice(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)).map_err(|fault| {
                let (message, line, column) = (fault.to_string(), fault.line() as u32, fault.column() as u32);
                Error::new(message.split(" at line ").next().unwrap_or_default()).at(Position {
                    file: name.to_owned(),
                    line,
                    column,
                })
            })?;
        Self::described(&launch, data).map_err(|error| error!("{name}: {}", error.message()))
    }

    fn described(launch: &Json, data: &Path) -> Result<Self> {
        let (sizes, mut grid) = (list(launch, "grid")?, [1; 3]);
        ensure!((1..=3).contains(&sizes.len()), "'grid' must have one to three numbers");
        for (size, given) in grid.iter_mut().zip(sizes) {
            *size = count(given, "grid")?.unwrap_or(1);
        }
        let mut case = Self {
            kernel: launch["kernel"].as_str().map(str::to_owned),
            grid,
            num_warps: count(&launch["num_warps"], "num_warps")?,
            num_stages: count(&launch["num_stages"], "num_stages")?,
            lds_bytes: count(&launch["lds_bytes"], "lds_bytes")?,
            arguments: list(launch, "args")?.iter().map(|entry| argument(entry, data)).collect::<Result<_>>()?,
            expectations: Vec::new(),
        };
        case.expectations =
            list(launch, "expect")?.iter().map(|entry| case.expectation(entry, data)).collect::<Result<_>>()?;
        Ok(case)
    }

    fn expectation(&self, entry: &Json, data: &Path) -> Result<Expectation> {
        let (argument, (name, values)) =
            (count(&entry["arg"], "arg")?.map_or(usize::MAX, |index| index as usize), array(entry, data)?);
        let Some(Given::Buffer(buffer_name, buffer)) = self.arguments.get(argument) else {
            bail!("'arg' must be the index of a buffer in {entry}")
        };
        let (wanted, actual) = (values.values().len(), buffer.values().len());
        ensure!(wanted == actual, "{name} has {wanted} elements, but {buffer_name} has {actual}");
        let [rtol, atol] =
            ["rtol", "atol"].map(|key| if entry[key].is_null() { Some(0.0) } else { entry[key].as_f64() });
        let (rtol, atol) = rtol.zip(atol).ok_or_else(|| error!("'rtol' and 'atol' must be numbers in {entry}"))?;
        Ok(Expectation { argument, values, rtol, atol })
    }

    /// Checks an argument against what Triton IR says of it, and LLVM IR no longer does: the type that it points to, such
    /// as `f16`, or the number that it is a multiple of.
    pub fn check_argument(&self, index: usize, pointee: Option<&str>, divisor: Option<i64>) -> Result<()> {
        match (self.arguments.get(index), pointee, divisor) {
            (Some(Given::Buffer(name, array)), Some(pointee), _) => {
                array.check_type(pointee).map_err(|error| error!("argument {index}, {name}, {}", error.message()))
            }
            (Some(&Given::Int(value)), None, Some(divisor @ 1..)) if value % divisor != 0 => {
                bail!("argument {index} is {value}, but the kernel was specialised for a multiple of {divisor}")
            }
            _ => Ok(()),
        }
    }

    /// Runs `kernel` on the arguments, whose buffers it changes, and appends what it prints to `printed`.
    pub fn run(&mut self, kernel: &Kernel, launch: &Launch, printed: &mut String) -> Result<()> {
        if let Some(name) = self.kernel.as_deref().filter(|&name| name != kernel.name()) {
            bail!("the launch is for the kernel {name}, but this is {}", kernel.name());
        }
        let arguments = self.arguments.iter_mut().map(|given| match given {
            Given::Buffer(_, array) => Argument::Buffer(array.data_mut()),
            Given::Int(value) => Argument::Int(*value),
            Given::Float(value) => Argument::Float(*value),
        });
        kernel.run(launch, &mut arguments.collect::<Vec<_>>(), printed)
    }

    /// The number of arguments.
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    /// The buffers, with the names of their files.
    pub fn buffers(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.arguments.iter().filter_map(Given::buffer)
    }

    /// Compares the buffers with what is expected.
    pub fn check(&self) -> Vec<Check> {
        let compare = |expected: &Expectation| {
            self.arguments[expected.argument].buffer().map(|(file, array)| expected.compare(file, array))
        };
        self.expectations.iter().filter_map(compare).collect()
    }
}

impl Given {
    fn buffer(&self) -> Option<(&str, &Array)> {
        if let Self::Buffer(name, array) = self { Some((name, array)) } else { None }
    }
}

impl Expectation {
    fn compare(&self, file: &str, array: &Array) -> Check {
        let mut check = Check {
            file: file.to_owned(),
            count: array.values().len(),
            wrong: 0,
            first_wrong: None,
            greatest_error: 0.0,
        };
        let integers = array.integers().zip(self.values.integers());
        for (index, (value, expected)) in array.values().zip(self.values.values()).enumerate() {
            let distance = match &integers {
                Some((values, wanted)) => values[index].abs_diff(wanted[index]) as f64,
                None if value == expected => 0.0,
                None => (value - expected).abs(),
            };
            check.greatest_error = check.greatest_error.max(distance);
            if distance != 0.0 && !(distance.is_finite() && distance <= self.atol + self.rtol * expected.abs()) {
                check.wrong += 1;
                check.first_wrong.get_or_insert((index, value, expected));
            }
        }
        check
    }
}
