//! `smalti run` with the launches and arrays that people write.

use smalti::npy::{self, Array, DType, Kind, Order};

use crate::{Folder, SCALE};

const RUN: &str = "smalti run k.ttir --arch MI300X --launch launch.json";
const ARGUMENTS: &str = r#"{"file": "x.npy"}, {"file": "y.npy"}, {"i32": 6}, {"f32": 2}"#;

fn floats(shape: [usize; 2], values: [f32; 6]) -> Array {
    Array { dtype: DType::new(Kind::Float, 4), shape: shape.to_vec(), bytes: values.map(f32::to_le_bytes).concat() }
}

/// The file of a 2 by 3 matrix whose memory is `values`, in this order.
fn matrix(order: Order, values: [f32; 6]) -> Vec<u8> {
    npy::write_as_stored(&floats(if order == Order::C { [2, 3] } else { [3, 2] }, values), order)
}

/// A folder in which `x.npy` is 1 to 6, and `y.npy` is zeros.
fn launch(arguments: &str, rest: &str) -> Folder {
    let folder = Folder::new();
    folder.write("x.npy", matrix(Order::C, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    folder.write("y.npy", matrix(Order::C, [0.0; 6]));
    folder.write("launch.json", format!("{{\"grid\": [1], \"args\": [{arguments}],\n{rest}}}"));
    folder
}

const EXPECT: &str = r#""expect": [{"arg": 1, "file": "wanted.npy"}]"#;
const RIGHT: &str = "y.npy: all 6 elements are exactly as expected\n";

#[test]
fn an_unknown_key_is_refused_with_its_place() {
    for (arguments, rest, words) in [
        (ARGUMENTS, r#""expected": []"#, "launch.json:2:1: error: unknown field `expected`"),
        (ARGUMENTS, r#""expect": [{"arg": 1, "file": "y.npy", "tol": 1}]"#, "2:40: error: unknown field `tol`"),
        (r#"{"file": "x.npy", "type": "f32"}"#, "", "launch.json:1:42: error: unknown field `type`"),
    ] {
        launch(arguments, rest).refuses(RUN, words);
    }
}

#[test]
fn a_run_that_checks_nothing_says_so() {
    for rest in ["", r#""expect": []"#] {
        let text = launch(ARGUMENTS, rest).succeeds(RUN);
        assert!(text.starts_with("warning: the kernel ran without a fault, but no result was checked"), "{text}");
    }
}

#[test]
fn arrays_are_compared_by_index() {
    let folder = launch(ARGUMENTS, EXPECT);
    folder.write("wanted.npy", matrix(Order::Fortran, [2.0, 8.0, 4.0, 10.0, 6.0, 12.0]));
    assert_eq!(folder.succeeds(RUN), RIGHT);

    // The same memory as that of the result, but another matrix.
    folder.write("wanted.npy", matrix(Order::Fortran, [2.0, 4.0, 6.0, 8.0, 10.0, 12.0]));
    folder.refuses(RUN, "4 of 6 elements are wrong; the first, at 1, is 4 and not 6");
}

#[test]
fn a_kernel_sees_an_array_in_the_order_of_its_memory() {
    let folder = launch(ARGUMENTS, EXPECT);
    folder.write("y.npy", matrix(Order::Fortran, [0.0; 6]));
    let by_rows = [2.0, 6.0, 10.0, 4.0, 8.0, 12.0];
    folder.write("wanted.npy", matrix(Order::C, by_rows));
    assert_eq!(folder.succeeds(&format!("{RUN} --out results")), RIGHT);
    assert_eq!(npy::read(&folder.bytes("results/y.npy")).unwrap(), floats([2, 3], by_rows));
}

#[test]
fn a_file_that_is_given_twice_is_one_buffer() {
    let doubled = matrix(Order::C, [2.0, 4.0, 6.0, 8.0, 10.0, 12.0]);
    let folder = launch(&ARGUMENTS.replace("y.npy", "x.npy"), EXPECT);
    folder.write("wanted.npy", &doubled);
    // The result is now the first parameter, and is checked through the second.
    folder.write("k.ttir", SCALE.replace("(%x:", "(%y:").replace(", %y:", ", %x:"));
    assert_eq!(folder.succeeds(&format!("{RUN} --out results")), RIGHT.replace("y.npy", "x.npy"));
    assert_eq!(folder.bytes("results/x.npy"), doubled);
}

#[test]
fn results_do_not_overwrite_the_arguments() {
    let folder = launch(ARGUMENTS, "");
    folder.refuses(&format!("{RUN} --out ."), "the output ./x.npy would overwrite the input x.npy");
    assert_eq!(folder.bytes("y.npy"), matrix(Order::C, [0.0; 6]));
}

#[test]
fn an_argument_may_be_infinite() {
    let scaled_by = |factor: &str| launch(&ARGUMENTS.replace("2}", &format!("{factor}}}")), EXPECT);
    for factor in ["-Infinity", r#""-inf""#, r#""-Infinity""#] {
        let folder = scaled_by(factor);
        folder.write("wanted.npy", matrix(Order::C, [f32::NEG_INFINITY; 6]));
        assert_eq!(folder.succeeds(RUN), RIGHT);
    }
    scaled_by("-inf").refuses(RUN, "put such a number in quotes");
}

#[test]
fn arrays_of_ml_dtypes_are_taken_as_numpy_saves_them() {
    let copy = SCALE.replace("tt.store %ay, %w", "tt.store %ay, %v").replace("%ss : tensor<64xf32>", "%ss : FLOATS");
    let copy = copy.replace("mulf %v", "mulf %ss").replace("-> tensor<64xf32>", "-> FLOATS");
    let saved = |descriptor: &str, data: [u8; 6]| {
        let header = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': (6,), }}\n");
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &data].concat()
    };
    let with_arrays = |ty: &str, descriptor: &str, expect: &str| {
        let folder = launch(ARGUMENTS, expect);
        folder.write("k.ttir", copy.replace("ptr<f32>", &format!("ptr<{ty}>")).replace("FLOATS", "tensor<64xf32>"));
        folder.write("x.npy", saved(descriptor, [0x3C; 6]));
        folder.write("y.npy", saved(descriptor, [0; 6]));
        folder.write("wanted.npy", saved(descriptor, [0x3C; 6]));
        folder
    };
    assert_eq!(with_arrays("f8E5M2", "<f1", EXPECT).succeeds(RUN), RIGHT);
    assert_eq!(with_arrays("f8E4M3FN", "<V1", EXPECT).succeeds(RUN), RIGHT);
    with_arrays("f8E4M3FN", "<f1", EXPECT).refuses(RUN, "holds f8E5M2, but the kernel takes a pointer to f8E4M3FN");

    // A tolerance on bits would mean nothing.
    let near = EXPECT.replace('}', r#", "rtol": 0.1}"#);
    with_arrays("f8E4M3FN", "<V1", &near).refuses(RUN, "y.npy does not record the type of its elements");
    let typed = near.replace('}', r#", "dtype": "f8E4M3FN"}"#);
    assert_eq!(with_arrays("f8E4M3FN", "<V1", &typed).succeeds(RUN), RIGHT);
}
