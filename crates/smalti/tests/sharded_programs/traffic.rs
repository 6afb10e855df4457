//! The per-device program has just the collectives that each case in `traffic` announces, and computes the same values.
//!
//! Cases are split at `// -----`. The line `// SENDS:` lists the kind and the result of each collective, in any order.

use smalti::{Ir, Op};

use crate::routes::{Original, Route};

const COLLECTIVES: [&str; 5] = ["all_gather", "all_reduce", "all_to_all", "collective_permute", "reduce_scatter"];

fn collectives(ir: &Ir, module: Op) -> Vec<String> {
    let mut found = Vec::new();
    for op in module.walk(ir) {
        let kind = op.name(ir).trim_start_matches("stablehlo.");
        if COLLECTIVES.contains(&kind) {
            let ty = op.results(ir)[0].ty(ir).display(ir).to_string();
            found.push(format!("{kind} {}", ty.trim_start_matches("tensor<").trim_end_matches('>')));
        }
    }
    found.sort();
    found
}

fn announced(case: &str) -> Vec<&str> {
    let line = case.lines().find_map(|line| line.strip_prefix("// SENDS: ")).unwrap();
    let mut list: Vec<&str> = line.split(", ").filter(|&entry| entry != "nothing").collect();
    list.sort_unstable();
    list
}

#[test]
fn programs_send_what_they_announce() {
    let mut failures = Vec::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sharded_programs/traffic")).unwrap() {
        for case in std::fs::read_to_string(file.unwrap().path()).unwrap().split("// -----") {
            let title = case.trim_start().lines().next().unwrap();
            let ir = &mut Ir::new(&smalti::context());
            let module = ir.parse(case).unwrap_or_else(|error| panic!("{title}\n{error}"));
            if let Err(fault) = Original::run(ir, module).unwrap().compare(ir, Route::Localize) {
                failures.push(format!("{title}\n{fault}"));
                continue;
            }
            Route::Localize.partition(ir, module).unwrap();
            let found = collectives(ir, module);
            if found != announced(case) {
                failures.push(format!("{title}\nsends {found:?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
