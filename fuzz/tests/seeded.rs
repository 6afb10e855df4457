//! A short run of each fuzz target that needs no libFuzzer. Each input is a seed with a few changes.

use fastrand::Rng;

fn run(name: &str, rounds: usize) {
    let (target, mut rng) = (smalti_fuzz::target(name), Rng::with_seed(1));
    let seeds = (target.seeds)();
    let (mut accepted, mut findings) = (0, Vec::new());
    for _ in 0..rounds {
        let mut input = rng.choice(&seeds).unwrap().clone();
        for _ in 0..rng.u8(1..=2) {
            input = (target.mutate)(&mut rng, &input);
        }
        match target.try_check(&input) {
            Ok(is_accepted) => accepted += usize::from(is_accepted),
            Err(finding) => findings.push(format!("{finding}\n{}", String::from_utf8_lossy(&input))),
        }
    }
    assert!(findings.is_empty(), "{}", findings.join("\n\n"));
    assert!((rounds / 50..rounds).contains(&accepted), "{accepted} of {rounds} inputs were accepted");
}

#[test]
fn text() {
    run("text", 4000);
}

#[test]
fn bytecode() {
    run("bytecode", 4000);
}

#[test]
fn pipelines() {
    run("pipeline", 1000);
}

#[test]
fn op_definitions() {
    run("definitions", 1000);
}

#[test]
fn passes() {
    run("passes", 3000);
}
