//! An op that is like an earlier one is read, verified and written from a template. That must give what it gives alone.

use smalti::ir::PrintOptions;
use smalti::{Ir, Op};

const TRAIN_STEP: &str = include_str!("../../../examples/gpt_train.mlir");

fn read(text: &str) -> smalti::Result<(Ir, Op)> {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(text)?;
    Ok((ir, module))
}

/// A function of these lines, each of which gets `suffix`.
fn function(lines: &[&str], suffix: &str) -> String {
    let body: String = lines.iter().map(|line| format!("  {line}{suffix}\n")).collect();
    let arguments = "%a: tensor<2xf32>, %b: tensor<2xf32>, %i: tensor<2xi32>, %zero: tensor<f32>";
    format!(
        "func.func @f({arguments}) {{\n{body}  %last = stablehlo.negate %a : tensor<2xf32>\n  return\n}}\n#here = loc(\"x\")\n"
    )
}

/// What reading gives, with the places of all ops. A tab before the `=` keeps a line from having a template.
fn outcome(text: &str, has_templates: bool) -> String {
    let text = if has_templates { text.to_owned() } else { text.replace(" = ", "\t= ") };
    match read(&text) {
        Ok((ir, module)) => {
            let places: Vec<_> = module.walk(&ir).map(|op| op.text_position(&ir)).collect();
            format!("{}{places:?}", ir.display(module).generic().with_locations())
        }
        Err(error) => error.to_string(),
    }
}

const ADD: &str = "%0 = stablehlo.add %a, %b : tensor<2xf32>";

#[test]
fn a_repeated_line_reads_as_it_does_alone() {
    assert_eq!(outcome(TRAIN_STEP, true), outcome(TRAIN_STEP, false));
    let cases: &[&[&str]] = &[
        &[ADD, "%1 = stablehlo.add %b, %0 : tensor<2xf32>"],
        // The first line does not show which name goes where.
        &["%0 = stablehlo.subtract %a, %a : tensor<2xf32>", "%1 = stablehlo.subtract %b, %a : tensor<2xf32>"],
        // What looks like a name is text.
        &[
            "%0 = stablehlo.abs %a {t.t = \"%a\"} : tensor<2xf32>",
            "%1 = stablehlo.abs %a {t.t = \"%b\"} : tensor<2xf32>",
        ],
        &[ADD, "%1 = stablehlo.add %a, %i : tensor<2xf32>"],
        &[ADD, "%1 = stablehlo.add %a, %missing : tensor<2xf32>"],
        &[ADD, "%1 = stablehlo.add %a, %last : tensor<2xf32>"],
        &[ADD, "%0 = stablehlo.add %a, %b : tensor<2xf32>"],
        &[
            ADD,
            "%1:2 = stablehlo.optimization_barrier %a, %b : tensor<2xf32>, tensor<2xf32>",
            "%2 = stablehlo.add %1#1, %1 : tensor<2xf32>",
        ],
    ];
    for lines in cases {
        for suffix in ["", " loc(#here)", " loc(#missing)", " loc(unknown)", " // %a"] {
            let text = function(lines, suffix);
            assert_eq!(outcome(&text, true), outcome(&text, false), "{text}");
        }
    }
}

#[test]
fn a_repeated_op_is_written_as_it_is_alone() {
    let swapped = ["%0 = stablehlo.subtract %a, %a : tensor<2xf32>", "%1 = stablehlo.subtract %b, %a : tensor<2xf32>"];
    for text in [TRAIN_STEP, &function(&swapped, "")] {
        let (ir, module) = read(text).unwrap();
        for generic in [false, true] {
            let mut options = PrintOptions::default();
            options.generic = generic;
            let whole = ir.display(module).with(options).to_string();
            let mut rest = whole.as_str();
            let is_plain = |op: &Op| op.regions(&ir).is_empty() && op.name(&ir).starts_with("stablehlo.");
            // The short form of a reduction, `applies stablehlo.add`, does not show the ops in it.
            let is_short = |op: Op| {
                op.name(&ir) == "stablehlo.reduce" && ir.display(op).with(options).to_string().contains(" applies ")
            };
            let is_shown = |op: &Op| !op.parent_op(&ir).is_some_and(is_short);
            // Only some are printed alone, since each takes a numbering of the whole module.
            for op in module.walk(&ir).filter(is_plain).filter(is_shown).take(300) {
                let alone = ir.display(op).with(options).to_string();
                rest = rest.split_once(alone.trim()).unwrap_or_else(|| panic!("{alone} is missing")).1;
            }
        }
    }
}

#[test]
fn a_fault_is_found_in_an_op_that_is_almost_like_a_valid_one() {
    let reduce = |result: &str, applied: &str, ty: &str| {
        let body = format!("^bb0(%x: {ty}, %y: {ty}): %z = {applied} %x, %y : {ty}  stablehlo.return %z : {ty}");
        let types = "(tensor<2xf32>, tensor<f32>) -> tensor<f32>";
        format!("{result} = \"stablehlo.reduce\"(%a, %zero) <{{dimensions = array<i64: 0>}}> ({{ {body} }}) : {types}")
    };
    let valid = reduce("%0", "stablehlo.add", "tensor<f32>");
    assert!(read(&function(&[&valid, &reduce("%1", "stablehlo.add", "tensor<f32>")], "")).is_ok());
    assert!(read(&function(&[&valid, &reduce("%1", "stablehlo.xor", "tensor<f32>")], "")).is_err());
    assert!(read(&function(&[&valid, &reduce("%1", "stablehlo.add", "tensor<i32>")], "")).is_err());

    let reshaped = |size: i32| {
        let sizes = format!("%sizes{size} = stablehlo.constant dense<{size}> : tensor<1xi32>");
        let types = "(tensor<2xf32>, tensor<1xi32>) -> tensor<2xf32>";
        format!("{sizes}\n%r{size} = stablehlo.dynamic_reshape %a, %sizes{size} : {types}")
    };
    assert!(read(&function(&[&reshaped(2)], "")).is_ok());
    assert!(read(&function(&[&reshaped(2), &reshaped(3)], "")).is_err());
}
