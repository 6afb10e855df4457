use crate::{assert_fails, module, run, run_module};

/// Each case is a body, the word that it starts with, and the word that it must give.
#[track_caller]
fn assert_table(arch: &str, cases: &[(&str, u32, u32)]) {
    for &(body, x, y) in cases {
        assert_eq!(run(arch, body, [x]).map_err(|error| error.to_string()), Ok(vec![y]), "{body}");
    }
}

/// The bits that `expression` makes of the float `%f`.
fn on_float(expression: &str, value: f32) -> u32 {
    let body = format!("%f = bitcast i32 %x to float; {expression}; %y = bitcast float %g to i32");
    run("gfx942", &body, [value.to_bits()]).unwrap()[0]
}

#[test]
fn integers_wrap_and_keep_their_sign() {
    assert_table(
        "gfx942",
        &[
            ("%y = sdiv i32 %x, 2", -7i32 as u32, -3i32 as u32),
            ("%y = srem i32 %x, 2", -7i32 as u32, u32::MAX),
            ("%b = trunc i32 %x to i8; %s = ashr i8 %b, 2; %y = sext i8 %s to i32", 0x1F0, -4i32 as u32),
            (
                "%c = icmp slt i32 %x, 1; %d = icmp ult i32 %x, 1; %e = xor i1 %c, %d; %y = zext i1 %e to i32",
                u32::MAX,
                1,
            ),
            (
                "%w = sext i32 %x to i128; %p = mul i128 %w, 18446744073709551616; %h = lshr i128 %p, 80; %y = trunc i128 %h to i32",
                -2i32 as u32,
                u32::MAX,
            ),
            ("%y = call i32 @llvm.fshl.i32(i32 %x, i32 -1, i32 36)", 0x1234_5678, 0x2345_678F),
            ("%y = call i32 @llvm.ctlz.i32(i32 %x, i1 false)", 0x00FF_0000, 8),
            ("%y = call i32 @llvm.sadd.sat.i32(i32 %x, i32 5)", 0x7FFF_FFFE, 0x7FFF_FFFF),
            (
                "%p = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %x, i32 %x); %o = extractvalue { i32, i1 } %p, 1; %y = zext i1 %o to i32",
                1 << 16,
                1,
            ),
            ("%y = call i32 @llvm.amdgcn.perm(i32 -2147483648, i32 %x, i32 201982721)", 0x4433_2211, 0x0000_4422),
            ("%y = call i32 @llvm.amdgcn.perm(i32 -2147483648, i32 %x, i32 185404423)", 0x4433_2211, 0xFFFF_0080),
            ("%y = call i32 @llvm.amdgcn.sdot4(i32 %x, i32 33686018, i32 100, i1 false)", 0xFF01_0203, 110),
        ],
    );
}

#[test]
fn vectors_regroup_their_bits() {
    assert_table(
        "gfx942",
        &[
            (
                "%v = bitcast i32 %x to <4 x i8>; %s = shufflevector <4 x i8> %v, <4 x i8> zeroinitializer, <4 x i32> <i32 3, i32 4, i32 0, i32 1>; %y = bitcast <4 x i8> %s to i32",
                0x4433_2211,
                0x2211_0044,
            ),
            (
                "%v = load <8 x i1>, ptr addrspace(1) %own; %b = extractelement <8 x i1> %v, i32 2; %y = zext i1 %b to i32",
                4,
                1,
            ),
            ("%y = extractelement <3 x i32> <i32 5, i32 6, i32 7>, i32 %x", 2, 7),
            (
                "%v = insertelement <2 x i16> splat (i16 1), i16 9, i32 %x; %y = bitcast <2 x i16> %v to i32",
                1,
                0x0009_0001,
            ),
            (
                "%v = bitcast i32 %x to <4 x i8>; %c = icmp ne <4 x i8> %v, zeroinitializer; %m = bitcast <4 x i1> %c to i4; %y = zext i4 %m to i32",
                0x0100_0101,
                0b1011,
            ),
            (
                "%v = bitcast i32 %x to <2 x i16>; %s = call i16 @llvm.vector.reduce.add.v2i16(<2 x i16> %v); %y = zext i16 %s to i32",
                0xFFFF_0003,
                2,
            ),
        ],
    );
}

