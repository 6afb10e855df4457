//! Input that is too deep or too large is refused, and input at the limits works.

use super::smalti;

fn refusal(arguments: &[&str], input: &str) -> String {
    let run = smalti(arguments, input);
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""), "{}", run.stderr);
    run.stderr
}

fn nested(open: &str, innermost: &str, close: &str, depth: usize) -> String {
    format!("{}{innermost}{}", open.repeat(depth), close.repeat(depth))
}

/// Aliases, each of which is `form` with the one before in place of `$`.
fn chain(sigil: char, first: &str, form: &str, length: usize) -> String {
    let link = |n: usize| format!("{sigil}a{} = {}\n", n + 1, form.replace('$', &format!("{sigil}a{n}")));
    format!("{sigil}a0 = {first}\n{}", (0..length).map(link).collect::<String>())
}

#[test]
fn deep_nesting_is_refused() {
    const DEPTH: usize = 200_000;
    let attribute = |value: String| format!("module attributes {{a.a = {value}}} {{}}");
    for input in [
        nested("module {", "", "}", DEPTH),
        nested("\"builtin.module\"() ({", "", "}) : () -> ()", DEPTH),
        attribute(nested("[", "", "]", DEPTH)),
        attribute(nested("{a = ", "1", "}", DEPTH)),
        attribute(nested("tuple<", "", ">", DEPTH)),
        attribute(nested("(", "i1", ") -> i1", DEPTH)),
        attribute(nested("!llvm.array<1 x ", "i1", ">", DEPTH)),
        attribute(format!("dense<{}> : tensor<1xi8>", nested("[", "1", "]", DEPTH))),
        attribute(format!("affine_map<(d0) -> ({})>", nested("(", "d0", ")", DEPTH))),
        attribute(format!("loc({})", nested("fused[", "unknown", "]", DEPTH))),
        chain('!', "i1", "tuple<$>", DEPTH),
        chain('#', "1", "[$]", DEPTH),
    ] {
        let message = refusal(&["opt"], &input);
        assert!(message.starts_with("-:") && message.contains("deeper than the limit"), "{message}");
    }
}

#[test]
fn aliases_cannot_double_a_value_without_end() {
    for input in [chain('!', "i1", "tuple<$, $>", 80), chain('#', "1", "[$, $]", 80)] {
        let message = refusal(&["opt"], &input);
        assert!(message.starts_with("-:2") && message.contains("more than the limit of 1048576 parts"), "{message}");
    }
}

#[test]
fn a_call_stack_may_be_deeper_than_other_nesting() {
    let stack = chain('#', "loc(unknown)", "loc(callsite(\"f.py\":1:1 at $))", 20_000);
    let run = smalti(&["opt", "--mlir-print-debuginfo"], &format!("{stack}module {{}} loc(#a20000)"));
    assert_eq!(run.stdout.matches("callsite").count(), 20_000, "{}", run.stderr);
}

#[test]
fn passes_work_just_within_the_limit_on_nesting() {
    let (open, close) = ("scf.if %c {\nmemref.store %c, %m[] : memref<i1>\n", "}\n");
    let program = format!("func.func @f(%c: i1, %m: memref<i1>) {{\n{}return\n}}", nested(open, "", close, 990));
    let run = smalti(&["opt", "--cse", "--sccp", "--remove-dead-values", "--control-flow-sink"], &program);
    assert_eq!(run.stdout.matches("memref.store").count(), 990, "{}", run.stderr);

    let tuple = nested("tuple<", "tensor<f32>", ">", 990);
    let program = format!("func.func @main(%t: {tuple}) -> {tuple} {{ return %t : {tuple} }}");
    let folder = tempfile::tempdir().unwrap();
    let artifact = folder.path().join("deep.bc").display().to_string();
    assert_eq!(smalti(&["opt", "--serialize=1.20.0", "-o", &artifact], &program).stderr, "");
    assert!(smalti(&["opt", "--deserialize", &artifact], "").stdout.contains(&tuple));
}

