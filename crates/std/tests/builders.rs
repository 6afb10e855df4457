//! The hand-written builders of arith, vector, tensor and shape.

use smalti_ir::{Builder, Context, Ir, Result, Type, Value};
use smalti_std::arith::{self, Number};
use smalti_std::slices::Mixed::{Dynamic, Static};
use smalti_std::{func, shape, tensor, vector};

fn text(cx: &Context, value: impl Into<Number>, ty: Type) -> String {
    match value.into().to_attr(cx, ty) {
        Ok(attr) => attr.display(cx).to_string(),
        Err(error) => error.message().to_owned(),
    }
}

#[test]
fn a_constant_takes_every_value_that_fits() {
    let cx = Context::new();
    assert_eq!(text(&cx, true, Type::I1), "true");
    assert_eq!(text(&cx, 255, Type::I8), "-1 : i8");
    assert_eq!(text(&cx, -128, Type::I8), "-128 : i8");
    assert_eq!(text(&cx, 1u64 << 63, Type::I64), "-9223372036854775808 : i64");
    assert_eq!(text(&cx, 1u64 << 63, Type::UI64), "9223372036854775808 : ui64");
    assert_eq!(text(&cx, 1u64 << 63, Type::INDEX), "-9223372036854775808 : index");
    assert_eq!(text(&cx, i128::MIN, cx.int_type(200)), format!("{} : i200", i128::MIN));
    assert_eq!(text(&cx, 3, Type::F16), "3.000000e+00 : f16");
    assert_eq!(text(&cx, 1.5, cx.vector(&[4], Type::BF16)), "dense<1.500000e+00> : vector<4xbf16>");
}

#[test]
fn a_constant_refuses_what_does_not_fit() {
    let cx = Context::new();
    assert_eq!(text(&cx, 300, Type::I8), "300 is not a value of i8");
    assert_eq!(text(&cx, -1, Type::UI8), "-1 is not a value of ui8");
    assert_eq!(text(&cx, 1u128 << 64, Type::INDEX), "18446744073709551616 is not a value of index");
    assert_eq!(text(&cx, 1.5, Type::I32), "the float 1.5 is not a value of i32");
    assert_eq!(text(&cx, 1, Type::NONE), "a number cannot have the type none");
}

/// The type of the value that `build` makes in a function.
fn built_type(build: impl FnOnce(&mut Builder<'_>) -> Result<Value>) -> Result<String> {
    let cx = Context::new();
    for dialect in [&arith::DIALECT, &func::DIALECT, &shape::DIALECT, &tensor::DIALECT, &vector::DIALECT] {
        cx.register(dialect)?;
    }
    let (mut ir, mut text) = (Ir::new(&cx), String::new());
    ir.module(|b| {
        func::define(b, "f", [], |b, []| {
            let value = build(b)?;
            text = value.ty(b).display(b).to_string();
            Ok([value])
        })
    })?;
    Ok(text)
}

fn ones(b: &mut Builder<'_>, shape: &[i64]) -> Result<Value> {
    let ty = b.tensor(shape, Type::F32);
    arith::constant_of(b, 1.0, ty)
}

#[test]
fn the_carry_has_the_shape_of_the_operands() -> Result<()> {
    let ty = built_type(|b| {
        let ty = b.vector(&[4], Type::I32);
        let x = arith::constant_of(b, 1, ty)?;
        let difference = arith::subui_extended(b, x, x)?.diff(b);
        Ok(arith::addui_extended(b, difference, x)?.overflow(b))
    });
    assert_eq!(ty?, "vector<4xi1>");
    Ok(())
}

#[test]
fn vectors_move_between_tensors_and_positions() -> Result<()> {
    let ty = built_type(|b| {
        let (base, at, ty) = (ones(b, &[8, 8])?, arith::constant_index(b, 1)?, b.vector(&[2, 4], Type::F32));
        let padding = arith::constant_of(b, 0, Type::F32)?;
        let block = vector::transfer_read(b, ty, base, &[at, at], padding)?;
        let block = vector::insert_at(b, padding, block, &[Dynamic(at), Static(3)])?;
        let row = vector::extract_at(b, block, &[Dynamic(at)])?;
        let block = vector::insert(b, row, block, &[0])?;
        Ok(vector::transfer_write(b, block, base, &[at, at])?.results(b)[0])
    });
    assert_eq!(ty?, "tensor<8x8xf32>");
    Ok(())
}

#[test]
fn tensor_builders_infer_their_types() -> Result<()> {
    let ty = built_type(|b| {
        let (whole, size) = (ones(b, &[4, 6])?, arith::constant_index(b, 2)?);
        let window = [&[Static(0); 2][..], &[Dynamic(size), Static(6)], &[Static(1); 2]];
        let block = tensor::extract_slice(b, whole, window)?;
        let whole = tensor::insert_slice(b, block, whole, window)?;
        let row = tensor::collapse_shape(b, whole, &[&[0, 1]])?;
        tensor::expand_shape(b, row, &[&[0, 1]], &[Static(3), Static(8)])
    });
    assert_eq!(ty?, "tensor<3x8xf32>");
    assert_eq!(built_type(|b| shape::constant(b, &[2, 3]))?, "tensor<2xindex>");
    Ok(())
}

#[test]
fn a_slice_outside_its_tensor_is_an_error() {
    let outcome = built_type(|b| {
        let whole = ones(b, &[4])?;
        tensor::extract_slice(b, whole, [&[Static(3)], &[Static(2)], &[Static(1)]])
    });
    assert!(outcome.unwrap_err().message().contains("outside dimension 0"));
}
