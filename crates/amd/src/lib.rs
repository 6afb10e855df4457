//! Compiles Triton kernels for AMD GPUs: the passes from Triton IR to LLVM IR, and [`compile`], which runs them and
//! LLVM.
//!
//! A kernel goes through these modules in order. `analysis` serves them all.
//!
//! | Module | Job |
//! |---|---|
//! | `prepare` | Makes one function of structured control flow, which reaches memory through pointers |
//! | `pointers` | Splits addresses into a base and offsets, and later chooses buffer instructions |
//! | `layouts` | Decides which thread holds which element |
//! | `pipeline`, `schedule` | Run loads ahead of their iteration, and order the work of a loop |
//! | `lds`, `barriers` | Place buffers in shared memory, and keep accesses from racing |
//! | `lower` | Writes what one thread does, in the llvm dialect |
//! | `backend`, [`waits`] | Run LLVM, and check its machine code |

mod analysis;
mod backend;
mod barriers;
mod compile;
mod edit;
mod kind;
mod layouts;
mod lds;
mod lower;
mod matrix_cores;
mod occupancy;
mod options;
mod parameters;
pub mod passes;
mod pipeline;
mod pointers;
mod prepare;
mod releases;
mod schedule;
mod target;
mod tensors;
#[cfg(test)]
mod testing;
pub mod waits;

pub use backend::translate_to_asm;
pub use compile::{Kernel, Output, compile};
pub use options::Options;
pub use parameters::Parameter;
use smalti_gpu::llir::{self, LineTable};
use smalti_ir::{Context, Ir, Op, Result};
pub use smalti_triton::amdg::SchedHint;
pub use target::Arch;

/// Registers in `cx` the dialects that kernels and these passes use.
pub fn load_dialects(cx: &Context) -> Result<()> {
    use smalti_gpu::{gpu, llvm, rocdl};
    use smalti_std::{arith, cf, math, scf, ub};
    use smalti_triton::{amdg, tt, ttg};
    let upstream =
        [&arith::DIALECT, &cf::DIALECT, &math::DIALECT, &scf::DIALECT, &ub::DIALECT, &gpu::DIALECT, &llvm::DIALECT];
    for dialect in upstream.into_iter().chain([&rocdl::DIALECT, &tt::DIALECT, &ttg::DIALECT, &amdg::DIALECT]) {
        cx.register(dialect)?;
    }
    Ok(())
}

/// The LLVM IR of `module`, as [`passes::TO_LLVMIR`] and the passes after it leave it.
///
/// An op, type or attribute that cannot be translated is an error that names it.
pub fn to_llvm_ir(ir: &Ir, module: impl Into<Op>) -> Result<String> {
    let module = module.into();
    ir.verify(module)?;
    llir::to_text(ir, module, LineTable::Dwarf)
}
