//! Running a compiled kernel in the simulator, for `smalti.amd.run`.

use pyo3::prelude::*;
use smalti::amd::{self, Parameter};
use smalti::sim::{self, Launch};

use crate::amd::Kernel;
use crate::arguments::Items;
use crate::errors::{runtime_error, value_error};
use crate::interrupt::interruptibly;

/// `smalti.amd._kernels.Buffer`, whose fields are documented there.
#[derive(FromPyObject)]
struct Buffer {
    contents: Vec<u8>,
    descriptor: Option<String>,
    dtype: Option<String>,
    same_as: Option<usize>,
}

/// An argument of a kernel, which owns its memory while the GIL is given up.
pub struct Argument(Value);

enum Value {
    Buffer(Buffer),
    Int(i64),
    Float(f64),
}

impl FromPyObject<'_, '_> for Argument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let value = if object.hasattr("contents")? {
            Value::Buffer(object.extract()?)
        } else if object.hasattr("__index__")? {
            // An unsigned number is passed as its bits.
            Value::Int(object.extract().or_else(|_| object.extract().map(u64::cast_signed))?)
        } else {
            Value::Float(object.extract()?)
        };
        Ok(Self(value))
    }
}

impl Argument {
    fn check(&self, index: usize, parameter: &Parameter) -> smalti::Result<()> {
        match (&self.0, &parameter.pointee, parameter.divisor) {
            (Value::Buffer(Buffer { descriptor: Some(descriptor), dtype, .. }), Some(pointee), _) => descriptor
                .parse()
                .and_then(|stored| sim::check_elements(stored, dtype.as_deref(), pointee))
                .map_err(|error| error.about(format_args!("argument {index}"))),
            (&Value::Int(value), None, Some(divisor)) => sim::check_multiple(index, value, divisor),
            _ => Ok(()),
        }
    }

    fn lend(&mut self) -> sim::Argument<'_> {
        match &mut self.0 {
            Value::Buffer(Buffer { same_as: Some(first), .. }) => sim::Argument::SameBuffer(*first),
            Value::Buffer(buffer) => sim::Argument::Buffer(&mut buffer.contents),
            Value::Int(number) => sim::Argument::Int(*number),
            Value::Float(number) => sim::Argument::Float(*number),
        }
    }

    fn into_contents(self) -> Option<Vec<u8>> {
        match self.0 {
            Value::Buffer(Buffer { contents, same_as: None, .. }) => Some(contents),
            _ => None,
        }
    }
}

/// What each distinct buffer holds after a run, what the kernel has printed, and why it has failed.
type Outcome = (Vec<Vec<u8>>, String, Option<String>);

/// Runs the LLVM IR of `kernel`. Each argument is a number or a buffer.
#[pyfunction]
pub fn simulate(
    py: Python<'_>,
    kernel: Py<Kernel>,
    grid: [u32; 3],
    arguments: Items<Argument>,
    max_steps: Option<u64>,
) -> PyResult<Outcome> {
    let parameters = kernel.get().0.parameters.iter().flatten();
    for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
        argument.check(index, parameter).map_err(value_error)?;
    }
    interruptibly(py, move || run(&kernel.get().0, grid, arguments.0.into_vec(), max_steps))
}

fn run(
    compiled: &amd::Kernel,
    grid: [u32; 3],
    mut arguments: Vec<Argument>,
    max_steps: Option<u64>,
) -> PyResult<Outcome> {
    let Some(text) = &compiled.llir else {
        return Err(value_error("the simulator runs LLVM IR, so the kernel must be compiled with 'llir' in `emit`"));
    };
    let name = format!("{}.ll", compiled.name);
    let kernel = sim::Kernel::parse(text, &name, compiled.arch.name()).map_err(runtime_error)?;
    let mut launch = Launch::new(grid, compiled.num_warps.saturating_mul(kernel.wave_size()), compiled.lds_bytes);
    launch.max_steps = max_steps.unwrap_or(launch.max_steps);

    let mut printed = String::new();
    let mut lent: Vec<_> = arguments.iter_mut().map(Argument::lend).collect();
    let failure = kernel.run(&launch, &mut lent, &mut printed).err();
    let buffers = arguments.into_iter().filter_map(Argument::into_contents).collect();
    Ok((buffers, printed, failure.map(|error| error.to_string())))
}
