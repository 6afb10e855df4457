//! Bytecode can say what text cannot. Reading refuses what could then not be printed, or not be walked.

use smalti::bytecode::{self, WriteOptions};
use smalti::{Attr, Context, Ir, Type};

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

/// The errors of reading a module with the attribute `text`, where one byte `old` at a time is changed to `new`. The
/// writer refuses invalid attributes, so this is how a file gets one.
fn refusals_of_damaged(text: &str, old: u8, new: u8) -> String {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(format!("module attributes {{any.value = {text}}} {{}}")).unwrap();
    let bytes = bytecode::write(&ir, module, &WriteOptions::default()).unwrap();
    let mut messages = String::new();
    for at in (0..bytes.len()).filter(|&at| bytes[at] == old) {
        let mut damaged = bytes.clone();
        damaged[at] = new;
        messages.extend(bytecode::read(&mut ir, &damaged).err().map(|error| format!("{error}\n")));
    }
    messages
}

const fn varint(number: u8) -> u8 {
    number << 1 | 1
}

#[test]
fn a_sharding_needs_a_mesh() {
    // The code of a symbol becomes that of a string.
    let messages = refusals_of_damaged("#sdy.sharding<@mesh, []>", varint(4), varint(2));
    assert!(messages.contains("needs a mesh"), "{messages}");
}

#[test]
fn a_versioned_tensor_has_no_negative_size() {
    // A signed number has its sign in the lowest bit.
    let messages = refusals_of_damaged("!vhlo.tensor_v1<21x!vhlo.f32_v1>", varint(42), varint(41));
    assert!(messages.contains("shape"), "{messages}");
}

#[test]
fn an_affine_map_has_no_product_of_dimensions() {
    // The code of a sum becomes that of a product.
    let messages = refusals_of_damaged("affine_map<(d0, d1) -> (d0 + d1)>", varint(3), varint(4));
    assert!(messages.contains("d0 * d1 is not affine"), "{messages}");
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
