//! The devices that this process can run programs on, alone or with others.

use std::ops::Range;
use std::sync::Arc;

use smalti_ir::{Ir, Op, Result, ensure};

use crate::executable::Share;
use crate::program::Program;
use crate::{Device, Executable, Job, Plugin, Setting, options, sys};

/// A plugin's devices. Clones are one client.
#[derive(Clone)]
pub struct Client {
    plugin: Plugin,
    raw: Arc<sys::Client>,
    platform: String,
    devices: Vec<Device>,
}

impl Client {
    /// Starts the plugin's devices. The `options` are the plugin's own, such as `cpu_device_count` for the CPU.
    pub fn new(plugin: &Plugin, options: &[(&str, Setting)]) -> Result<Self> {
        Self::of(plugin, sys::Client::new(plugin.api, options, None)?)
    }

    /// Like [`new`](Self::new), but with the devices of all processes of `job`. Each of them must call this.
    ///
    /// All then compile the same programs, upload the same whole tensors, and start the same runs in the same order.
    pub fn join(plugin: &Plugin, options: &[(&str, Setting)], job: &Job) -> Result<Self> {
        let place = [("node_id", Setting::Int(job.index as i64)), ("num_nodes", Setting::Int(job.count as i64))];
        let options = [options, &place].concat();
        let client = Self::of(plugin, sys::Client::new(plugin.api, &options, Some(job.store.clone()))?)?;
        let has_joined = |process| client.devices.iter().any(|device| device.process == process);
        ensure!((0..job.count).all(has_joined), "this plugin for {} cannot join several processes", client.platform);
        Ok(client)
    }

    fn of(plugin: &Plugin, raw: Arc<sys::Client>) -> Result<Self> {
        Ok(Self { plugin: plugin.clone(), platform: raw.platform()?, devices: raw.devices(), raw })
    }

    /// A client without options, of the [job in the environment](Job::from_environment) if there is one. The CPU stands
    /// for as many devices as `module` needs.
    pub fn for_program(plugin: &Plugin, ir: &Ir, module: impl Into<Op>) -> Result<Self> {
        let needed = crate::program::device_count(ir, module.into())?;
        let job = Job::from_environment()?;
        let alone = Self::new(plugin, &[])?;
        let mut options = Vec::new();
        if alone.platform == "cpu" {
            let own = needed.div_ceil(job.as_ref().map_or(1, |job| job.count));
            options.push(("cpu_device_count", Setting::Int(own as i64)));
        } else if job.is_none() {
            return Ok(alone);
        }
        // A client for GPUs takes most of their memory, so two cannot live together.
        drop(alone);
        match job {
            Some(job) => Self::join(plugin, &options, &job),
            None => Self::new(plugin, &options),
        }
    }

    /// Its kind of device, such as `cpu` or `cuda`.
    pub fn platform(&self) -> &str {
        &self.platform
    }

    /// Its devices, in all processes. A mesh numbers them in this order.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// Compiles the function `main` of `module`, which stays as it is.
    ///
    /// An argument or a result that has no sharding gets the one that propagation gives it.
    pub fn compile(&self, ir: &mut Ir, module: impl Into<Op>) -> Result<Executable> {
        let program = Program::new(ir, module.into(), self.plugin.stablehlo_version())?;
        let used = self.devices_for(program.device_count)?;
        let local: Vec<usize> = used.clone().filter(|&device| self.raw.is_local(device)).collect();
        ensure!(!local.is_empty(), "the program is for {} devices, none of which is in this process", used.len());
        let options = options::for_partitions(&self.devices[used.clone()]);
        let raw = self.raw.compile(&program.artifact, &options, &local)?;
        let shares = local.iter().map(|&device| Share { device, partition: device - used.start }).collect();
        Executable::new(self.raw.clone(), raw, program, shares)
    }

    /// The first `count` devices. A program for one device runs in each process by itself.
    fn devices_for(&self, count: usize) -> Result<Range<usize>> {
        let present = self.devices.len();
        ensure!(count <= present, "the program is for {count} devices, but the plugin has {present}");
        match (0..present).find(|&device| self.raw.is_local(device)) {
            Some(own) if count == 1 => Ok(own..own + 1),
            _ => Ok(0..count),
        }
    }
}
