//! The builders, as a program uses them.

use smalti_ir::{Builder, Context, DYNAMIC, Ir, Result, Type, Value};
use smalti_stablehlo::stablehlo::{self, ComparisonDirection, ConvDimensionNumbersAttr, GatherDimensionNumbersAttr};
use smalti_stablehlo::{chlo, quant};
use smalti_std::func;

/// Builds and verifies a function of these argument types, and returns the types of its results.
fn result_types<const N: usize, R: AsRef<[Value]>>(
    inputs: [&str; N],
    body: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Result<R>,
) -> Result<String> {
    let cx = Context::new();
    cx.register(&stablehlo::DIALECT)?;
    cx.register(&quant::DIALECT)?;
    let (mut ir, mut types) = (Ir::new(&cx), Vec::new());
    let module = ir.module(|b| {
        func::define(b, "main", inputs.map(|text| cx.parse_type(text).unwrap()), |b, arguments| {
            let results = body(b, arguments)?;
            types.extend(results.as_ref().iter().map(|result| result.ty(b).display(b).to_string()));
            Ok(results)
        })
    })?;
    ir.verify(module)?;
    Ok(types.join(" "))
}

#[test]
fn a_softmax_needs_no_types() {
    let types = result_types(["tensor<8x4xbf16>", "tensor<4x16xbf16>"], |b, [x, w]| {
        let y = stablehlo::dot(b, x, w)?;
        let y = stablehlo::convert(b, y, Type::F32)?;
        let y = stablehlo::exponential(b, y)?;
        let zero = stablehlo::scalar(b, 0f32)?;
        let sum = stablehlo::reduce(b, y, zero, &[1], stablehlo::add)?;
        let spread = stablehlo::broadcast_in_dim(b, sum, &[8, 16], &[0])?;
        Ok([sum, stablehlo::divide(b, y, spread)?])
    });
    assert_eq!(types.unwrap(), "tensor<8xf32> tensor<8x16xf32>");
}

#[test]
fn constants_take_their_types_from_rust() {
    let types = result_types([], |b, []| {
        let [halves, complex] = [Type::BF16, b.complex(Type::F32)].map(|element| b.tensor(&[2], element));
        Ok([
            stablehlo::constant(b, &[2, 2], &[1u8, 2, 3, 4])?,
            stablehlo::scalar(b, true)?,
            stablehlo::full(b, halves, 0.1)?,
            stablehlo::full(b, complex, 1.0)?,
        ])
    });
    assert_eq!(types.unwrap(), "tensor<2x2xui8> tensor<i1> tensor<2xbf16> tensor<2xcomplex<f32>>");
    assert!(result_types([], |b, []| Ok([stablehlo::constant(b, &[3], &[1, 2])?])).is_err());
    for inexact in [0.5, 300.0] {
        assert!(result_types(["tensor<i8>"], |b, [x]| Ok([stablehlo::full(b, x.ty(b), inexact)?])).is_err());
    }
}

#[test]
fn shapes_follow_from_operands() {
    let types = result_types(["tensor<2x3x4xf32>", "tensor<5x1xi32>"], |b, [x, indices]| {
        let rows = GatherDimensionNumbersAttr::new(b, &[1, 2], &[0], &[], &[], &[0], 1)?;
        let channels_last = ConvDimensionNumbersAttr::new(b, 0, 2, &[1], 2, 0, &[1], 0, 2, &[1])?;
        let bytes = stablehlo::bitcast_convert(b, x, Type::I8)?;
        Ok([
            stablehlo::dot_general(b, x, x, &[(0, 0)], &[(2, 2)])?,
            stablehlo::gather(b, x, indices, rows, &[1, 3, 2])?,
            stablehlo::convolution(b, x, x, channels_last, 1, 1)?,
            stablehlo::reshape(b, x, &[24])?,
            stablehlo::broadcast_to(b, indices, &[7, 5, 3])?,
            stablehlo::bitcast_convert(b, bytes, Type::I32)?,
        ])
    });
    let expected =
        "tensor<2x3x3xf32> tensor<5x3x2xf32> tensor<2x1x2xf32> tensor<24xf32> tensor<7x5x3xi32> tensor<2x3x4xi32>";
    assert_eq!(types.unwrap(), expected);
}

