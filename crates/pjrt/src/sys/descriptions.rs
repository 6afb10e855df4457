//! What a plugin says about a device and about a compiled program.

use smalti_ir::Result;

use super::Api;
use super::api::text;
use super::calls::{
    DeviceDescriptionId, DeviceDescriptionKind, DeviceDescriptionProcessIndex, ExecutableGetCompiledMemoryStats, Handle,
};

/// A device of a client or of a topology.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// The plugin's number for it.
    pub id: i32,
    /// Its product, such as `NVIDIA H100`.
    pub kind: String,
    /// The index of the process that drives it.
    pub process: usize,
}

impl Device {
    /// # Safety
    /// `description` must be a live description of a device.
    pub(super) unsafe fn read(api: Api, description: Handle) -> Result<Self> {
        // SAFETY: the kind lives as long as the description.
        unsafe {
            let id = api.call(DeviceDescriptionId::default(), |call| call.description = description)?.id;
            let kind = api.call(DeviceDescriptionKind::default(), |call| call.description = description)?;
            let owner = api.call(DeviceDescriptionProcessIndex::default(), |call| call.description = description)?;
            Ok(Self { id, kind: text(kind.kind, kind.kind_size), process: owner.process as usize })
        }
    }
}

/// The bytes that a compiled program needs on each device, as XLA has planned them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// Its arguments.
    pub arguments: u64,
    /// Its results.
    pub results: u64,
    /// The results that take the place of a donated argument.
    pub aliased: u64,
    /// All other values.
    pub temporaries: u64,
    /// Its machine code.
    pub code: u64,
}

impl MemoryUse {
    /// # Safety
    /// `executable` must be a live `PJRT_Executable`.
    pub(super) unsafe fn read(api: Api, executable: Handle) -> Result<Self> {
        // SAFETY: the results are numbers.
        let found =
            unsafe { api.call(ExecutableGetCompiledMemoryStats::default(), |call| call.executable = executable)? };
        Ok(Self {
            arguments: found.arguments.cast_unsigned(),
            results: found.outputs.cast_unsigned(),
            aliased: found.aliased.cast_unsigned(),
            temporaries: found.temporaries.cast_unsigned(),
            code: found.code.cast_unsigned(),
        })
    }

    /// The bytes of its values together. Its machine code is not among them.
    pub fn total(&self) -> u64 {
        self.arguments + self.results + self.temporaries - self.aliased
    }
}
