//! From a module of the llvm dialect to machine code, with a second try where that may raise the occupancy.
//!
//! LLVM's scheduler gives up on an occupancy that its first guess misses, and then spends registers freely. So a kernel
//! that just misses room for a further workgroup is compiled again with a limit on its registers. The second result is
//! kept only if it reaches that occupancy and spills no more.

use smalti_gpu::llir::{self, LineTable};
use smalti_gpu::llvm;
use smalti_ir::{Dict, Ir, Op, Result, symbols};
use smalti_llvm::{Artifacts, Resources};

use crate::lower::add_attribute;
use crate::occupancy::SIMDS;
use crate::tensors::all;
use crate::{Options, Output, backend};

/// A kernel with at most this share more registers than a further workgroup leaves it is compiled again for those.
const REACHABLE_EXCESS: f64 = 0.5;

pub struct Job<'a> {
    pub name: &'a str,
    pub num_warps: u32,
    pub lds_bytes: u32,
    pub options: &'a Options,
    pub outputs: &'a [Output],
}

pub fn generate(ir: &mut Ir, module: Op, job: &Job<'_>) -> Result<Artifacts> {
    let denormals = if job.options.flush_denormals { "preserve-sign" } else { "ieee" };
    add_to_kernels(ir, module, "denormal-fp-math-f32", denormals);
    // The module's own attributes were for the lowering, and its name is not the kernel's.
    ir.set_discardable_attrs(module, Dict::EMPTY);
    for name in [symbols::NAME, symbols::VISIBILITY, "dlti"] {
        ir.remove_attr(module, name);
    }

    let mut artifacts = job.run_llvm(ir, module, job.options.waves_per_eu)?;
    if job.options.waves_per_eu == 0
        && let Some(first) = &artifacts.resources
        && let Some(waves) = job.waves_within_reach(first)
    {
        let tighter = job.run_llvm(ir, module, waves)?;
        let is_better = |second: &Resources| second.occupancy >= waves && second.vgpr_spills <= first.vgpr_spills;
        if tighter.resources.as_ref().is_some_and(is_better) {
            artifacts = tighter;
        }
    }
    if !job.outputs.contains(&Output::Resources) {
        artifacts.resources = None;
    }
    Ok(artifacts)
}

fn add_to_kernels(ir: &mut Ir, module: Op, name: &str, value: &str) {
    for function in all::<llvm::FuncOp>(ir, module) {
        if !function.body(ir).is_empty(ir) {
            add_attribute(ir, *function, name, value);
        }
    }
}

impl Job<'_> {
    /// Each SIMD is to hold so many `waves`, or any number for 0.
    fn run_llvm(&self, ir: &mut Ir, module: Op, waves: u32) -> Result<Artifacts> {
        if waves > 0 {
            add_to_kernels(ir, module, "amdgpu-waves-per-eu", &format!("{waves},{waves}"));
        }
        let lines = if self.options.line_info { LineTable::Dwarf } else { LineTable::None };
        let text = llir::to_text(ir, module, lines)?;
        backend::generate(&text, &format!("{}.ll", self.name), self.options, self.outputs)
    }

    /// The waves of a SIMD with which one more workgroup would fit, if LLVM may get by with their registers.
    fn waves_within_reach(&self, used: &Resources) -> Option<u32> {
        let arch = self.options.arch;
        let workgroups = arch.workgroups_by_waves(used.occupancy, self.num_warps) + 1;
        let waves = (workgroups * self.num_warps).div_ceil(SIMDS);
        let registers = arch.registers_for_waves(waves)?;

        let is_near =
            used.vgprs > registers && f64::from(used.vgprs) <= f64::from(registers) * (1.0 + REACHABLE_EXCESS);
        let has_lds = workgroups <= arch.workgroups_by_lds(self.lds_bytes + used.lds_bytes);
        (is_near && has_lds).then_some(waves)
    }
}
