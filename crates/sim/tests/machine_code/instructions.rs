//! Instructions that LLVM seldom or never chooses, with results from AMD's ISA.

use crate::{assert_fails, assert_gives};

/// Each case is a body, and the word that every thread must give.
#[track_caller]
fn assert_table(arch: &str, cases: &[(&str, u32)]) {
    for &(body, word) in cases {
        assert_gives(arch, 2, &format!("v_mov_b32 v1, 0xAAAABBBB; v_mov_b32 v2, 0x8281FF03; {body}"), |_| word);
    }
}

#[test]
fn a_result_of_16_bits_keeps_or_zeroes_the_other_half() {
    assert_table("gfx942", &[("v_add_u16 v1, 1, v2", 0xFF04), ("v_mad_u16 v1, v2, 1, 1", 0xAAAA_FF04)]);
    assert_table(
        "gfx1100",
        &[("v_add_nc_u16 v1, 1, v2", 0xAAAA_FF04), ("v_add_nc_u16 v1, 1, v2 op_sel:[0,1,1]", 0x8282_BBBB)],
    );
}

#[test]
fn sdwa_selects_parts() {
    let moved = |modifiers: &str| format!("v_mov_b32_sdwa v1, {modifiers}");
    assert_table(
        "gfx90a",
        &[
            (&moved("sext(v2) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2"), 0xFFFF_FF81),
            (&moved("v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3"), 0xAAAA_82BB),
            (&moved("v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3"), 0xFFFF_8200),
            (&moved("v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_0"), 0x0003_0000),
        ],
    );
}

#[test]
fn both_of_a_pair_read_before_either_writes() {
    assert_table("gfx1100", &[("v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2", 0x8281_FF03)]);
    assert_table("gfx942", &[("v_swap_b32 v1, v2", 0x8281_FF03)]);
}

#[test]
fn the_mode_says_how_a_conversion_rounds() {
    let convert =
        |mode: u32| format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), {mode}; v_cvt_f16_f32 v1, 0xBF801800");
    assert_table(
        "gfx942",
        &[(&convert(0), 0xBC01), (&convert(1), 0xBC00), (&convert(2), 0xBC01), (&convert(3), 0xBC00)],
    );
    let add = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3; v_add_f32 v1, v0, v0";
    assert_fails("gfx942", 1, add, "only to nearest");
}

#[test]
fn only_active_lanes_are_written() {
    let body =
        "v_mov_b32 v1, 7; s_mov_b64 s[2:3], exec; v_cmpx_gt_u32 vcc, 8, v0; v_mov_b32 v1, v0; s_mov_b64 exec, s[2:3]";
    assert_gives("gfx942", 64, body, |t| if t < 2 { 4 * t } else { 7 });
}

#[test]
fn a_resource_drops_the_words_beyond_its_size() {
    let load = "s_mov_b32 s2, 12; s_mov_b32 s3, 0x27000; buffer_load_dwordx2 v[2:3], v0, s[0:3], 0 offen; s_waitcnt vmcnt(0); v_add_u32 v1, v2, v3";
    assert_gives("gfx942", 8, load, |t| [1, 3, 2].get(t as usize).copied().unwrap_or(0));
    assert_fails("gfx942", 2, load, "out of bounds");
    assert_fails("gfx942", 8, &load.replace("0x27000", "0"), "do not make a raw buffer");
}

#[test]
fn what_is_missing_is_refused_by_name_before_the_run() {
    assert_fails("gfx942", 1, "s_endpgm; v_lerp_u8 v1, v0, v0, v0", "does not have the instruction v_lerp_u8");
    assert_fails("gfx942", 1, "s_endpgm; v_add_f32 v1, v0, v0 mul:2", "does not have 'mul:2'");
    assert_fails("gfx942", 1, "s_endpgm; buffer_load_dword v1, v0, s[0:3], 0 idxen", "does not have 'idxen'");
    assert_fails("gfx942", 1, "v_mov_b32 v70, 0", "uses v70, but the descriptor asks for only 64");
}
