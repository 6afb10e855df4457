//! Building Mosaic GPU from Rust: scopes, attributes and payloads.

use smalti::gpu::{AddressSpace, AddressSpaceAttr};
use smalti::ir::ParseOptions;
use smalti::mosaic_gpu::{self as mgpu, SmemAllocAttr, TileTransformAttr, WGStridedFragLayoutAttr};
use smalti::{Builder, Ir, Op, Result, Type, Value, arith, func};

fn kernel(body: impl FnOnce(&mut Builder<'_>, Value) -> Result<Value>) -> (Ir, Result<Op>) {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.module(|b| func::define(b, "kernel", [Type::I32], |b, [n]| Ok([body(b, n)?])));
    (ir, module)
}

fn buffer_type(b: &Builder<'_>) -> Result<Type> {
    b.memref(&[8], Type::F32, None, Some(AddressSpaceAttr::new(b, AddressSpace::Workgroup)?.into()))
}

fn scopes(b: &mut Builder<'_>, n: Value) -> Result<Value> {
    let buffer = buffer_type(b)?;
    let outer = mgpu::alloca_scope(b, |b| mgpu::alloc_smem(b, buffer).map(|_| [n]))?.results(b)[0];
    let aligned = SmemAllocAttr::new(b, Some(128))?;
    let scoped = mgpu::run_scoped(b, &[(buffer, aligned)], |b, buffers| {
        assert_eq!(b.types_of(buffers).collect::<Vec<_>>(), [buffer]);
        Ok([arith::addi(b, outer, n)?])
    })?;
    mgpu::warp_map(b, &[n], |b, inner| arith::muli(b, inner[0], inner[0]).map(drop))?;
    Ok(scoped.results(b)[0])
}

#[test]
fn scopes_get_their_blocks_and_the_callers_location() {
    let (ir, module) = kernel(scopes);
    let module = module.unwrap();
    ir.verify(module).unwrap();
    let ops: Vec<_> = module.walk(&ir).filter(|op| op.name(&ir).starts_with("mosaic_gpu")).collect();
    let names: Vec<_> = ops.iter().map(|op| &op.name(&ir)["mosaic_gpu.".len()..]).collect();
    assert_eq!(names, ["alloca_scope", "alloc_smem", "alloca_scope.return", "run_scoped", "return", "warp_map"]);
    for op in ops {
        let arguments = op.regions(&ir).iter().flat_map(|region| region.arguments(&ir));
        for loc in arguments.map(|argument| argument.loc(&ir)).chain([op.loc(&ir)]) {
            assert!(loc.position(&ir).unwrap().file.ends_with("tests/mosaic.rs"), "{}", op.name(&ir));
        }
    }
}

#[test]
fn a_warp_map_cannot_use_values_from_outside() {
    let (ir, module) = kernel(|b, n| mgpu::warp_map(b, &[], |b, _| arith::muli(b, n, n).map(drop)).map(|_| n));
    let error = module.and_then(|module| ir.verify(module)).unwrap_err();
    assert!(error.message().contains("isolated"), "{error}");
}

#[test]
fn attributes_that_jaxlib_cannot_read_back_are_refused() {
    let cx = smalti::context();
    assert!(mgpu::SwizzlingMode::from_value(48).is_none());
    assert!(TileTransformAttr::new(&cx, &[8, 0]).is_err());
    assert!(mgpu::P2B6Type::new(&cx, Type::F32).is_err());
    assert!(WGStridedFragLayoutAttr::new(&cx, &[256], 0).is_err());
    assert_eq!(TileTransformAttr::new(&cx, &[8, 64]).unwrap().tiling(&cx), [8, 64]);
}

#[test]
fn a_payload_opens_as_the_kernel_that_it_was() {
    let (mut ir, module) = kernel(scopes);
    let module = module.unwrap();
    let text = ir.display(module).to_string();
    for version in 1..=mgpu::VERSION {
        let payload = mgpu::payload(&mut ir, module, version).unwrap();
        assert_eq!(ir.display(module).to_string(), text, "the module stays as it is");
        assert_eq!(payload[4], 1, "the version of the bytecode is 0");

        let mut reader = Ir::new(&smalti::context());
        reader.allow_unregistered_dialects(true);
        let opened = smalti::read(&mut reader, &payload, &ParseOptions::file("payload")).unwrap();
        assert!(opened.walk(&reader).skip(1).all(|op| op.name(&reader).starts_with("stable_mosaic_gpu.")));
        mgpu::deserialize(&mut reader, opened).unwrap();
        assert_eq!(reader.display(opened).to_string(), text);
    }
    let error = mgpu::payload(&mut ir, module, mgpu::VERSION + 1).unwrap_err();
    assert!(error.message().contains("10"), "{error}");
}
