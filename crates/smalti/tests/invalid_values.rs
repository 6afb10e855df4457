//! Types and attributes that the parser would refuse, and those of another context, do not pass the verifier.

use smalti::builtin::UnrealizedConversionCastOp;
use smalti::bytecode::{self, WriteOptions};
use smalti::ir::affine::AffineExpr::{Dim, Symbol};
use smalti::ir::affine::{AffineConstraint, AffineExpr, AffineMap, IntegerSet};
use smalti::ir::{AttrKind, Dict, OpName, OpState, TypeKind};
use smalti::{Attr, Builder, Context, Ir, Loc, Op, Type, func, sdy, stablehlo};

const PROGRAM: &str = "func.func @f(%x: tensor<i8>) -> tensor<i8> { return %x : tensor<i8> }";

/// Why a function that takes a `ty` cannot be built.
fn refusal_of_type(cx: &Context, ty: Type) -> String {
    let mut ir = Ir::new(cx);
    let error = ir.module(|b| func::define(b, "main", [ty], |_, [x]| Ok([x]))).unwrap_err();
    assert!(error.position().is_some_and(|place| place.file.ends_with("invalid_values.rs")), "{error}");
    error.to_string()
}

/// Why a verified module is no longer valid after `change`, which gets its function. It must still print.
fn refusal_after(cx: &Context, change: impl FnOnce(&mut Ir, Op)) -> String {
    let mut ir = Ir::new(cx);
    let module = ir.parse(PROGRAM).unwrap();
    let function = module.children(&ir).next().unwrap();
    change(&mut ir, function);
    assert!(ir.display(module).with_locations().to_string().contains("\"func.func\""));
    assert!(bytecode::write(&ir, module, &WriteOptions::default()).is_err());
    ir.verify(module).unwrap_err().to_string()
}

fn refusal_of_attr(cx: &Context, attr: Attr) -> String {
    refusal_after(cx, |ir, function| ir.set_attr(function, "any.value", attr))
}

#[track_caller]
fn assert_mentions(message: String, part: &str) {
    assert!(message.contains(part), "{message}");
}

#[test]
fn types_that_cannot_exist() {
    let cx = smalti::context();
    let tensor = cx.tensor(&[2], Type::F32);
    let negative = cx.tensor(&[-3], Type::F32);
    let layout = Some(cx.strided(0, &[1]));
    let strided = cx.memref(&[2], Type::F32, layout, None).unwrap();
    let opaque =
        |dialect, text| cx.intern_type(TypeKind::Opaque { dialect: cx.intern(dialect), text: cx.intern(text) });
    let cases = [
        (negative, "tensor<-3xf32>: a dimension cannot have the size -3"),
        (cx.tensor(&[2], tensor), "tensor<2xf32> cannot be the element type of a tensor"),
        (cx.unranked_tensor(Type::NONE), "none cannot be the element type"),
        (cx.vector(&[0], Type::F32), "must be a positive number"),
        (cx.complex(Type::INDEX), "cannot be the element type of a complex number"),
        (cx.int_type(1 << 24), "at most 16777215 bits"),
        (tensor.with_element(&cx, tensor), "cannot be the element type"),
        (strided.with_shape(&cx, &[2, 2]), "the layout has 1 dimensions"),
        (cx.intern_type(TypeKind::UnrankedMemRef { element: Type::F32, space: layout }), "cannot be a memory space"),
        (cx.tuple(&[cx.function_type(&[], &[negative])]), "the size -3"),
        (cx.encoded_tensor(&[2], Type::F32, Some(cx.type_attr(negative))), "the size -3"),
        (opaque("two words", "t"), "cannot be the name of a dialect"),
        (opaque("other", "t<"), "do not pair up"),
    ];
    for (ty, cause) in cases {
        assert_mentions(refusal_of_type(&cx, ty), cause);
        assert_mentions(refusal_of_attr(&cx, cx.type_attr(ty)), cause);
    }
}

#[test]
fn the_op_that_makes_such_a_type_is_blamed() {
    let mut ir = Ir::new(&smalti::context());
    let mut state = OpState::of::<UnrealizedConversionCastOp>(Loc::UNKNOWN);
    state.result_types.push(ir.tensor(&[-1], Type::F32));
    let error = Builder::detached(&mut ir).create(state).unwrap_err();
    assert_mentions(error.to_string(), "'builtin.unrealized_conversion_cast': result #0: tensor<-1xf32>");
    assert_eq!(ir.op_count(), 0);
}

