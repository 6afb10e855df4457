//! The scf dialect: loops and conditionals whose bodies are regions.

mod canonical;
mod flow;
mod join;
mod parallel;
mod syntax;
mod verify;

pub use flow::trip_count;
use smalti_ir::{Builder, Ir, Op, Region, Result, Type, Types, Value};

include!(concat!(env!("OUT_DIR"), "/scf.rs"));

pub(crate) fn boolean(builder: &mut Builder<'_>, value: bool) -> Result<Value> {
    crate::arith::ConstantOp::builder(builder, value.into()).value()
}

/// The op that ends the first block of `region`.
fn end_of(ir: &Ir, region: Region) -> Option<Op> {
    region.entry(ir)?.last_op(ir)
}

/// What the first block of `region` yields.
fn yielded(ir: &Ir, region: Region) -> &[Value] {
    end_of(ir, region).map_or(&[], |end| end.operands(ir))
}

fn types_of(builder: &Builder<'_>, values: &[Value]) -> Result<Types> {
    builder.check(values).map(|()| builder.types_of(values).collect())
}

fn yield_all(builder: &mut Builder<'_>, values: impl AsRef<[Value]>) -> Result<()> {
    yield_(builder, values.as_ref()).map(drop)
}

/// Builds `scf.for`. `body` gets the counter and the carried values, and returns the next ones.
#[track_caller]
pub fn for_<R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    [lower, upper, step]: [Value; 3],
    inits: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Result<R>,
) -> Result<ForOp> {
    let arguments = types_of(builder, &[&[lower], inits].concat())?;
    let fill = |builder: &mut Builder<'_>, values: &[Value]| {
        body(builder, values[0], &values[1..]).and_then(|next| yield_all(builder, next))
    };
    ForOp::builder(builder, lower, upper, step, inits).result_types(&arguments[1..]).region(&arguments, fill).build()
}

/// Builds `scf.if` with results of these types, which each branch returns.
#[track_caller]
pub fn if_<R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    condition: Value,
    types: &[Type],
    then: impl FnOnce(&mut Builder<'_>) -> Result<R>,
    otherwise: impl FnOnce(&mut Builder<'_>) -> Result<R>,
) -> Result<IfOp> {
    let op = IfOp::builder(builder, condition).result_types(types);
    let op = op.region(&[], |builder, _| then(builder).and_then(|values| yield_all(builder, values)));
    op.region(&[], |builder, _| otherwise(builder).and_then(|values| yield_all(builder, values))).build()
}

/// Builds `scf.if` with no results and no second branch.
#[track_caller]
pub fn when(
    builder: &mut Builder<'_>,
    condition: Value,
    then: impl FnOnce(&mut Builder<'_>) -> Result<()>,
) -> Result<IfOp> {
    IfOp::builder(builder, condition)
        .region(&[], |builder, _| then(builder).and_then(|()| yield_all(builder, [])))
        .build()
}

/// Builds `scf.while`, which runs `body` on the carried values for as long as `test` returns true for them.
#[track_caller]
pub fn while_<R: AsRef<[Value]>>(
    builder: &mut Builder<'_>,
    inits: &[Value],
    test: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<Value>,
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> Result<WhileOp> {
    let types = types_of(builder, inits)?;
    let op = WhileOp::builder(builder, inits).result_types(&types);
    let op = op.region(&types, |builder, values| {
        test(builder, values).and_then(|goes_on| condition(builder, goes_on, values)).map(drop)
    });
    op.region(&types, |builder, values| body(builder, values).and_then(|next| yield_all(builder, next))).build()
}

impl ForOp {
    /// The counter.
    pub fn induction_variable(self, ir: &Ir) -> Value {
        self.region(ir).arguments(ir)[0]
    }

    /// The carried values, as the body gets them.
    pub fn iteration_arguments(self, ir: &Ir) -> &[Value] {
        &self.region(ir).arguments(ir)[1..]
    }
}
