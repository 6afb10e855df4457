//! LLVM and lld through the public API. The "device libraries" here are only ever missing or broken.

use object::{Object, ObjectSection, ObjectSegment};
use smalti_llvm::{
    CALLING_CONV_AMDGPU_KERNEL, Module, Options, Resources, TARGET_TRIPLE, Target, assemble_amdgcn, compile,
    link_hsaco, link_with_lld,
};

const ARCHITECTURES: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"];

/// A kernel that stores `%y`, which `body` computes from `%x`.
fn kernel(body: &str, rest: &str) -> String {
    format!(
        "define amdgpu_kernel void @scale(ptr addrspace(1) inreg %data) {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %place = getelementptr float, ptr addrspace(1) %data, i32 %lane
           %x = load float, ptr addrspace(1) %place
           {body}
           store float %y, ptr addrspace(1) %place
           ret void
         }}
         {rest}"
    )
}

fn everything() -> Options {
    let mut options = Options::default();
    (options.llvm_ir, options.assembly, options.hsaco, options.resources) = (true, true, true, true);
    options
}

fn failure(text: &str, arch: &str, options: &Options) -> String {
    compile(text, "k.ll", &Target::new(arch).unwrap(), options).unwrap_err().to_string()
}

fn section(object: &[u8], name: &str) -> Vec<u8> {
    object::File::parse(object).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec()
}

