//! From the compiler for AMD GPUs to the simulator, which know nothing of each other.

use smalti_ir::{Result, bail};

use crate::{amd, sim};

/// Loads a compiled kernel into the simulator, and gives its launch with the workgroups `grid`.
///
/// The simulator gets the code object. Only a kernel that was compiled without one is run as LLVM IR.
pub fn simulated(compiled: &amd::Kernel, grid: [u32; 3]) -> Result<(sim::Kernel, sim::Launch)> {
    let name = &compiled.name;
    let mut kernel = match (&compiled.hsaco, &compiled.amdgcn, &compiled.llir) {
        (Some(hsaco), ..) => sim::Kernel::load(hsaco, &format!("{name}.hsaco"), Some(name))?,
        (_, Some(assembly), _) => sim::Kernel::assemble(assembly, &format!("{name}.s"), Some(name))?,
        (.., Some(llir)) => sim::Kernel::parse(llir, &format!("{name}.ll"), compiled.arch.name())?,
        _ => bail!("to be simulated, the kernel must be compiled to 'hsaco', 'amdgcn' or 'llir'"),
    };
    for (index, parameter) in compiled.parameters.iter().flatten().enumerate() {
        if let Some(ty) = &parameter.number {
            kernel.declare(index, ty);
        }
    }
    let launch = sim::Launch::new(grid, compiled.num_warps.saturating_mul(kernel.wave_size()), compiled.lds_bytes);
    Ok((kernel, launch))
}
