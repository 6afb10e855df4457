//! The typed constructors and accessors of the attributes.

use smalti_ir::{Attr, Context, Result};
use smalti_shardy::{
    self as sdy, AxisRefAttr, DimensionShardingAttr, Factor, ManualAxesAttr, Mesh, MeshAttr, MeshAxisAttr, Reduction,
    RuleBuilder, ShardingPerValueAttr, SubAxisInfoAttr, TensorShardingAttr,
};

fn context() -> Context {
    let cx = Context::new();
    cx.register(&sdy::DIALECT).unwrap();
    cx
}

/// Checks both ways between an attribute and its text.
#[track_caller]
fn assert_text(cx: &Context, attr: impl Into<Attr>, text: &str) {
    let attr = attr.into();
    assert_eq!(attr.display(cx).to_string(), text);
    assert_eq!(cx.parse_attr(text).unwrap(), attr);
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, reason: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

fn axes(cx: &Context, names: &[&str]) -> Vec<AxisRefAttr> {
    names.iter().map(|name| AxisRefAttr::named(cx, name)).collect()
}

fn cut(cx: &Context, names: &[&str]) -> DimensionShardingAttr {
    DimensionShardingAttr::closed(cx, &axes(cx, names)).unwrap()
}

fn sharding(
    cx: &Context,
    mesh: &str,
    dims: &[DimensionShardingAttr],
    replicated: &[&str],
) -> Result<TensorShardingAttr> {
    TensorShardingAttr::new(cx, cx.symbol(cx.intern(mesh)), dims, &axes(cx, replicated), &[], Reduction::Sum)
}

#[test]
fn tensor_shardings_print_as_mlir_does() {
    let cx = &context();
    let (whole, open) = (DimensionShardingAttr::replicated(cx), DimensionShardingAttr::open(cx, &[]).unwrap());
    let [x, y, z] = ["link_x", "link_y", "link_z"].map(|name| cut(cx, &[name]));
    let cases: [(&str, &[_], &[&str], &str); 7] = [
        ("folded_mesh", &[whole], &["link_x", "link_y"], r#"<@folded_mesh, [{}], replicated={"link_x", "link_y"}>"#),
        (
            "suggested_mesh",
            &[z, x],
            &["link_y"],
            r#"<@suggested_mesh, [{"link_z"}, {"link_x"}], replicated={"link_y"}>"#,
        ),
        ("fold_mesh", &[x, whole], &[], r#"<@fold_mesh, [{"link_x"}, {}]>"#),
        ("folded_mesh", &[cut(cx, &["link_x", "link_y"])], &[], r#"<@folded_mesh, [{"link_x", "link_y"}]>"#),
        ("strategy_fold", &[x], &["link_y"], r#"<@strategy_fold, [{"link_x"}], replicated={"link_y"}>"#),
        (
            "mix_mesh",
            &[open, whole],
            &["link_x", "link_y"],
            r#"<@mix_mesh, [{?}, {}], replicated={"link_x", "link_y"}>"#,
        ),
        ("3d_mesh", &[x, y, z], &[], r#"<@"3d_mesh", [{"link_x"}, {"link_y"}, {"link_z"}]>"#),
    ];
    for (mesh, dims, replicated, text) in cases {
        assert_text(cx, sharding(cx, mesh, dims, replicated).unwrap(), &format!("#sdy.sharding{text}"));
    }
}

#[test]
fn lists_print_as_mlir_does() -> Result<()> {
    let cx = &context();
    let both =
        [sharding(cx, "mesh", &[cut(cx, &["link_x"])], &[])?, sharding(cx, "mesh", &[cut(cx, &[])], &["link_y"])?];
    let text = r#"#sdy.sharding_per_value<[<@mesh, [{"link_x"}]>, <@mesh, [{}], replicated={"link_y"}>]>"#;
    assert_text(cx, ShardingPerValueAttr::new(cx, &both)?, text);

    let manual = ManualAxesAttr::named(cx, &["link_x", "link_y"])?;
    assert_text(cx, manual, r#"#sdy<manual_axes{"link_x", "link_y"}>"#);
    assert!(manual.axes(cx).iter().map(|axis| axis.name(cx).as_str(cx)).eq(["link_x", "link_y"]));
    Ok(())
}

#[test]
fn accessors_give_back_what_was_put_in() -> Result<()> {
    let cx = &context();
    let part = AxisRefAttr::sub_axis(cx, "x", 2, 4)?;
    let dim = DimensionShardingAttr::new(cx, &[part], false, Some(3))?;
    let mesh = MeshAttr::with_axes(cx, &[("x", 8), ("y", 2), ("z", 3)])?;
    let sharding =
        TensorShardingAttr::new(cx, mesh.into(), &[dim], &axes(cx, &["y"]), &axes(cx, &["z"]), Reduction::Max)?;
    let text = r#"#sdy.sharding<mesh<["x"=8, "y"=2, "z"=3]>, [{"x":(2)4, ?}p3], replicated={"y"}, unreduced=max{"z"}>"#;
    assert_text(cx, sharding, text);

    let info = part.sub_axis_info(cx).unwrap();
    assert_eq!((info.pre_size(cx), info.size(cx), part.size(cx, mesh)), (2, 4, Some(4)));
    assert_eq!((dim.is_closed(cx), dim.priority(cx), dim.axes(cx).get(0)), (false, Some(3), Some(part)));
    assert_eq!((sharding.rank(cx), sharding.mesh_name(cx), sharding.axis_refs(cx).count()), (1, None, 3));
    assert_eq!((mesh.device_count(cx), mesh.axis_size(cx, "z"), mesh.axis_size(cx, "w")), (48, Some(3), None));
    assert_eq!(sharding.local_shape(cx, mesh, &[10])?, [3]);
    Ok(())
}

#[test]
fn device_ids_in_natural_order_are_left_out() -> Result<()> {
    let cx = &context();
    let mesh = MeshAttr::with_axes(cx, &[("x", 3)])?;
    assert_eq!(mesh.with_device_ids(cx, &[0, 1, 2])?, mesh);
    assert_text(cx, mesh.with_device_ids(cx, &[2, 0, 1])?, r#"#sdy.mesh<["x"=3], device_ids=[2, 0, 1]>"#);
    assert_eq!(MeshAttr::single_device(cx, 5)?.single_device_id(cx), Some(5));
    Ok(())
}

#[test]
fn constructors_refuse_invalid_values() -> Result<()> {
    let cx = &context();
    let mesh = MeshAttr::with_axes(cx, &[("x", 2)])?;
    assert_refused(MeshAxisAttr::named(cx, "x", 0), "must be positive");
    assert_refused(MeshAttr::with_axes(cx, &[("x", 2), ("x", 2)]), "two axes named");
    assert_refused(mesh.with_device_ids(cx, &[1, 1]), "in some order");
    assert_refused(mesh.with_device_ids(cx, &[0]), "span 2 devices");
    assert_refused(SubAxisInfoAttr::new(cx, 0, 2), "pre-size");
    assert_refused(SubAxisInfoAttr::new(cx, 1, 1), "more than 1");
    assert_refused(DimensionShardingAttr::new(cx, &[], true, Some(1)), "takes no priority");
    assert_refused(DimensionShardingAttr::new(cx, &[], false, Some(-1)), "negative");
    assert_refused(DimensionShardingAttr::closed(cx, &axes(cx, &["x", "x"])), "overlap");
    assert_refused(sharding(cx, "m", &[cut(cx, &["x"])], &["x"]), "overlap");
    assert_refused(TensorShardingAttr::new(cx, Attr::UNIT, &[], &[], &[], Reduction::Sum), "needs a mesh");
    assert_refused(ManualAxesAttr::named(cx, &["x", "x"]), "overlap");
    assert_refused(Mesh::inline(mesh).sharding().dim(&["y"]).build(cx), "no axis \"y\"");
    assert_refused(Mesh::inline(mesh).sharding().dim(&["x"]).dim(&["x"]).build(cx), "used twice");
    Ok(())
}

#[test]
fn the_sharding_builder_sorts_sets_of_axes() -> Result<()> {
    let cx = &context();
    let mesh = Mesh::inline(MeshAttr::with_axes(cx, &[("c", 2), ("b", 2), ("a", 2)])?);
    let sharding = mesh.sharding().dim(&["b"]).open().priority(1).open_dim().replicated(&["a", "c"]).build(cx)?;
    assert_text(
        cx,
        sharding,
        r#"#sdy.sharding<mesh<["c"=2, "b"=2, "a"=2]>, [{"b", ?}p1, {?}], replicated={"c", "a"}>"#,
    );
    Ok(())
}

#[test]
fn rules_are_built_from_factors() -> Result<()> {
    let cx = &context();
    let product = || RuleBuilder::new(&[2, 1], &[1]).factor(Factor::new(8), &[(0, 0), (2, 0)]);
    let rule = product().factor(Factor::reduction(4), &[(0, 1), (1, 0)]).build(cx)?;
    assert_text(cx, rule, "#sdy.op_sharding_rule<([i, j], [j])->([i]) {i=8, j=4} reduction={j}, custom>");
    assert_refused(product().factor(Factor::new(4), &[(1, 1)]).build(cx), "no tensor 1 with a dimension 1");
    assert_refused(product().factor(Factor::reduction(4), &[(2, 0)]).build(cx), "no result has it");
    Ok(())
}
