//! The counters and the wait states. Each fault is shown beside the nearest code that is right.

use crate::{assert_fails, assert_gives};

const TWO_LOADS: &str = "global_load_dword v2, v0, s[0:1]; global_load_dword v3, v0, s[0:1]";

#[test]
fn loads_come_back_in_order() {
    assert_gives("gfx942", 64, &format!("{TWO_LOADS}; s_waitcnt vmcnt(1); v_mov_b32 v1, v2"), |t| t);
    assert_fails("gfx942", 64, &format!("{TWO_LOADS}; s_waitcnt vmcnt(1); v_mov_b32 v1, v3"), "wave 0 reads v3 before");
    assert_fails("gfx942", 64, &format!("{TWO_LOADS}; s_waitcnt lgkmcnt(0); v_mov_b32 v1, v2"), "reads v2");
    assert_fails("gfx942", 64, &format!("{TWO_LOADS}; v_mov_b32 v2, 0"), "overwrites v2");
}

#[test]
fn stores_count_with_loads_only_on_cdna() {
    let cdna = "global_load_dword v1, v0, s[0:1]; global_store_dword v0, v0, s[0:1]; s_waitcnt vmcnt(1)";
    assert_gives("gfx90a", 64, cdna, |t| t);
    assert_fails("gfx1100", 32, &cdna.replace("dword", "b32"), "reads v1");
}

#[test]
fn scalar_loads_come_back_in_any_order() {
    let loads = "s_load_dword s2, s[0:1], 4; s_load_dword s3, s[0:1], 8";
    assert_gives("gfx942", 4, &format!("{loads}; s_waitcnt lgkmcnt(0); v_mov_b32 v1, s2"), |_| 1);
    assert_fails("gfx942", 4, &format!("{loads}; s_waitcnt lgkmcnt(1); v_mov_b32 v1, s2"), "reads s2");
}

#[test]
fn gfx1201_has_a_counter_for_each_kind() {
    let read = "ds_store_b32 v0, v0; ds_load_b32 v1, v0";
    assert_gives("gfx1201", 32, &format!("{read}; s_wait_dscnt 0"), |t| 4 * t);
    assert_gives("gfx1201", 32, &format!("{read}; s_wait_loadcnt_dscnt 0x3F00"), |t| 4 * t);
    assert_fails("gfx1201", 32, &format!("{read}; s_wait_kmcnt 0; s_wait_loadcnt 0"), "the LDS instruction");
}

/// Each thread reads what the same lane of the other wave has written.
fn exchange(before_barrier: &str, after_read: &str) -> String {
    format!(
        "ds_write_b32 v0, v0; {before_barrier}; s_barrier; v_xor_b32 v2, 256, v0; ds_read_b32 v1, v2; {after_read}; s_waitcnt lgkmcnt(0)"
    )
}

#[test]
fn a_barrier_orders_only_what_is_done() {
    let wait = "s_waitcnt lgkmcnt(0)";
    assert_gives("gfx942", 128, &exchange(wait, "s_nop 0"), |t| 4 * (t ^ 64));
    assert_fails(
        "gfx942",
        128,
        &exchange("s_nop 0", "s_nop 0"),
        "reaches a barrier while its write to LDS is under way",
    );

    let overwrite = "s_barrier; ds_write_b32 v0, v2";
    assert_gives("gfx942", 128, &exchange(wait, &format!("{wait}; {overwrite}")), |t| 4 * (t ^ 64));
    assert_fails("gfx942", 128, &exchange(wait, overwrite), "LDS race");
}

#[test]
fn an_atomic_must_not_overtake_a_read() {
    let wait = "s_waitcnt lgkmcnt(0)";
    let update = "s_barrier; ds_add_u32 v0, v2";
    assert_gives("gfx942", 128, &exchange(wait, &format!("{wait}; {update}")), |t| 4 * (t ^ 64));

    assert_fails("gfx942", 128, &exchange(wait, update), "LDS race");
}

