//! The parts of JAX's MLIR extension that are not dialects or passes. The expected locations are jaxlib's.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use smalti::ir::Place;
use smalti::jax_ext::{Frame, TracebackCache, inlined_call};
use smalti::passes::{PassManager, Pipeline};
use smalti::{Builder, Context, Ir, Op, Registry, Result, Type, func, stablehlo};

const CALLER: &str = "func.func @caller(%x: tensor<f32>, %n: tensor<i32>) { return }";

/// Inlines the first op of `text` into the caller with some of its arguments, and returns the copies' locations.
fn inline(text: &str, arguments: &[usize], call_loc: &str) -> Result<Vec<String>> {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(format!("{text}\n{CALLER}")).unwrap();
    let ops: Vec<Op> = module.children(&ir).collect();
    let (callee, body) = (ops[0], ops[ops.len() - 1].regions(&ir)[0]);
    let arguments: Vec<_> = arguments.iter().map(|&index| body.arguments(&ir)[index]).collect();
    let (end, loc) =
        (body.ops(&ir).next().unwrap(), ir.parse_attr(format!("loc({call_loc})")).unwrap().as_loc(&ir).unwrap());
    let count = ir.op_count();
    let outcome = inlined_call(&mut Builder::at(&mut ir, Place::Before(end)).with_loc(loc), callee, &arguments);
    assert!(outcome.is_ok() || ir.op_count() == count, "an error leaves nothing behind");
    assert!(outcome?.iter().all(|result| result.parent_region(&ir) == Some(body)));
    ir.verify(module).unwrap();
    Ok(body.walk(&ir).filter(|&op| op != end).map(|op| op.loc(&ir).display(&ir).to_string()).collect())
}

fn negation(loc: &str) -> String {
    format!(
        "func.func @f(%a: tensor<f32>) -> tensor<f32> {{ %0 = stablehlo.negate %a : tensor<f32> loc({loc}) return %0 : tensor<f32> }}"
    )
}

