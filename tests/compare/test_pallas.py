"""The layouts and the PTX of Pallas kernels, beside JAX's."""

import json
import os
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

from devtools import mosaic_compare, ptx_trace
from devtools.pallas_kernels import SAMPLES
from devtools.paths import ROOT, TARGET
from smalti import ir, pallas

needs_cuda = pytest.mark.skipif(not mosaic_compare.CUDA.exists(), reason="NVIDIA's tools are not installed")
WARPGROUP = plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Warpgroup, reduction_scratch_bytes=16384)
TILED = (plgpu.TilingTransform((8, 32)), plgpu.SwizzleTransform(128))


@pytest.fixture(autouse=True)
def cuda(monkeypatch):
    monkeypatch.setenv("SMALTI_CUDA", str(mosaic_compare.CUDA))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run([sys.executable, "-m", "devtools.pallas_kernels", folder], cwd=ROOT, check=True)
    return folder


def array(*shape, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def kernel(body, out, *scratch):
    return plgpu.kernel(body, out_type=out, scratch_types=scratch, compiler_params=WARPGROUP)


def command(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([TARGET / "debug/smalti", *arguments], env=environment, capture_output=True, text=True)


def test_the_samples_get_the_layouts_that_jax_gives_them(samples):
    verdicts = {name: mosaic_compare.layout_verdict(samples / f"{name}.dialect.mlir") for name in SAMPLES}
    assert verdicts == dict.fromkeys(SAMPLES, "same")


@needs_cuda
def test_the_code_of_the_samples_does_what_that_of_jax_does(samples):
    payloads = {name: samples / f"{name}.serde.mlirbc" for name in SAMPLES}
    mosaic_compare.compile_with_jax(list(payloads.values()), samples)
    codes = {name: mosaic_compare.both_codes(payload) for name, payload in payloads.items()}

    assert {name: ours.shortfalls(theirs) for name, (ours, theirs) in codes.items()} == {name: [] for name in SAMPLES}
    other_counts = {
        (name, opcode): (count, theirs.key_instructions()[opcode])
        for name, (ours, theirs) in codes.items()
        for opcode, count in ours.key_instructions().items()
        if count != theirs.key_instructions()[opcode]
    }
    # JAX's newer LLVM unrolls one loop of barriers.
    assert other_counts == {
        ("flash_attention", "mbarrier.arrive.release.cta.shared.b64"): (14, 22),
        ("flash_attention", "mbarrier.try_wait.parity.shared.b64"): (16, 20),
    }


def test_a_trace_shows_a_wrong_address(samples):
    [compiled] = pallas.compile((samples / "axpy.serde.mlirbc").read_bytes(), "sm_90a", assemble=False)
    swapped = compiled.ptx.replace("[axpy_mosaic_gpu_kernel_param_1]", "[axpy_mosaic_gpu_kernel_param_0]")
    assert ptx_trace.first_difference(compiled.ptx, compiled.ptx, 5, 1) is None
    assert ptx_trace.first_difference(compiled.ptx, swapped, 5, 1)


def short_rows(x, out):
    out[...] = plgpu.layout_cast(jax.lax.broadcast_in_dim(x[...], (32, 128), (1,)), plgpu.Layout.WGMMA)


def tiny(x, out):
    out[...] = x[...] * 3


def odd_window(x, out, buffer, barrier):
    plgpu.copy_gmem_to_smem(x.at[pl.ds(3, 64)], buffer, barrier)


def unknown_window(x, start, out, buffer, barrier):
    plgpu.copy_gmem_to_smem(x.at[pl.ds(start[0], 64)], buffer, barrier)


WINDOW = [array(64, 32), plgpu.SMEM((64, 32), jnp.float32, transforms=TILED), plgpu.Barrier()]


@pytest.mark.parametrize(
    ("body", "types", "arguments", "cause", "fix"),
    [
        (short_rows, [array(32, 128)], [array(128)], "32 rows .* do not fill the 64 of the layout WGMMA", "64x128"),
        (tiny, [array(48)], [array(48)], "48 elements .* do not spread over 128 threads", "multiple of 128"),
        (odd_window, WINDOW, [array(256, 32)], "row offset 3 .* not a multiple of 8", "offset 0 or 8"),
        (unknown_window, WINDOW, [array(256, 32), array(1, dtype=jnp.int32)], "not known to be", "pl.multiple_of"),
    ],
)
def test_a_kernel_that_fails_to_lower_gets_its_cause_and_its_line(body, types, arguments, cause, fix):
    with pytest.raises(ir.MLIRError, match=cause) as caught:
        pallas.layouts(kernel(body, *types), *arguments)
    assert fix in str(caught.value)
    assert re.search(rf'test_pallas.py"?:{body.__code__.co_firstlineno + 1}:', str(caught.value))


def test_a_report_has_the_relayouts_and_accesses_of_each_line():
    def body(out, buffer):
        ones = plgpu.layout_cast(jax.lax.broadcasted_iota(jnp.float32, (64, 32), 0), plgpu.Layout.WGMMA)
        buffer[...] = ones
        narrow = plgpu.layout_cast(ones.astype(jnp.bfloat16), plgpu.Layout.WGMMA)
        doubled = plgpu.layout_cast(narrow, plgpu.Layout.WGMMA_TRANSPOSED) * 2
        out[...] = plgpu.layout_cast(doubled, plgpu.Layout.WGMMA).astype(jnp.float32)

    function = kernel(body, array(64, 32), plgpu.SMEM((64, 32), jnp.float32, transforms=TILED))
    [report] = pallas.layouts(function)
    [again] = pallas.layouts(function)

    [line] = [line for line in report.lines if line.line == body.__code__.co_firstlineno + 2]
    [store] = line.accesses
    assert (store.kind, store.layout, store.pattern, store.conflicts) == ("store", "WGMMA", "staggered", 0)
    assert [relayout for line in report.lines for relayout in line.relayouts] == [
        pallas.Relayout("bf16[64,32]", "WGMMA", "WGMMA_TRANSPOSED"),
        pallas.Relayout("bf16[64,32]", "WGMMA_TRANSPOSED", "WGMMA"),
    ]
    assert report.registers_per_thread >= 16
    assert report.shared_memory_bytes >= 64 * 32 * 4
    assert "staggered: no bank conflicts" in str(report)
    assert again.lines == report.lines


def test_layouts_have_the_names_of_pallas():
    assert pallas.holders(plgpu.Layout.WGMMA, (64, 8))[8 * 16 + 3] == (1, 1, 0, 1)
    assert pallas.bank_use("WGMMA", (64, 32), bits=32, tile=(8, 32), swizzle=128).conflicts == 0
    assert pallas.bank_use("WGMMA", (64, 32), bits=32).worst_ways > 1
    with pytest.raises(ValueError, match="no layout is called 'WGMA'"):
        pallas.holders("WGMA", (64, 8))


def test_the_command_reports_a_kernel_and_refuses_one_that_is_lowered(samples):
    report = json.loads(command("layout", samples / "softmax.dialect.mlir", "--json").stdout)
    assert any(choice["layout"] == "WGMMA.reduce(1)" for line in report["lines"] for choice in line["layouts"])
    refusal = command("layout", samples / "softmax.serde.mlirbc")
    assert (refusal.returncode, "it is lowered" in refusal.stderr) == (1, True)


def test_each_kernel_of_a_program_is_compiled_once_and_ptx_needs_no_cuda(tmp_path):
    double, triple = (kernel(lambda x, out, k=k: out.__setitem__(..., x[...] * k), array(128)) for k in (2, 3))
    traced = jax.jit(lambda x: triple(double(x))).trace(array(128))
    (tmp_path / "program.mlir").write_text(traced.lower(lowering_platforms=("cuda",)).as_text())
    compile_it = ["compile", tmp_path / "program.mlir", "--arch", "H100", "-o", tmp_path / "out"]

    assert command(*compile_it, "--emit", "ptx", SMALTI_CUDA=tmp_path).returncode == 0
    assert [".target sm_90a" in path.read_text() for path in (tmp_path / "out").iterdir()] == [True, True]
    assert "has no bin/ptxas" in command(*compile_it, SMALTI_CUDA=tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("softmax.dialect.mlir", ["--arch=sm_90a"], "lower it in JAX"),
        ("wgmma_matmul.serde.mlirbc", ["--arch=sm_100a"], "sm_100a has no wgmma instructions"),
        ("tcgen05_matmul.serde.mlirbc", ["--arch=sm_90a"], "is lowered for compute capability 10.0"),
        ("axpy.serde.mlirbc", ["--arch=sm_80"], "'sm_80' is not supported"),
        ("axpy.serde.mlirbc", ["--arch=sm_90a,gfx942"], "of AMD and of NVIDIA"),
        ("axpy.serde.mlirbc", ["--arch=sm_90a", "--num-warps=8"], "--num-warps is only for AMD"),
        ("axpy.serde.mlirbc", ["--arch=sm_90a", "--emit=hsaco"], "takes llir, ptx or cubin"),
    ],
)
def test_what_cannot_be_compiled_is_refused(samples, name, flags, message):
    done = command("compile", samples / name, *flags)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


@needs_cuda
def test_each_dump_is_written(samples, tmp_path):
    payload = samples / "softmax.serde.mlirbc"
    assert command("layout", samples / "softmax.dialect.mlir", MOSAIC_GPU_DUMP_TO=tmp_path).returncode == 0
    report = json.loads(command("compile", payload, "--arch=sm_90a", "--json", MOSAIC_GPU_DUMP_TO=tmp_path).stdout)
    dumps = {path.name.partition(".")[2]: path.read_text() for path in tmp_path.iterdir()}

    assert "mosaic_gpu.vector_load" in dumps["constraint_system.txt"]
    assert "gpu.launch" in dumps["000.canonicalize.mlir"]
    assert "llvm.func" in dumps["001.convert-to-llvm.mlir"]
    assert ".entry" in dumps["ptx"]
    assert f"Used {report['registers']} registers" in dumps["ptxas"]
    assert f"registers: {report['registers']}\n" in dumps["resources.txt"]
    assert "EXIT" in dumps["sass"]
    assert re.search(r":-:-:[Y-]:\d\d.* EXIT", dumps["sass_ctrl"])
    assert "EXIT" in command("compile", payload, "--arch=sm_90a", MOSAIC_GPU_DUMP_SASS=1).stdout


@needs_cuda
def test_a_dump_of_sass_says_that_it_needs_the_disassembler(samples, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ptxas").symlink_to(mosaic_compare.CUDA / "bin/ptxas")
    payload = samples / "axpy.serde.mlirbc"
    done = command("compile", payload, "--arch=sm_90a", SMALTI_CUDA=tmp_path, MOSAIC_GPU_DUMP_SASS=1)
    assert done.returncode == 0
    assert re.search("the SASS is not dumped: .* nvdisasm", done.stderr.replace("bin/", ""))


def test_opt_reads_a_payload_as_it_is(samples):
    assert '"stable_mosaic_gpu.gpu.launch"' in command("opt", samples / "axpy.serde.mlirbc").stdout


KERNEL = """
func.func @host(%out: !llvm.ptr) {{
  %one = arith.constant 1 : index
  %threads = arith.constant 128 : index
  gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one)
             threads(%thread, %h, %i) in (%j = %threads, %k = %one, %l = %one) {{
    %id = arith.index_cast %thread : index to i32
    %half = arith.constant 64 : i32
    %x = arith.subi %id, %half : i32
    %y = arith.constant -7 : i32
    {}
    llvm.store %result, %out : i32, !llvm.ptr
    gpu.terminator
  }}
  return
}}"""
SWITCH = """%result = scf.index_switch %thread -> i32
    case 3 { scf.yield %y : i32 } case 70 { scf.yield %half : i32 } default { scf.yield %x : i32 }"""
INSERT = """%pair = vector.from_elements %x, %id : vector<2xi32>
    %four = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
    %both = vector.insert_strided_slice %pair, %four offsets = [1], strides = [1] : vector<2xi32> into vector<4xi32>
    %third = vector.extract %both[2] : i32 from vector<4xi32>
    %last = vector.extract %both[3] : i32 from vector<4xi32>
    %result = arith.muli %third, %last : i32"""


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("%result = arith.floordivsi %x, %y : i32", lambda x: x // -7),
        ("%result = arith.ceildivsi %x, %y : i32", lambda x: -(x // 7)),
        ("%result = arith.ceildivui %id, %half : i32", lambda x: -(-(x + 64) // 64)),
        ("%result = math.absi %x : i32", abs),
        (SWITCH, lambda x: {3: -7, 70: 64}.get(x + 64, x)),
        (INSERT, lambda x: 4 * (x + 64)),
    ],
)
def test_ops_that_the_samples_lack_compute_their_values(ops, expected):
    [compiled] = pallas.compile(KERNEL.format(ops), "sm_90a", assemble=False)
    for thread in (0, 1, 3, 57, 64, 70, 71, 127):
        [stored], _ = ptx_trace.trace(compiled.ptx, thread, 0)
        assert int.from_bytes(bytes(stored.values()), "little", signed=True) == expected(thread - 64)


@needs_cuda
def test_a_kernel_can_print_and_assert():
    ops = """%result = arith.addi %x, %y : i32
    %real = arith.sitofp %x : i32 to f16
    gpu.printf "%d %f\\n", %x, %real : i32, f16
    %holds = arith.cmpi ne, %x, %y : i32
    cf.assert %holds, "equal\""""
    [compiled] = pallas.compile(KERNEL.format(ops), "sm_90a")
    assert all(word in compiled.ptx for word in ("vprintf", "cvt.f64.f16", "__assertfail"))
    assert compiled.cubin.startswith(b"\x7fELF")


def test_an_op_that_is_not_supported_is_named():
    with pytest.raises(ir.MLIRError, match=r"'math.ipowi'.* cannot be compiled"):
        pallas.compile(KERNEL.format("%result = math.ipowi %x, %id : i32"), "sm_90a", assemble=False)
