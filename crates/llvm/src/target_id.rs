//! The names that people have for a GPU.

use smalti_ir::{Result, bail};

/// Products by the architecture that they have, in lower case and without spaces.
const PRODUCTS: &[(&str, &[&str])] = &[
    ("gfx908", &["mi100"]),
    ("gfx90a", &["mi200", "mi210", "mi250", "mi250x"]),
    ("gfx942", &["mi300", "mi300a", "mi300x", "mi308x", "mi325", "mi325x"]),
    ("gfx950", &["mi350", "mi350x", "mi355", "mi355x"]),
    ("gfx1100", &["7900", "7900gre", "7900xt", "7900xtx", "w7800", "w7900"]),
    ("gfx1101", &["7700", "7700xt", "7800", "7800xt", "v710", "w7700"]),
    ("gfx1102", &["7600", "7600xt", "w7500", "w7600"]),
    ("gfx1150", &["880m", "890m"]),
    ("gfx1151", &["8040s", "8050s", "8060s"]),
    ("gfx1200", &["9060", "9060xt"]),
    ("gfx1201", &["9070", "9070gre", "9070xt", "r9700"]),
];

/// What may stand before the name of an architecture or a product, in this order.
const PREFIXES: &[&str] = &["amdgcn-amd-amdhsa--", "amd", "instinct", "radeon", "ai", "pro", "rx"];

/// An architecture with the modes that a GPU runs in, which ROCm writes as `gfx942:sramecc+:xnack-`.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct TargetId {
    /// Such as `gfx942`. It need not be one that exists.
    pub arch: String,
    /// The modes as LLVM's features, such as `+sramecc`. Code that is made without one runs with it on or off.
    pub features: Vec<String>,
}

impl TargetId {
    /// Reads a target ID, or the name of a product such as `MI300X`. Case and spaces do not matter.
    pub fn parse(text: &str) -> Result<Self> {
        let plain = text.to_lowercase().replace(char::is_whitespace, "");
        let mut parts = plain.split(':');

        let mut name = parts.next().unwrap_or_default();
        for prefix in PREFIXES {
            name = name.strip_prefix(prefix).unwrap_or(name);
        }
        let product = PRODUCTS.iter().find(|(_, products)| products.contains(&name));
        let arch = product.map_or(name, |(arch, _)| arch).to_owned();

        let feature = |mode: &str| match mode.split_at_checked(mode.len().saturating_sub(1)) {
            Some((name @ ("sramecc" | "xnack"), sign @ ("+" | "-"))) => Ok(format!("{sign}{name}")),
            _ => bail!("in the architecture '{text}', '{mode}' is none of sramecc+, sramecc-, xnack+ and xnack-"),
        };
        Ok(Self { arch, features: parts.map(feature).collect::<Result<_>>()? })
    }
}
