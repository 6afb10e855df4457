//! `smalti layout KERNEL`

use std::path::Path;

use smalti::ir::error;
use smalti::{Ir, Result, mosaic_gpu};

use super::Flags;
use crate::input::{Endings, Input};
use crate::{Failed, output, render};

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let fail = |error| render::fail(&error, None);
    if flags.shape.is_some() || flags.against.is_some() || flags.svg.is_some() {
        return Err(fail(error!("--shape, --against and --svg go with one layout, not with a kernel")));
    }
    let input = Input::read(Path::new(&flags.layout), Endings::MOSAIC).map_err(fail)?;
    let text = report(&input, flags.json).map_err(|error| render::fail(&error, Some(&input)))?;
    output::print(&text).map_err(fail)
}

fn report(input: &Input, as_json: bool) -> Result<String> {
    let mut ir = Ir::new(&smalti::context());
    let module = input.module(&mut ir)?;
    let report = mosaic_gpu::layout_report(&mut ir, module)?;
    Ok(if as_json { report.to_json() } else { report.to_string() })
}
