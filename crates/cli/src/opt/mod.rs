//! `smalti opt`

mod expectations;
mod flags;

use std::env;
use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

pub use flags::{Flags, PassFlag, take_pass_flags};
use smalti::ir::ParseOptions;
use smalti::mosaic_gpu::{self, DumpOptions};
use smalti::passes::transforms::Snapshot;
use smalti::passes::{Observer, PassManager, Pipeline, PrintIrAfterAll, Verification};
use smalti::{Error, Ir, Op, Result, bytecode, portable};

use crate::input::{Endings, Input};
use crate::{Failed, output, render};

const SEPARATOR: &str = "// -----";
const DUMP_HEADER: &str = "// -----// ";

pub fn run(flags: &Flags, pass_flags: &[PassFlag]) -> Result<(), Failed> {
    let fail = |error: Error| render::fail(&error, None);
    if flags.list_passes {
        return output::print(&flags::pass_list()).map_err(fail);
    }
    let pipeline = flags.pipeline(pass_flags).map_err(fail)?;
    let input = Input::read(&flags.input, Endings::ANY_IR).map_err(fail)?;
    output::check_apart(&[&flags.input], &outputs(flags, &pipeline)).map_err(fail)?;
    let mut job = Job { flags, pipeline, input: &input, timings: Vec::new() };

    let chunks = if flags.split_input_file && !bytecode::is_bytecode(&input.bytes) {
        chunks(&input.bytes)
    } else {
        vec![Chunk { text: &input.bytes, first_line: 1 }]
    };
    if chunks.len() > 1 && (flags.serialize.is_some() || flags.bytecode_options().is_some()) {
        return Err(fail(Error::new("a bytecode file holds one module, but the input is split into several")));
    }
    // Every chunk is tried, so that one run shows all their errors.
    let outcomes: Vec<_> = chunks.iter().map(|chunk| job.process(chunk)).collect();
    let modules = outcomes.into_iter().collect::<Result<Vec<_>, Failed>>()?;

    let start = Instant::now();
    output::write(&flags.output, |out| job.write(&modules, out)).map_err(|error| render::fail(&error, Some(&input)))?;
    job.timings.push(("output", start.elapsed()));
    if flags.mlir_timing {
        output::report(&timing_table(&job.timings));
    }
    // The process ends here, which frees them faster.
    std::mem::forget(modules);
    Ok(())
}

/// The files that the command and its passes write.
fn outputs<'a>(flags: &'a Flags, pipeline: &'a Pipeline) -> Vec<&'a Path> {
    // A snapshot with no name goes to a new temporary file.
    let names = pipeline.passes::<Snapshot>().into_iter().filter_map(|snapshot| snapshot.file.as_ref());
    let mut paths: Vec<&Path> = names.map(Path::new).collect();
    // A later snapshot of the same name is meant to replace the earlier one.
    paths.dedup();
    paths.push(&flags.output);
    paths
}

struct Chunk<'a> {
    text: &'a [u8],
    first_line: u32,
}

fn chunks(source: &[u8]) -> Vec<Chunk<'_>> {
    let mut chunks = Vec::new();
    let mut start = 0;
    let mut first_line = 1;
    let mut offset = 0;
    for (line, number) in source.split_inclusive(|&byte| byte == b'\n').zip(1..) {
        let is_dump_header = line.starts_with(DUMP_HEADER.as_bytes());
        if is_dump_header || line.trim_ascii() == SEPARATOR.as_bytes() {
            let text = &source[start..offset];
            chunks.extend((!is_dump_header || !text.trim_ascii().is_empty()).then_some(Chunk { text, first_line }));
            (start, first_line) = (offset + line.len(), number + 1);
        }
        offset += line.len();
    }
    chunks.push(Chunk { text: &source[start..], first_line });
    chunks
}

struct Job<'a> {
    flags: &'a Flags,
    pipeline: Pipeline,
    input: &'a Input,
    timings: Vec<(&'static str, Duration)>,
}

/// A finished module. Bytecode is made early, because that can fail; text is written as it is printed.
enum Product {
    Text(Op),
    Bytecode(bytecode::Encoded),
}

/// The product of a chunk, or `None` where an error was expected.
type Processed = Option<(Ir, Product)>;