#[test]
fn a_kernel_compiles_and_its_assembly_assembles_to_the_same_code() {
    for arch in ARCHITECTURES {
        let text = kernel(r#"%y = call float asm "v_mov_b32 $0, $1", "=v,v,~{v100}"(float %x)"#, "");
        let made = compile(&text, "k.ll", &Target::new(arch).unwrap(), &everything()).unwrap();
        let assembly = made.assembly.unwrap();
        let hsaco = made.hsaco.unwrap();
        let resources = made.resources.unwrap();
        assert_eq!((resources.name.as_str(), resources.vgprs, resources.vgpr_spills), ("scale", 101, 0));
        assert!(assembly.contains(&format!("; Occupancy: {}\n", resources.occupancy)), "{arch}: {resources:?}");
        assert_eq!(Resources::of(&hsaco).unwrap(), resources);

        let again = link_hsaco(&assemble_amdgcn(&assembly, arch, "").unwrap()).unwrap();
        assert_eq!(section(&again, ".text"), section(&hsaco, ".text"), "{arch}");
        assert_eq!(section(&again, ".note"), section(&hsaco, ".note"), "{arch}");
    }
}

#[test]
fn only_what_is_asked_for_is_made() {
    let mut options = Options::default();
    options.llvm_ir = true;
    let made =
        compile(&kernel("%y = fmul float %x, 1.0", ""), "k.ll", &Target::new("gfx942").unwrap(), &options).unwrap();
    assert!(!made.llvm_ir.unwrap().contains("fmul"));
    assert!(made.assembly.is_none() && made.hsaco.is_none() && made.resources.is_none());
}

#[test]
fn what_would_end_llvm_is_an_error() {
    let options = everything();
    let plain = kernel("%y = fneg float %x", "");
    assert!(failure(&plain, "gfx999", &options).contains("no architecture 'gfx999'"));
    assert!(failure(&kernel("%y = fneg float %z", ""), "gfx942", &options).starts_with("k.ll:5:"));
    assert!(failure(&kernel("%y = fneg float %y", ""), "gfx942", &options).contains("not valid"));
    let fp8 = kernel("%bits = bitcast float %x to i32  %y = call float @llvm.amdgcn.cvt.f32.fp8(i32 %bits, i32 0)", "");
    assert!(failure(&fp8, "gfx90a", &options).contains("llvm.amdgcn.cvt.f32.fp8"));
    let assembly = kernel(r#"%y = call float asm "v_nonsense $0", "=v"()"#, "");
    assert!(failure(&assembly, "gfx942", &options).contains("invalid instruction"));

    let mut unknown_pass = everything();
    unknown_pass.pipeline = "no-such-pass".to_owned();
    assert!(failure(&plain, "gfx942", &unknown_pass).contains("no-such-pass"));
    assert!(Target::new("sm_90").is_err() && Target::new("gfx942").unwrap().with_features("xnack").is_err());
    assert!(assemble_amdgcn("s_endpgm", "gfx942", "+wings").unwrap_err().message().contains("no feature '+wings'"));
}

#[test]
fn a_missing_or_broken_library_is_named() {
    let calling =
        |name: &str| kernel(&format!("%y = call float @{name}(float %x)"), &format!("declare float @{name}(float)"));
    let folder = tempfile::tempdir().unwrap();
    let mut options = everything();
    options.device_libs = Some(folder.path().to_owned());
    assert!(failure(&calling("__ocml_sin_f32"), "gfx942", &options).contains("has no ocml.bc"));
    std::fs::write(folder.path().join("ocml.bc"), "not bitcode").unwrap();
    assert!(failure(&calling("__ocml_sin_f32"), "gfx942", &options).contains("cannot link"));
    assert!(failure(&calling("__nv_sinf"), "gfx942", &options).contains("__nv_sinf is a function of CUDA"));
    assert!(failure(&calling("sine"), "gfx942", &options).contains("calls sine"));
}

#[test]
fn a_syntax_error_in_assembly_has_its_place() {
    let error = assemble_amdgcn("s_nop 0\n  v_add_f32 v0, v1, q2 q3\ns_endpgm\n", "gfx942", "").unwrap_err();
    assert_eq!(error.position().map(|at| (at.line, at.column)), Some((2, 21)), "{error}");
    let object = assemble_amdgcn("s_nop 0\ns_endpgm", "gfx942", "+xnack").unwrap();
    assert_eq!(section(&object, ".text"), [0, 0, 0x80, 0xBF, 0, 0, 0x81, 0xBF]);
}

#[test]
fn a_module_takes_each_step() {
    let text = "define void @k(i32 %n, ptr addrspace(4) byref(i32) %p) { ret void }
                define void @__ockl_printf_begin() { ret void }
                declare float @__ocml_sin_f32(float)
                !llvm.ident = !{!0}
                !0 = !{!\"clang\"}";
    let mut module = Module::parse(text, "k.ll").unwrap();
    module.attach_target_triple().unwrap();
    module.set_isa_version("gfx942").unwrap();
    module.set_isa_version("gfx90a").unwrap();
    module.set_abi_version(500).unwrap();
    module.set_bool_control_constant("__oclc_wavefrontsize64", true).unwrap();
    module.set_calling_conv("k", CALLING_CONV_AMDGPU_KERNEL).unwrap();
    module.set_all_fn_arg_inreg("k").unwrap();
    module.add_fn_attr("k", "amdgpu-flat-work-group-size", "1,64").unwrap();
    module.cleanup_bitcode_metadata().unwrap();
    module.disable_print_inline().unwrap();

    let text = module.to_string();
    for part in [
        TARGET_TRIPLE,
        "@__oclc_ISA_version = linkonce_odr protected local_unnamed_addr addrspace(4) constant i32 9010, align 4",
        "@__oclc_ABI_version = linkonce_odr protected local_unnamed_addr addrspace(4) constant i32 500, align 4",
        "@__oclc_wavefrontsize64 = linkonce_odr protected local_unnamed_addr addrspace(4) constant i8 1, align 1",
        "!\"amdhsa_code_object_version\", i32 500",
        "amdgpu_kernel void @k(i32 inreg %n, ptr addrspace(4) byref(i32) %p)",
        "{ noinline }",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains("llvm.ident"));
    assert_eq!(module.function("k").unwrap().attributes, [("amdgpu-flat-work-group-size".into(), "1,64".into())]);
    assert_eq!((module.need_extern_lib("ocml"), module.need_extern_lib("ockl")), (Ok(true), Ok(false)));
    assert!(module.set_all_fn_arg_inreg("missing").is_err() && module.to_string() == text);

    let target = Target::new("gfx90a").unwrap();
    module.remove_fn_attr("k", "amdgpu-flat-work-group-size").unwrap();
    module.optimize(&target, "default<O2>").unwrap();
    assert_eq!(Resources::of(&module.emit_object(&target).unwrap()).unwrap().name, "k");
    assert!(module.emit_assembly(&target).unwrap().contains("s_endpgm"));
}

#[test]
fn newer_text_is_read() {
    let text = r#"target triple = "amdgpu9.42-amd-amdhsa"
@text = constant [8 x i8] c"+inf 1.5"
@halves = constant [4 x half] [half 1.000000e-01, half -inf, half +qnan, half f0x0001]
@floats = constant [4 x float] [float f0x3FB8AA3B, float +inf, float -1.000000e-01, float -nan(0x1)]
@others = constant { bfloat, double } { bfloat +nan(0x3F), double f0x3FF8000000000000 }
define void @k() #0 { ret void }
attributes #0 = { denormal_fpenv(float: preservesign) "uniform-work-group-size" }"#;
    let text = Module::parse(text, "k.ll").unwrap().to_string();
    for part in [
        "c\"+inf 1.5\"",
        "[half 0xH2E66, half 0xHFC00, half 0xH7E00, half 0xH0001]",
        "[float 0x3FF7154760000000, float 0x7FF0000000000000, float 0xBFB99999A0000000, float 0xFFF8000020000000]",
        "{ bfloat 0xR7FFF, double 1.500000e+00 }",
        r#""denormal-fp-math-f32"="preserve-sign" "uniform-work-group-size"="true""#,
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn threads_compile_side_by_side() {
    let text = kernel("%y = fadd float %x, %x", "");
    let make = || compile(&text, "k.ll", &Target::new("gfx1100").unwrap(), &everything()).unwrap().hsaco;
    let results = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(make)).map(|thread| thread.join().unwrap()));
    assert!(results.iter().all(|hsaco| *hsaco == results[0]));
}

/// The file's header but for where its sections are listed, and the bytes of each segment.
fn loaded(hsaco: &[u8]) -> Vec<Vec<u8>> {
    let segments =
        object::File::parse(hsaco).unwrap().segments().map(|it| it.data().unwrap().to_vec()).collect::<Vec<_>>();
    let header = [&segments[0][..40], &segments[0][48..60], &segments[0][64..]].concat();
    [&[header], &segments[1..]].concat()
}

fn is_by_lld(hsaco: &[u8]) -> bool {
    object::File::parse(hsaco).unwrap().section_by_name(".comment").is_some()
}

#[test]
fn linking_loads_the_same_bytes_as_lld() {
    let body =
        "%at = getelementptr float, ptr addrspace(4) @table, i32 %lane  %entry = load float, ptr addrspace(4) %at
                %y = call float @add(float %x, float %entry)";
    let callee = "define internal float @add(float %a, float %b) noinline { %sum = fadd float %a, %b  ret float %sum }";
    // The sizes put the code on either side of a page's end. A table that can be written is left to lld.
    for (arch, size, kind) in [
        ("gfx942", 3, "constant"),
        ("gfx1100", 2200, "constant"),
        ("gfx90a", 3000, "constant"),
        ("gfx950", 3, "global"),
    ] {
        let rest = format!("{callee}\n@table = internal addrspace(4) {kind} [{size} x i8] c\"{}\"", "x".repeat(size));
        let module = Module::parse(&kernel(body, &rest), "k.ll").unwrap();
        let object = module.emit_object(&Target::new(arch).unwrap()).unwrap();
        let ours = link_hsaco(&object).unwrap();
        let theirs = link_with_lld(&object).unwrap();
        assert!(loaded(&ours) == loaded(&theirs), "{arch}");
        assert_eq!(is_by_lld(&ours), kind == "global", "{arch}");
        assert!(link_hsaco(&object[..object.len() / 2]).is_err());
    }
    let undefined = assemble_amdgcn(".long missing@rel32@lo", "gfx942", "").unwrap();
    assert!(link_hsaco(&undefined).unwrap_err().message().contains("missing"));
}
