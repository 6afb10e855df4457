//! `smalti doctor`

use std::path::PathBuf;

use clap::Args;
use smalti::Result;
use smalti::ir::error;
use smalti::pjrt::{PLUGIN_VARIABLE, Plugin};
use smalti::toolchain::{self, Options, Target};

use crate::{Failed, output, render};

#[derive(Args)]
pub struct Flags {
    /// The folder of ocml.bc and ockl.bc, if they are not in ROCm, Triton or conda
    #[arg(long, value_name = "DIR")]
    device_libs: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let llvm = check_llvm();
    let is_usable = llvm.is_ok();
    let library = |name: &str, signature: &str| {
        let path = toolchain::device_library(name, flags.device_libs.as_deref())?;
        // Only linking shows whether this LLVM reads the file.
        if is_usable {
            compile(
                &format!("call {signature}"),
                &format!("declare {}", signature.replace(" poison", "")),
                flags.device_libs.clone(),
            )?;
        }
        Ok(path.display().to_string())
    };
    let parts = [
        ("LLVM", "smalti compile and smalti asm", llvm),
        ("lld", "linking unusual objects", toolchain::lld_path().map(|path| path.display().to_string())),
        ("ocml", "kernels that call libdevice", library("ocml", "float @__ocml_sin_f32(float poison)")),
        ("ockl", "kernels that print or assert", library("ockl", "i64 @__ockl_printf_begin(i64 poison)")),
        ("PJRT", "running programs with XLA", check_plugin()),
    ];
    let describe = |(name, purpose, found): (&str, &str, Result<String>)| match found {
        Ok(place) => format!("{name:4}  {place}\n"),
        Err(error) => format!(
            "{name:4}  missing, and needed for {purpose}\n      {}\n",
            error.to_string().replace('\n', "\n      ")
        ),
    };
    let verdict =
        if is_usable { Ok(()) } else { Err(error!("kernels cannot be compiled without LLVM; all else works")) };
    output::print(&parts.map(describe).concat()).and(verdict).map_err(|error| render::fail(&error, None))
}

fn check_plugin() -> Result<String> {
    let plugin = Plugin::from_environment()?.ok_or_else(|| error!("set {PLUGIN_VARIABLE} to the path of a plugin"))?;
    let path = PathBuf::from(std::env::var_os(PLUGIN_VARIABLE).unwrap_or_default());
    let (major, minor) = plugin.api_version();
    Ok(format!("{} (interface {major}.{minor}, StableHLO {})", path.display(), plugin.stablehlo_version()))
}

fn check_llvm() -> Result<String> {
    let (path, [major, minor, patch]) = (toolchain::llvm_path()?, toolchain::llvm_version()?);
    compile("", "", None)?;
    Ok(format!("{} (version {major}.{minor}.{patch})", path.display()))
}

fn compile(body: &str, declarations: &str, device_libs: Option<PathBuf>) -> Result<()> {
    let mut options = Options::default();
    (options.resources, options.device_libs) = (true, device_libs);
    let text = format!("define amdgpu_kernel void @probe() {{\n{body}\nret void\n}}\n{declarations}");
    toolchain::compile(&text, "probe.ll", &Target::new("gfx942")?, &options).map(drop)
}
