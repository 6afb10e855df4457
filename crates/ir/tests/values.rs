//! Builtin types and attributes, through the public API.

mod random_values;

use random_values::Random;
use smalti_ir::{Blob, Context, Signedness, Type};

#[test]
fn printing_then_parsing_changes_nothing() {
    let cx = Context::new();
    for seed in 0..1500 {
        let mut random = Random::new(&cx, seed);
        let (ty, attr) = (random.ty(2), random.attr(3));
        let (type_text, attr_text) = (ty.display(&cx).to_string(), attr.display(&cx).to_string());
        assert_eq!(cx.parse_type(&type_text), Ok(ty), "{type_text}");
        assert_eq!(cx.parse_attr(&attr_text), Ok(attr), "{attr_text}");
    }
}

#[test]
fn damaged_text_never_panics() {
    let (cx, mut rng) = (Context::new(), fastrand::Rng::with_seed(3));
    let mut refused = 0;
    for seed in 0..1500 {
        let mut text = Random::new(&cx, seed).attr(2).display(&cx).to_string().into_bytes();
        let place = rng.usize(..text.len());
        text[place] = rng.choice(*b"0x9-?[]<>(),:\" ").unwrap();
        match cx.parse_attr(&text) {
            Ok(attr) => assert!(!attr.display(&cx).to_string().is_empty()),
            Err(error) => refused += usize::from(error.position().is_some()),
        }
    }
    assert!(refused > 500);
}

#[test]
fn dense_elements_go_to_and_from_rust_numbers() {
    let cx = Context::new();
    let matrix = cx.tensor(&[2, 2], Type::F32);
    let attr = cx.dense(matrix, &[1.0f32, 2.0, 3.0, 4.5]).unwrap();
    let dense = attr.as_dense(&cx).unwrap();
    assert_eq!(dense.values::<f32>().unwrap().collect::<Vec<_>>(), [1.0, 2.0, 3.0, 4.5]);
    assert_eq!(dense.get(&cx, 3), Some(cx.float(Type::F32, 4.5)));
    assert!(dense.values::<i32>().is_none() && dense.ints().is_none() && dense.get(&cx, 4).is_none());
    assert_eq!(cx.dense_floats(matrix, &[1.0, 2.0, 3.0, 4.5]), Ok(attr));

    assert!(cx.dense(matrix, &[1.0f64]).unwrap_err().message().contains("does not hold values of f64"));
    assert!(cx.dense(matrix, &[1.0f32, 2.0]).unwrap_err().message().contains("4 elements"));
}

#[test]
fn a_splat_reads_as_all_its_elements() {
    let cx = Context::new();
    let attr = cx.dense_ints(cx.tensor(&[3], cx.int_type(4)), &[15, -1, -1]).unwrap();
    let dense = attr.as_dense(&cx).unwrap();
    assert!(dense.is_splat());
    assert_eq!(dense.ints().unwrap().collect::<Vec<_>>(), [-1; 3]);
}

#[test]
fn integers_wrap_or_are_refused() {
    let cx = Context::new();
    let (wide, signed) = (cx.int_type(100), cx.integer_type(8, Signedness::Signed));
    assert_eq!(cx.wrapping_int(wide, -3).as_big_int(&cx), Some((-3).into()));
    assert_eq!(cx.int(wide, -3), Ok(cx.wrapping_int(wide, -3)));
    assert_eq!(cx.int(Type::I8, 200), Ok(cx.wrapping_int(Type::I8, -56)));
    assert!(cx.int(signed, 128).is_err() && cx.int(Type::UI8, -1).is_err() && cx.int(Type::F32, 1).is_err());
}

#[test]
fn resources_of_one_name_stay_apart() {
    let cx = Context::new();
    let names = ["weights"; 3].map(|name| cx.declare_resource(name));
    assert_eq!(names.map(|name| name.as_str(&cx)), ["weights", "weights_1", "weights_2"]);
    cx.set_resource(names[1], Blob::new([7u8], 4).unwrap());
    assert_eq!(names.map(|name| cx.resource(name).is_some()), [false, true, false]);
}

#[test]
fn oversized_values_are_refused() {
    let cx = Context::new();
    let long_sum = format!("affine_map<(i, j) -> (i{})>", " + j floordiv 2 + i mod 3".repeat(1000));
    let huge_integers = format!("dense<[0{}]> : tensor<1001xi16777215>", ", 1".repeat(1000));
    let deep_list = format!("dense<{}> : tensor<1xi8>", "[".repeat(100_000));
    for (text, cause) in [(long_sum, "deeper than"), (huge_integers, "too much memory"), (deep_list, "deeper than")] {
        assert!(cx.parse_attr(&text).unwrap_err().message().contains(cause));
    }
}
