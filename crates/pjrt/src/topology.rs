//! Compiling for devices that are only described.

use std::collections::BTreeMap;
use std::ffi::CStr;

use smalti_ir::{Ir, Op, Result, bail, ensure, error};

use crate::program::Program;
use crate::{Device, MemoryUse, Plugin, Setting, options, sys};

/// Devices that a plugin can compile for without having them.
pub struct Topology {
    plugin: Plugin,
    raw: sys::Topology,
    devices: Vec<Device>,
}

impl Topology {
    /// The `name` and the `options` are the plugin's own.
    pub fn new(plugin: &Plugin, name: &str, options: &[(&str, Setting)]) -> Result<Self> {
        let raw = sys::Topology::new(plugin.api, name, options)?;
        Ok(Self { plugin: plugin.clone(), devices: raw.devices()?, raw })
    }

    /// `hosts` machines with `per_host` GPUs each, for a plugin for GPUs. `product` is a name such as `B200`.
    pub fn of_gpus(plugin: &Plugin, product: &str, hosts: usize, per_host: usize) -> Result<Self> {
        let library =
            std::fs::read(&plugin.path).map_err(|fault| error!("cannot read {}: {fault}", plugin.path.display()))?;
        let known = described_gpus(&library);
        let is_meant =
            |name: &str| [name, name.trim_start_matches("NVIDIA ")].iter().any(|it| it.eq_ignore_ascii_case(product));
        let Some((_, description)) = known.iter().find(|(name, _)| is_meant(name)) else {
            let names: Vec<&str> = known.keys().copied().collect();
            bail!("the plugin describes no GPU {product:?}, but only {names:?}");
        };
        let options = [
            ("target_config", Setting::Text((*description).to_owned())),
            ("topology", Setting::Text(format!("{hosts}x1x{per_host}"))),
        ];
        Self::new(plugin, "", &options)
    }

    /// Its devices. A mesh numbers them in this order.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// Compiles `module` as [`Client::compile`](crate::Client::compile) does, and tells what memory it needs on each
    /// device.
    pub fn compile(&self, ir: &mut Ir, module: impl Into<Op>) -> Result<MemoryUse> {
        let program = Program::new(ir, module.into(), self.plugin.stablehlo_version())?;
        let needed = program.device_count;
        let present = self.devices.len();
        ensure!(needed <= present, "the program is for {needed} devices, but the topology has {present}");
        self.raw.compile(&program.artifact, &options::for_partitions(&self.devices[..needed]))
    }
}

/// The descriptions of GPUs, by name, in the file of a plugin. It holds each as a C string, and has no call to get one.
fn described_gpus(library: &[u8]) -> BTreeMap<&str, &str> {
    let described = |start: usize| {
        let text = CStr::from_bytes_until_nul(&library[start..]).ok()?.to_str().ok()?;
        let (_, rest) = text.split_once("device_description_str: \"")?;
        Some((rest.split_once('"')?.0, text))
    };
    memchr::memmem::find_iter(library, "gpu_device_info {").filter_map(described).collect()
}
