//! Random sharded programs compute the same values once they are partitioned.
//!
//! Each seed gives one program. The evaluator runs it whole, and then runs what each [`Route`] makes of it on simulated
//! devices. The results must be equal, with no tolerance: the generator sees to it that no sum depends on its order. A
//! failing program is shrunk, and printed as text that `smalti shard` and `smalti eval` take.
//!
//! `SMALTI_ROUNDS` is the number of programs, and `SMALTI_SEED` the first seed.

mod generator;
mod meshes;
mod reports;
mod routes;
mod shrink;
mod steps;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use generator::Generator;
use routes::{Fault, Route};
use smalti::Ir;
use smalti::passes::{PassManager, Pipeline};

/// How many failures are shrunk and shown.
const SHOWN: usize = 8;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn partitioned_programs_compute_the_same_values() {
    let first = setting("SMALTI_SEED", 0);
    let rounds = setting("SMALTI_ROUNDS", 500);
    let next = AtomicU64::new(first);
    let failures = Mutex::new(BTreeMap::new());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                loop {
                    let seed = next.fetch_add(1, Ordering::Relaxed);
                    if seed >= first + rounds {
                        break;
                    }
                    if let Some(failure) = first_failure(seed) {
                        failures.lock().unwrap().insert(seed, failure);
                    }
                }
            });
        }
    });

    let failures = failures.into_inner().unwrap();
    for (seed, (route, fault)) in &failures {
        println!("seed {seed}, {route:?}: {}", fault.to_string().lines().next().unwrap());
    }
    for (&seed, (route, fault)) in failures.iter().take(setting("SMALTI_SHOWN", SHOWN as u64) as usize) {
        let (text, fault) = shrink::shrink(&Generator::program(seed), *route, fault.clone());
        println!("\n// seed {seed}, {route:?}: {fault}\n{text}");
    }
    assert!(failures.is_empty(), "{} of {rounds} programs fail", failures.len());
}

/// Every program takes the route of `smalti shard --per-device`, and one of the others.
fn first_failure(seed: u64) -> Option<(Route, Fault)> {
    let text = Generator::program(seed);
    let ir = &mut Ir::new(&smalti::context());
    let module = ir.parse(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
    let original = routes::Original::run(ir, module).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
    let other = Route::OTHERS[seed as usize % Route::OTHERS.len()];
    [Route::Localize, other].into_iter().find_map(|route| Some((route, original.compare(ir, route).err()?)))
}

/// The faults that the property test is there for would go unseen if its programs were trivial.
#[test]
fn the_programs_have_every_kind_of_op_and_need_collectives() {
    let mut texts = String::new();
    for seed in 0..400 {
        let ir = &mut Ir::new(&smalti::context());
        let module = ir.parse(Generator::program(seed)).unwrap();
        texts += &ir.display(module).to_string();
        if seed < 100 {
            Route::Localize.partition(ir, module).unwrap();
            texts += &ir.display(module).to_string();
        }
    }
    let ops = "reshape sdy.reshard slice pad reverse convolution gather scatter dynamic_update_slice sort while top_k \
               manual_computation all_gather all_reduce all_to_all collective_permute";
    let others = r#"device_ids ":(1)2 bf16 f8E4M3FN f4E2M1FN complex quant.uniform xi1> xui8>"#;
    for wanted in ops.split_whitespace().chain(others.split_whitespace()) {
        assert!(texts.contains(wanted), "no program has {wanted}");
    }
}

/// Each file in `faults` was once partitioned wrongly, or refused. Most are too rare for a few hundred seeds to meet.
#[test]
fn programs_that_once_failed_are_right_on_every_route() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sharded_programs/faults")).unwrap();
    let paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(paths.len() > 20);
    for path in paths {
        let ir = &mut Ir::new(&smalti::context());
        let module = ir.parse(std::fs::read_to_string(&path).unwrap()).unwrap();
        let original = routes::Original::run(ir, module).unwrap();
        for route in [Route::Localize].into_iter().chain(Route::OTHERS) {
            original.compare(ir, route).unwrap_or_else(|fault| panic!("{}, {route:?}: {fault}", path.display()));
        }
    }
}

#[test]
fn the_report_counts_the_gather_of_a_reshape() {
    let ir = &mut Ir::new(&smalti::context());
    let module = ir.parse(include_str!("faults/reshape_no_traffic.mlir")).unwrap();
    assert_eq!(smalti::shard(ir, module).unwrap().traffic(), 3 * 4096 * 4);
}

#[test]
fn pieces_are_not_given_to_an_op_without_a_rule() {
    let ir = &mut Ir::new(&smalti::context());
    let module = ir.parse(include_str!("faults/top_k_not_legalised.mlir")).unwrap();
    let pipeline = Pipeline::parse(&smalti::pass_registry(), "sdy-convert-global-to-local").unwrap();
    let error = PassManager::new(pipeline).run(ir, module).unwrap_err();
    assert!(error.message().contains("'chlo.top_k': has sharded tensors and no sharding rule"), "{error}");
}
