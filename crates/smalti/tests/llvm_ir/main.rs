//! The translation of the llvm dialect to LLVM IR keeps everything, or refuses it by name.

use smalti::ir::def::{AttrSlot, Form};
use smalti::{Attr, Ir, Op, amd, toolchain};

const KEPT: &str = include_str!("kept.mlir");

fn read(text: &str) -> (Ir, Op) {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(text).unwrap();
    (ir, module)
}

#[test]
fn llvm_reads_what_the_module_says() {
    let (ir, module) = read(KEPT);
    let ours = amd::to_llvm_ir(&ir, module).unwrap();
    let theirs =
        toolchain::Module::parse(&ours, "kept.ll").unwrap_or_else(|error| panic!("{error}\n{ours}")).to_string();
    let wanted: Vec<&str> = KEPT.lines().filter_map(|line| line.trim_start().strip_prefix("// LLVM: ")).collect();
    let missing: Vec<_> = wanted.iter().filter(|&line| !theirs.contains(line)).collect();
    assert!(wanted.len() > 40 && missing.is_empty(), "{missing:#?}\n{theirs}");
}

#[test]
fn an_unknown_attribute_is_refused_on_every_op() {
    let (mut ir, module) = read(KEPT);
    for op in module.walk(&ir).collect::<Vec<_>>() {
        ir.set_attr(op, "other.mark", Attr::UNIT);
        let error = amd::to_llvm_ir(&ir, module).unwrap_err();
        assert_eq!(
            error.message(),
            format!("'{}': the attribute 'other.mark' cannot be written as LLVM IR", op.name(&ir))
        );
        assert_eq!(error.position(), op.position(&ir).as_ref());
        ir.remove_attr(op, "other.mark");
    }
}

/// A value that is not the default, for the kinds of attribute that have an obvious one.
fn some_value(ir: &Ir, slot: &AttrSlot) -> Option<Attr> {
    if let Some((def, values)) = slot.rule.form.wrapped_enum() {
        return def.make_attr(ir, &mut [Some(ir.wrapping_int(values.storage, values.cases[1].1))]).ok();
    }
    match slot.rule.form {
        Form::Unit => Some(Attr::UNIT),
        Form::Int(ty) => Some(ir.wrapping_int(ty, if ty == smalti::Type::I1 { 1 } else { 2 })),
        Form::Enum(values) => Some(ir.wrapping_int(values.storage, values.cases[1].1)),
        Form::Str => Some(ir.string("text")),
        Form::Array(_) => Some(ir.array(&[ir.string("text")])),
        _ => None,
    }
}

#[test]
fn an_inherent_attribute_changes_the_text_or_is_refused() {
    let (mut ir, module) = read(KEPT);
    let plain = amd::to_llvm_ir(&ir, module).unwrap();
    let (mut kept, mut refused) = (0, 0);
    for op in module.walk(&ir).collect::<Vec<_>>() {
        for (index, slot) in op.def(&ir).attrs.iter().enumerate() {
            let old = op.properties(&ir)[index];
            // A kernel is `nounwind` with or without that attribute.
            let is_implied = slot.name == "no_unwind" && op.attr(&ir, "sym_name") == Some(ir.string("kernel"));
            let Some(new) = some_value(&ir, slot).filter(|&new| Some(new) != old && !is_implied) else { continue };
            ir.set_property(op, index, Some(new));
            match ir.verify(module).map(|()| amd::to_llvm_ir(&ir, module)) {
                Ok(Ok(text)) => {
                    assert_ne!(text, plain, "'{}' of {} is lost", slot.name, op.name(&ir));
                    kept += 1;
                }
                Ok(Err(error)) => {
                    assert!(error.message().contains(slot.name), "{error}");
                    refused += 1;
                }
                Err(_) => {}
            }
            ir.set_property(op, index, old);
        }
    }
    assert!(kept > 200 && refused > 100, "{kept} were kept, and {refused} refused");
}

#[test]
fn what_cannot_be_written_is_named() {
    let in_function = |ops: &str| format!("llvm.func @f(%p: !llvm.ptr, %x: f32) {{\n{ops}\nllvm.return }}");
    let cases = [
        ("llvm.func @f(i32 {other.mark})".to_owned(), "'llvm.func': argument #0: the attribute 'other.mark'"),
        ("llvm.func @f(!llvm.ptr {llvm.align = \"16\"})".to_owned(), "the attribute 'llvm.align' = \"16\""),
        ("llvm.func @f() -> (i32 {llvm.unheard})".to_owned(), "its result: the attribute 'llvm.unheard'"),
        ("llvm.func @f() attributes {passthrough = [[\"memory\", \"1\"]]}".to_owned(), "of 'passthrough'"),
        ("llvm.func @f(!llvm.x86_amx)".to_owned(), "the type !llvm.x86_amx"),
        ("llvm.func @f(!llvm.struct<\"s\", (i8)>, !llvm.struct<\"s\", (i16)>)".to_owned(), "two different structs"),
        ("llvm.mlir.global @g(300 : i32) : i8".to_owned(), "300 : i32 cannot be written as LLVM IR for the type i8"),
        ("llvm.mlir.global @g(dense<1> : tensor<3xi8>) : !llvm.array<2 x i8>".to_owned(), "for the type !llvm.array"),
        ("llvm.mlir.global @g(dense<1> : tensor<99999999xi8>) : !llvm.array<99999999 x i8>".to_owned(), "the limit"),
        ("llvm.linker_options [\"-lm\"]".to_owned(), "'llvm.linker_options': cannot be written"),
        ("module attributes {llvm.module_asm = [\"nop\"]} {}".to_owned(), "'llvm.module_asm'"),
        (in_function("%0 = llvm.intr.fabs(%x) : (f32) -> f32"), "'llvm.intr.fabs': cannot be written"),
        (in_function("%0 = rocdl.workitem.id.x : i32"), "'rocdl.workitem.id.x': cannot be written"),
        (in_function("llvm.call %p() [\"tag\"(%x : f32)] : !llvm.ptr, () -> ()"), "bundles of operands"),
    ];
    for (text, cause) in cases {
        let (ir, module) = read(&text);
        let error = amd::to_llvm_ir(&ir, module).unwrap_err();
        assert!(error.message().contains(cause) && error.position().is_some(), "{error}");
    }
}
