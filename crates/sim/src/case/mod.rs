//! A launch as a `launch.json` describes it, with its arrays and the results that are expected.

mod array;
mod element;
mod expectation;
mod json;

use std::path::{Path, PathBuf};

pub use array::Array;
use element::Element;
pub use element::{check_alignment, check_elements, check_multiple};
pub use expectation::Check;
use expectation::{Expectation, Tolerance};
use smalti_ir::{Result, bail, ensure, error};

use crate::{Argument, Extent, Kernel, Launch, Memory, Profile};

/// An array, and the name of its file.
#[derive(Clone, Debug)]
struct Buffer {
    name: String,
    array: Array,
}

#[derive(Clone, Copy, Debug)]
enum Given {
    /// Arguments that name one file share a buffer, but each has its own type, and its own offset in bytes.
    Pointer {
        buffer: usize,
        element: Element,
        offset: usize,
    },
    Int(i64),
    Float(f64),
    Bf16(f64),
}

impl Given {
    fn buffer(self) -> Option<usize> {
        if let Self::Pointer { buffer, .. } = self { Some(buffer) } else { None }
    }

    fn argument(self) -> Argument<'static> {
        match self {
            Self::Pointer { buffer, offset, .. } => Argument::View { memory: buffer, offset },
            Self::Int(value) => Argument::Int(value),
            Self::Float(value) => Argument::Float(value),
            Self::Bf16(value) => Argument::Bf16(value),
        }
    }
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
    buffers: Vec<Buffer>,
    expectations: Vec<Expectation>,
    files: Vec<PathBuf>,
}

impl Case {
    /// Reads the text of a `launch.json`, which errors name `name`, and its arrays from the folder `data`.
    pub fn parse(text: &[u8], name: &str, data: &Path) -> Result<Self> {
        let launch = json::parse(text, name)?;
        let mut case = Self {
            kernel: launch.kernel,
            grid: launch.grid.0,
            num_warps: launch.num_warps.map(|count| count.0),
            num_stages: launch.num_stages.map(|count| count.0),
            lds_bytes: launch.lds_bytes.map(|count| count.0),
            arguments: Vec::new(),
            buffers: Vec::new(),
            expectations: Vec::new(),
            files: Vec::new(),
        };
        for (index, entry) in launch.args.into_iter().flatten().enumerate() {
            case.add_argument(entry, data).map_err(|error| error.about(format_args!("{name}: args[{index}]")))?;
        }
        for (index, entry) in launch.expect.into_iter().flatten().enumerate() {
            case.add_expectation(entry, data).map_err(|error| error.about(format_args!("{name}: expect[{index}]")))?;
        }
        Ok(case)
    }

    fn load(&mut self, name: String, dtype: Option<&str>, data: &Path) -> Result<Buffer> {
        // A buffer is written under the same name into another folder, and must stay in it.
        let is_plain = Path::new(&name).file_name().is_some_and(|last| *last == *name);
        ensure!(is_plain, "'file' must be the name of a file, with no folder, not '{name}'");

        let path = data.join(&name);
        let file = std::fs::read(&path).map_err(|fault| error!("{fault}"));
        let array = file.and_then(|file| Array::parse(file, dtype));
        let array = array.map_err(|error| error.about(format_args!("cannot read {}", path.display())))?;
        self.files.push(path);
        Ok(Buffer { name, array })
    }

    fn add_argument(&mut self, entry: json::ArgumentKeys, data: &Path) -> Result<()> {
        let given = match entry.try_into()? {
            json::Argument::Int(value) => Given::Int(value),
            json::Argument::Float(value) => Given::Float(value),
            json::Argument::Bf16(value) => Given::Bf16(value),
            json::Argument::Buffer { file, dtype, offset } => {
                let buffer = match self.buffers.iter().position(|known| known.name == file) {
                    Some(known) => known,
                    None => {
                        let loaded = self.load(file, dtype.as_deref(), data)?;
                        self.buffers.push(loaded);
                        self.buffers.len() - 1
                    }
                };
                let array = &self.buffers[buffer].array;
                let element = Element::new(array.stored, dtype.as_deref())?.or(array.element);
                Given::Pointer { buffer, element, offset: offset * element.size() }
            }
        };
        self.arguments.push(given);
        Ok(())
    }

