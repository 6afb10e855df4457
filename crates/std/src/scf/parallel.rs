//! The custom forms and checks of the parallel loops.

use smalti_ir::def::Group;
use smalti_ir::interfaces::Repair;
use smalti_ir::text::{Argument, Delimiter, Operand, Parser, Printer, Tok};
use smalti_ir::{Builder, DYNAMIC, Definition, Ir, Op, OpState, OpView, Place, Result, Type, Value, bail, ensure};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, constant_value, pattern};

use super::syntax::{parse_assignments, parse_body, parse_flag, print_assignments, print_body, print_result_list};
use super::{ExecuteRegionOp, ForallOp, InParallelOp, ParallelOp, ReduceOp, ReduceReturnOp, end_of};
use crate::check::types_match;

const SEGMENTS: &str = "operandSegmentSizes";
const STATIC_LISTS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

/// Reads `(%i, %j)`.
fn parse_counters(parser: &mut Parser<'_>) -> Result<Vec<Argument>> {
    parser.collect(Delimiter::Paren, Parser::untyped_argument)
}

/// Reads `= (...) to (...) step (...)`, with `list` for each part.
fn parse_ranges<T>(parser: &mut Parser<'_>, mut list: impl FnMut(&mut Parser<'_>) -> Result<T>) -> Result<[T; 3]> {
    let lower = parser.expect(Tok::Equal).and_then(|()| list(parser))?;
    let upper = parser.expect_keyword("to").and_then(|()| list(parser))?;
    Ok([lower, upper, parser.expect_keyword("step").and_then(|()| list(parser))?])
}

/// Resolves the three groups of indices and the values that have the result types.
fn resolve_groups(
    parser: &mut Parser<'_>,
    state: &mut OpState,
    indices: [&[Operand]; 3],
    inits: &[Operand],
) -> Result<()> {
    indices
        .iter()
        .try_for_each(|group| parser.resolve_all(group, &vec![Type::INDEX; group.len()], &mut state.operands))?;
    parser.resolve_all(inits, &state.result_types, &mut state.operands)?;
    state.set_attr(parser, SEGMENTS, parser.segment_sizes(indices.iter().chain([&inits]).map(|group| group.len())));
    Ok(())
}

fn print_group(printer: &mut Printer<'_>, opening: &str, values: &[Value]) {
    printer.write(opening);
    printer.values(values);
    printer.write(")");
}

pub fn parse_parallel(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    parse_flag(parser, state, "unsigned", "unsignedCmp");
    let mut counters = parse_counters(parser)?;
    let ranges = parse_ranges(parser, |parser| parser.operands(Delimiter::Paren))?;
    let inits = if parser.eat_keyword("init") { parser.operands(Delimiter::Paren)? } else { Default::default() };
    state.result_types = parser.optional_arrow_types()?;
    resolve_groups(parser, state, ranges.each_ref().map(|group| &group[..]), &inits)?;
    parse_body(parser, state, &mut counters, std::iter::repeat(Type::INDEX))?;
    parser.attr_dict(state)
}

pub fn print_parallel(printer: &mut Printer<'_>, op: ParallelOp) {
    let ir = printer.ir();
    print_group(printer, if op.unsigned_cmp(ir) { " unsigned (" } else { " (" }, op.region(ir).arguments(ir));
    print_group(printer, " = (", op.lower_bound(ir));
    print_group(printer, " to (", op.upper_bound(ir));
    print_group(printer, " step (", op.step(ir));
    if !op.init_vals(ir).is_empty() {
        print_group(printer, " init (", op.init_vals(ir));
    }
    printer.optional_arrow_types(op.result_types(ir));
    print_body(printer, " ", op.region(ir), true);
    printer.attr_dict(*op, &[SEGMENTS, "unsignedCmp"]);
}

fn check_counters(ir: &Ir, counters: &[Value], rank: usize) -> Result<()> {
    ensure!(
        counters.len() == rank && ir.types_of(counters).all(|ty| ty == Type::INDEX),
        "its body must take {rank} counters of type index"
    );
    Ok(())
}

fn is_backward(ir: &Ir, step: Value) -> bool {
    constant_value(ir, step).and_then(|step| step.as_int(ir)).is_some_and(|step| step <= 0)
}

/// A step below one is an error only if the loop runs, but the verifier refuses it once it is a constant. As the
/// result of a region it is as unknown as before the transform.
pub static HIDE_STEPS: Repair = Repair(|ir, op| {
    let steps = op.group_range(ir, Group::Operand(2)).unwrap_or_default();
    let loc = op.loc(ir);
    for index in steps {
        let step = op.operands(ir)[index];
        if is_backward(ir, step) {
            let hidden = ExecuteRegionOp::builder(&mut Builder::at(ir, Place::Before(op)).with_loc(loc))
                .result_types(&[Type::INDEX])
                .region(&[], |b, _| super::yield_(b, &[step]).map(drop))
                .value()?;
            ir.set_operand(op, index, hidden);
        }
    }
    Ok(())
});

