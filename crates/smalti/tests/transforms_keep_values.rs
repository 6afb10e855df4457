//! Transforms keep what random arith and scf programs compute, by an interpreter that shares nothing with the folders.

mod random_programs;

use fastrand::Rng;
use random_programs::{Generator, evaluate};
use smalti::Ir;
use smalti::passes::{PassManager, Pipeline, Verification};

const PIPELINES: &[&str] = &[
    "canonicalize",
    "cse",
    "sccp",
    "canonicalize{top-down=false region-simplify=aggressive cse-between-iterations=true}",
    "remove-dead-values,loop-invariant-code-motion,control-flow-sink,trivial-dce",
    "inline,sccp,cse,canonicalize",
];

#[test]
fn transforms_keep_the_values_of_random_programs() {
    let rounds = std::env::var("SMALTI_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let (cx, registry) = (smalti::context(), smalti::pass_registry());
    let mut changed = vec![0; PIPELINES.len()];
    for seed in 0..rounds {
        let (mut ir, mut rng) = (Ir::new(&cx), Rng::with_seed(seed));
        let text = Generator::module(&mut rng);
        let original = ir.parse(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        let inputs: Vec<Vec<u64>> = (0..6).map(|_| Generator::inputs(&mut rng)).collect();
        let wanted: Vec<_> = inputs.iter().map(|inputs| evaluate(&ir, original, inputs)).collect();

        for (pipeline, changed) in PIPELINES.iter().zip(&mut changed) {
            let module = ir.clone_op(original);
            let mut manager =
                PassManager::new(Pipeline::parse(&registry, pipeline).unwrap()).verifying(Verification::AfterEachPass);
            manager.run(&mut ir, module).unwrap_or_else(|error| panic!("seed {seed}, {pipeline}: {error}\n{text}"));
            let actual: Vec<_> = inputs.iter().map(|inputs| evaluate(&ir, module, inputs)).collect();
            assert_eq!(
                actual,
                wanted,
                "seed {seed}, {pipeline}, inputs {inputs:?}:\n{}\nbecame\n{}",
                ir.display(original),
                ir.display(module)
            );
            *changed += u64::from(module.walk(&ir).count() != original.walk(&ir).count());
        }
    }
    assert!(changed.iter().all(|&changed| changed * 2 > rounds), "the passes must have work to do: {changed:?}");
}
