//! Each transform must leave a random kernel valid, storing the same values, and loading from no further address.

use fastrand::Rng;
use smalti_ir::{Ir, Op, Result};
use smalti_triton::{tt, ttg};

use super::{generator, interpreter, launch, parse, print, seeds};
use crate::pipeline::{PipelineOptions, pipeline_loops};
use crate::target::Workgroup;
use crate::tensors::all;
use crate::{Arch, layouts, pointers, prepare};

/// Tells whether `transform` has changed the kernel, and the two could be compared.
fn check(source: &str, rng: &mut Rng, transform: fn(&mut Ir, Op) -> Result<()>) -> bool {
    let (mut ir, original) = parse(source);
    let changed = ir.clone_op(original);
    transform(&mut ir, changed).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let changed_text = print(&ir, changed);

    let mut has_compared = false;
    for _ in 0..3 {
        let (arguments, program_id) = launch(rng);
        let run = |module: Op| interpreter::run(&ir, module, &arguments, program_id, |_, _| false);
        // Where poison stands for a whole tensor, a sound transform may spread it further.
        let is_defined = |trace: &interpreter::Trace| trace.definitions.iter().all(|(_, tensor)| tensor.is_some());
        let Some(expected) = run(original).filter(is_defined) else { continue };
        let context = format!("with {arguments:?} and program {program_id}:\n{source}\nbecomes\n{changed_text}");
        let actual = run(changed).unwrap_or_else(|| panic!("no result {context}"));
        assert!(actual.stored == expected.stored, "other values {context}");
        assert!(actual.loaded_addresses.is_subset(&expected.loaded_addresses), "other loads {context}");
        has_compared = true;
    }
    has_compared && changed_text != print(&ir, original)
}

fn check_random_kernels(transform: fn(&mut Ir, Op) -> Result<()>) {
    let is_telling = |&seed: &u64| {
        let rng = &mut Rng::with_seed(seed);
        check(&generator::kernel(rng), rng, transform)
    };
    let telling = seeds(60).filter(is_telling).count();
    assert!(telling >= 5, "only {telling} kernels were changed and compared");
}

#[test]
fn splitting_pointers_keeps_the_addresses() {
    check_random_kernels(pointers::canonicalize_pointers);
}

#[test]
fn folding_comparisons_and_pruning_keep_the_results() {
    check_random_kernels(prepare::fold_true_comparisons);
}

#[test]
fn a_pipelined_loop_has_the_same_results_and_loads_nothing_past_its_end() {
    check_random_kernels(|ir, module| {
        let arch = Arch::Gfx942;
        let options = PipelineOptions {
            arch,
            stages: 2,
            most_stages: 16,
            global_prefetch: 1,
            local_prefetch: false,
            async_copy: false,
        };
        pipeline_loops(ir, module, options).map(drop)
    });
}

/// Blocks that each store a number, and then return or branch to later ones, as the bits of an argument say.
fn random_branches(rng: &mut Rng) -> String {
    let count = rng.usize(2..9);
    let mut text = "tt.func public @branches(%x0: i32, %b: i32, %out: !tt.ptr<i32>) {\n".to_owned();
    for block in 0..count {
        if block > 0 {
            text += &format!("^block{block}(%x{block}: i32):\n");
        }
        text += &format!(
            "%bit{block} = arith.constant {block} : i32
               %y{block} = arith.addi %x{block}, %bit{block} : i32
               tt.store %out, %y{block} : !tt.ptr<i32>
               %shifted{block} = arith.shrui %x0, %bit{block} : i32
               %c{block} = arith.trunci %shifted{block} : i32 to i1\n"
        );
        let [first, second] = [(); 2].map(|()| rng.usize(block + 1..count.max(block + 2)));
        text += &match rng.u8(..6) {
            kind if kind == 0 || block + 1 == count => "tt.return\n".to_owned(),
            1 => format!("cf.br ^block{first}(%y{block} : i32)\n"),
            _ => format!("cf.cond_br %c{block}, ^block{first}(%y{block} : i32), ^block{second}(%b : i32)\n"),
        };
    }
    text + "}"
}

#[test]
fn branches_become_conditionals_that_take_the_same_path() {
    let is_telling = |&seed: &u64| {
        let rng = &mut Rng::with_seed(seed);
        check(&random_branches(rng), rng, |ir, module| {
            prepare::flatten(ir, module)?;
            assert!(module.walk(ir).all(|op| op.successors(ir).is_empty()));
            Ok(())
        })
    };
    assert!(seeds(60).filter(is_telling).count() >= 50);
}

