//! What the `MOSAIC_GPU_DUMP_*` variables ask to be written while a kernel is compiled.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use smalti_ir::{Ir, Op, Result, error, symbols};
use smalti_passes::{Observer, PassDef};

/// The attribute in which a module keeps its base name.
const BASENAME: &str = "mosaic_gpu.dump_basename";

/// What to write, and where.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct DumpOptions {
    /// The constraints of layout inference.
    pub constraint_system: bool,
    /// The IR after each pass.
    pub mlir_passes: bool,
    /// The PTX.
    pub ptx: bool,
    /// What ptxas reports.
    pub ptxas: bool,
    /// The resources that the kernel uses.
    pub resources: bool,
    /// The machine code.
    pub sass: bool,
    /// The machine code with its control bits.
    pub sass_ctrl: bool,
    /// The folder to write to; empty for standard output.
    pub dump_path: PathBuf,
    /// What the names of this module's files start with.
    pub module_basename: String,
}

impl DumpOptions {
    /// The options of the environment for `module`. A module that has no base name yet gets one.
    pub fn for_module(ir: &mut Ir, module: impl Into<Op>) -> Self {
        Self::from_variables(ir, module, |name| std::env::var_os(name))
    }

    /// Like [`for_module`](Self::for_module), with `variable` in place of the environment.
    pub fn from_variables(ir: &mut Ir, module: impl Into<Op>, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        Self::named(basename(ir, module.into()), variable)
    }

    /// Like [`for_module`](Self::for_module), but leaves `module` as it is.
    pub fn reading(ir: &Ir, module: Op) -> Self {
        Self::named(stated_basename(ir, module).unwrap_or_else(|| new_basename(ir, module)), |name| {
            std::env::var_os(name)
        })
    }

    fn named(module_basename: String, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let target = variable("MOSAIC_GPU_DUMP_TO");
        let is_on = |kind: &str| target.is_some() || variable(&format!("MOSAIC_GPU_DUMP_{kind}")).is_some();
        let path = match target.as_ref().map(|target| target.to_str()) {
            Some(Some("-")) => None,
            Some(Some("sponge")) => variable("TEST_UNDECLARED_OUTPUTS_DIR"),
            _ => target.clone(),
        };
        Self {
            constraint_system: is_on("CONSTRAINT_SYSTEM"),
            mlir_passes: is_on("MLIR_PASSES"),
            ptx: is_on("PTX"),
            ptxas: is_on("PTXAS"),
            resources: is_on("RESOURCES"),
            sass: is_on("SASS") || is_on("SASS_CTRL"),
            sass_ctrl: is_on("SASS_CTRL"),
            dump_path: path.unwrap_or_default().into(),
            module_basename,
        }
    }

    /// Writes `content` to the file of this module that ends in `suffix`, or to standard output.
    pub fn write(&self, suffix: &str, content: &[u8]) -> Result<()> {
        if self.dump_path.as_os_str().is_empty() {
            return std::io::stdout().write_all(content).map_err(|fault| error!("cannot write the dump: {fault}"));
        }
        let path = self.dump_path.join(plain_name(&format!("{}.{suffix}", self.module_basename)));
        fs::create_dir_all(&self.dump_path)
            .and_then(|()| fs::write(&path, content))
            .map_err(|fault| error!("cannot write {}: {fault}", path.display()))
    }

    /// Writes `op` as the pass `name` has left it, if that is asked for.
    /// The passes of one run have consecutive numbers.
    pub fn write_pass(&self, number: usize, name: &str, ir: &Ir, op: Op) -> Result<()> {
        if !self.mlir_passes {
            return Ok(());
        }
        self.write(&format!("{number:03}.{name}.mlir"), ir.display(op).to_string().as_bytes())
    }

    /// What writes the IR after each pass of a [`PassManager`](smalti_passes::PassManager), if that is asked for.
    pub fn pass_observer(&self) -> Option<impl Observer + use<>> {
        self.mlir_passes.then(|| PassDump { options: self.clone(), count: 0 })
    }

    /// Whether [`pass_observer`](Self::pass_observer) writes files with names like this one.
    pub fn is_pass_dump(&self, file_name: &str) -> bool {
        let rest = file_name.strip_prefix(&format!("{}.", plain_name(&self.module_basename)));
        let is_numbered = rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        is_numbered && self.mlir_passes && !self.dump_path.as_os_str().is_empty()
    }
}

fn stated_basename(ir: &Ir, module: Op) -> Option<String> {
    module.attr(ir, BASENAME).and_then(|attr| attr.as_str(ir)).map(str::to_owned)
}

fn new_basename(ir: &Ir, module: Op) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let stem = symbols::name(ir, module).map_or("mosaic_gpu_module", |name| name.as_str(ir));
    format!("{stem}_{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

fn basename(ir: &mut Ir, module: Op) -> String {
    stated_basename(ir, module).unwrap_or_else(|| {
        let name = new_basename(ir, module);
        ir.set_attr(module, BASENAME, ir.string(&name));
        name
    })
}

/// The base name comes from the program, and must not lead out of the folder.
fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'), "_")
}

struct PassDump {
    options: DumpOptions,
    count: usize,
}

impl Observer for PassDump {
    fn after(&mut self, pass: &PassDef, ir: &Ir, op: Op) -> Result<()> {
        self.count += 1;
        if self.options.dump_path.as_os_str().is_empty() {
            return smalti_passes::PrintIrAfterAll(std::io::stdout(), Default::default()).after(pass, ir, op);
        }
        self.options.write_pass(self.count - 1, pass.name(), ir, op)
    }
}
