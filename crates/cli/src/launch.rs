//! The `launch.json` of `smalti run` and `smalti compile`.

use std::path::Path;

use smalti::Result;
use smalti::amd::Kernel;
use smalti::ir::ensure;
use smalti::sim::Case;

use crate::input::{Endings, Input};
use crate::{Failed, render};

/// Reads the launch at `path`, with its arrays from the folder `data` or else from its own.
pub fn read(path: &Path, data: Option<&Path>) -> Result<Case, Failed> {
    let launch = Input::read(path, Endings::LAUNCH).map_err(|error| render::fail(&error, None))?;
    let data = data.or(path.parent()).unwrap_or(Path::new("."));
    Case::parse(&launch.bytes, &launch.name, data).map_err(|error| render::fail(&error, Some(&launch)))
}

/// Checks the launch against the signature of the kernel, which says more than that of its machine code.
pub fn check_arguments(case: &Case, kernel: &Kernel) -> Result<()> {
    let Some(parameters) = &kernel.parameters else { return Ok(()) };
    let given = case.argument_count();
    ensure!(parameters.len() == given, "the kernel takes {} arguments, but the launch has {given}", parameters.len());
    for (index, parameter) in parameters.iter().enumerate() {
        case.check_argument(index, parameter.pointee.as_deref(), parameter.divisor)?;
    }
    Ok(())
}