#[test]
fn atomics_need_a_barrier_after_the_store_that_clears_their_counter() {
    let body = |gap: &str| {
        let first_wave_clears =
            "v_cmp_eq_u32 vcc, 0, v0; s_and_saveexec_b64 s[2:3], vcc; ds_write_b32 v2, v2; s_mov_b64 exec, s[2:3]";
        let all_count = "ds_add_u32 v2, v3; s_waitcnt lgkmcnt(0); s_barrier; ds_read_b32 v1, v2; s_waitcnt lgkmcnt(0)";
        format!("v_mov_b32 v2, 0; v_mov_b32 v3, 1; {first_wave_clears}; s_waitcnt lgkmcnt(0); {gap}; {all_count}")
    };
    assert_gives("gfx942", 128, &body("s_barrier"), |_| 128);
    assert_fails("gfx942", 128, &body("s_nop 0"), "wave 1 atomically updates byte 0 of LDS, which wave 0 writes");
}

#[test]
fn a_load_straight_to_lds_needs_its_wait() {
    let body = |wait: &str| {
        format!(
            "s_mov_b32 m0, 0; s_nop 0; global_load_lds_dword v0, s[0:1]; {wait}; ds_read_b32 v1, v0; s_waitcnt lgkmcnt(0)"
        )
    };
    assert_gives("gfx942", 64, &body("s_waitcnt vmcnt(0)"), |t| t);
    assert_fails("gfx942", 64, &body("s_waitcnt lgkmcnt(0)"), "before wave 0 has waited for its load to there");
}

#[test]
fn on_rdna_a_store_must_be_done_before_the_barrier() {
    let body = |wait: &str| {
        format!(
            "global_store_b32 v0, v0, s[0:1]; {wait}; s_barrier; v_xor_b32 v2, 128, v0; global_load_b32 v1, v2, s[0:1]; s_waitcnt vmcnt(0); s_barrier"
        )
    };
    assert_gives("gfx1100", 64, &body("s_waitcnt_vscnt null, 0"), |t| 4 * (t ^ 32));
    assert_fails("gfx1100", 64, &body("s_waitcnt vmcnt(0)"), "has stored and not waited for before the barrier");
}

#[test]
fn a_release_must_not_overtake_what_it_publishes() {
    let body =
        |wait: &str| format!("buffer_wbl2 sc1; {wait}; global_atomic_add v1, v0, v0, s[0:1] sc0; s_waitcnt vmcnt(0)");
    assert_gives("gfx942", 64, &body("s_waitcnt vmcnt(0)"), |t| t);
    assert_fails("gfx942", 64, &body("s_nop 0"), "can overtake the write-back");

    let marked = |wait: &str| format!("v_mov_b32 v1, 0; global_store_dword v0, v0, s[0:1]; {wait}; s_sleep 0");
    assert_gives("gfx90a", 64, &marked("s_waitcnt vmcnt(0)"), |_| 0);
    assert_fails("gfx90a", 64, &marked("s_nop 0"), "can overtake a store");
}

#[test]
fn dpp_needs_two_wait_states_after_a_write() {
    let body = |gap: &str| {
        format!("v_mov_b32 v2, v0; {gap}; v_mov_b32_dpp v1, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf")
    };
    assert_gives("gfx942", 64, &body("s_nop 1"), |t| 4 * (t ^ 1));
    assert_fails("gfx942", 64, &body("s_nop 0"), "v2 is used after 1 of the 2");
    assert_gives("gfx1100", 32, &body(""), |t| 4 * (t ^ 1));
}

#[test]
fn the_result_of_an_mfma_takes_its_passes() {
    let body = |mfma: &str, gap: u32| {
        let nops = "s_nop 0; ".repeat(gap as usize);
        format!(
            "v_mov_b32 v2, 0x3C003C00; v_mov_b32 v3, v2; s_nop 1; {mfma} v[4:7], v[2:3], v[2:3], 0; {nops}v_cvt_u32_f32 v1, v4"
        )
    };
    let cases = [
        ("gfx90a", "v_mfma_f32_16x16x16f16", 11),
        ("gfx942", "v_mfma_f32_16x16x16_f16", 7),
        ("gfx950", "v_mfma_f32_16x16x16_f16", 8),
    ];
    for (arch, mfma, needed) in cases {
        assert_gives(arch, 64, &body(mfma, needed), |_| 16);
        assert_fails(arch, 64, &body(mfma, needed - 1), &format!("of the {needed} that it needs"));
    }
}
