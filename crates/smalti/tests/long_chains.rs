//! Transforms on chains that are long enough to take their other way, which keeps the time linear.

use std::fmt::Write;

use smalti::eval::{Tensor, evaluate};
use smalti::ir::LocKind;
use smalti::passes::{PassManager, Pipeline};
use smalti::{Ir, Op};

fn transformed(text: &str, passes: &str) -> (Ir, Op) {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(text).unwrap();
    PassManager::new(Pipeline::parse(&smalti::pass_registry(), passes).unwrap()).run(&mut ir, module).unwrap();
    (ir, module)
}

fn count(ir: &Ir, module: Op, name: &str) -> usize {
    module.walk(ir).filter(|op| op.name(ir) == name).count()
}

/// `main` calls `f0` from within `around`. Each function subtracts the result of the next from its argument's square,
/// and the last one calls `end`, if there is one.
fn calls(length: usize, around: &str, end: Option<&str>) -> String {
    const TYPE: &str = "tensor<i32>";
    let call = |callee: &str| format!("%y = func.call @{callee}(%x) : ({TYPE}) -> {TYPE}");
    let mut text = format!(
        "func.func @main(%x: {TYPE}) -> {TYPE} {{\n{}\nreturn %y : {TYPE}\n}}\n",
        around.replace('$', &call("f0"))
    );
    for level in 0..length {
        let inner = match end {
            _ if level + 1 < length => call(&format!("f{}", level + 1)),
            Some(callee) => call(callee),
            None => format!("%y = stablehlo.negate %x : {TYPE}"),
        };
        let rest = format!("%s = stablehlo.multiply %x, %x : {TYPE}\n%z = stablehlo.subtract %s, %y : {TYPE}");
        writeln!(text, "func.func private @f{level}(%x: {TYPE}) -> {TYPE} {{\n{inner}\n{rest}\nreturn %z : {TYPE}\n}}")
            .unwrap();
    }
    text
}

#[test]
fn a_long_chain_of_calls_is_inlined_with_its_values_and_call_stacks() {
    for length in [1, 32, 33, 34, 66, 67, 200] {
        let text = calls(length, "$", None);
        let results = ["", "inline"].map(|passes| {
            let (mut ir, module) = transformed(&text, passes);
            evaluate(&mut ir, module, &[Tensor::new(&[], &[3]).unwrap()]).unwrap()[0].to_vec::<i32>().unwrap()
        });
        assert_eq!(results[0], results[1]);

        let (ir, module) = transformed(&text, "inline");
        assert_eq!(count(&ir, module, "func.func"), 1);
        let innermost = module.walk(&ir).find(|op| op.name(&ir) == "stablehlo.negate").unwrap();
        let mut lines = Vec::new();
        let mut loc = innermost.loc(&ir);
        while let LocKind::CallSite { callee, caller } = loc.kind(&ir) {
            lines.push(callee.position(&ir).unwrap().line);
            loc = caller;
        }
        assert_eq!(lines.len(), length);
        assert!(lines.is_sorted_by(|inner, outer| inner > outer), "{lines:?}");
    }
}

#[test]
fn a_chain_of_calls_makes_no_more_ops_than_a_multiple_of_its_length() {
    let length = 1500;
    let (ir, module) = transformed(&calls(length, "$", None), "inline{default-pipeline=}");
    assert_eq!(count(&ir, module, "stablehlo.subtract"), length);
    assert!(ir.op_capacity() < 50 * length, "{} ops were alive at once", ir.op_capacity());
}

#[test]
fn a_long_chain_is_inlined_also_below_a_call_that_stays() {
    let text = calls(100, "%y = \"t.host\"() ({\n$\n\"t.end\"(%y) : (tensor<i32>) -> ()\n}) : () -> tensor<i32>", None);
    let cx = smalti::context();
    cx.allow_unregistered_dialects(true);
    let mut ir = Ir::new(&cx);
    let module = ir.parse(text).unwrap();
    smalti::passes::transforms::INLINE.run(&mut ir, module, "").unwrap();
    assert_eq!(count(&ir, module, "func.call"), 1);
    assert_eq!(count(&ir, module, "func.func"), 2);
}

#[test]
fn inlining_a_long_cycle_of_calls_ends() {
    let (ir, module) = transformed(&calls(100, "$", Some("f0")), "inline");
    assert!(count(&ir, module, "func.call") > 0);
    assert!(count(&ir, module, "stablehlo.subtract") < 2000);
}

/// Each `scf.if` uses the result of the one before in its first branch. Every third is on the negated condition.
fn ifs(length: usize, negates: bool) -> String {
    let mut text = "func.func @main(%c: i1, %v0: i32, %x: i32) -> i32 {\n".to_owned();
    text += "%true = arith.constant true\n%not = arith.xori %c, %true : i1\n";
    for n in 0..length {
        let product = format!("{{\n%y = arith.muli %v{n}, %x : i32\nscf.yield %y : i32\n}}");
        let sum = "{\n%y = arith.addi %x, %x : i32\nscf.yield %y : i32\n}";
        let (condition, then, otherwise) =
            if negates && n % 3 == 2 { ("%not", sum, &*product) } else { ("%c", &*product, sum) };
        writeln!(text, "%v{} = scf.if {condition} -> i32 {then} else {otherwise}", n + 1).unwrap();
    }
    text + &format!("return %v{length} : i32\n}}\n")
}

#[test]
fn a_long_run_of_ifs_is_joined_as_a_short_one_is() {
    for length in [3, 15, 16, 17, 3000] {
        let products: String = (0..length).map(|n| format!("%v{} = arith.muli %v{n}, %x : i32\n", n + 1)).collect();
        let (ir, module) = transformed(
            &format!(
                "func.func @main(%c: i1, %v0: i32, %x: i32) -> i32 {{
                   %r = scf.if %c -> i32 {{ {products} scf.yield %v{length} : i32 }}
                   else {{ %y = arith.addi %x, %x : i32  scf.yield %y : i32 }}
                   return %r : i32
                 }}"
            ),
            "",
        );
        let expected = ir.display(module).to_string();
        for passes in ["canonicalize", "canonicalize{top-down=false}"] {
            let (ir, module) = transformed(&ifs(length, passes == "canonicalize"), passes);
            assert_eq!(ir.display(module).to_string(), expected, "{length} with {passes}");
        }
    }
}

#[test]
fn sinking_nests_no_deeper_than_can_be_read() {
    let depth = |length| {
        let (mut ir, module) = transformed(&ifs(length, false), "control-flow-sink");
        assert_eq!(count(&ir, module, "scf.if"), length);
        ir.parse(ir.display(module).to_string()).unwrap();
        module.walk(&ir).map(|op| op.ancestors(&ir).count()).max().unwrap()
    };
    // The module and the function are the first two levels.
    assert_eq!(depth(50), 52);
    assert_eq!(depth(1500), 128);
}