#[test]
fn floats_round_once_and_know_their_special_values() {
    let above_half = f32::from_bits(0x3F80_8001);
    assert_eq!(on_float("%h = fptrunc float %f to bfloat; %g = fpext bfloat %h to float", above_half), 0x3F81_0000);
    assert_eq!(
        on_float("%g = call float @llvm.fma.f32(float %f, float %f, float -1.0)", 1.0 + f32::EPSILON),
        (2.0 * f32::EPSILON + f32::EPSILON.powi(2)).to_bits()
    );
    assert_eq!(on_float("%g = call float @llvm.maxnum.f32(float %f, float f0x40000000)", f32::NAN), 2f32.to_bits());
    assert!(f32::from_bits(on_float("%g = call float @llvm.maximum.f32(float %f, float +inf)", f32::NAN)).is_nan());
    assert_eq!(on_float("%g = call float @llvm.exp2.f32(float %f)", -140.0), 1 << 9);
    assert_eq!(on_float("%g = call float @llvm.amdgcn.exp2.f32(float %f)", -140.0), 0);
    assert_eq!(
        on_float("%c = fcmp ult float %f, 0x3FF0000000000000; %g = uitofp i1 %c to float", f32::NAN),
        1f32.to_bits()
    );
    assert_eq!(
        on_float(
            "%c = call i1 @llvm.is.fpclass.f32(float %f, /* (nsub) */ i32 16); %g = uitofp i1 %c to float",
            -1e-40
        ),
        1f32.to_bits()
    );
    let two_over_pi =
        "%d = call double @llvm.amdgcn.trig.preop.f64(double 1.0, i32 0); %g = fptrunc double %d to float";
    assert_eq!(on_float(two_over_pi, 0.0), std::f32::consts::FRAC_2_PI.to_bits());
}

#[test]
fn denormals_are_flushed_only_if_the_kernel_says_so() {
    let text = module("%f = bitcast i32 %x to float; %g = fadd float %f, %f; %y = bitcast float %g to i32", "");
    assert_eq!(run_module("gfx942", &text, [3]).unwrap(), [6]);
    let text =
        text.replace("%data) {", "%data) #0 {") + "attributes #0 = { \"denormal-fp-math-f32\"=\"preserve-sign\" }";
    assert_eq!(run_module("gfx942", &text, [3]).unwrap(), [0]);
}

#[test]
fn fp8_is_the_family_of_the_architecture() {
    let widen = "%f = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 1); %y = bitcast float %f to i32";
    let narrow = "%y = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float 1.0, float 1000.0, i32 %x, i1 true)";
    let clamped = format!("call void @llvm.amdgcn.s.setreg(i32 1473, i32 1); {narrow}");
    assert_table("gfx942", &[(widen, 0x4000, 1f32.to_bits()), (narrow, 0xAAAA_BBBB, 0x8040_BBBB)]);
    assert_table(
        "gfx1201",
        &[(widen, 0x4000, 2f32.to_bits()), (narrow, 0xAAAA_BBBB, 0x7F38_BBBB), (&clamped, 0, 0x7E38_0000)],
    );
    let scaled = "%h = call <2 x half> @llvm.amdgcn.cvt.scalef32.pk.f16.fp4(i32 %x, float 2.0, i32 1); %y = bitcast <2 x half> %h to i32";
    assert_table("gfx950", &[(scaled, 0xA700, 0xC000_4A00)]);
    assert_fails("gfx90a", 1, widen, "gfx90a does not have llvm.amdgcn.cvt.f32.fp8");
}

#[test]
fn inline_assembly_runs_or_is_refused_by_name() {
    assert_table(
        "gfx942",
        &[
            (r#"%y = call i32 asm "v_lshlrev_b32 $0, 4, $1\0Av_or_b32_e32 $0, 0x3, $0", "=v,v"(i32 %x)"#, 2, 0x23),
            (r#"%y = call i32 asm "v_bfrev_b32 $0, $1", "=v,v"(i32 %x)"#, 3, 0xC000_0000),
            (r#"%y = call i32 asm "v_fma_f32 $0, $1, 2.0, 1.0", "=v,v"(i32 %x)"#, 3f32.to_bits(), 7f32.to_bits()),
            (r#"%y = call i32 asm "v_cvt_i32_f32 $0, $1", "=v,v"(i32 %x)"#, (-2.5f32).to_bits(), -2i32 as u32),
            (r#"%y = call i32 asm sideeffect "", "=v,0"(i32 %x)"#, 5, 5),
        ],
    );
    assert_fails("gfx942", 1, r#"%y = call i32 asm "v_qsad_pk_u16_u8 $0, $1", "=v,v"(i32 %x)"#, "'v_qsad_pk_u16_u8'");
    assert_fails("gfx942", 1, "%y = call i32 @llvm.amdgcn.lerp(i32 %x, i32 %x, i32 %x)", "llvm.amdgcn.lerp");
}
