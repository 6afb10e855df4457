//! Checks every fact that the analyses claim against the values that [random kernels](generator) really have.
//!
//! Each check is the definition of its fact, applied to the elements that the [`interpreter`] gives. Only what an
//! [`Assumption`] grants is exempt: an op that breaks it gives poison, about which anything may be claimed.

use fastrand::Rng;
use smalti_ir::{Ir, Op, Value};
use smalti_std::{arith, scf};
use smalti_triton::tt;

use super::alignment::{Alignment, Assumption, AxisInfo};
use super::ranges::{Range, Ranges};
use crate::testing::interpreter::{self, Promise, Trace, bits, pointee_bytes, sizes, unsigned, wrap};
use crate::testing::{generator, launch, parse, seeds};

const ASSUMPTIONS: [Assumption; 2] = [Assumption::Offsets, Assumption::ProgramIndex];

fn promise(assumption: Assumption) -> Promise {
    match assumption {
        Assumption::Offsets => |ir, op| {
            use arith::OpKind::{Addi, Divsi, Muli, Shli, Subi, Trunci};
            let may_overflow = matches!(arith::OpKind::of(ir, op), Some(Addi | Subi | Muli | Shli | Trunci | Divsi));
            op.is::<scf::ForOp>(ir) || may_overflow && bits(ir, op.results(ir)[0]) >= 32
        },
        Assumption::ProgramIndex => |ir, op| {
            let producers = || op.operands(ir).iter().filter_map(|value| value.defining_op(ir));
            let scales_id = op.is::<arith::MuliOp>(ir)
                && producers().any(|it| it.is::<tt::GetProgramIdOp>(ir))
                && producers().any(|it| it.is::<arith::ConstantOp>(ir));
            scales_id || op.is::<arith::AddiOp>(ir) && producers().any(|it| it.is::<tt::MakeRangeOp>(ir))
        },
    }
}

/// How many claims that could have been false have been checked, or the first that is.
type Verdict = Result<usize, String>;

fn describe(ir: &Ir, value: Value) -> String {
    match value.defining_op(ir) {
        Some(op) => format!("result {} of {}", value.position(ir), ir.display(op)),
        None => format!("block argument {}", value.position(ir)),
    }
}

/// `line` has the elements along one axis.
fn holds_along(line: &[i128], info: AxisInfo, unit: i128, bits: u32) -> bool {
    let is_contiguous = |group: &[i128]| group.windows(2).all(|pair| wrap(pair[0] + unit, bits) == pair[1]);
    let is_divisible = |group: &[i128]| group[0] % i128::from(info.divisibility) == 0;
    let is_constant = |group: &[i128]| group.iter().all(|&element| element == group[0]);
    line.chunks(info.contiguity as usize).all(|group| is_contiguous(group) && is_divisible(group))
        && line.chunks(info.constancy as usize).all(is_constant)
}

/// The non-negative `i1` is 1.
fn as_in_ranges(element: i128, bits: u32) -> i128 {
    if bits == 1 { unsigned(element, 1) } else { element }
}

fn check_alignment(ir: &Ir, alignment: &Alignment, trace: &Trace) -> Verdict {
    let mut claims = 0;
    for (value, tensor) in &trace.definitions {
        let Some(elements) = tensor else { continue };
        let facts = alignment.of(ir, *value);
        let sizes = sizes(ir, *value);
        let bits = bits(ir, *value);
        let mut holds = !facts.is_non_negative || elements.iter().all(|&element| as_in_ranges(element, bits) >= 0);
        for (axis, &size) in sizes.iter().enumerate() {
            let stride: usize = sizes[axis + 1..].iter().product();
            for first in (0..elements.len()).filter(|index| (index / stride).is_multiple_of(size)) {
                let line: Vec<i128> = (0..size).map(|step| elements[first + step * stride]).collect();
                holds &= holds_along(&line, facts.along(axis), pointee_bytes(ir, *value), bits);
            }
            claims += usize::from(facts.along(axis).contiguity > 1);
        }
        if !holds {
            return Err(format!("{facts:?} is false for {elements:?}, the {}", describe(ir, *value)));
        }
    }
    Ok(claims)
}

