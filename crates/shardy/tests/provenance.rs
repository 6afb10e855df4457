//! Propagation through the Rust API, and the origins that it reports.

use smalti_ir::{Context, Function, Ir, Op, Value};
use smalti_shardy::{self as sdy, AxisRefAttr, Carrier, Origin, Propagation, Tensor};

struct Sharded {
    ir: Ir,
    main: Op,
    propagation: Propagation,
}

impl Sharded {
    fn new(functions: &str) -> Self {
        let cx = Context::new();
        for dialect in [&sdy::DIALECT, &smalti_stablehlo::stablehlo::DIALECT, &smalti_std::func::DIALECT] {
            cx.register(dialect).unwrap();
        }
        let mut ir = Ir::new(&cx);
        let text = format!("!t = tensor<8x8xf32>\nsdy.mesh @m = <[\"x\"=4, \"y\"=2]>\n{functions}");
        let module = ir.parse(text).unwrap();
        let propagation = sdy::propagate(&mut ir, module).unwrap();
        Self { main: sdy::entry_functions(&ir, module)[0], ir, propagation }
    }

    fn argument(&self, index: usize) -> Value {
        Function::of(&self.ir, self.main).unwrap().arguments(&self.ir)[index]
    }

    fn result(&self) -> Tensor {
        Tensor::Result { function: self.main, index: 0 }
    }

    fn value_of(&self, name: &str) -> Value {
        self.main.walk(&self.ir).find(|op| op.name(&self.ir) == name).unwrap().results(&self.ir)[0]
    }

    fn origin(&self, tensor: impl Into<Tensor>, axis: &str) -> Option<Origin> {
        self.propagation.origin(&self.ir, tensor, AxisRefAttr::named(&self.ir, axis))
    }

    /// The annotation behind an axis, and what carried it from there.
    fn trace(&self, tensor: impl Into<Tensor>, axis: &str) -> (Tensor, String) {
        let origin = self.origin(tensor, axis).unwrap();
        let names = origin.hops.iter().map(|hop| match hop.carrier {
            Carrier::Op { name, .. } => name.as_str(&self.ir),
            Carrier::Group => "group",
            Carrier::Copy => "copy",
        });
        (origin.annotation.tensor, names.collect::<Vec<_>>().join(" "))
    }
}

#[test]
fn each_axis_leads_to_its_own_annotation() {
    let it = Sharded::new(
        r#"func.func @main(%a: !t {sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>}, %w: !t) -> !t {
            %0 = stablehlo.dot %a, %w : (!t, !t) -> !t
            %1 = stablehlo.tanh %0 : !t
            %2 = sdy.sharding_constraint %1 <@m, [{?}, {"y"}]> : !t
            return %2 : !t
        }"#,
    );
    let forward = "stablehlo.dot stablehlo.tanh sdy.sharding_constraint func.func";
    assert_eq!(it.trace(it.result(), "x"), (it.argument(0).into(), forward.into()));
    let backward = "sdy.sharding_constraint stablehlo.tanh stablehlo.dot";
    assert_eq!(it.trace(it.argument(1), "y"), (it.value_of("sdy.reshard").into(), backward.into()));
    assert_eq!(it.trace(it.argument(0), "x"), (it.argument(0).into(), String::new()));
    assert_eq!(it.origin(it.argument(1), "x"), None);

    let local = sdy::local_type(&it.ir, it.main, it.argument(1).ty(&it.ir), sdy::sharding_of(&it.ir, it.argument(1)));
    assert_eq!(local.unwrap().shape(&it.ir), Some(&[8, 4][..]));
}

#[test]
fn a_closed_constraint_is_the_origin_of_its_copy() {
    let it = Sharded::new(
        r#"func.func @main(%a: !t) -> !t {
            %0 = stablehlo.tanh %a : !t
            %1 = sdy.sharding_constraint %0 <@m, [{"x"}, {}]> : !t
            return %1 : !t
        }"#,
    );
    assert_eq!(it.trace(it.argument(0), "x"), (it.value_of("sdy.reshard").into(), "copy stablehlo.tanh".into()));
}

#[test]
fn origins_cross_calls_loops_and_groups() {
    let it = Sharded::new(
        r#"func.func @main(%a: !t {sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>}, %b: !t, %go: tensor<i1>) -> (!t, !t) {
            %0 = call @f(%a) : (!t) -> !t
            %1 = stablehlo.while(%i = %0) : !t cond { stablehlo.return %go : tensor<i1> } do {
                %2 = stablehlo.negate %i : !t
                stablehlo.return %2 : !t
            }
            sdy.sharding_group %1 group_id=7 : !t
            sdy.sharding_group %b group_id=7 : !t
            return %1, %b : !t, !t
        }
        func.func private @f(%a: !t) -> !t {
            %0 = stablehlo.abs %a : !t
            return %0 : !t
        }"#,
    );
    let way = "func.func stablehlo.abs func.call stablehlo.while group";
    assert_eq!(it.trace(it.argument(1), "x"), (it.argument(0).into(), way.into()));
}

#[test]
fn an_axis_that_a_reshape_splits_keeps_its_origin() {
    let it = Sharded::new(
        r#"func.func @main(%a: !t {sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>}) -> tensor<2x4x8xf32> {
            %0 = stablehlo.reshape %a : (!t) -> tensor<2x4x8xf32>
            return %0 : tensor<2x4x8xf32>
        }"#,
    );
    let minor = AxisRefAttr::sub_axis(&it.ir, "x", 2, 2).unwrap();
    let origin = it.propagation.origin(&it.ir, it.value_of("stablehlo.reshape"), minor).unwrap();
    assert_eq!(origin.annotation.tensor, it.argument(0).into());
    assert!(origin.hops.iter().map(|hop| hop.axis).eq([minor]));
}

#[test]
fn a_group_whose_members_disagree_gives_a_warning() {
    let it = Sharded::new(
        r#"func.func @main(%a: !t {sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>},
                           %b: !t {sdy.sharding = #sdy.sharding<@m, [{"y"}, {}]>}) -> (!t, !t) {
            sdy.sharding_group %a group_id=0 : !t
            sdy.sharding_group %b group_id=0 : !t
            return %a, %b : !t, !t
        }"#,
    );
    let lines: Vec<_> = it.propagation.warnings().iter().map(|warning| warning.position().unwrap().line).collect();
    assert_eq!(lines, [6]);
}
