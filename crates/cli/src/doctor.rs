//! `smalti doctor`

use std::path::PathBuf;

use clap::Args;
use smalti::Result;
use smalti::ir::error;
use smalti::pjrt::{PLUGIN_VARIABLE, Plugin};
use smalti::toolchain::{self, Options, Target, cuda};

use crate::{Failed, output, render};

/// Where the wheels of plugins put them.
const PLUGIN_PLACES: [&str; 3] = ["jax_plugins/*/*", "xla_plugins/*/*", "libtpu/libtpu.so"];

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
    let shown = |path: PathBuf| path.display().to_string();
    let parts = [
        ("LLVM", "smalti compile and smalti asm", llvm),
        ("lld", "linking unusual objects", toolchain::lld_path().map(shown)),
        ("ocml", "kernels that call libdevice", library("ocml", "float @__ocml_sin_f32(float poison)")),
        ("ockl", "kernels that print or assert", library("ockl", "i64 @__ockl_printf_begin(i64 poison)")),
        ("ptxas", "machine code for NVIDIA", cuda::ptxas_path().map(shown)),
        ("libdevice", "Mosaic kernels with functions such as exp", cuda::libdevice_path().map(shown)),
        ("nvdisasm", "dumps of SASS", cuda::nvdisasm_path().map(shown)),
        ("PJRT", "running programs with XLA", check_plugin()),
    ];
    let describe = |(name, purpose, found): (&str, &str, Result<String>)| match found {
        Ok(place) => format!("{name:9}  {place}\n"),
        Err(error) => format!(
            "{name:9}  missing, and needed for {purpose}\n           {}\n",
            error.to_string().replace('\n', "\n           ")
        ),
    };
    let verdict =
        if is_usable { Ok(()) } else { Err(error!("kernels cannot be compiled without LLVM; all else works")) };
    output::print(&parts.map(describe).concat()).and(verdict).map_err(|error| render::fail(&error, None))
}

/// Loads only the plugin that the user has chosen, since that runs its code. Those in Python's packages are listed.
fn check_plugin() -> Result<String> {
    let files = PLUGIN_PLACES.into_iter().flat_map(smalti_llvm::in_python_packages);
    let libraries = files.filter(|path| path.extension().is_some_and(|extension| extension == "so"));
    let installed: Vec<String> = libraries.map(|path| path.display().to_string()).collect();
    let Some(plugin) = Plugin::from_environment()? else {
        let advice = error!("set {PLUGIN_VARIABLE} to the path of a plugin");
        return Err(installed.iter().fold(advice, |advice, path| advice.with_note(error!("{path} is installed"))));
    };
    let chosen = PathBuf::from(std::env::var_os(PLUGIN_VARIABLE).unwrap_or_default()).display().to_string();
    let (major, minor) = plugin.api_version();
    let mut text = format!("{chosen} (interface {major}.{minor}, StableHLO {})", plugin.stablehlo_version());
    for other in installed.iter().filter(|&path| *path != chosen) {
        text += &format!("\n           {other} is installed too");
    }
    Ok(text)
}

fn check_llvm() -> Result<String> {
    let path = toolchain::llvm_path()?;
    let [major, minor, patch] = toolchain::llvm_version()?;
    compile("", "", None)?;
    Ok(format!("{} (version {major}.{minor}.{patch})", path.display()))
}

fn compile(body: &str, declarations: &str, device_libs: Option<PathBuf>) -> Result<()> {
    let mut options = Options::default();
    (options.resources, options.device_libs) = (true, device_libs);
    let text = format!("define amdgpu_kernel void @probe() {{\n{body}\nret void\n}}\n{declarations}");
    toolchain::compile(&text, "probe.ll", &Target::new("gfx942")?, &options).map(drop)
}