#[test]
fn attributes_that_cannot_exist() {
    let cx = smalti::context();
    let pair = cx.tensor(&[2], Type::I8);
    let entries = [cx.named("a", Attr::UNIT); 2];
    let map = |result: AffineExpr| cx.affine_map(&AffineMap::new(2, 1, [result]).unwrap());
    let by_dimension = AffineConstraint { expr: Symbol(0) % Dim(0), is_equality: true };
    let no_mesh = sdy::TensorShardingAttr::new_unchecked(&cx, cx.string("mesh"), &[], &[], &[], sdy::Reduction::Sum);
    let cases = [
        (cx.int_array(Type::I8, &[300]), "300 is not a value of i8"),
        (cx.int_array(Type::INDEX, &[1]), "but not index"),
        (cx.dict(&[cx.named("", Attr::UNIT)]).into(), "cannot be empty"),
        (cx.intern_attr(AttrKind::Dict(&entries)), "must differ"),
        (cx.intern_attr(AttrKind::Integer { ty: Type::UI8, value: -1 }), "-1 is not a value of ui8"),
        (cx.intern_attr(AttrKind::Integer { ty: Type::F32, value: 1 }), "1 is not a value of f32"),
        (cx.intern_attr(AttrKind::Float { ty: Type::F16, bits: 1 << 16 }), "is not a float of the type f16"),
        (cx.intern_attr(AttrKind::Dense { ty: pair, data: &[1, 2, 3] }), "3 bytes of data"),
        (cx.intern_attr(AttrKind::Resource { ty: Type::I8, name: cx.intern("blob") }), "a resource needs a tensor"),
        (cx.typed_string(cx.intern("text"), cx.vector(&[-1], Type::I8)), "must be a positive number"),
        (map(Dim(0) * Dim(1)), "d0 * d1 is not affine"),
        (map((0..500).fold(Dim(0), |inner, _| inner % Symbol(0))), "deeper than the limit of 400"),
        (cx.integer_set(&IntegerSet::new(1, 1, [by_dimension]).unwrap()), "is not affine"),
        (no_mesh.into(), "needs a mesh"),
    ];
    for (attr, cause) in cases {
        assert_mentions(refusal_of_attr(&cx, attr), cause);
        let loc = cx.fused_loc(&[], Some(cx.array(&[attr])));
        assert_mentions(refusal_after(&cx, |ir, function| ir.set_loc(function, loc)), cause);
    }
}

#[test]
fn an_op_needs_a_name() {
    let mut ir = Ir::new(&smalti::context());
    let state = OpState::new(OpName::Unregistered(ir.intern("")), Loc::UNKNOWN);
    assert_mentions(Builder::detached(&mut ir).create(state).unwrap_err().to_string(), "cannot be empty");
}

/// Two contexts, of which the second has values of its own at all the indices that the first will use.
fn two_contexts() -> (Context, Context) {
    let (other, own) = (smalti::context(), smalti::context());
    for size in 0..100 {
        own.type_attr(own.tensor(&[size], Type::I8));
    }
    (other, own)
}

#[test]
fn a_type_of_another_context() {
    let (other, own) = two_contexts();
    let foreign = other.tensor(&[2, 3], Type::F32);
    assert_eq!(foreign.kind(&own), TypeKind::Foreign);
    assert_eq!(foreign.display(&own).to_string(), "<<type of another context>>");
    for ty in [foreign, own.tuple(&[foreign]), foreign.with_element(&own, Type::I8), foreign.with_shape(&own, &[1])] {
        assert_mentions(refusal_of_type(&own, ty), "a type belongs to another context");
    }
    for attr in [own.float(foreign, 1.0), own.wrapping_int(foreign, 1)] {
        assert_mentions(refusal_of_attr(&own, attr), "a type belongs to another context");
    }
    let negated = Ir::new(&own).module(|b| func::define(b, "f", [foreign], |b, [x]| Ok([stablehlo::negate(b, x)?])));
    assert_mentions(
        negated.unwrap_err().to_string(),
        "'stablehlo.negate': operand #0: a type belongs to another context",
    );
}

#[test]
fn attributes_and_locations_of_another_context() {
    let (other, own) = two_contexts();
    let name = other.intern("name");
    let loc = other.file_loc(name, 1, 1);
    let dict = other.dict(&[other.named("a.b", Attr::UNIT)]);
    let cause = "an attribute or location belongs to another context";
    for attr in
        [other.i64_attr(7), own.array(&[name.into()]), own.symbol(name), own.name_loc(name, Loc::UNKNOWN).into()]
    {
        assert_mentions(refusal_of_attr(&own, attr), cause);
    }
    for loc in [loc, own.fused_loc(&[loc, own.file_loc(own.intern("own"), 1, 1)], None)] {
        assert_mentions(refusal_after(&own, |ir, function| ir.set_loc(function, loc)), cause);
    }
    let move_argument = |ir: &mut Ir, function: Op| ir.set_value_loc(function.regions(ir)[0].arguments(ir)[0], loc);
    assert_mentions(refusal_after(&own, move_argument), cause);
    let extended = dict.with(&own, "c.d", Some(Attr::UNIT));
    assert_mentions(refusal_after(&own, |ir, function| ir.set_discardable_attrs(function, extended)), cause);
}

#[test]
fn constants_belong_to_every_context() {
    let (other, own) = two_contexts();
    assert_eq!(other.int_type(32), own.int_type(32));
    assert_eq!(other.dict(&[]), Dict::EMPTY);
    Ir::new(&own).module(|b| func::define(b, "main", [other.int_type(32)], |_, [x]| Ok([x]))).unwrap();
}

#[test]
fn a_type_outlives_its_context() {
    let stale = smalti::context().tensor(&[2], Type::F32);
    assert_mentions(refusal_of_type(&two_contexts().1, stale), "another context");
}
