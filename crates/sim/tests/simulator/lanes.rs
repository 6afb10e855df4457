use crate::{assert_fails, assert_gives};

fn dpp(control: u32, rows: u32, banks: u32, zeroes: bool) -> String {
    format!(
        "%y = call i32 @llvm.amdgcn.update.dpp.i32(i32 99, i32 %x, i32 {control}, i32 {rows}, i32 {banks}, i1 {zeroes})"
    )
}

#[test]
fn dpp_moves_within_rows_and_obeys_its_masks() {
    assert_gives("gfx942", 64, &dpp(0b10_11_00_01, 15, 15, false), |t| t ^ 1);
    assert_gives("gfx942", 64, &dpp(0x103, 15, 15, false), |t| if t % 16 < 13 { t + 3 } else { 99 });
    assert_gives("gfx942", 64, &dpp(0x112, 15, 15, true), |t| if t % 16 >= 2 { t - 2 } else { 0 });
    assert_gives("gfx942", 64, &dpp(0x121, 0b0101, 0b0011, true), |t| {
        if t & 24 == 0 { t & !15 | ((t + 15) % 16) } else { 99 }
    });
    assert_gives("gfx942", 64, &dpp(0x142, 0b1010, 15, true), |t| if t & 16 != 0 { (t & !15) - 1 } else { 99 });
    assert_gives("gfx942", 64, &dpp(0x143, 15, 15, false), |t| if t >= 32 { 31 } else { 99 });
    assert_gives("gfx1100", 32, &dpp(0x165, 15, 15, true), |t| t ^ 5);
    // A lane without a thread gives nothing.
    assert_gives("gfx942", 3, &dpp(0x101, 15, 15, false), |t| if t < 2 { t + 1 } else { 99 });
    assert_fails("gfx1100", 32, &dpp(0x142, 15, 15, true), "gfx1100 does not have the DPP control 0x142");
    assert_fails("gfx942", 64, &dpp(0x165, 15, 15, true), "gfx942 does not have the DPP control 0x165");
}

#[test]
fn permutes_stay_in_their_wave() {
    let from_next = "%a = shl i32 %t, 2; %b = add i32 %a, 4; %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %b, i32 %x)";
    assert_gives("gfx1100", 64, from_next, |t| t & 32 | ((t + 1) % 32));
    assert_gives("gfx942", 64, &from_next.replace("bpermute", "permute"), |t| (t + 63) % 64);
    assert_gives("gfx942", 64, "%y = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 16415)", |t| t ^ 16);
    assert_gives("gfx1201", 64, "%y = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 5)", |t| t & 32 | 5);
    let other_row =
        "%y = call i32 @llvm.amdgcn.permlanex16.i32(i32 0, i32 %x, i32 1985229328, i32 -19088744, i1 true, i1 false)";
    assert_gives("gfx1100", 32, other_row, |t| t ^ 16);
    let lane =
        "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0); %y = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)";
    assert_gives("gfx90a", 128, lane, |t| t % 64);
    let swap = "%n = add i32 %x, 100; %p = call { i32, i32 } @llvm.amdgcn.permlane32.swap(i32 %x, i32 %n, i1 false, i1 false); %y = extractvalue { i32, i32 } %p, 0";
    assert_gives("gfx950", 64, swap, |t| if t < 32 { t } else { t + 68 });
}

#[test]
fn a_transposing_read_gives_each_lane_a_column() {
    let body = "%first = shl i32 %t, 2; %short = trunc i32 %first to i16; %one = insertelement <4 x i16> poison, i16 %short, i32 0
        %all = shufflevector <4 x i16> %one, <4 x i16> poison, <4 x i32> zeroinitializer; %row = add <4 x i16> %all, <i16 0, i16 1, i16 2, i16 3>
        %p = getelementptr i64, ptr addrspace(3) @lds, i32 %t; store <4 x i16> %row, ptr addrspace(3) %p
        %column = call <4 x i16> @llvm.amdgcn.ds.read.tr16.b64.v4i16(ptr addrspace(3) %p); %e = extractelement <4 x i16> %column, i32 2; %y = zext i16 %e to i32";
    assert_gives("gfx950", 64, body, |t| t / 16 * 64 + 2 * 16 + t % 16);
}
