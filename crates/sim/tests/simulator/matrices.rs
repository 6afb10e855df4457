//! The layouts here are written out for each instruction, where the simulator has one rule for all.

use smalti_sim::{Argument, Kernel, Launch};

use crate::assert_fails;

/// From a lane and an index into its vector to a row or column and a place along K, or to a row and a column.
type Layout = fn(usize, usize) -> (usize, usize);

/// An instruction: its call on `%a`, `%b` and `%c`, and for the factors and then the sum their LLVM element type,
/// how many a lane holds, and their layout.
struct Form {
    arch: &'static str,
    call: &'static str,
    factors: (&'static str, usize, Layout),
    sum: (&'static str, usize, Layout),
}

fn a(row: usize, k: usize) -> i32 {
    ((row * 7 + k * k) % 5) as i32 - 2
}

fn b(column: usize, k: usize) -> i32 {
    ((column * column + k * 3) % 7) as i32 - 3
}

fn check(Form { arch, call, factors: (element, count, layout), sum: (sum, results, result_layout) }: Form) {
    let load = |name: &str, ty: &str, count: usize| {
        let cast = if ty.starts_with('i') { if ty == "i32" { "bitcast" } else { "trunc" } } else { "sitofp" };
        format!(
            "%{name}.p = getelementptr [{count} x i32], ptr addrspace(1) %{name}.in, i32 %t
             %{name}.i = load <{count} x i32>, ptr addrspace(1) %{name}.p, align 4
             %{name} = {cast} <{count} x i32> %{name}.i to <{count} x {ty}>\n"
        )
    };
    let factor = format!("<{count} x {element}>");
    let result = format!("<{results} x {sum}>");
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %a.in, ptr addrspace(1) %b.in, ptr addrspace(1) %c.in) {{
           %t = call i32 @llvm.amdgcn.workitem.id.x()
           {}{}{}%d = call {result} @llvm.amdgcn.{}
           %d.i = {} {result} %d to <{results} x i32>
           store <{results} x i32> %d.i, ptr addrspace(1) %c.p, align 4
           ret void
         }}",
        load("a", element, count),
        load("b", element, count),
        load("c", sum, results),
        call.replace("%a", &format!("{factor} %a"))
            .replace("%b", &format!("{factor} %b"))
            .replace("%c", &format!("{result} %c")),
        if sum == "i32" { "bitcast" } else { "fptosi" },
    );
    let kernel = Kernel::parse(&text, "k.ll", arch).unwrap();
    let lanes = kernel.wave_size() as usize;
    let spread = |count: usize, layout: Layout, value: &dyn Fn(usize, usize) -> i32| -> Vec<u8> {
        (0..lanes * count)
            .map(|index| layout(index / count, index % count))
            .flat_map(|(x, y)| value(x, y).to_le_bytes())
            .collect()
    };
    let depth = layout(lanes - 1, count - 1).1 + 1;
    let addend = |row: usize, column: usize| (row * 32 + column) as i32;
    let mut buffers = [spread(count, layout, &a), spread(count, layout, &b), spread(results, result_layout, &addend)];
    let mut arguments = buffers.each_mut().map(|buffer| Argument::Buffer(buffer));
    kernel.run(&Launch::new([1; 3], lanes as u32, 0), &mut arguments, &mut String::new()).unwrap();
    let product = |row, column| addend(row, column) + (0..depth).map(|k| a(row, k) * b(column, k)).sum::<i32>();
    assert!(buffers[2] == spread(results, result_layout, &product), "{call}");
}

const SUM_32: Layout = |lane, index| (index / 4 * 8 + lane / 32 * 4 + index % 4, lane % 32);
const SUM_16: Layout = |lane, index| (lane / 16 * 4 + index, lane % 16);

