//! Custom calls: JAX's assertions on sizes, its stand-ins for dynamic ops that StableHLO lacks, and calls that take the
//! shapes of their results as operands.

use smalti_ir::symbols::SymbolTable;
use smalti_ir::{Attr, Error, Function, Ir, Mapping, Op, OpView, Result, bail, error};
use smalti_stablehlo::chlo::TopKOp;
use smalti_stablehlo::stablehlo::{self as hlo, CustomCallOp};

use super::dynamic_ops::{list, padding, turn_into};
use super::integers::{known, scalar};
use super::types::{self, set_shape};

const SHAPE_OPERANDS: &str = "indices_of_shape_operands";

pub fn refine(ir: &mut Ir, table: &SymbolTable, op: Op) -> Result<()> {
    let target = CustomCallOp::wrap(op).call_target_name(ir).as_str(ir).to_owned();
    if target == "shape_assertion" {
        return check_assertion(ir, op);
    }
    let outcome = take_shape_operands(ir, op).and_then(|()| match target.as_str() {
        "stablehlo.dynamic_top_k" => make_top_k(ir, op),
        "stablehlo.dynamic_approx_top_k" => make_approx_top_k(ir, op),
        "stablehlo.dynamic_rng_bit_generator" => make_rng_bit_generator(ir, op),
        "stablehlo.dynamic_reduce_window" => make_reduce_window(ir, table, op),
        "Sharding" | "LayoutConstraint" | "annotate_device_placement" | "mhlo.erf" | "mhlo.tan" | "mhlo.topk" => {
            types::follow_first_operand(ir, op)
        }
        _ => Ok(()),
    });
    outcome.map_err(|error| op.blame(ir, error))?;
    types::refine_results(ir, op)
}

/// Erases an assertion that holds, and gives the message of one that fails.
fn check_assertion(ir: &mut Ir, op: Op) -> Result<()> {
    let Some((&condition, details)) = op.operands(ir).split_first() else { return Ok(()) };
    match scalar(ir, condition) {
        None => return Ok(()),
        Some(0) => {}
        Some(_) => return ir.erase(op),
    }
    let template = op.attr(ir, "error_message").and_then(|message| message.as_str(ir)).unwrap_or_default();
    // The rest repeats the shapes, and points to JAX's manual.
    let mut message = template.split(" Using the following").next().unwrap_or_default().to_owned();
    for (index, &detail) in details.iter().enumerate() {
        if let Some(value) = scalar(ir, detail) {
            message = message.replace(&format!("{{{index}}}"), &value.to_string());
        }
    }
    Err(Error::new(format!("the program does not take these sizes: {message}")))
}

/// The operand that is `from_end` places before the last, which must be a constant.
fn constant_operand(ir: &Ir, op: Op, from_end: usize) -> Result<Vec<i64>> {
    let operand = op.operands(ir).iter().nth_back(from_end);
    operand.and_then(|&operand| known(ir, operand)).ok_or_else(|| error!("its sizes are not constants"))
}

/// Moves the shapes of the results from the operands into the types.
fn take_shape_operands(ir: &mut Ir, op: Op) -> Result<()> {
    let Some(indices) = op.attr(ir, SHAPE_OPERANDS).and_then(|indices| indices.as_dense(ir)?.ints()) else {
        return Ok(());
    };
    let indices: Vec<usize> = indices.take(op.results(ir).len()).map(|index| index as usize).collect();
    for (&index, result) in indices.iter().zip(op.results(ir).to_vec()) {
        let Some(shape) = op.operands(ir).get(index).and_then(|&operand| known(ir, operand)) else {
            bail!("the shape of a result is not a constant");
        };
        // A token has an empty shape operand too.
        if result.ty(ir).is_tensor(ir) {
            set_shape(ir, result, &shape)?;
        }
    }
    if let Some(layouts) = op.attr(ir, "operand_layouts").and_then(|layouts| layouts.as_array(ir)) {
        let kept = layouts.iter().enumerate().filter(|(index, _)| !indices.contains(index));
        let kept: Vec<Attr> = kept.map(|(_, &layout)| layout).collect();
        ir.set_attr(op, "operand_layouts", ir.array(&kept));
    }
    ir.remove_attr(op, SHAPE_OPERANDS);
    ir.erase_operands(op, |index| indices.contains(&index))
}

/// Like [`turn_into`], and drops the attributes that only a custom call has.
fn replace_call<V: OpView>(ir: &mut Ir, op: Op, operand_count: usize, attrs: &[(&str, Attr)]) -> Result<()> {
    let own: Vec<&str> = op.inherent_attrs(ir).map(|(name, _)| name).collect();
    turn_into::<V>(ir, op, operand_count, attrs)?;
    for name in own {
        ir.remove_attr(op, name);
    }
    Ok(())
}

/// `k`, which is the last operand.
fn top_count(ir: &Ir, op: Op) -> Result<Attr> {
    let [count] = constant_operand(ir, op, 0)?[..] else { bail!("its last operand must be one number") };
    Ok(ir.i64_attr(count))
}

fn make_top_k(ir: &mut Ir, op: Op) -> Result<()> {
    replace_call::<TopKOp>(ir, op, 1, &[("k", top_count(ir, op)?)])
}

fn make_approx_top_k(ir: &mut Ir, op: Op) -> Result<()> {
    const CONFIG: &str = "mhlo.backend_config";
    let config = op.attr(ir, CONFIG).and_then(|config| config.as_dict(ir)).unwrap_or_default();
    ir.set_attr(op, CONFIG, config.with(ir, "top_k", Some(top_count(ir, op)?)));
    ir.set_attr(op, "call_target_name", ir.string("ApproxTopK"));
    let last = op.operands(ir).len() - 1;
    ir.erase_operands(op, |index| index == last)
}

fn make_rng_bit_generator(ir: &mut Ir, op: Op) -> Result<()> {
    let &[_state, bits] = op.results(ir) else { bail!("it must have two results") };
    set_shape(ir, bits, &constant_operand(ir, op, 0)?)?;
    replace_call::<hlo::RngBitGeneratorOp>(ir, op, 1, &[])
}

/// The inputs and their initial values are followed by five lists, and the reducer is a function.
fn make_reduce_window(ir: &mut Ir, table: &SymbolTable, op: Op) -> Result<()> {
    let attrs = [
        ("window_dimensions", list(ir, &constant_operand(ir, op, 4)?)),
        ("window_strides", list(ir, &constant_operand(ir, op, 3)?)),
        ("base_dilations", list(ir, &constant_operand(ir, op, 2)?)),
        ("window_dilations", list(ir, &constant_operand(ir, op, 1)?)),
        ("padding", padding(ir, &constant_operand(ir, op, 0)?)),
    ];
    let callees = op.attr(ir, "called_computations").and_then(|callees| callees.as_array(ir)).unwrap_or_default();
    let reducer = callees.first().and_then(|callee| Function::of(ir, table.get(callee.as_flat_symbol(ir)?)?));
    let Some(reducer) = reducer else { bail!("it must name its reducer") };

    replace_call::<hlo::ReduceWindowOp>(ir, op, op.operands(ir).len() - attrs.len(), &attrs)?;
    let body = ir.add_region(op);
    ir.clone_region_into(reducer.body(ir), body, &mut Mapping::new())?;
    let end = body.ops(ir).next_back();
    if let Some(end) = end {
        ir.rename_op(end, hlo::ReturnOp::def());
    }
    Ok(())
}