/// As in MLIR, only the custom form makes sure that there are as many bounds as steps.
pub fn verify_parallel(ir: &Ir, op: ParallelOp) -> Result<()> {
    let rank = op.step(ir).len();
    ensure!(rank > 0, "needs at least one loop");
    ensure!(!op.step(ir).iter().any(|&step| is_backward(ir, step)), "its steps must be positive");
    check_counters(ir, op.region(ir).arguments(ir), rank)?;
    let Some(reduce) = end_of(ir, op.region(ir)).filter(|end| end.is::<ReduceOp>(ir)) else {
        bail!("its body must end with 'scf.reduce'")
    };
    let results = op.results(ir);
    let reductions = reduce.regions(ir).len();
    ensure!(reductions == results.len(), "has {} results but {reductions} reductions", results.len());
    types_match(ir, ("its operands", reduce.operands(ir)), ("the loop's results", results))
        .map_err(|error| reduce.blame(ir, error))?;
    types_match(ir, ("its initial values", op.init_vals(ir)), ("its results", results))
}

/// With no regions before it, the dictionary of attributes would be read as one.
pub fn has_only_attrs(ir: &Ir, op: ReduceOp) -> bool {
    op.reductions(ir).is_empty() && !op.discardable_attrs(ir).is_empty()
}

pub fn verify_reduce(ir: &Ir, op: ReduceOp) -> Result<()> {
    ensure!(op.reductions(ir).len() == op.operands(ir).len(), "needs one region for each operand");
    for (index, (&region, &operand)) in op.reductions(ir).iter().zip(op.operands(ir)).enumerate() {
        types_match(
            ir,
            (&format!("the arguments of region #{index}"), region.arguments(ir)),
            ("two such operands", &[operand; 2]),
        )?;
        ensure!(
            end_of(ir, region).is_some_and(|end| end.is::<ReduceReturnOp>(ir)),
            "region #{index} must end with 'scf.reduce.return'"
        );
    }
    Ok(())
}

pub fn verify_reduce_return(ir: &Ir, op: Op) -> Result<()> {
    let first = op.parent_block(ir).and_then(|block| block.arguments(ir).get(..1));
    first.map_or(Ok(()), |first| types_match(ir, ("its operands", op.operands(ir)), ("the region's inputs", first)))
}

pub static DROP_EMPTY: Canonical = Canonical(&[pattern!(drop_empty_loop)]);

fn drop_empty_loop(rewriter: &mut Rewriter<'_>, op: ParallelOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let number = |value| constant_value(ir, value)?.as_int(ir).filter(|&bound| bound >= 0 || !op.unsigned_cmp(ir));
    let is_empty = |(&lower, &upper): (&Value, &Value)| {
        lower == upper || number(lower).zip(number(upper)).is_some_and(|(lower, upper)| lower >= upper)
    };
    if !op.lower_bound(ir).iter().zip(op.upper_bound(ir)).any(is_empty) {
        return Ok(Outcome::Unchanged);
    }
    let inits = op.init_vals(ir).to_vec();
    rewriter.replace(op, &inits).map(|()| Outcome::Changed)
}

/// Reads `(4, %n)`: the numbers, with a placeholder for each operand, and the operands.
fn parse_mixed(parser: &mut Parser<'_>) -> Result<(Vec<i64>, Vec<Operand>)> {
    let mut operands = Vec::new();
    let item = |parser: &mut Parser<'_>| match parser.peek() {
        Tok::Value => parser.operand().map(|operand| operands.push(operand)).map(|()| DYNAMIC),
        _ => parser.integer(),
    };
    Ok((parser.collect(Delimiter::Paren, item)?, operands))
}

fn print_mixed(printer: &mut Printer<'_>, opening: &str, (numbers, operands): (&[i64], &[Value])) {
    let mut operands = operands.iter();
    printer.write(opening);
    printer.list(numbers, |printer, &number| match (number == DYNAMIC).then(|| operands.next()).flatten() {
        Some(&operand) => printer.value(operand),
        None => printer.int(number),
    });
    printer.write(")");
}

impl ForallOp {
    fn ranges(self, ir: &Ir) -> [(&[i64], &[Value]); 3] {
        let lower = (self.static_lower_bound(ir), self.dynamic_lower_bound(ir));
        let upper = (self.static_upper_bound(ir), self.dynamic_upper_bound(ir));
        [lower, upper, (self.static_step(ir), self.dynamic_step(ir))]
    }
}

