//! Bytecode can say what text cannot. Reading refuses what could then not be printed, or not be walked.

use smalti::bytecode::{self, WriteOptions};
use smalti::{Attr, Context, Ir, Type, portable, sdy};

fn refusal_of_attr(attr: impl FnOnce(&Context) -> Attr) -> String {
    let mut ir = Ir::new(&smalti::context());
    let (module, attr) = (ir.parse("module {}").unwrap(), attr(&ir));
    ir.set_attr(module, "any.value", attr);
    let bytes = bytecode::write(&ir, module, &WriteOptions::default()).unwrap();
    bytecode::read(&mut ir, &bytes).unwrap_err().to_string()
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
fn odd_names_of_ops_come_back_or_are_refused() {
    let mut ir = Ir::new(&smalti::context());
    ir.allow_unregistered_dialects(true);
    let mut written = |name: &str| {
        let module = ir.parse(format!("\"{name}\"() : () -> ()")).unwrap();
        bytecode::write(&ir, module, &WriteOptions::default())
    };
    assert!(written(&"long".repeat(300)).unwrap_err().message().contains("too long"));
    let files = [".", ".op", "any.", "any", "any.op"].map(|name| (name, written(name).unwrap()));
    for (name, bytes) in &files {
        let module = bytecode::read(&mut ir, bytes).unwrap();
        assert_eq!(module.children(&ir).next().unwrap().name(&ir), *name);
    }
    let mut spoilt = files[4].1.clone();
    let at = spoilt.windows(4).position(|part| part == b"any\0").unwrap();
    spoilt[at + 1] = 0;
    assert!(bytecode::read(&mut ir, &spoilt).unwrap_err().message().contains("NUL"));
}
