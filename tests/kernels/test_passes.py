"""Each pass of the AMD backend changes the IR as it should, and the kernel stays right."""

import re

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra import libdevice

from tests.kernels import samples
from tests.kernels.launches import Case, normal, result, source
from tests.kernels.sample_launches import SUITE


@pytest.fixture
def compare(build):
    """Runs a sample with a pass and without it, and gives its TritonGPU IR both ways."""

    def both(name, left_out, *flags, arch="gfx942"):
        kernel = build(getattr(samples, name), SUITE.build(name))
        choices = [["--no-line-info", *flags], ["--no-line-info", *flags, f"--disable-pass={left_out}"]]
        for choice in choices:
            kernel.run(arch, *choice)
        return [kernel.emit("ttgir", arch, *choice) for choice in choices]

    return both


def loop_of(text):
    return text[text.index("scf.for") : text.index("scf.yield")]


def lines_with(text, part):
    return [line for line in text.splitlines() if part in line]


@pytest.mark.parametrize(("arch", "layout"), [("gfx942", "amd_mfma"), ("gfx1100", "amd_wmma")])
def test_accelerate_matmul(compare, arch, layout):
    after, before = compare("matmul_descriptor", "tritonamdgpu-accelerate-matmul", arch=arch)
    assert layout in after
    assert layout not in before


def test_optimize_epilogue(compare):
    after, before = compare("matmul_pingpong", "tritonamdgpu-optimize-epilogue")
    assert "#mma" in lines_with(after, "buffer_store")[0]
    assert "#mma" not in lines_with(before, "buffer_store")[0]
    assert after.count("convert_layout") == before.count("convert_layout") - 1


def test_hoist_layout_conversions(compare):
    after, before = compare("paged_decode", "tritonamdgpu-hoist-layout-conversions")
    assert loop_of(after).count("convert_layout") == loop_of(before).count("convert_layout") - 1


@pytest.mark.parametrize(
    ("flags", "slots"),
    [
        ([], 1),
        (["--num-stages=4"], 2),
        (["--num-stages=4", "--global-prefetch=0"], 3),
        (["--num-stages=4", "--global-prefetch=2"], 1),
        (["--local-prefetch"], 1),
    ],
)
def test_stream_pipeline(compare, flags, slots):
    after, before = compare("matmul_descriptor", "tritonamdgpu-stream-pipeline", *flags)
    assert "local_alloc" not in before
    assert f"memdesc<{slots}x64x32xf16" in after
    assert "local_store" in loop_of(after)
    assert ("local_load" in after[: after.index("scf.for")]) == ("--local-prefetch" in flags)


def test_coalesce_async_copy_and_update_async_wait_count(build, compare):
    flags = ["--async-copy", "--num-stages=3"]
    after, before = compare("matmul_splitk", "tritonamdgpu-coalesce-async-copy", *flags, arch="gfx950")
    assert "#linear" in lines_with(after, "buffer_load_to_local")[0]
    assert "#linear" not in lines_with(before, "buffer_load_to_local")[0]

    code = build(samples.matmul_splitk, SUITE.build("matmul_splitk")).emit("llir", "gfx950", *flags)
    assert re.findall(r"ttg.async_wait +\{num = (\d)", after) == ["1", "0", "0"]
    waits = [int(counters) for counters in re.findall(r"s.waitcnt\(i32 (\d+)", code)]
    # The waits of barriers are for LDS too.
    assert [counters & 15 for counters in waits if counters >> 8 & 15] == [3, 0, 0]
    assert len(re.findall(r"call .*buffer.load.lds", code)) == 3 * 3


def test_in_thread_transpose(compare):
    after, before = compare("matmul_f16", "tritonamdgpu-in-thread-transpose")
    assert "sizePerThread = [4, 8]" in after
    assert "sizePerThread = [4, 8]" not in before


def test_reorder_instructions(compare):
    after, before = map(loop_of, compare("paged_decode", "tritonamdgpu-reorder-instructions"))
    first_read = [text[: text.index("local_load")].count("\n") for text in (after, before)]
    last_load = [text[: re.search(r"(tt\.|buffer_)load .*f16", text).start()].count("\n") for text in (after, before)]
    assert after != before
    assert first_read[0] - last_load[0] > first_read[1] - last_load[1]