#[test]
fn bounds_are_carried_along() {
    let types = result_types(["tensor<4x2xf32>", "tensor<i32>"], |b, [x, size]| {
        let bounded = stablehlo::set_dimension_size(b, x, size, 0)?;
        assert_eq!(bounded.ty(b).shape(b), Some(&[DYNAMIC, 2][..]));
        let joined = stablehlo::concatenate(b, &[bounded, x], 0)?;
        Ok([stablehlo::transpose(b, joined, &[1, 0])?])
    });
    assert_eq!(types.unwrap(), "tensor<2x?xf32, #stablehlo.bounds<?, 8>>");
}

#[test]
fn a_transpose_moves_the_quantized_axis() {
    let types = result_types(["tensor<2x3xf32>"], |b, [x]| {
        let storage = quant::Storage::new(b, Type::I8, false)?;
        let element = quant::UniformType::per_axis(b, storage, Type::F32, 0, &[0.5, 2.0], &[0, 1])?;
        let stored = stablehlo::uniform_quantize(b, x, element.into())?;
        let moved = stablehlo::transpose(b, stored, &[1, 0])?;
        Ok([moved, stablehlo::uniform_dequantize(b, moved)?])
    });
    assert_eq!(types.unwrap(), "tensor<3x2x!quant.uniform<u8:f32:1, {5.000000e-01,2.000000e+00:1}>> tensor<3x2xf32>");
}

#[test]
fn regions_are_closures() {
    let types = result_types(["tensor<4xf32>", "tensor<4xi32>", "tensor<i32>"], |b, [x, keys, limit]| {
        let (zero, one) = (stablehlo::scalar(b, 0)?, stablehlo::scalar(b, 1)?);
        let [count, x] = stablehlo::while_(
            b,
            [zero, x],
            |b, [i, _]| stablehlo::compare(b, i, limit, ComparisonDirection::Lt),
            |b, [i, x]| Ok([stablehlo::add(b, i, one)?, stablehlo::tanh(b, x)?]),
        )?;
        let never_ran = stablehlo::compare(b, count, zero, ComparisonDirection::Eq)?;
        let [x] = stablehlo::if_(b, never_ran, |b| Ok([stablehlo::negate(b, x)?]), |_| Ok([x]))?;
        let [keys, x] = stablehlo::sort(b, [keys, x], 0, ComparisonDirection::Gt)?;
        let groups = stablehlo::id_table(b, &[[0, 1], [2, 3]]);
        Ok([count, keys, stablehlo::all_reduce(b, x, groups, stablehlo::maximum)?])
    });
    assert_eq!(types.unwrap(), "tensor<i32> tensor<4xi32> tensor<4xf32>");
}

#[test]
fn a_mistake_names_the_op_and_the_calling_line() {
    let inputs = ["tensor<2x3xf32>", "tensor<4xf32>"];
    let (error, line) = (result_types(inputs, |b, [x, y]| Ok([stablehlo::dot(b, x, y)?])).unwrap_err(), line!());
    assert!(error.message().contains("stablehlo.dot") && error.message().contains("differs in size"), "{error}");
    assert_eq!(error.position().unwrap().line, line);

    let (error, line) = (result_types(inputs, |b, [x, _]| Ok([stablehlo::reshape(b, x, &[5])?])).unwrap_err(), line!());
    assert_eq!(error.position().unwrap().line, line, "{error}");

    let error = result_types(inputs, |b, [x, y]| Ok([chlo::broadcast_add(b, x, y)?])).unwrap_err();
    assert!(error.message().contains("cannot be broadcast"), "{error}");
}
