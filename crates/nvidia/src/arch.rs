//! The GPUs that code is made for.

use std::fmt;
use std::str::FromStr;

use smalti_ir::{Error, Result, bail};

/// An architecture of NVIDIA.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Arch {
    /// Hopper: H100, H200 and GH200.
    Sm90a,
    /// Blackwell: B100, B200 and GB200.
    Sm100a,
}

impl Arch {
    /// The name that LLVM and ptxas know.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sm90a => "sm_90a",
            Self::Sm100a => "sm_100a",
        }
    }

    /// The compute capability, such as 9.0.
    pub fn capability(self) -> (i64, i64) {
        match self {
            Self::Sm90a => (9, 0),
            Self::Sm100a => (10, 0),
        }
    }

    /// The matrix instructions of the other architecture, which this one lacks.
    pub(crate) fn foreign_instructions(self) -> &'static str {
        match self {
            Self::Sm90a => "tcgen05",
            Self::Sm100a => "wgmma",
        }
    }

    /// Whether `name` is meant for one of NVIDIA's GPUs, even if for none that is supported.
    pub fn is_nvidia(name: &str) -> bool {
        name.parse::<Self>().is_ok() || name.trim().to_ascii_lowercase().starts_with("sm")
    }
}

impl FromStr for Arch {
    type Err = Error;

    /// Takes an architecture such as `sm_90a`, or a product such as `H100`.
    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_ascii_lowercase().replace('_', "").as_str() {
            "sm90a" | "sm90" | "h100" | "h200" | "gh200" => Ok(Self::Sm90a),
            "sm100a" | "sm100" | "b100" | "b200" | "gb200" => Ok(Self::Sm100a),
            _ => bail!("'{name}' is not supported: NVIDIA's architectures are sm_90a (H100) and sm_100a (B200)"),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
