//! Times reading a problem from each program that is named, and solving it again with its largest axis at other sizes.

use std::path::Path;
use std::time::{Duration, Instant};

use smalti_ir::{Context, Ir, Result, error};
use smalti_plan::{Choice, Problem};

const SOLVES: usize = 600;

fn main() -> Result<()> {
    println!("| Program | Values | Reading, ms | Solving, ms: mean | Median | Worst |\n|---|--:|--:|--:|--:|--:|");
    // Cargo adds `--bench`.
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        measure(Path::new(&path))?;
    }
    Ok(())
}

fn measure(path: &Path) -> Result<()> {
    let cx = Context::new();
    let hlo = [&smalti_stablehlo::stablehlo::DIALECT, &smalti_stablehlo::chlo::DIALECT];
    for dialect in [&smalti_std::func::DIALECT, &smalti_shardy::DIALECT].into_iter().chain(hlo) {
        cx.register(dialect)?;
    }
    let mut ir = Ir::new(&cx);
    let module = ir.parse(std::fs::read(path).map_err(|why| error!("cannot read {}: {why}", path.display()))?)?;
    let start = Instant::now();
    let problem = Problem::new(&ir, module)?;
    let reading = start.elapsed();

    let meshes = problem.meshes();
    let axes = meshes.meshes.iter().take(1).flat_map(|mesh| mesh.axes());
    let largest = axes.max_by_key(|&axis| meshes.axes[axis].size).ok_or_else(|| error!("the program has no axis"))?;
    let size = meshes.axes[largest].size;
    let mut times = Vec::new();
    for size in [1, 2, 4].map(|divisor| (size / divisor).max(1)).into_iter().cycle().take(SOLVES) {
        let mut choice = Choice::as_traced(&problem);
        choice.resize(largest, size);
        let start = Instant::now();
        drop(problem.solve(&choice)?);
        times.push(start.elapsed());
    }
    times.sort();
    let mean = times.iter().sum::<Duration>() / SOLVES as u32;
    let [reading, mean, median, worst] =
        [reading, mean, times[SOLVES / 2], times[SOLVES - 1]].map(|time| 1e3 * time.as_secs_f64());
    let name = path.file_stem().unwrap_or_default().display();
    println!("| `{name}` | {} | {reading:.0} | {mean:.2} | {median:.2} | {worst:.2} |", problem.nodes().count());
    Ok(())
}
