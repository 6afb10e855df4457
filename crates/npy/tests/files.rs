//! The files in `arrays` were saved by NumPy. Unless its name says otherwise, each holds `[[1, 2, 3], [4, 5, 6]]`.

use smalti_npy::{Array, DType, Kind, Order, read, read_as_stored, write, write_as_stored};

fn saved(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/arrays/{name}.npy", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn matrix<const SIZE: usize>(kind: Kind, elements: [[u8; SIZE]; 6]) -> Array {
    Array { dtype: DType::new(kind, SIZE), shape: vec![2, 3], bytes: elements.concat() }
}

fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    let length = u16::try_from(header.len() + 1).unwrap();
    [b"\x93NUMPY\x01\x00", &length.to_le_bytes()[..], header.as_bytes(), b"\n", data].concat()
}

const FLOATS: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

#[test]
fn every_order_reads_as_little_endian_c_order() {
    for name in ["float32", "fortran", "big_endian"] {
        assert_eq!(read(&saved(name)).unwrap(), matrix(Kind::Float, FLOATS.map(f32::to_le_bytes)), "{name}");
    }
    // The real part stays first.
    let complex = FLOATS.map(|real| u64::from(real.to_bits()).to_le_bytes());
    assert_eq!(read(&saved("big_endian_complex")).unwrap(), matrix(Kind::Complex, complex));

    let cube = read(&saved("fortran_0_to_23")).unwrap();
    assert_eq!(cube.shape, [2, 3, 4]);
    assert_eq!(cube.bytes, Vec::from_iter(0..24));
}

#[test]
fn the_types_of_ml_dtypes_are_read() {
    let upper_halves = FLOATS.map(|value| ((value.to_bits() >> 16) as u16).to_le_bytes());
    assert_eq!(read(&saved("bfloat16")).unwrap(), matrix(Kind::Void, upper_halves));
    assert_eq!(read(&saved("int4")).unwrap(), matrix(Kind::Void, [[1], [2], [3], [4], [5], [6]]));

    let e5m2 = [[0x3C], [0x40], [0x42], [0x44], [0x45], [0x46]];
    let array = read(&saved("float8_e5m2")).unwrap();
    assert_eq!(array, matrix(Kind::Float, e5m2));
    assert_eq!(read(&write(&array)).unwrap(), matrix(Kind::Void, e5m2));
}

#[test]
fn what_is_written_reads_back() {
    for name in ["float32", "big_endian_complex", "bfloat16", "scalar_true", "empty"] {
        let array = read(&saved(name)).unwrap();
        assert_eq!(read(&write(&array)).unwrap(), array, "{name}");
    }
}

#[test]
fn the_order_of_storage_can_be_kept() {
    let (transpose, order) = read_as_stored(&saved("fortran")).unwrap();
    assert_eq!(order, Order::Fortran);
    assert_eq!(transpose.shape, [3, 2]);
    assert_eq!(transpose.bytes, [1f32, 4.0, 2.0, 5.0, 3.0, 6.0].map(f32::to_le_bytes).concat());
    assert_eq!(read(&write_as_stored(&transpose, order)), read(&saved("float32")));
}

#[test]
fn a_bad_file_is_explained() {
    let described = |descr: &str, shape: &str| {
        with_header(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"), &[0; 4])
    };
    for (file, words) in [
        (b"1,2,3".to_vec(), "this is no .npy file"),
        (b"PK\x03\x04".to_vec(), "save each array with numpy.save"),
        (saved("float32")[..40].to_vec(), "the header is cut off"),
        (with_header("{'descr'", &[]), "the header is damaged"),
        (described("'<f4'", "(3,)"), "4 bytes for [3] of float32"),
        (described("'<f4'", "(4294967296, 4294967296)"), "does not have the size that its shape gives"),
        (described("'|O'", "(1,)"), "its elements, '|O', are no numbers"),
        (described("[('x', '<f4')]", "(1,)"), "its elements, [('x', '<f4')], are no numbers"),
    ] {
        let error = read(&file).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