fn check_ranges(ir: &Ir, ranges: &Ranges, trace: &Trace) -> Verdict {
    let at_definitions = trace.definitions.iter().map(|(value, tensor)| (*value, tensor, ranges.of(ir, *value)));
    let at_uses = trace.uses.iter().map(|(user, value, tensor)| (*value, tensor, ranges.at(ir, *value, *user)));
    for (value, tensor, range) in at_definitions.chain(at_uses) {
        let is_inside = |&element: &i128| (range.low..=range.high).contains(&as_in_ranges(element, bits(ir, value)));
        if !tensor.as_deref().unwrap_or_default().iter().all(is_inside) {
            return Err(format!("{range:?} is false for {tensor:?}, the {}", describe(ir, value)));
        }
    }

    let mut decisions = 0;
    for (value, tensor) in &trace.definitions {
        let Some(outcome) = value.producer(ir).and_then(|compare| ranges.decide(ir, compare)) else { continue };
        if tensor.as_deref().unwrap_or_default().iter().any(|&element| (element != 0) != outcome) {
            return Err(format!("not all of {tensor:?} is {outcome}, the {}", describe(ir, *value)));
        }
        decisions += 1;
    }
    Ok(decisions)
}

/// Gives `check` a trace for each of several launches.
fn check_launches(
    source: &str,
    rng: &mut Rng,
    (ir, module): (&Ir, Op),
    promise: Promise,
    check: impl Fn(&Trace) -> Verdict,
) -> usize {
    let mut claims = 0;
    for _ in 0..3 {
        let (arguments, program_id) = launch(rng);
        let Some(trace) = interpreter::run(ir, module, &arguments, program_id, promise) else { continue };
        claims += check(&trace)
            .unwrap_or_else(|fault| panic!("{fault}\nwith {arguments:?} in program {program_id} of\n{source}"));
    }
    claims
}

#[test]
fn contiguity_divisibility_and_constancy_hold_in_random_kernels() {
    let mut claims = 0;
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let source = generator::kernel(rng);
        let (ir, module) = parse(&source);
        for assumption in ASSUMPTIONS {
            let alignment = Alignment::new(&ir, module, assumption);
            let check = |trace: &Trace| check_alignment(&ir, &alignment, trace);
            claims += check_launches(&source, rng, (&ir, module), promise(assumption), check);
        }
    }
    assert!(claims > 3000, "only {claims} values were claimed to be contiguous");
}

#[test]
fn ranges_hold_in_random_kernels() {
    let mut decisions = 0;
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let source = generator::kernel(rng);
        let (ir, module) = parse(&source);
        let ranges = Ranges::new(&ir, module);
        decisions +=
            check_launches(&source, rng, (&ir, module), |_, _| false, |trace| check_ranges(&ir, &ranges, trace));
    }
    assert!(decisions > 60, "only {decisions} comparisons were decided");
}

/// A kernel that has `%x: i32`, `%c: i1` and `%p`, a range of 8 in `%range`, and then `body`.
fn kernel(body: &str) -> (Ir, Op) {
    parse(&format!(
        "tt.func @f(%x: i32, %c: i1, %p: !tt.ptr<i32> {{tt.divisibility = 16 : i32}}) {{
           %range = tt.make_range {{start = 0 : i32, end = 8 : i32}} : tensor<8xi32>
           %xs = tt.splat %x : i32 -> tensor<8xi32>
           {body}
           tt.return
         }}"
    ))
}

/// Checks both analyses on `body`, with these values of `%x` and `%c`.
fn check_example(body: &str, x: i32, c: bool) {
    let (ir, module) = kernel(body);
    let run = |promise: Promise| interpreter::run(&ir, module, &[x.into(), c.into(), 1 << 20], 0, promise);
    check_ranges(&ir, &Ranges::new(&ir, module), &run(|_, _| false).unwrap()).unwrap();
    for assumption in ASSUMPTIONS {
        if let Some(trace) = run(promise(assumption)) {
            check_alignment(&ir, &Alignment::new(&ir, module, assumption), &trace).unwrap();
        }
    }
}