fn choose_layouts(ir: &mut Ir, module: Op) -> Result<()> {
    layouts::assign_defaults(ir, module, "hip:gfx1100", Workgroup::new(1, 32)?)?;
    layouts::propagate_layouts(ir, module)?;
    layouts::coalesce(ir, module)?;
    layouts::propagate_layouts(ir, module)
}

#[test]
fn layouts_fit_each_other_after_propagation() {
    check_random_kernels(choose_layouts);
}

#[test]
fn addresses_are_rematerialized_and_only_loaded_values_are_converted() {
    let (mut ir, module) = parse(
        "tt.func @transpose(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %q: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
           %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
           %rows = tt.reshape %range : tensor<1024xi32> -> tensor<32x32xi32>
           %columns = tt.trans %rows {order = array<i32: 1, 0>} : tensor<32x32xi32> -> tensor<32x32xi32>
           %ps = tt.splat %p : !tt.ptr<i32> -> tensor<32x32x!tt.ptr<i32>>
           %qs = tt.splat %q : !tt.ptr<i32> -> tensor<32x32x!tt.ptr<i32>>
           %from = tt.addptr %ps, %rows : tensor<32x32x!tt.ptr<i32>>, tensor<32x32xi32>
           %to = tt.addptr %qs, %columns : tensor<32x32x!tt.ptr<i32>>, tensor<32x32xi32>
           %x = tt.load %from : tensor<32x32x!tt.ptr<i32>>
           tt.store %to, %x : tensor<32x32x!tt.ptr<i32>>
           tt.return
         }",
    );
    choose_layouts(&mut ir, module).unwrap();
    let conversions = all::<ttg::ConvertLayoutOp>(&ir, module);
    assert_eq!(conversions.len(), 1, "{}", print(&ir, module));
    assert!(conversions[0].src(&ir).producer::<tt::LoadOp>(&ir).is_some());
}

/// A loop that moves its pointers on in so many `steps`, by each of two offsets in turn, and loads after every `nth`.
fn chain(steps: usize, nth: usize) -> String {
    let pointers = "tensor<64x!tt.ptr<i32>>";
    let mut body = String::new();
    for step in 1..=steps {
        body += &format!("%p{step} = tt.addptr %p{}, %offset{} : {pointers}, tensor<64xi32>\n", step - 1, step % 2);
        if step % nth == 0 {
            body += &format!("%x{step} = tt.load %p{step} : {pointers}\ntt.store %outs, %x{step} : {pointers}\n");
        }
    }
    format!(
        "tt.func public @chain(%a: i32, %b: i32, %p: !tt.ptr<i32>, %out: !tt.ptr<i32>) {{
           %zero = arith.constant 0 : i32
           %one = arith.constant 1 : i32
           %end = arith.constant 3 : i32
           %offset0 = tt.splat %a : i32 -> tensor<64xi32>
           %offset1 = tt.splat %b : i32 -> tensor<64xi32>
           %first = tt.splat %p : !tt.ptr<i32> -> {pointers}
           %outs = tt.splat %out : !tt.ptr<i32> -> {pointers}
           %last = scf.for %i = %zero to %end step %one iter_args(%p0 = %first) -> ({pointers}) : i32 {{
             {body}
             scf.yield %p{steps} : {pointers}
           }} {{tt.num_stages = 2 : i32}}
           tt.return
         }}"
    )
}

#[test]
fn a_long_chain_of_pointers_collapses_to_the_same_addresses() {
    for seed in 0..4 {
        assert!(check(&chain(141, 70), &mut Rng::with_seed(seed), pointers::collapse_long_chains));
    }
    let (mut ir, module) = parse(&chain(2000, 2000));
    pointers::collapse_long_chains(&mut ir, module).unwrap();
    assert_eq!(all::<tt::AddPtrOp>(&ir, module).len(), 3);
}

#[test]
fn the_passes_trace_a_chain_of_pointers_in_linear_work() {
    for nth in [1, 200] {
        let steps_back = |length: usize| {
            let (mut ir, module) = parse(&chain(length, nth));
            let before = crate::analysis::origins::STEP_COUNT.get();
            crate::compile(&mut ir, module, &crate::Options::new(Arch::Gfx942), &[crate::Output::Ttgir]).unwrap();
            crate::analysis::origins::STEP_COUNT.get() - before
        };
        let short = steps_back(200);
        let long = steps_back(400);
        assert!(short >= 200 && long <= short * 21 / 10, "{short} steps for 200 ops, and {long} for 400");
    }
}
