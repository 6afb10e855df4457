use smalti_ir::Result;
use smalti_sim::{Argument, Case, Kernel, Launch};

use crate::module;

fn npy(description: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{description}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// A case whose `x.npy` is the bf16 numbers 1 and 2, and whose `y.npy` is the f32 numbers 1 and 4.25.
fn case(launch: &str) -> Result<Case> {
    let folder = tempfile::tempdir().unwrap();
    for (name, file) in [
        ("x.npy", npy("<u2", "2,", &[0x80, 0x3F, 0, 0x40])),
        ("y.npy", npy("<f4", "1, 2", &[1f32, 4.25].map(f32::to_le_bytes).concat())),
        ("short.npy", npy("<f4", "3,", &[0; 8])),
        ("complex.npy", npy("<c8", "1,", &[0; 8])),
    ] {
        std::fs::write(folder.path().join(name), file).unwrap();
    }
    Case::parse(launch.as_bytes(), "launch.json", folder.path())
}

#[test]
fn buffers_are_compared_within_their_tolerance() {
    let kernel = Kernel::parse(&module("%y = add i32 %x, 8388608", ""), "k.ll", "gfx942").unwrap();
    let outcome = |rtol: f64| {
        let launch = r#"{"grid": [1], "args": [{"file": "x.npy", "dtype": "bf16"}], "expect": [{"arg": 0, "file": "y.npy", "rtol": RTOL}]}"#;
        let mut case = case(&launch.replace("RTOL", &rtol.to_string())).unwrap();
        case.run(&kernel, &Launch::new(case.grid, 1, 0), &mut String::new()).unwrap();
        let written = smalti_npy::read(case.buffers().next().unwrap().1.file());
        assert_eq!(written, smalti_npy::read(&npy("<u2", "2,", &[0x80, 0x3F, 0x80, 0x40])));
        case.check()[0].to_string()
    };
    assert_eq!(outcome(0.1), "x.npy: all 2 elements are as expected, off by 2.5e-1 at most");
    assert_eq!(outcome(0.01), "x.npy: 1 of 2 elements are wrong; the first, at 1, is 4 and not 4.25");
}

#[test]
fn numbers_are_taken_as_python_writes_them() {
    assert_eq!(case(r#"{"grid": [4.0, 2]}"#).unwrap().grid, [4, 2, 1]);
    let extremes = r#"{"u64": 18446744073709551615}, {"i64": -9223372036854775808}, {"i1": true}, {"f32": NaN}"#;
    assert_eq!(case(&format!(r#"{{"grid": [1], "args": [{extremes}]}}"#)).unwrap().argument_count(), 4);
}

#[test]
fn a_bad_launch_is_explained() {
    for (launch, words) in [
        ("{\n\"grid\": [1 2]}", "launch.json:2:12: expected comma"),
        (r#"{"grid": []}"#, "one to three numbers"),
        (r#"{"grid": [1.5]}"#, "launch.json:1:11: invalid value: floating point `1.5`, expected a whole number"),
        (r#"{"grid": [-1]}"#, "not negative"),
        (r#"{"grid": [1], "args": [{"int": 1}]}"#, "launch.json:1:25: unknown field `int`"),
        (r#"{"grid": [1], "args": [{"i32": 1, "f32": 1}]}"#, "an argument is one file or one number"),
        (r#"{"grid": [1], "args": [{"i32": 1.5}]}"#, "launch.json: args[0]: 1.5 is no integer"),
        (r#"{"grid": [1], "args": [{"u64": 18446744073709551616}]}"#, "is no integer of up to 64 bits"),
        (r#"{"grid": [1], "args": [4]}"#, "launch.json:1:24: "),
        (r#"{"args": []}"#, "missing field `grid`"),
        (r#"{"grid": [1], "args": [{"file": "../x.npy"}]}"#, "with no folder"),
        (r#"{"grid": [1], "args": [{"file": "none.npy"}]}"#, "cannot read"),
        (r#"{"grid": [1], "args": [{"file": "short.npy"}]}"#, "the size that its shape gives"),
        (r#"{"grid": [1], "args": [{"file": "complex.npy"}]}"#, "view them as floats"),
        (r#"{"grid": [1], "args": [{"file": "y.npy", "dtype": "bf16"}]}"#, "the size of bf16"),
        (r#"{"grid": [1], "args": [{"i32": 1}], "expect": [{"arg": 0, "file": "y.npy"}]}"#, "the index of a buffer"),
    ] {
        let error = case(launch).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn arguments_must_fit_the_parameters() {
    let text = "define amdgpu_kernel void @k(i8 %n, float %f, ptr addrspace(1) %a, ptr addrspace(1) %b) {\nret void\n}";
    let kernel = Kernel::parse(text, "k.ll", "gfx942").unwrap();
    let run = |arguments: &mut [Argument<'_>], lds_bytes| {
        kernel
            .run(&Launch::new([2, 2, 2], 64, lds_bytes), arguments, &mut String::new())
            .map_err(|error| error.to_string())
    };
    assert_eq!(run(&mut [Argument::Int(255), Argument::Int(1)], 65536), Ok(()));
    assert_eq!(
        run(&mut [Argument::Int(256), Argument::Int(1)], 0).unwrap_err(),
        "argument 0 must be an integer of 8 bits"
    );
    assert_eq!(
        run(&mut [Argument::Int(1)], 0).unwrap_err(),
        "k has 4 parameters, of which only the last two may be left out if they are pointers, but 1 arguments are given"
    );
    assert_eq!(run(&mut [], 65537).unwrap_err(), "65537 bytes of LDS are more than the 65536 of gfx942");
}
