//! The cycle model, on instructions whose rates AMD documents.

use smalti_sim::{Argument, Bound, Extent, Kernel, Launch, Profile, Unit};

use super::{LDS_BYTES, assembly};

/// Each of four waves runs `setup`, and then `body` so many times.
fn profile(arch: &str, setup: &str, body: &str, times: usize) -> Profile {
    let text = assembly(arch, &format!("{setup}; {}v_mov_b32 v1, 0", format!("{body}; ").repeat(times)));
    let kernel = Kernel::assemble(&text, "k.s", None).unwrap();
    let mut bytes = vec![0; 1 << 16];
    let launch = Launch::new([1; 3], 4 * kernel.wave_size(), 16 * LDS_BYTES);
    kernel.profile(&launch, Extent::All, &mut [], &mut [Argument::Buffer(&mut bytes)], &mut String::new()).unwrap()
}

/// The cycles that a full compute unit needs for one more `body` in each of four waves.
fn cycles_of(arch: &str, setup: &str, body: &str) -> f64 {
    let [short, long] = [200, 400].map(|times| profile(arch, setup, body, times).cycles_per_workgroup);
    (long - short) / 200.0
}

#[track_caller]
fn assert_near(found: f64, wanted: f64) {
    assert!((found / wanted - 1.0).abs() < 0.1, "{found} cycles, and not {wanted}");
}

#[test]
fn a_simd_of_cdna_takes_four_cycles_for_a_wave_and_longer_for_a_transcendental() {
    assert_near(cycles_of("gfx942", "v_mov_b32 v2, 0", "v_add_f32 v3, v2, v2"), 4.0);
    assert_near(cycles_of("gfx942", "v_mov_b32 v2, 0", "v_exp_f32 v3, v2"), 16.0);
}

#[test]
fn matrix_instructions_run_at_the_peak_rate_with_vector_work_beside_them() {
    let mfma = "v_mfma_f32_32x32x8_f16 v[16:31], v[2:3], v[2:3], v[16:31]";
    assert_near(cycles_of("gfx942", "s_nop 0", mfma), 32.0);
    assert_near(cycles_of("gfx942", "s_nop 0", &format!("{mfma}; v_add_f32 v5, v4, v4; v_add_f32 v6, v4, v4")), 32.0);
    assert_near(cycles_of("gfx950", "s_nop 0", "v_mfma_f32_32x32x16_f16 v[16:31], v[4:7], v[4:7], v[16:31]"), 32.0);
    assert_eq!(profile("gfx942", "s_nop 0", mfma, 200).bound, Bound::Throughput(Unit::Matrix));
}

#[test]
fn lanes_that_share_a_bank_take_turns() {
    let cycles = |shift: u32| {
        let setup = format!(
            "v_and_b32 v2, 0x7c, v0; v_lshlrev_b32 v2, {shift}, v2; ds_write_b32 v2, v2; s_waitcnt lgkmcnt(0); s_barrier"
        );
        cycles_of("gfx942", &setup, "ds_read_b32 v3, v2; ds_read_b32 v4, v2; s_waitcnt lgkmcnt(0)")
    };
    // The banks give 128 bytes in a cycle, and four waves read twice 256.
    assert_near(cycles(0), 16.0);
    assert_near(cycles(2), 64.0);
    assert_near(cycles(5), 512.0);
}

#[test]
fn loads_hide_each_others_latency_unless_each_is_waited_for() {
    let cycles = |between: &str| {
        let load =
            |index: u32| format!("global_load_dword v{}, v0, s[0:1] offset:{}; {between}", 2 + index, 1024 * index);
        let loads = (0..4).map(load).collect::<Vec<_>>().join("; ");
        profile("gfx942", &loads, "s_waitcnt vmcnt(0)", 1).cycles as f64
    };
    assert!(cycles("s_waitcnt vmcnt(0)") > 1.5 * cycles("s_nop 0"));
}
