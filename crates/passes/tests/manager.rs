//! The pass manager and the greedy driver, on modules alone.

use std::sync::Mutex;

use smalti_ir::builtin::ModuleOp;
use smalti_ir::{Context, Ir, Op, Result, symbols};
use smalti_passes::rewrite::{self, Config, Outcome, Rewriter, pattern};
use smalti_passes::{Pass, PassDef, PassManager, PassOptions, PassRegistry, PassRun, Pipeline, transforms};

const NESTED: &str = "module @outer { module @a { module @inner {} } module @b {} }";

fn parsed(text: &str) -> (Ir, Op) {
    let mut ir = Ir::new(&Context::new());
    let module = ir.parse(text).unwrap();
    (ir, module)
}

/// Notes the name of each op that it runs on.
#[derive(Default)]
struct Visitor {
    names: Mutex<Vec<String>>,
}

impl PassOptions for Visitor {}

impl Pass for Visitor {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        self.names.lock().unwrap().extend(symbols::name(pass, root).map(|name| name.as_str(pass).to_owned()));
        Ok(())
    }
}

static VISIT: PassDef = PassDef::of::<Visitor>("visit", "Note names");

fn registry() -> PassRegistry {
    let mut registry = PassRegistry::new();
    registry.register(transforms::PASSES);
    registry.register(&[&VISIT]);
    registry
}

#[test]
fn each_pass_of_a_pipeline_keeps_its_own_state() {
    let (mut ir, module) = parsed(NESTED);
    let pipeline = Pipeline::parse(&registry(), "visit,any(visit,any(visit))").unwrap();
    PassManager::new(pipeline.clone()).run(&mut ir, module).unwrap();
    let names: Vec<String> =
        pipeline.passes::<Visitor>().iter().map(|pass| pass.names.lock().unwrap().join(" ")).collect();
    assert_eq!(names, ["outer", "a b", "inner"]);
}

#[test]
fn a_pipeline_reads_back_from_its_text() {
    let text =
        "builtin.module(canonicalize{top-down=false enable-patterns=a,b},any(inline{default-pipeline={cse, sccp}}))";
    assert_eq!(Pipeline::parse(&registry(), text).unwrap().to_string(), text);
}

#[test]
fn every_option_takes_its_own_default() {
    for pass in registry().passes() {
        for option in pass.options() {
            let mut pipeline = Pipeline::new();
            pipeline.add(pass, &format!("{}={}", option.name, option.default)).unwrap();
            assert_eq!(pipeline.to_string(), format!("any({})", pass.name()));
        }
    }
}

fn erase_if_empty(rewriter: &mut Rewriter<'_>, module: ModuleOp) -> Result<Outcome> {
    if module.children(rewriter).next().is_some() {
        return Ok(Outcome::Unchanged);
    }
    rewriter.erase(module).map(|()| Outcome::Changed)
}

#[test]
fn the_driver_goes_on_until_nothing_changes() {
    let patterns = [pattern!(erase_if_empty)];
    for top_down in [false, true] {
        let (mut ir, module) = parsed(NESTED);
        let mut config = Config::default();
        config.patterns = &patterns;
        config.top_down = top_down;
        assert_eq!(rewrite::greedily_with(&mut ir, module, &config).unwrap(), Outcome::Changed);
        assert_eq!(module.walk(&ir).count(), 1);
        assert_eq!(rewrite::greedily_with(&mut ir, module, &config).unwrap(), Outcome::Unchanged);
    }
}

#[test]
fn patterns_that_never_settle_are_an_error_if_they_must() {
    fn touch(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
        let revision = rewriter.i64_attr(rewriter.revision() as i64);
        rewriter.set_attr(op, "test.revision", revision);
        Ok(Outcome::Changed)
    }
    let (mut ir, module) = parsed(NESTED);
    let patterns = [pattern!(touch)];
    let mut config = Config::default();
    config.patterns = &patterns;
    config.max_rewrites = Some(5);
    config.must_converge = true;
    let error = rewrite::greedily_with(&mut ir, module, &config).unwrap_err();
    assert!(error.message().contains("did not come to an end"), "{error}");
}
