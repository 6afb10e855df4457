//! What each compilation uses of the GPU.

use serde_json::{Value, json};

use super::Job;
use crate::compile::{aligned, cell};

fn entry(job: &Job<'_>) -> Value {
    let options = &job.configuration.options;
    let mut entry = json!({
        "input": job.input.name,
        "arch": options.arch.name(),
        "num_warps": job.kernel().map_or(options.num_warps, |kernel| kernel.num_warps),
        "num_stages": options.num_stages,
        "waves_per_eu": options.waves_per_eu,
        "mfma_size": options.matrix_instr_nonkdim,
        "kpack": options.kpack,
    });
    let more = match (job.outcome.get(), job.kernel().and_then(|kernel| Some((kernel, kernel.resources.as_ref()?)))) {
        (_, Some((kernel, resources))) => json!({
            "name": kernel.name,
            "output": job.written.as_ref().map(|path| path.to_string_lossy()),
            "threads": kernel.num_warps * kernel.arch.warp_size(),
            "lds_bytes": kernel.lds_bytes,
            "vgprs": resources.vgprs,
            "agprs": resources.agprs,
            "sgprs": resources.sgprs,
            "vgpr_spills": resources.vgpr_spills,
            "sgpr_spills": resources.sgpr_spills,
            "scratch_bytes": resources.scratch_bytes,
            "occupancy": kernel.occupancy(),
            "warnings": kernel.warnings.iter().map(|warning| warning.message()).collect::<Vec<_>>(),
        }),
        (Some(Err(error)), _) => json!({ "error": error.message() }),
        _ => json!({}),
    };
    if let (Value::Object(entry), Value::Object(more)) = (&mut entry, more) {
        entry.extend(more);
    }
    if let Some(profile) = job.profile() {
        entry["cycles"] = json!(profile.cycles);
        entry["seconds"] = json!(profile.seconds);
        entry["bound"] = json!(profile.bound);
    }
    entry
}

/// An object for one compilation, and a list for several.
pub fn json(jobs: &[Job<'_>]) -> String {
    format!("{:#}\n", if let [only] = jobs { entry(only) } else { jobs.iter().map(entry).collect() })
}

/// `names_files` is for several files that may hold one kernel with other constants.
fn row(job: &Job<'_>, names_files: bool) -> Vec<String> {
    let name = match job.kernel() {
        Some(kernel) if !names_files => &kernel.name,
        _ => &job.input.name,
    };
    let name = cell(name);
    let target = [&[job.configuration.options.arch.to_string()][..], &job.configuration.labels].concat().join(" ");
    let Some(kernel) = job.kernel() else { return vec![name, target, "failed".to_owned()] };
    let registers = kernel
        .resources
        .iter()
        .flat_map(|used| [used.vgprs, used.agprs, used.sgprs, used.vgpr_spills + used.sgpr_spills]);
    let numbers = [kernel.num_warps, kernel.lds_bytes].into_iter().chain(registers).chain(kernel.occupancy());
    let mut cells: Vec<String> = [name, target].into_iter().chain(numbers.map(|number| number.to_string())).collect();
    if let Some(profile) = job.profile() {
        cells.extend([profile.cycles.to_string(), format!("{:.2}", 1e6 * profile.seconds), profile.bound.to_string()]);
    }
    cells
}

pub fn table(jobs: &[Job<'_>]) -> String {
    let names_files = jobs.iter().any(|job| job.launch.is_some() && job.input.name != jobs[0].input.name);
    let rows: Vec<Vec<String>> = jobs.iter().map(|job| row(job, names_files)).collect();
    let headings = ["Kernel", "Target", "Warps", "LDS bytes", "VGPRs", "AGPRs", "SGPRs", "Spills", "Waves per SIMD"];
    let headings = headings.into_iter().chain(["Modelled cycles", "Time, us", "Bound by"]);
    let headings = headings.take(rows.iter().map(Vec::len).max().unwrap_or(0)).map(String::from).collect();
    aligned(headings, rows)
}