def test_block_pingpong(compare):
    after, before = compare("matmul_pingpong", "tritonamdgpu-block-pingpong")
    assert (loop_of(after).count("tt.dot"), loop_of(before).count("tt.dot")) == (4, 1)
    assert (loop_of(after).count("ttg.barrier"), after.count("cond_barrier")) == (8, 2)


def test_block_pingpong_with_four_warps_only_sets_priorities(compare):
    after, before = compare("matmul_descriptor", "tritonamdgpu-block-pingpong")
    assert (after.count("s.setprio"), after.count("cond_barrier"), before.count("s.setprio")) == (2, 0, 0)


def test_canonicalize_pointers(compare):
    after, before = compare("matmul_f32", "tritonamdgpu-canonicalize-pointers")
    assert "!tt.ptr" not in lines_with(after, "scf.for")[0]
    assert "!tt.ptr" in lines_with(before, "scf.for")[0]


def test_convert_to_buffer_ops(compare):
    after, before = compare("vector_add", "tritonamdgpu-convert-buffer-ops")
    assert (after.count("amdg.buffer_"), before.count("amdg.buffer_")) == (3, 0)


def test_fold_true_cmpi(compare):
    """`tl.assume` says that the loop runs, so its first loads need no guard."""
    after, before = compare("matmul_pingpong", "tritonamdgpu-fold-true-cmpi")
    is_masked = [bool(re.search(r"\], %", lines_with(text, "buffer_load")[0])) for text in (after, before)]
    assert is_masked == [False, True]


@pytest.mark.parametrize(("hint", "strategy"), [("attention", 2), ("local-prefetch", 0)])
def test_instruction_sched_hints(build, hint, strategy):
    kernel, flag = build(samples.paged_decode, SUITE.build("paged_decode")), f"--schedule-hint={hint}"
    assert "instruction_sched_hint" in loop_of(kernel.emit("ttgir", "gfx942", flag))
    code = kernel.emit("llir", "gfx942", flag)
    assert f"iglp.opt(i32 {strategy})" in code
    fences = [len(re.findall(r"call .*sched.barrier", text)) for text in (code, kernel.emit("llir"))]
    assert fences[0] == fences[1] + 2
    kernel.run("gfx942", flag)


def test_optimize_lds_usage(build):
    x = normal(np.random.RandomState(0), (256, 256), "f16")
    arguments = dict(x=source(x, "f16"), out=result(x.T, "f16"), rows=256, cols=256, ldx=256, ldo=256)
    kernel = build(samples.transpose, Case((1, 1), arguments, dict(TILE=256), num_warps=16))
    refusal = kernel.try_run("gfx942", "--disable-pass=optimize-amd-lds-usage").stderr
    assert "needs 131072 bytes of LDS, but gfx942 has 65536" in refusal
    # Two rounds would fit, but four leave room for a second workgroup.
    assert "allocation.rounds = 4" in kernel.emit("ttgir")
    kernel.run()


@triton.jit
def fast_functions(x, out):
    i = tl.arange(0, 64)
    v = tl.load(x + i)
    fast = libdevice.fast_dividef(libdevice.fast_expf(v), libdevice.abs(v) + 1.0) + libdevice.fast_tanhf(v)
    tl.store(out + i, fast + libdevice.rint(v) + libdevice.llrint(v).to(tl.float32))


def test_to_llvmir_and_builtin_func_to_llvmir(build):
    x = normal(np.random.RandomState(0), 64, "f32", 2)
    expected = np.exp(x) / (abs(x) + 1) + np.tanh(x) + 2 * np.rint(x)
    kernel = build(fast_functions, Case((1,), dict(x=source(x, "f32"), out=result(expected, "f32", 1e-5, 1e-5))))
    kernel.run()
    lowering = "convert-triton-to-tritongpu,convert-triton-amdgpu-to-llvm"
    lowered = kernel.opt(lowering)
    assert "llvm.call @__triton_hip_fast_expf" in lowered
    assert "tt." not in lowered
    for ftz, intrinsic in [("true", '"llvm.amdgcn.exp2"'), ("false", '"llvm.exp2"')]:
        expanded = kernel.opt(f"{lowering},convert-builtin-func-to-llvm{{ftz={ftz}}}")
        assert intrinsic in expanded
        assert "__triton_hip" not in expanded