#[test]
fn names_join_and_tracebacks_chain() {
    let inner = r#""neg:"("neg"("f"("a.py":1:2 to :5)))"#;
    let outer = r#""jit:"("outer"("main"("m.py":3:4 to :9)))"#;
    let both = r#"loc("jit:"("outer/neg"(callsite("f"("a.py":1:2 to :5) at "main"("m.py":3:4 to :9)))))"#;
    assert_eq!(inline(&negation(inner), &[0], outer).unwrap(), [both]);
    assert_eq!(inline(&negation(inner), &[0], "unknown").unwrap(), [r#"loc("neg"("f"("a.py":1:2 to :5)))"#]);
    assert_eq!(inline(&negation("unknown"), &[0], outer).unwrap(), [format!("loc({outer})")]);
}

#[test]
fn a_long_callee_keeps_its_data_flow() {
    let steps: String =
        (0..40).map(|n| format!("%v{} = stablehlo.add %v{n}, %v{} : tensor<f32>\n", n + 1, n / 3)).collect();
    let callee = format!("func.func @f(%v0: tensor<f32>) -> tensor<f32> {{ {steps} return %v40 : tensor<f32> }}");
    // `inline` verifies, and a use of one of the callee's own values would not pass.
    assert_eq!(inline(&callee, &[0], "unknown").unwrap().len(), 40);
}

#[test]
fn no_name_location_is_empty() {
    assert_eq!(
        inline(&negation(r#""a.py":1:2"#), &[0], r#""m.py":3:4"#).unwrap(),
        [r#"loc(callsite("a.py":1:2 at "m.py":3:4))"#]
    );
    assert_eq!(inline(&negation("unknown"), &[0], "unknown").unwrap(), ["loc(unknown)"]);
}

#[test]
fn manual_computations_keep_their_inner_locations() {
    let callee = r#"
        func.func @f(%a: tensor<f32>) -> tensor<f32> {
          %0 = sdy.manual_computation(%a) in_shardings=[<@m, []>] out_shardings=[<@m, []>] manual_axes={"x"} (%b: tensor<f32>) {
            sdy.return %b : tensor<f32> loc("inside")
          } : (tensor<f32>) -> tensor<f32> loc("shard_map")
          return %0 : tensor<f32>
        }
        sdy.mesh @m = <["x"=2]>"#;
    assert_eq!(inline(callee, &[0], r#""call""#).unwrap(), [r#"loc("call/shard_map")"#, r#"loc("inside")"#]);
}

#[test]
fn wrong_calls_are_refused() {
    let message =
        |callee: &str, arguments: &[usize]| inline(callee, arguments, "unknown").unwrap_err().message().to_owned();
    assert_eq!(message(&negation("unknown"), &[0, 0]), "'func.func': takes 1 arguments, but 2 are given");
    assert_eq!(message(&negation("unknown"), &[1]), "'func.func': argument #0 must be tensor<f32>, but is tensor<i32>");
    assert_eq!(message(r#"sdy.mesh @m = <["x"=2]>"#, &[]), "'sdy.mesh': is not a 'func.func', so it cannot be called");
    assert_eq!(message("func.func private @f()", &[]), "'func.func': must have exactly one block to be inlined");
    assert_eq!(message("", &[0, 1]), "a function cannot be inlined into itself");
}

#[test]
fn tracebacks_are_filtered_limited_and_cached() {
    let (cx, questions) = (Context::new(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&questions);
    let mut cache = TracebackCache::new(&cx, 2, move |file| {
        counter.fetch_add(1, Ordering::Relaxed);
        file.strip_prefix("/home/").map(str::to_owned)
    });
    let frame =
        |function: &str, file: &str| Frame { function: function.into(), file: file.into(), start: (1, 2), end: (1, 9) };
    let stack =
        [frame("bind", "/lib/jax.py"), frame("f", "/home/a.py"), frame("g", "/home/a.py"), frame("main", "/home/b.py")];

    let loc = cache.get(&stack);
    assert_eq!(loc.display(&cx).to_string(), r#"loc(callsite("f"("a.py":1:2 to :9) at "g"("a.py":1:2 to :9)))"#);
    assert_eq!(cache.get(&stack[..3]), loc);
    assert_eq!(cache.get(&stack[..1]), smalti::Loc::UNKNOWN);
    assert_eq!(questions.load(Ordering::Relaxed), 2);
}

#[test]
fn a_registry_may_leave_out_the_passes() {
    let (without, with) = (Registry::with_all_dialects(), Registry::with_everything());
    assert!(Ir::new(&without.context().unwrap()).parse(CALLER).is_ok());
    assert!(Ir::new(&Registry::new().context().unwrap()).parse(CALLER).is_err());
    assert_eq!(Pipeline::parse(without.passes(), "cse").unwrap_err().message(), "unknown pass 'cse'");
    assert!(Pipeline::parse(with.passes(), "cse").is_ok());
}

fn build_and_simplify(cx: &Context, size: i64) -> Result<String> {
    let mut ir = Ir::new(cx);
    let module = ir.module(|b| {
        b.use_loc(Some(smalti::Loc::UNKNOWN));
        func::define(b, "main", [cx.tensor(&[size], Type::F32)], |b, [x]| {
            Ok([stablehlo::tanh(b, x)?, stablehlo::tanh(b, x)?])
        })
    })?;
    PassManager::new(Pipeline::parse(&smalti::pass_registry(), "cse")?).run(&mut ir, module)?;
    let reread = ir.parse(ir.display(module).to_string())?;
    Ok(ir.display(reread).to_string())
}

#[test]
fn threads_share_a_context_whose_dialects_are_fixed_meanwhile() {
    let cx = Context::new();
    [&func::DIALECT, &stablehlo::DIALECT].into_iter().try_for_each(|dialect| cx.register(dialect)).unwrap();
    let all_sizes = |cx: &Context| (1..60).map(|size| build_and_simplify(cx, size).unwrap()).collect::<Vec<_>>();
    let alone = all_sizes(&smalti::context());

    let execution = cx.enter_multi_threaded_execution();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(all_sizes(&cx), alone));
        }
        let refusal = cx.register(&smalti::sdy::DIALECT).unwrap_err();
        assert_eq!(refusal.message(), "the dialect 'sdy' cannot be registered during multi-threaded execution");
    });
    drop(execution);
    cx.register(&smalti::sdy::DIALECT).unwrap();
}
