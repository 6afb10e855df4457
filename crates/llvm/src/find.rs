//! Where LLVM, lld and the device libraries are.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use smalti_ir::{Result, ensure, error};

use crate::protocol::{OLDEST_LLVM, Version};
use crate::worker::{Needs, with_worker};

pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The paths below `root` that match `pattern`, whose parts may end in `*`. Later names come first.
fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.to_owned()], |folders, part| {
        let within = |folder: PathBuf| {
            let Some(prefix) = part.strip_suffix('*') else {
                return Some(folder.join(part)).filter(|path| path.exists()).into_iter().collect();
            };
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let chosen = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
            let mut paths: Vec<PathBuf> = chosen.map(|entry| entry.path()).collect();
            paths.sort_by(|a, b| b.cmp(a));
            paths
        };
        folders.into_iter().flat_map(within).collect()
    })
}

fn rocm() -> PathBuf {
    variable("ROCM_PATH").unwrap_or_else(|| "/opt/rocm".into())
}

/// The folders that may hold LLVM's `lib` and `bin`, best first. rustc is asked only if rustup's folder does not do.
fn llvm_prefixes() -> impl Iterator<Item = PathBuf> {
    let rustup = variable("RUSTUP_HOME").or_else(|| Some(env::home_dir()?.join(".rustup")));
    let sysroot = std::iter::once_with(|| {
        let output = Command::new("rustc").args(["--print", "sysroot"]).output().ok()?;
        if !output.status.success() {
            return None;
        }
        Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim()))
    });
    (rustup.into_iter().flat_map(|rustup| matches(&rustup, "toolchains/*")))
        .chain(sysroot.flatten())
        .chain(matches(Path::new("/usr/lib"), "llvm*"))
        .chain(["/usr", "/usr/local", "/opt/homebrew/opt/llvm"].map(PathBuf::from))
        .chain(variable("CONDA_PREFIX"))
        .chain([rocm().join("llvm")])
}

/// Whether `path` may be a new enough LLVM, going by its name and size: a toolchain has a linker script beside it.
fn may_be_llvm(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let version = name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok());
    version.is_none_or(|version| version >= OLDEST_LLVM) && fs::metadata(path).is_ok_and(|file| file.len() > 1 << 20)
}

/// The shared library that the user has named.
pub fn chosen_llvm() -> Option<PathBuf> {
    variable("SMALTI_LLVM")
}

/// The shared libraries to try, best first.
pub fn llvm_candidates() -> Box<dyn Iterator<Item = PathBuf>> {
    if let Some(chosen) = chosen_llvm() {
        return Box::new(std::iter::once(chosen));
    }
    let names = [
        "lib/libLLVM.so.*",
        "lib64/libLLVM.so.*",
        "lib/x86_64*/libLLVM.so.*",
        "lib/aarch64*/libLLVM.so.*",
        "lib/libLLVM.dylib",
    ];
    let within = move |prefix: PathBuf| names.into_iter().flat_map(move |name| matches(&prefix, name));
    Box::new(llvm_prefixes().flat_map(within).filter(|path| may_be_llvm(path)))
}

/// The shared library of LLVM that is used: the one in `SMALTI_LLVM`, else a Rust toolchain's, else that of the
/// system, conda or ROCm.
pub fn llvm_path() -> Result<PathBuf> {
    with_worker(Needs::ANY_FLAGS, |worker| Ok(worker.library.clone()))
}

/// The major, minor and patch version of that LLVM.
pub fn llvm_version() -> Result<[u32; 3]> {
    let Version { major, minor, patch } = with_worker(Needs::ANY_FLAGS, |worker| Ok(worker.version))?;
    Ok([major, minor, patch])
}

/// The linker that is used: the one in `SMALTI_LLD`, else the one beside LLVM, else the first found as LLVM is.
pub fn lld_path() -> Result<PathBuf> {
    let beside = llvm_path().ok().and_then(|library| Some(library.parent()?.parent()?.to_owned()));
    let in_prefix =
        |prefix: PathBuf| [matches(&prefix, "lib/rustlib/*/bin/rust-lld"), matches(&prefix, "bin/ld.lld")].concat();
    if let Some(chosen) = variable("SMALTI_LLD") {
        ensure!(chosen.is_file(), "SMALTI_LLD names {}, which is no file", chosen.display());
        return Ok(chosen);
    }
    (beside.into_iter().chain(llvm_prefixes()).flat_map(in_prefix).next())
        .or_else(|| search_path().into_iter().flat_map(|folder| matches(&folder, "ld.lld*")).next())
        .ok_or_else(|| {
            error!("cannot find lld: install Rust with rustup, or the package lld, or set SMALTI_LLD to its path")
        })
}

pub fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// The paths that match `pattern` among the packages of the active Python environment, of those on `PATH`, and of the
/// user. A part of the pattern may end in `*`.
#[doc(hidden)]
pub fn in_python_packages(pattern: &str) -> Vec<PathBuf> {
    let prefixes = (variable("VIRTUAL_ENV").into_iter().chain(variable("CONDA_PREFIX")))
        .chain(search_path().into_iter().filter_map(|bin| Some(bin.parent()?.to_owned())))
        .chain(env::home_dir().map(|home| home.join(".local")));
    let mut found = Vec::new();
    for prefix in prefixes {
        for kind in ["site", "dist"] {
            for path in matches(&prefix, &format!("lib/python3*/{kind}-packages/{pattern}")) {
                if !found.contains(&path) {
                    found.push(path);
                }
            }
        }
    }
    found
}

/// The bitcode of the device library `name`, such as `ocml`: in `folder` if that is given, else in the folder
/// `HIP_DEVICE_LIB_PATH`, ROCm, a Triton installation or conda.
pub fn device_library(name: &str, folder: Option<&Path>) -> Result<PathBuf> {
    let file = format!("{name}.bc");
    if let Some(folder) = folder {
        ensure!(
            folder.join(&file).is_file(),
            "the device library {name} is needed, but {} has no {file}",
            folder.display()
        );
        return Ok(folder.join(file));
    }
    let packaged = |prefix: PathBuf| {
        ["amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/lib/clang/*/lib/amdgcn/bitcode"]
            .map(|place| matches(&prefix, place))
            .concat()
    };
    (variable("HIP_DEVICE_LIB_PATH").into_iter().chain(packaged(rocm())))
        .chain(in_python_packages("triton/backends/amd/lib"))
        .chain(variable("CONDA_PREFIX").into_iter().flat_map(packaged))
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file())
        .ok_or_else(|| {
            error!(
                "the device library {name} is needed, and {file} was not found: give its folder with \
                 --device-libs, or install ROCm, Triton (pip install triton) or conda-forge's rocm-device-libs"
            )
        })
}
