//! The note in MessagePack that describes the kernels of a code object.

use serde::Deserialize;
use smalti_ir::{Result, ensure, error};

use crate::argument::Parameter;

/// Far more than the 4 KiB that runtimes allow.
const MAX_ARGUMENT_BYTES: usize = 1 << 16;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelInfo>,
}

#[derive(Deserialize)]
pub struct KernelInfo {
    #[serde(rename = ".name")]
    pub name: String,
    /// The symbol of the descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<ArgumentInfo>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: usize,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_threads: u32,
}

#[derive(Deserialize)]
pub struct ArgumentInfo {
    #[serde(rename = ".offset")]
    pub offset: usize,
    #[serde(rename = ".size")]
    pub size: usize,
    /// Such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl KernelInfo {
    /// Those that the caller gives.
    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |argument: &ArgumentInfo| match (argument.kind.as_str(), argument.size) {
            ("global_buffer", 8) => Parameter::Pointer,
            ("by_value", size @ 1..=8) => Parameter::Number(8 * size as u32),
            (kind, _) => Parameter::Other { is_pointer: kind.ends_with("pointer") },
        };
        self.arguments.iter().filter(|argument| !argument.is_hidden()).map(parameter).collect()
    }
}

impl ArgumentInfo {
    /// Whether the runtime gives it, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

pub fn kernels(note: &[u8]) -> Result<Vec<KernelInfo>> {
    let metadata: Metadata = rmp_serde::from_slice(note).map_err(|cause| error!("the metadata is damaged: {cause}"))?;
    for KernelInfo { name, arguments, argument_bytes, .. } in &metadata.kernels {
        ensure!(
            *argument_bytes <= MAX_ARGUMENT_BYTES,
            "the arguments of {name} take more than {MAX_ARGUMENT_BYTES} bytes"
        );
        let fits = |argument: &ArgumentInfo| argument.offset.saturating_add(argument.size) <= *argument_bytes;
        ensure!(arguments.iter().all(fits), "the metadata is damaged: an argument of {name} lies outside its segment");
    }
    Ok(metadata.kernels)
}
