//! Devices that are only described.

use smalti_ir::Result;

use super::api::slice;
use super::calls::*;
use super::{Api, Device, MemoryUse, Setting};

pub struct Topology {
    api: Api,
    handle: Handle,
}

// SAFETY: PJRT's objects may be used from any thread, and at once.
unsafe impl Send for Topology {}
unsafe impl Sync for Topology {}

impl Topology {
    pub fn new(api: Api, name: &str, options: &[(&str, Setting)]) -> Result<Self> {
        let options: Vec<NamedValue> = options.iter().map(|(name, value)| value.named(name)).collect();
        // SAFETY: the name and the options outlive the call.
        let created = unsafe {
            api.call(TopologyDescriptionCreate::default(), |call| {
                call.name = name.as_ptr();
                call.name_size = name.len();
                call.options = options.as_ptr();
                call.num_options = options.len();
            })?
        };
        Ok(Self { api, handle: created.topology })
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: the descriptions live as long as the topology.
        unsafe {
            let listed = self
                .api
                .call(TopologyDescriptionGetDeviceDescriptions::default(), |call| call.topology = self.handle)?;
            slice(listed.descriptions, listed.count)
                .iter()
                .map(|&description| Device::read(self.api, description))
                .collect()
        }
    }

    /// Compiles MLIR `code` with serialized `options`, and keeps only what that says about its memory.
    pub fn compile(&self, code: &[u8], options: &[u8]) -> Result<MemoryUse> {
        let program = Program::mlir(code);
        // SAFETY: the program and the options outlive the call.
        // The executable is ours, until the last call destroys it.
        unsafe {
            let compiled = self.api.call(Compile::default(), |call| {
                call.topology = self.handle;
                call.program = &program;
                call.options = options.as_ptr();
                call.options_size = options.len();
            })?;
            let memory = MemoryUse::read(self.api, compiled.executable);
            self.api.call(ExecutableDestroy::default(), |call| call.executable = compiled.executable)?;
            memory
        }
    }
}

impl Drop for Topology {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        _ = unsafe { self.api.call(TopologyDescriptionDestroy::default(), |call| call.topology = self.handle) };
    }
}
