//! Properties of the IR test files as a whole: they cover every op, and no damage to them upsets a hook.

use std::fs;
use std::path::Path;

use smalti_ir::{Context, Ir};
use smalti_stablehlo::{chlo, quant, stablehlo};

fn context() -> Context {
    let cx = Context::new();
    for dialect in [&smalti_std::func::DIALECT, &stablehlo::DIALECT, &chlo::DIALECT, &quant::DIALECT] {
        cx.register(dialect).unwrap();
    }
    cx
}

/// The functions in the files of valid or of invalid cases, without comments.
fn functions(invalid: bool) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/ir");
    let folders = ["stablehlo", "chlo", "quant"].map(|area| fs::read_dir(root.join(area)).unwrap());
    let mut paths: Vec<String> =
        folders.into_iter().flatten().map(|entry| entry.unwrap().path().display().to_string()).collect();
    paths.retain(|path| path.ends_with(".mlir") && path.ends_with("_invalid.mlir") == invalid);
    paths.sort();
    let mut functions = Vec::new();
    for path in paths {
        let text = fs::read_to_string(path).unwrap();
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let text = lines.join("\n");
        let text = text.trim().strip_prefix("module {").and_then(|body| body.strip_suffix('}')).unwrap_or(&text);
        functions.extend(text.split("func.func").skip(1).map(|rest| format!("func.func{rest}")));
    }
    functions
}

#[test]
fn every_op_has_a_valid_and_an_invalid_case() {
    for invalid in [false, true] {
        let text = functions(invalid).concat();
        let words: Vec<&str> = text.split([' ', '"', '(', '\n']).collect();
        for def in stablehlo::DIALECT.ops.iter().chain(chlo::DIALECT.ops) {
            assert!(words.contains(&def.name), "no case of {} where invalid = {invalid}", def.name);
        }
    }
}

const NUMBERS: &[&str] =
    &["0", "1", "2", "3", "-1", "?", "64", "4294967296", "9223372036854775807", "-9223372036854775808"];

const TYPES: &[&str] = &[
    "tensor<f32>",
    "tensor<i1>",
    "tensor<0xf32>",
    "tensor<*xf32>",
    "tensor<?x?xi32>",
    "tensor<2x2x2xf32>",
    "tensor<4611686018427387904x4xi64>",
    "tensor<?xf32, #stablehlo.bounds<9223372036854775807>>",
    "tensor<?xf32, #stablehlo.bounds<-5>>",
    "tensor<2x!quant.uniform<i8:f32:0, {0.5,0.25}>>",
    "tensor<?x!quant.uniform<i8:f32:3, {0.5}>>",
    "tuple<>",
    "memref<4xf32>",
    "!stablehlo.token",
    "f32",
];

/// The tensor type that starts `text`.
fn tensor_type(text: &str) -> &str {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == '>' && depth == 0
    });
    &text[..end.map_or(text.len(), |end| end + 1)]
}

/// A type is replaced wherever it stands, so that the damage gets past the parser.
fn mutate(rng: &mut fastrand::Rng, text: &str) -> String {
    let (number, ty) = (*rng.choice(NUMBERS).unwrap(), *rng.choice(TYPES).unwrap());
    let kind = rng.u8(..7);
    let starts: Vec<usize> = match kind {
        0..=2 => text.match_indices("tensor<").map(|(start, _)| start).collect(),
        3 | 4 => text.match_indices(|c: char| c.is_ascii_digit()).map(|(start, _)| start).collect(),
        _ => text.match_indices([',', '[']).map(|(start, _)| start).collect(),
    };
    let Some(start) = rng.choice(starts) else { return text.to_owned() };
    let (before, after) = text.split_at(start);
    let old = tensor_type(after);
    match kind {
        0 => text.replace(old, ty),
        1 => text.replace(old, &old.replacen('<', &format!("<{number}x"), 1)),
        2 => text.replace(old, &old.replacen(|c: char| c.is_ascii_digit(), number, 1)),
        3 | 4 => format!("{before}{number}{}", &after[1..]),
        5 => format!("{before}{}{number}, {}", &after[..1], &after[1..]),
        _ => format!("{before}{}", after[1..].trim_start_matches(|c| !",]>)}".contains(c))),
    }
}

#[test]
fn damaged_programs_are_refused_or_print_back() {
    let (cx, mut rng) = (context(), fastrand::Rng::with_seed(1));
    let rounds = std::env::var("SMALTI_MUTATIONS").map_or(12, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for function in functions(false).into_iter().chain(functions(true)) {
        let mut ir = Ir::new(&cx);
        let generic = ir.parse(&function).map(|module| ir.display(module).generic().to_string());
        for round in 0..rounds {
            let source = generic.as_ref().ok().filter(|_| round % 2 == 1).unwrap_or(&function);
            let text = (0..rng.u8(1..4)).fold(source.clone(), |text, _| mutate(&mut rng, &text));
            let Ok(module) = ir.parse(&text) else { continue };
            let printed = ir.display(module).to_string();
            let again = ir.parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
            assert_eq!(ir.display(again).to_string(), printed);
            accepted += 1;
        }
    }
    assert!(accepted > rounds * 10, "only {accepted} damaged programs were valid");
}
