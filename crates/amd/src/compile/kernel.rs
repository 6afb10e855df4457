//! What a compilation gives.

use smalti_ir::Error;
use smalti_llvm::Resources;

use crate::occupancy::SIMDS;
use crate::{Arch, Parameter};

/// Something that [`compile`](crate::compile()) can make.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Output {
    /// [`Kernel::ttgir`]
    Ttgir,
    /// [`Kernel::llir`]
    Llir,
    /// [`Kernel::amdgcn`]
    Amdgcn,
    /// [`Kernel::hsaco`]
    Hsaco,
    /// [`Kernel::resources`]
    Resources,
}

/// A compiled kernel. It has the outputs that were asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// The GPU.
    pub arch: Arch,
    /// The warps of a workgroup, whose threads all lie along x.
    pub num_warps: u32,
    /// The dynamic shared memory to launch it with.
    pub lds_bytes: u32,
    /// What it assumes of each argument, without the scratch pointers. A tensor descriptor is several arguments.
    pub parameters: Option<Vec<Parameter>>,
    /// What was done otherwise than asked, such as fewer stages.
    pub warnings: Vec<Error>,
    /// The TritonGPU IR.
    pub ttgir: Option<String>,
    /// The optimised LLVM IR.
    pub llir: Option<String>,
    /// The assembly.
    pub amdgcn: Option<String>,
    /// The code object.
    pub hsaco: Option<Vec<u8>>,
    /// Its registers and spills.
    pub resources: Option<Resources>,
}

impl Kernel {
    /// How many warps each SIMD can hold, by registers and shared memory. It needs [`Output::Resources`].
    ///
    /// Only whole workgroups count. If their warps do not spread evenly, this is the number on the fullest SIMD.
    pub fn occupancy(&self) -> Option<u32> {
        let resources = self.resources.as_ref()?;
        let groups_by_registers = self.arch.workgroups_by_waves(resources.occupancy, self.num_warps);
        let groups_by_lds = self.arch.workgroups_by_lds(self.lds_bytes + resources.lds_bytes);
        Some((groups_by_registers.min(groups_by_lds) * self.num_warps).div_ceil(SIMDS))
    }
}