#[test]
fn sizes_that_overflow_are_errors() {
    for op in [
        "stablehlo.concatenate %long, %long, dim = 0 : (!long, !long) -> tensor<?xi8>",
        "stablehlo.pad %long, %fill, low = [1], high = [0], interior = [0] : (!long, tensor<i8>) -> tensor<?xi8>",
        "stablehlo.reshape %wide : (!wide) -> tensor<0xi8>",
    ] {
        let types = "!long = tensor<9223372036854775807xi8>\n!wide = tensor<4294967296x4294967296xi8>";
        let program =
            format!("{types}\nfunc.func @f(%long: !long, %wide: !wide, %fill: tensor<i8>) {{\n{op}\nreturn\n}}");
        let message = refusal(&["opt"], &program);
        assert!(message.starts_with("-:4:1: ") && message.contains("overflows"), "{message}");
    }
}

fn resharded(mesh: &str, tensor: &str) -> String {
    format!(
        r#"sdy.mesh @m = <[{mesh}]>
        func.func @main(%x: {tensor}) -> {tensor} {{
          %0 = sdy.reshard %x <@m, [{{"x"}}, {{}}]> : {tensor}
          return %0 : {tensor}
        }}"#
    )
}

#[test]
fn meshes_and_tensors_that_are_too_large_are_refused() {
    let many_axes = (0..1024).map(|n| format!(r#""a{n}"=1, "#)).collect::<String>() + r#""x"=2"#;
    for (mesh, tensor, cause) in [
        (r#""x"=4294967296, "y"=4294967296"#, "tensor<8x8xf32>", "the number of devices in this mesh overflows"),
        (&many_axes, "tensor<8x8xf32>", "a mesh has at most 1024 axes"),
        (r#""x"=2097152"#, "tensor<2097152x8xf32>", "1048576 devices at most"),
        (r#""x"=2"#, "tensor<1073741824x1073741824xi8>", "tensors of up to 2^56 elements"),
        (r#""x"=2"#, "tensor<4294967296x4294967296xf32>", "the size of tensor<4294967296x4294967296xf32> overflows"),
        (r#""x"=2"#, "tensor<?x8xf32>", "dimension 0 of the argument %arg0 is arg0.dim0, and arg0.dim0 has no size"),
    ] {
        let message = refusal(&["shard", "--per-device", "-o", "-", "-"], &resharded(mesh, tensor));
        assert!(message.starts_with("-:") && message.contains(cause), "{cause}: {message}");
    }
}

/// A tree of calls with 2^60 leaves, each of which is `leaf`.
fn call_tree(leaf: &str) -> String {
    let function = |level: usize, body: &str| {
        format!("func.func private @f{level}(%x: f32) -> f32 {{\n{body}\nreturn %y : f32\n}}\n")
    };
    let calls = |next| format!("%a = call @f{next}(%x) : (f32) -> f32\n%y = call @f{next}(%a) : (f32) -> f32");
    let inner: String = (0..60).map(|level| function(level, &calls(level + 1))).collect();
    (inner + &function(60, leaf)).replacen("private ", "", 1)
}

#[test]
fn a_tree_of_calls_is_not_inlined_unless_it_stays_small() {
    let message = refusal(&["opt", "--inline"], &call_tree("%y = math.tanh %x : f32"));
    assert!(message.starts_with("-:") && message.contains("inlining would make more than"), "{message}");

    let cancelled = smalti(&["opt", "--inline"], &call_tree("%y = arith.negf %x : f32"));
    assert!(cancelled.stdout.contains("return %arg0 : f32"), "{}", cancelled.stderr);
}

#[test]
fn locations_that_double_are_written_only_with_aliases() {
    let locations = chain('#', "loc(\"f.py\":1:1)", "loc(callsite($ at $))", 60);
    for op in ["module {} loc(#a60)", "func.func @f(%x: i1 loc(#a60)) { return }", "module attributes {a.a = #a60} {}"]
    {
        let program = format!("{locations}{op}");
        assert_eq!(smalti(&["opt", "--mlir-print-debuginfo"], &program).code, Some(0));

        let message = refusal(&["opt", "--mlir-print-debuginfo", "--mlir-print-local-scope"], &program);
        assert!(message.starts_with("-:62:") && message.contains("longer than the limit of 16 MiB"), "{message}");
    }
}