pub fn parse_forall(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let mut arguments = parse_counters(parser)?;
    let rank = arguments.len();
    let all = |number| (vec![number; rank], Vec::new());
    let ranges = if parser.eat_keyword("in") {
        [all(0), parse_mixed(parser)?, all(1)]
    } else {
        parse_ranges(parser, parse_mixed)?
    };
    let (mut shared, mut outputs) = Default::default();
    if parser.eat_keyword("shared_outs") {
        (shared, outputs) = parse_assignments(parser)?;
        state.result_types = parser.optional_arrow_types()?;
    }
    resolve_groups(parser, state, ranges.each_ref().map(|range| &range.1[..]), &outputs)?;
    STATIC_LISTS
        .iter()
        .zip(&ranges)
        .for_each(|(name, range)| state.set_attr(parser, name, parser.int_array(Type::I64, &range.0)));
    arguments.extend::<Vec<Argument>>(shared);
    let types = std::iter::repeat_n(Type::INDEX, rank).chain(state.result_types.clone());
    parse_body(parser, state, &mut arguments, types)?;
    if let Some(body) = state.regions[0].entry(parser).filter(|body| body.terminator(parser).is_none()) {
        let mut end = OpState::new(InParallelOp::def(), state.loc);
        let region = parser.empty_region();
        parser.ir_mut().add_block(region, &[], state.loc);
        end.regions.push(region);
        let end = parser.ir_mut().create_op(end)?;
        parser.ir_mut().insert(end, Place::End(body))?;
    }
    parser.attr_dict(state)
}

pub fn print_forall(printer: &mut Printer<'_>, op: ForallOp) {
    let ir = printer.ir();
    let [lower, upper, step] = op.ranges(ir);
    let (counters, shared) = op.region(ir).arguments(ir).split_at(lower.0.len());
    print_group(printer, " (", counters);
    if lower.0.iter().all(|&bound| bound == 0) && step.0.iter().all(|&step| step == 1) {
        print_mixed(printer, " in (", upper);
    } else {
        for (opening, list) in [(" = (", lower), (" to (", upper), (" step (", step)] {
            print_mixed(printer, opening, list);
        }
    }
    print_assignments(printer, " shared_outs(", shared, op.outputs(ir));
    print_result_list(printer, op.results(ir));
    print_body(printer, " ", op.region(ir), !op.results(ir).is_empty());
    printer.attr_dict(*op, &[&STATIC_LISTS[..], &[SEGMENTS]].concat());
}

pub fn verify_forall(ir: &Ir, op: ForallOp) -> Result<()> {
    let rank = op.static_lower_bound(ir).len();
    let arguments = op.region(ir).arguments(ir);
    for ((numbers, operands), name) in op.ranges(ir).into_iter().zip(STATIC_LISTS) {
        ensure!(numbers.len() == rank, "'{name}' must have {rank} entries");
        ensure!(
            numbers.iter().filter(|&&number| number == DYNAMIC).count() == operands.len(),
            "'{name}' must have a placeholder for each of its operands"
        );
    }
    ensure!(op.static_step(ir).iter().all(|&step| step > 0 || step == DYNAMIC), "its steps must be positive");
    let (counters, shared) = arguments.split_at(rank.min(arguments.len()));
    check_counters(ir, counters, rank)?;
    types_match(ir, ("the other arguments of its body", shared), ("its outputs", op.outputs(ir)))?;
    types_match(ir, ("its results", op.results(ir)), ("its outputs", op.outputs(ir)))?;
    let is_mask = |entry: &&smalti_ir::Attr| matches!(entry.kind(ir), smalti_ir::AttrKind::Dialect { def, .. } if def.mnemonic == "mask");
    let mapped = op.mapping(ir).unwrap_or_default().iter().filter(|entry| !is_mask(entry)).count();
    ensure!(mapped == 0 || mapped == rank, "its mapping must have an entry for each of its {rank} loops");
    ensure!(
        end_of(ir, op.region(ir)).is_some_and(|end| end.is::<InParallelOp>(ir)),
        "its body must end with 'scf.forall.in_parallel'"
    );
    Ok(())
}

pub fn verify_in_parallel(ir: &Ir, op: InParallelOp) -> Result<()> {
    let is_shared = |value: &Value| matches!(value.definition(ir), Definition::Argument(block, _) if Some(block) == op.parent_block(ir));
    for inner in op.region(ir).ops(ir) {
        ensure!(
            inner.name(ir) == "tensor.parallel_insert_slice",
            "may hold only 'tensor.parallel_insert_slice', not '{}'",
            inner.name(ir)
        );
        if !inner.operands(ir).get(1).is_none_or(is_shared) {
            return Err(inner.error(ir, "may only insert into a shared output of the loop"));
        }
    }
    Ok(())
}
