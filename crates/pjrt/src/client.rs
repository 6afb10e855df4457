//! The devices of this machine.

use std::sync::Arc;

use smalti_ir::{Ir, Op, Result, ensure};

use crate::program::Program;
use crate::{Executable, Plugin, Setting, options, sys};

/// A plugin's devices on this machine. Clones are one client.
#[derive(Clone)]
pub struct Client {
    plugin: Plugin,
    pub(crate) raw: Arc<sys::Client>,
    platform: String,
    devices: Vec<Device>,
}

/// A device of a client.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// The plugin's number for it.
    pub id: i32,
    /// Its product, such as `NVIDIA H100`.
    pub kind: String,
}

impl Client {
    /// Starts the plugin's devices. The `options` are the plugin's own, such as `cpu_device_count` for the CPU.
    pub fn new(plugin: &Plugin, options: &[(&str, Setting)]) -> Result<Self> {
        let raw = sys::Client::new(plugin.api, options)?;
        let devices = raw.describe_devices()?.into_iter().map(|(id, kind)| Device { id, kind }).collect();
        Ok(Self { plugin: *plugin, platform: raw.platform()?, raw, devices })
    }

    /// Like [`new`](Self::new) without options, but has the CPU stand for as many devices as `module` needs.
    pub fn for_program(plugin: &Plugin, ir: &Ir, module: impl Into<Op>) -> Result<Self> {
        let needed = crate::program::device_count(ir, module.into())?;
        let client = Self::new(plugin, &[])?;
        if client.platform == "cpu" && client.devices.len() < needed {
            return Self::new(plugin, &[("cpu_device_count", Setting::Int(needed as i64))]);
        }
        Ok(client)
    }

    /// Its kind of device, such as `cpu` or `cuda`.
    pub fn platform(&self) -> &str {
        &self.platform
    }

    /// Its devices. A mesh numbers them in this order.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// Compiles the function `main` of `module`, which stays as it is.
    ///
    /// An argument or a result that has no sharding gets the one that propagation gives it.
    pub fn compile(&self, ir: &mut Ir, module: impl Into<Op>) -> Result<Executable> {
        let program = Program::new(ir, module.into(), self.plugin.stablehlo_version())?;
        let (needed, present) = (program.device_count, self.devices.len());
        ensure!(needed <= present, "the program is for {needed} devices, but the plugin has {present}");
        let ids: Vec<i32> = self.devices[..needed].iter().map(|device| device.id).collect();
        let raw = self.raw.compile(&program.artifact, &options::for_partitions(&ids))?;
        Executable::new(self.raw.clone(), raw, program)
    }
}
