//! The rules and the custom form of `scan`.

use smalti_ir::def::Group;
use smalti_ir::text::{Delimiter, Namer, Parser, Printer, RegionStyle, Tok};
use smalti_ir::{DYNAMIC, Ir, OpState, Region, Result, Types, bail, ensure};

use super::ScanOp;
use crate::body::Body;
use crate::compat::compatible;
use crate::dim::{Dim, axis, sizes_agree};
use crate::tensor::{Inferred, Tensor, tensor_type};

pub(super) fn scan_types(ir: &Ir, op: ScanOp) -> Result<Types> {
    let body = Body::of(ir, "the body", op.body(ir))?;
    let inputs = op.inputs(ir).len();
    body.require_arguments(op.operands(ir).len())?;
    let Some(outputs) = body.returned.len().checked_sub(op.inits(ir).len()) else {
        bail!("the body must return a carry for each initial value");
    };
    ensure!(inputs + outputs > 0, "needs an input or an output");

    let mut steps = op.scan_dim_size(ir).unwrap_or(DYNAMIC);
    for (index, (ty, &taken)) in op.operand_types(ir).zip(&body.arguments).enumerate() {
        let Some(operand) = Tensor::cast(ir, ty) else { bail!("operand {index} must be ranked") };
        let mut dims = operand.dims();
        if index < inputs {
            let own = dims.remove(axis("dimension", op.dimension(ir), operand.rank())?).size();
            ensure!(sizes_agree(steps, own), "scans {steps} steps, but {operand} has {own}");
            steps = steps.max(own);
        }
        let given = tensor_type(ir, &dims, operand.element);
        ensure!(
            compatible(ir, given, taken),
            "argument {index} of the body must be {}, but is {}",
            given.display(ir),
            taken.display(ir)
        );
    }

    let mut results = Inferred::new(ir, *op);
    for (index, &ty) in body.returned.iter().enumerate() {
        let Some(returned) = Tensor::cast(ir, ty) else { bail!("the body must return ranked tensors") };
        let mut dims = returned.dims();
        if index < outputs {
            dims.insert(axis("dimension", op.dimension(ir), returned.rank() + 1)?, Dim::unbounded(steps));
        }
        results = results.tensor(&dims, returned.element);
    }
    results.finish()
}

/// `(%x) inits (%c) dimension=0 { ... } : TYPE`
pub(super) fn parse_scan(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let mut operands = p.operands(Delimiter::Paren)?;
    p.expect_keyword("inits")?;
    let inits = p.operands(Delimiter::Paren)?;
    p.expect_keyword("dimension")?;
    p.expect(Tok::Equal)?;
    state.properties[ScanOp::DIMENSION.slot()] = Some(p.cx().i64_attr(p.integer()?));
    p.attr_dict_with_keyword(state)?;
    state.regions.push(p.region(&[])?);
    p.expect(Tok::Colon)?;
    let (inputs, results) = p.function_type_parts()?;
    let Some(outputs) = results.len().checked_sub(inits.len()) else { bail!("needs a result for each initial value") };
    ensure!(inputs.len() == operands.len() + inits.len(), "needs a type for each input and initial value");
    state.set_attr(p.cx(), "operandSegmentSizes", p.segment_sizes([operands.len(), inits.len()]));
    state.set_attr(p.cx(), "resultSegmentSizes", p.segment_sizes([outputs, inits.len()]));
    state.result_types = results;
    operands.extend(inits);
    p.resolve_all(&operands, &inputs, &mut state.operands)
}

/// The parser takes as many of the results for carries as there are initial values.
pub(super) fn splits_results_otherwise(ir: &Ir, op: ScanOp) -> bool {
    op.group(ir, Group::Result(1)).len() != op.inits(ir).len()
}

pub(super) fn print_scan(p: &mut Printer<'_>, op: ScanOp) {
    let ir = p.ir();
    p.write("(");
    p.values(op.inputs(ir));
    p.write(") inits (");
    p.values(op.inits(ir));
    write!(p, ") dimension={} ", op.dimension(ir));
    p.attr_dict_with_keyword(*op, &["dimension", "operandSegmentSizes", "resultSegmentSizes"]);
    p.write(" ");
    p.region(op.body(ir), RegionStyle::WITH_ARGUMENTS);
    p.write(" : ");
    p.function_type(op.operand_types(ir), op.result_types(ir));
}

pub(super) fn name_arguments(ir: &Ir, op: ScanOp, region: Region, namer: &mut Namer) {
    for (index, &argument) in region.arguments(ir).iter().enumerate() {
        namer.name(argument, if index < op.inputs(ir).len() { "input" } else { "carry" });
    }
}
