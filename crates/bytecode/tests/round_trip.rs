//! What is written reads back the same, and what is damaged is refused.

#[path = "../../ir/tests/random_values/mod.rs"]
mod random_values;

use random_values::Random;
use smalti_bytecode::{Header, NEWEST_VERSION, WriteOptions, read, write};
use smalti_ir::{Context, Ir, Op, Value};

const PROGRAM: &str = include_str!("program.mlir");

fn new_ir() -> Ir {
    let cx = Context::new();
    cx.allow_unregistered_dialects(true);
    Ir::new(&cx)
}

fn text(ir: &Ir, module: Op) -> String {
    ir.display(module).with_locations().to_string()
}

fn bytecode(source: &str, options: &WriteOptions) -> Vec<u8> {
    let mut ir = new_ir();
    let module = ir.parse(source).unwrap();
    write(&ir, module, options).unwrap()
}

#[test]
fn every_version_reads_back() {
    let mut ir = new_ir();
    let module = ir.parse(PROGRAM).unwrap();
    for (version, for_older_readers) in (0..=NEWEST_VERSION).flat_map(|version| [(version, false), (version, true)]) {
        let mut options = WriteOptions::for_version(version);
        options.for_older_readers = for_older_readers;
        let (bytes, mut other) = (write(&ir, module, &options).unwrap(), new_ir());
        assert_eq!(Header::read(&bytes).unwrap().version, version);
        let copy = read(&mut other, &bytes).unwrap();
        assert_eq!(text(&other, copy), text(&ir, module));
    }
}

#[test]
fn random_attributes_read_back() {
    let mut ir = new_ir();
    let (cx, module) = (ir.context().clone(), ir.parse("module {}").unwrap());
    for seed in 0..1000 {
        let mut random = Random::new(&cx, seed);
        let (attr, loc) = (random.attr(3), random.loc(2));
        ir.set_attr(module, "test.value", attr);
        ir.set_loc(module, loc);
        let bytes = write(&ir, module, &WriteOptions::default()).unwrap();
        let copy = read(&mut ir, &bytes).unwrap();
        assert_eq!((copy.attr(&ir, "test.value"), copy.loc(&ir)), (Some(attr), loc), "{}", attr.display(&cx));
    }
}

fn values(ir: &Ir, module: Op) -> Vec<Value> {
    let blocks = |op: Op| op.regions(ir).iter().flat_map(|region| region.blocks(ir));
    module
        .walk(ir)
        .flat_map(|op| op.results(ir).iter().chain(blocks(op).flat_map(|block| block.arguments(ir))))
        .copied()
        .collect()
}

/// For each value, the place of each use: its op's in a walk, and its own among the operands.
fn use_lists(ir: &Ir, module: Op) -> Vec<Vec<(usize, usize)>> {
    let rank = |op| module.walk(ir).position(|other| other == op).unwrap();
    values(ir, module).iter().map(|value| value.uses(ir).map(|used| (rank(used.op), used.index)).collect()).collect()
}

#[test]
fn use_lists_keep_their_order() {
    let many_uses = format!("%0 = \"test.make\"() : () -> i1\n{}", "\"test.use\"(%0) : (i1) -> ()\n".repeat(20));
    let mut rng = fastrand::Rng::with_seed(5);
    for round in 0..100 {
        let mut ir = new_ir();
        let module = ir.parse([PROGRAM, &many_uses][round % 2]).unwrap();
        for value in values(&ir, module) {
            let mut order: Vec<_> = (0..value.uses(&ir).count()).collect();
            let moved = rng.usize(..=order.len());
            rng.shuffle(&mut order[..moved]);
            ir.shuffle_uses(value, &order).unwrap();
        }
        let bytes = write(&ir, module, &WriteOptions::default()).unwrap();
        let copy = read(&mut ir, &bytes).unwrap();
        assert_eq!(use_lists(&ir, copy), use_lists(&ir, module));
    }
}

#[test]
fn properties_of_unknown_ops_need_version_5() {
    let mut ir = new_ir();
    let module = ir.parse(r#""test.op"() <{size = 4}> : () -> ()"#).unwrap();
    let bytes = write(&ir, module, &WriteOptions::for_version(5)).unwrap();
    let copy = read(&mut ir, &bytes).unwrap();
    assert_eq!(text(&ir, copy), text(&ir, module));
    assert!(write(&ir, module, &WriteOptions::for_version(4)).unwrap_err().message().contains("need version 5"));
}

#[test]
fn an_op_that_uses_outer_values_cannot_be_a_file() {
    let mut ir = new_ir();
    let module = ir.parse(PROGRAM).unwrap();
    let user = module.walk(&ir).find(|op| op.name(&ir) == "test.use").unwrap();
    assert!(write(&ir, user, &WriteOptions::default()).unwrap_err().message().contains("uses a value"));
}

#[test]
fn newer_versions_and_unknown_dialects_are_named() {
    let mut bytes = bytecode(PROGRAM, &WriteOptions::default());
    let error = read(&mut Ir::new(&Context::new()), &bytes).unwrap_err();
    assert!(error.message().contains("'test."), "{error}");
    bytes[4] = 7 << 1 | 1;
    assert!(read(&mut new_ir(), &bytes).unwrap_err().message().contains("version 7, but the newest known is 6"));
}

#[test]
fn every_truncation_is_refused_with_its_offset() {
    let bytes = bytecode(PROGRAM, &WriteOptions::default());
    for length in 0..bytes.len() {
        let error = read(&mut new_ir(), &bytes[..length]).unwrap_err();
        assert!(error.message().starts_with("bytecode at byte "), "{error}");
    }
}

#[test]
fn damage_never_panics_and_leaves_nothing_behind() {
    let files = [0, 3, 6].map(|version| bytecode(PROGRAM, &WriteOptions::for_version(version)));
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(11), 0);
    for round in 0..9000 {
        let (mut bytes, mut ir) = (files[round % files.len()].clone(), new_ir());
        for _ in 0..rng.u8(1..3) {
            let (place, other) = (rng.usize(..bytes.len() - 9), rng.usize(..bytes.len()));
            match rng.u8(..6) {
                0 => bytes[place] = rng.u8(..),
                1 => bytes[place] ^= 1 << rng.u8(..8),
                2 => bytes.swap(place, other),
                3 => bytes[place..place + 9].copy_from_slice(&[0, 255, 255, 255, 255, 255, 255, 255, rng.u8(..)]),
                _ => bytes[place] = rng.u8(..24) << 1 | 1,
            }
        }
        match read(&mut ir, &bytes) {
            Ok(module) => {
                assert!(write(&ir, module, &WriteOptions::default()).is_ok() && !text(&ir, module).is_empty())
            }
            Err(_) => {
                assert_eq!(ir.op_count(), 0);
                refused += 1;
            }
        }
    }
    assert!(refused > 4500, "{refused}");
}
