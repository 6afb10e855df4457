//! Running a kernel in the simulator, for `smalti.amd.run` and for Triton's launches.

use std::sync::Arc;

use pyo3::prelude::*;
use smalti::amd::Parameter;
use smalti::sim::{self, Extent, Launch};

use crate::amd::Kernel;
use crate::arguments::Items;
use crate::errors::{runtime_error, value_error};
use crate::interrupt::interruptibly;
use crate::profile::Profile;

/// `smalti.amd._memory.Pointer`, whose fields are documented there.
#[derive(FromPyObject)]
struct Pointer {
    memory: usize,
    offset: usize,
    descriptor: Option<String>,
    dtype: Option<String>,
}

/// A copy of some memory, which the run owns while the GIL is given up: its name, its contents, and where it must lie.
type Memory = (String, Vec<u8>, Option<u64>);

/// What each memory holds after a run, what the kernel has printed, why it has failed, and its profile.
type Outcome = (Vec<Vec<u8>>, String, Option<String>, Option<Profile>);

enum Argument {
    Pointer(Pointer),
    Int(i64),
    Float(f64),
}

impl FromPyObject<'_, '_> for Argument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(if object.hasattr("memory")? {
            Self::Pointer(object.extract()?)
        } else if object.hasattr("__index__")? {
            // An unsigned number is passed as its bits.
            Self::Int(object.extract().or_else(|_| object.extract().map(u64::cast_signed))?)
        } else {
            Self::Float(object.extract()?)
        })
    }
}

impl Argument {
    fn check(&self, index: usize, parameter: &Parameter) -> smalti::Result<()> {
        let divisor = parameter.divisor.unwrap_or(1);
        match (self, &parameter.pointee) {
            (Self::Pointer(Pointer { offset, descriptor, dtype, .. }), Some(pointee)) => {
                sim::check_alignment(index, *offset, divisor)?;
                let check = |descriptor: &str| sim::check_elements(descriptor.parse()?, dtype.as_deref(), pointee);
                descriptor
                    .as_deref()
                    .map_or(Ok(()), check)
                    .map_err(|error| error.about(format_args!("argument {index}")))
            }
            (&Self::Int(value), None) => sim::check_multiple(index, value, divisor),
            _ => Ok(()),
        }
    }

    fn for_simulator(&self) -> sim::Argument<'static> {
        match *self {
            Self::Pointer(Pointer { memory, offset, .. }) => sim::Argument::View { memory, offset },
            Self::Int(number) => sim::Argument::Int(number),
            Self::Float(number) => sim::Argument::Float(number),
        }
    }
}

/// A kernel that is loaded into the simulator.
#[pyclass(frozen, module = "smalti._native")]
pub struct Simulator {
    kernel: Arc<sim::Kernel>,
    launch: Launch,
    parameters: Vec<Parameter>,
}

#[pymethods]
impl Simulator {
    /// Loads the kernel `name` of a code object. `types` has MLIR's name for the type of each parameter.
    #[new]
    fn new(py: Python<'_>, hsaco: Vec<u8>, name: String, types: Vec<String>, lds_bytes: u32) -> PyResult<Self> {
        interruptibly(py, move || {
            let mut kernel = sim::Kernel::load(&hsaco, &format!("{name}.hsaco"), Some(&name)).map_err(runtime_error)?;
            for (index, ty) in types.iter().enumerate() {
                kernel.declare(index, ty);
            }
            let launch = Launch::new([1; 3], kernel.max_threads().unwrap_or_default(), lds_bytes);
            Ok(Self { kernel: kernel.into(), launch, parameters: Vec::new() })
        })
    }

    /// Loads a compiled kernel, whose arguments are then checked against its Triton IR.
    #[staticmethod]
    fn of(py: Python<'_>, compiled: Py<Kernel>) -> PyResult<Self> {
        interruptibly(py, move || {
            let compiled = &compiled.get().0;
            if compiled.hsaco.is_none() && compiled.amdgcn.is_none() && compiled.llir.is_none() {
                return Err(value_error("the kernel must be compiled with 'hsaco', 'amdgcn' or 'llir' in `emit`"));
            }
            let (kernel, launch) = smalti::simulated(compiled, [1; 3]).map_err(runtime_error)?;
            Ok(Self { kernel: kernel.into(), launch, parameters: compiled.parameters.clone().unwrap_or_default() })
        })
    }

    /// Each argument is a number, or a pointer into one of `memories`. `profile` is `None`, "all" or "sample".
    fn run(
        &self,
        py: Python<'_>,
        grid: [u32; 3],
        mut memories: Vec<Memory>,
        arguments: Items<Argument>,
        max_steps: Option<u64>,
        profile: Option<&str>,
    ) -> PyResult<Outcome> {
        for (index, (argument, parameter)) in arguments.iter().zip(&self.parameters).enumerate() {
            argument.check(index, parameter).map_err(value_error)?;
        }
        let mut arguments: Vec<_> = arguments.iter().map(Argument::for_simulator).collect();
        let kernel = self.kernel.clone();
        let mut launch = self.launch.clone();
        launch.grid = grid;
        launch.max_steps = max_steps.unwrap_or(launch.max_steps);

        let extent = profile.map(|extent| if extent == "sample" { Extent::Sample } else { Extent::All });

        interruptibly(py, move || {
            let mut lent: Vec<_> = memories.iter_mut().map(lend).collect();
            let mut printed = String::new();
            let outcome = match extent {
                None => kernel.run_in(&launch, &mut lent, &mut arguments, &mut printed).map(|()| None),
                Some(extent) => kernel.profile(&launch, extent, &mut lent, &mut arguments, &mut printed).map(Some),
            };
            let contents = memories.into_iter().map(|(_, bytes, _)| bytes).collect();
            Ok(match outcome {
                Ok(profile) => (contents, printed, None, profile.map(Profile)),
                Err(error) => (contents, printed, Some(error.to_string()), None),
            })
        })
    }
}

fn lend((name, bytes, address): &mut Memory) -> sim::Memory<'_> {
    let mut memory = sim::Memory::new(name.clone(), bytes);
    memory.address = *address;
    memory
}