#[test]
fn mfma_multiplies() {
    let forms: [(_, _, (_, _, Layout), (_, _, Layout)); 6] = [
        (
            "gfx90a",
            "mfma.f32.32x32x8f16(%a, %b, %c, i32 0, i32 0, i32 0)",
            ("half", 4, |lane, index| (lane % 32, lane / 32 * 4 + index)),
            ("float", 16, SUM_32),
        ),
        (
            "gfx90a",
            "mfma.f32.16x16x16bf16.1k(%a, %b, %c, i32 0, i32 0, i32 0)",
            ("bfloat", 4, |lane, index| (lane % 16, lane / 16 * 4 + index)),
            ("float", 4, SUM_16),
        ),
        (
            "gfx942",
            "mfma.f32.16x16x4f32(%a, %b, %c, i32 0, i32 0, i32 0)",
            ("float", 1, |lane, _| (lane % 16, lane / 16)),
            ("float", 4, SUM_16),
        ),
        (
            "gfx942",
            "mfma.f64.16x16x4f64(%a, %b, %c, i32 0, i32 0, i32 0)",
            ("double", 1, |lane, _| (lane % 16, lane / 16)),
            ("double", 4, |lane, index| (index * 4 + lane / 16, lane % 16)),
        ),
        (
            "gfx942",
            "mfma.i32.32x32x16.i8(%a, %b, %c, i32 0, i32 0, i32 0)",
            ("i8", 8, |lane, index| (lane % 32, lane / 32 * 8 + index)),
            ("i32", 16, SUM_32),
        ),
        (
            "gfx950",
            "mfma.f32.16x16x32.f16(%a, %b, %c, i32 0, i32 0, i32 0)",
            ("half", 8, |lane, index| (lane % 16, lane / 16 * 8 + index)),
            ("float", 4, SUM_16),
        ),
    ];
    for (arch, call, factors, sum) in forms {
        check(Form { arch, call, factors, sum });
    }
}

#[test]
fn wmma_multiplies() {
    let (whole, alternating): (Layout, Layout) =
        (|lane, index| (lane % 16, index), |lane, index| (index * 2 + lane / 16, lane % 16));
    let (halved, in_halves): (Layout, Layout) =
        (|lane, index| (lane % 16, lane / 16 * 8 + index), |lane, index| (lane / 16 * 8 + index, lane % 16));
    let integers = "wmma.i32.16x16x16.iu8(i1 true, %a, i1 true, %b, %c, i1 false)";
    check(Form {
        arch: "gfx1100",
        call: "wmma.f32.16x16x16.f16(%a, %b, %c)",
        factors: ("half", 16, whole),
        sum: ("float", 8, alternating),
    });
    check(Form { arch: "gfx1100", call: integers, factors: ("i8", 16, whole), sum: ("i32", 8, alternating) });
    check(Form {
        arch: "gfx1201",
        call: "wmma.f32.16x16x16.bf16(%a, %b, %c)",
        factors: ("bfloat", 8, halved),
        sum: ("float", 8, in_halves),
    });
    check(Form { arch: "gfx1201", call: integers, factors: ("i8", 8, halved), sum: ("i32", 8, in_halves) });
}

#[test]
fn a_matrix_instruction_is_used_as_the_hardware_demands() {
    let mfma = "%d = call <4 x i32> @llvm.amdgcn.mfma.i32.16x16x16i8(i32 %x, i32 %x, <4 x i32> zeroinitializer, i32 0, i32 0, i32 0); %y = add i32 0, 0";
    assert_fails("gfx90a", 63, mfma, "needs all lanes of wave 0");
    assert_fails("gfx942", 64, mfma, "gfx942 does not have");
    assert_fails("gfx1100", 32, mfma, "gfx1100 does not have");
    let wmma = "%a = insertelement <4 x i32> zeroinitializer, i32 %x, i32 0; %y = add i32 0, 0
        %d = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8(i1 true, <4 x i32> %a, i1 true, <4 x i32> %a, <8 x i32> zeroinitializer, i1 false)";
    for arch in ["gfx1100", "gfx1151"] {
        assert_fails(arch, 32, wmma, &format!("on {arch} needs the same A and B in both halves"));
    }
}
