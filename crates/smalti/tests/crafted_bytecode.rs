//! Bytecode can say what text cannot. Reading refuses what could then not be printed, or not be walked.

use smalti::bytecode::{self, WriteOptions};
use smalti::ir::{OpName, OpState, Place};
use smalti::{Attr, Context, Ir, Loc, Type, portable, sdy};

fn refusal(build: impl FnOnce(&mut Ir) -> OpState) -> String {
    let mut ir = Ir::new(&smalti::context());
    ir.allow_unregistered_dialects(true);
    let (module, state) = (ir.parse("module { module {} }").unwrap(), build(&mut ir));
    let (op, inner) = (ir.create_op(state).unwrap(), module.children(&ir).next().unwrap());
    ir.insert(op, Place::Before(inner)).unwrap();
    let bytes = bytecode::write(&ir, module, &WriteOptions::default()).unwrap();
    bytecode::read(&mut ir, &bytes).unwrap_err().to_string()
}

fn refusal_of_attr(attr: impl FnOnce(&Context) -> Attr) -> String {
    refusal(|ir| {
        let mut state = OpState::new(OpName::Unregistered(ir.intern("any.op")), Loc::UNKNOWN);
        state.set_attr(ir, "value", attr(ir));
        state
    })
}

#[test]
fn shared_parts_cannot_make_a_value_too_large() {
    let doubled = refusal_of_attr(|cx| (0..80).fold(Attr::UNIT, |inner, _| cx.array(&[inner, inner])));
    assert!(doubled.contains("parts"), "{doubled}");
    let deep = refusal_of_attr(|cx| cx.type_attr((0..5000).fold(Type::I1, |inner, _| cx.tuple(&[inner]))));
    assert!(deep.contains("deeper than the limit"), "{deep}");
}

#[test]
fn a_sharding_needs_a_mesh() {
    let message = refusal_of_attr(|cx| {
        sdy::TensorShardingAttr::new_unchecked(cx, cx.string("mesh"), &[], &[], &[], sdy::Reduction::Sum).into()
    });
    assert!(message.contains("needs a mesh"), "{message}");
}

#[test]
fn a_versioned_tensor_has_no_negative_size() {
    let message = refusal_of_attr(|cx| {
        let element = cx.parse_type("!vhlo.f32_v1").unwrap();
        cx.type_attr(portable::vhlo::TensorType::new_unchecked(cx, None, &[-3], element).into())
    });
    assert!(message.contains("shape"), "{message}");
}

#[test]
fn the_name_of_an_op_has_no_nul() {
    let message = refusal(|ir| OpState::new(OpName::Unregistered(ir.intern("any.o\0p")), Loc::UNKNOWN));
    assert!(message.contains("NUL"), "{message}");
}