    fn add_expectation(&mut self, entry: json::Expectation, data: &Path) -> Result<()> {
        let Some(&Given::Pointer { buffer, element, .. }) = self.arguments.get(entry.arg.0 as usize) else {
            bail!("'arg' must be the index of a buffer, counted from 0, but is {}", entry.arg.0)
        };
        let wanted = self.load(entry.file, entry.dtype.as_deref(), data)?;
        let tolerance = Tolerance {
            relative: entry.rtol.map_or(0.0, json::Number::to_f64),
            absolute: entry.atol.map_or(0.0, json::Number::to_f64),
        };
        self.expectations.push(Expectation::new(buffer, &self.buffers[buffer], element, wanted, tolerance)?);
        Ok(())
    }

    /// Checks an argument against what Triton IR says of it, and compiled code no longer does: the type that it points
    /// to, such as `f16`, and the number that it is a multiple of.
    pub fn check_argument(&self, index: usize, pointee: Option<&str>, divisor: Option<i64>) -> Result<()> {
        match (self.arguments.get(index), pointee, divisor) {
            (Some(&Given::Pointer { buffer, element, offset }), Some(pointee), _) => {
                check_alignment(index, offset, divisor.unwrap_or(1))?;
                let name = &self.buffers[buffer].name;
                element.check_pointee(pointee).map_err(|error| error!("argument {index}, {name}, {}", error.message()))
            }
            (Some(&Given::Int(value)), None, Some(divisor)) => check_multiple(index, value, divisor),
            _ => Ok(()),
        }
    }

    /// Runs `kernel` on the arguments, whose buffers it changes, and appends what it prints to `printed`.
    pub fn run(&mut self, kernel: &Kernel, launch: &Launch, printed: &mut String) -> Result<()> {
        let (mut memories, mut arguments) = self.arguments_for(kernel)?;
        kernel.run_in(launch, &mut memories, &mut arguments, printed)
    }

    /// Like [`run`](Self::run), and [estimates the time](Kernel::profile).
    pub fn profile(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        extent: Extent,
        printed: &mut String,
    ) -> Result<Profile> {
        let (mut memories, mut arguments) = self.arguments_for(kernel)?;
        kernel.profile(launch, extent, &mut memories, &mut arguments, printed)
    }

    fn arguments_for(&mut self, kernel: &Kernel) -> Result<(Vec<Memory<'_>>, Vec<Argument<'static>>)> {
        if let Some(name) = self.kernel.as_deref().filter(|&name| name != kernel.name()) {
            bail!("the launch is for the kernel {name}, but this is {}", kernel.name());
        }
        let first_use = |buffer: usize| self.arguments.iter().position(|given| given.buffer() == Some(buffer));
        let name = |buffer: usize| format!("argument {}", first_use(buffer).unwrap_or_default());
        let buffers = self.buffers.iter_mut().enumerate();
        let memories = buffers.map(|(index, buffer)| Memory::new(name(index), buffer.array.data_mut())).collect();
        Ok((memories, self.arguments.iter().map(|given| given.argument()).collect()))
    }

    /// The number of arguments.
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    /// The buffers, with the names of their files. Arguments that name the same file have one.
    pub fn buffers(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.buffers.iter().map(|buffer| (buffer.name.as_str(), &buffer.array))
    }

    /// The paths of all the arrays that were read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Compares the buffers with what is expected.
    pub fn check(&self) -> Vec<Check> {
        self.expectations.iter().map(|expected| expected.compare(&self.buffers[expected.buffer])).collect()
    }
}