impl Job<'_> {
    fn process(&mut self, chunk: &Chunk<'_>) -> Result<Processed, Failed> {
        let cx = smalti::context();
        cx.allow_unregistered_dialects(self.flags.allow_unregistered_dialect);
        self.input.share_with(&cx);
        let mut ir = Ir::new(&cx);
        let mut warnings = Vec::new();
        let module = self.transform(&mut ir, chunk, &mut warnings).and_then(|module| self.encode(&mut ir, module));
        if self.flags.verify_diagnostics {
            expectations::check(self.input, chunk, module.as_ref().err(), &warnings)?;
            return Ok(module.ok().map(|module| (ir, module)));
        }
        for warning in warnings.iter() {
            render::show("warning", warning, Some(self.input));
        }
        module.map(|module| Some((ir, module))).map_err(|error| render::fail(&error, Some(self.input)))
    }

    fn timed<T>(&mut self, name: &'static str, step: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = step();
        self.timings.push((name, start.elapsed()));
        value
    }

    fn transform(&mut self, ir: &mut Ir, chunk: &Chunk<'_>, warnings: &mut Vec<Error>) -> Result<Op> {
        let mut options = ParseOptions::file(&self.input.name);
        options.first_line = chunk.first_line;
        options.verify = false;
        let read = if self.flags.deserialize { smalti::read } else { smalti::read_verbatim };
        let module = self.timed("read", || read(ir, chunk.text, &options))?;
        if self.flags.deserialize && portable::artifact_version(chunk.text).is_none() {
            portable::from_vhlo(ir, module)?;
        }
        self.timed("verify", || ir.verify(module))?;
        if self.pipeline.is_empty() {
            return Ok(module);
        }
        let verification = if self.flags.verify_each { Verification::AfterEachPass } else { Verification::AtEnd };
        let mut manager = PassManager::new(self.pipeline.clone()).verifying(verification);
        if self.flags.mlir_print_ir_after_all {
            manager = manager.observed_by(PrintIrAfterAll(std::io::stderr(), self.flags.print_options()));
        }
        if let Some(dump) = mosaic_dump(ir, module, &self.flags.input)? {
            manager = manager.observed_by(dump);
        }
        let report = manager.run(ir, module)?;
        output::report(&report.output);
        self.timings.extend(report.timings.iter().map(|timing| (timing.name, timing.time)));
        *warnings = report.warnings;
        Ok(module)
    }

    fn encode(&mut self, ir: &mut Ir, module: Op) -> Result<Product> {
        let file = match (self.flags.serialize, self.flags.bytecode_options()) {
            (Some(target), _) => self.timed("serialize", || portable::encode(ir, module, target)),
            (None, Some(options)) => self.timed("encode", || bytecode::encode(ir, module, &options)),
            (None, None) => return Ok(Product::Text(module)),
        };
        file.map(Product::Bytecode)
    }

    fn write(&self, modules: &[Processed], out: &mut dyn Write) -> std::io::Result<()> {
        for (index, processed) in modules.iter().enumerate() {
            if index > 0 {
                writeln!(out, "{SEPARATOR}")?;
            }
            match processed {
                Some((ir, Product::Text(module))) => {
                    ir.display(*module).with(self.flags.print_options()).write_to(out)?
                }
                Some((_, Product::Bytecode(file))) => file.write_to(out)?,
                None => {}
            }
        }
        Ok(())
    }
}

/// What the `MOSAIC_GPU_DUMP_*` variables ask for, if `module` is a Mosaic kernel.
fn mosaic_dump(ir: &mut Ir, module: Op, input: &Path) -> Result<Option<impl Observer + use<>>> {
    let is_asked = ["MOSAIC_GPU_DUMP_MLIR_PASSES", "MOSAIC_GPU_DUMP_TO"].iter().any(|name| env::var_os(name).is_some());
    if !is_asked || !mosaic_gpu::is_kernel(ir, module) {
        return Ok(None);
    }
    let options = DumpOptions::for_module(ir, module);
    // The dumps of a dump get the same names as those of the original.
    if let Some(name) = input.file_name().filter(|name| options.is_pass_dump(&name.to_string_lossy())) {
        output::check_apart(&[input], &[options.dump_path.join(name)])?;
    }
    Ok(options.pass_observer())
}

fn timing_table(timings: &[(&str, Duration)]) -> String {
    let total: Duration = timings.iter().map(|timing| timing.1).sum();
    let mut table = "   Wall ms   Share  Step\n".to_owned();
    for (name, time) in timings.iter().chain([&("total", total)]) {
        let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
        let _ = writeln!(table, "{:10.2}  {share:5.1}%  {name}", 1e3 * time.as_secs_f64());
    }
    table
}