#[test]
fn a_group_that_has_wrapped_around_is_not_contiguous_once_it_is_widened() {
    let wrapping_i32 = "
        %negated = arith.subi %range, %xs : tensor<8xi32>
        %wide = arith.extsi %negated : tensor<8xi32> to tensor<8xi64>";
    check_example(wrapping_i32, i32::MIN + 3, false);
    let wrapping_i8 = "
        %bytes = arith.trunci %range : tensor<8xi32> to tensor<8xi8>
        %start = arith.constant dense<124> : tensor<8xi8>
        %offsets = arith.addi %bytes, %start : tensor<8xi8>
        %ps = tt.splat %p : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
        %pointers = tt.addptr %ps, %offsets : tensor<8x!tt.ptr<i32>>, tensor<8xi8>";
    check_example(wrapping_i8, 0, false);
}

#[test]
fn a_true_condition_is_negative_to_signed_ops() {
    let body = "
        %wide = arith.extsi %c : i1 to i32
        %zero = arith.constant 0 : i32
        %off = arith.trunci %zero : i32 to i1
        %least = arith.minsi %off, %c : i1
        %is_less = arith.cmpi slt, %c, %off : i1
        %other = arith.xori %c, %is_less : i1
        %is_greater = arith.cmpi sgt, %other, %c : i1
        llvm.intr.assume %is_greater : i1";
    check_example(body, 0, true);
}

#[test]
fn a_value_that_starts_as_poison_counts_for_the_links_that_it_feeds() {
    let body = "
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %poison = ub.poison : i32
        %r:2 = scf.for %i = %zero to %x step %one iter_args(%a = %poison, %b = %zero) -> (i32, i32) : i32 {
          %next = arith.select %c, %x, %a : i32
          scf.yield %next, %next : i32, i32
        }";
    check_example(body, 3, true);
}

#[test]
fn the_counter_of_an_unsigned_loop_can_be_negative() {
    let body = "
        %first = arith.constant 2147483647 : i32
        %one = arith.constant 1 : i32
        scf.for unsigned %i = %first to %x step %one : i32 {}";
    check_example(body, i32::MIN + 1, false);
}

#[test]
fn the_usual_addresses_and_masks_get_their_best_facts() {
    let (ir, module) = kernel(
        "%id = tt.get_program_id x : i32
         %eight = arith.constant 8 : i32
         %start = arith.muli %id, %eight : i32
         %starts = tt.splat %start : i32 -> tensor<8xi32>
         %offsets = arith.addi %starts, %range : tensor<8xi32>
         %ps = tt.splat %p : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
         %four = arith.constant dense<4> : tensor<8xi32>
         %pointers = tt.addptr %ps, %offsets : tensor<8x!tt.ptr<i32>>, tensor<8xi32>
         %mask = arith.cmpi slt, %offsets, %four : tensor<8xi32>
         %column = arith.remsi %offsets, %four : tensor<8xi32>",
    );
    let values: Vec<Value> = module.walk(&ir).flat_map(|op| op.results(&ir)).copied().collect();
    let &[.., pointers, mask, column] = &values[..] else { unreachable!() };
    for assumption in ASSUMPTIONS {
        let alignment = Alignment::new(&ir, module, assumption);
        let info = |value: Value| alignment.of(&ir, value).along(0);
        assert_eq!(info(pointers), AxisInfo { contiguity: 8, divisibility: 16, constancy: 1 });
        assert_eq!(info(mask), AxisInfo { contiguity: 1, divisibility: 1, constancy: 4 });
        assert_eq!(info(column), AxisInfo { contiguity: 4, divisibility: 4, constancy: 1 });
    }
    assert_eq!(Ranges::new(&ir, module).of(&ir, column), Range::new(-3, 3));
}
