"""With smalti switched on, `triton.compile` gives our code, with all that Triton's launcher reads."""

import numpy as np
import pytest
import triton
import triton_kernels
from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources

from devtools.triton_reference import DEVICE_LIBS
from smalti import amd, triton_backend

GFX942, GFX1100 = GPUTarget("hip", "gfx942", 64), GPUTarget("hip", "gfx1100", 32)
POINTERS = {"a": "*fp16", "b": "*fp16", "out": "*fp32"}


@pytest.fixture(autouse=True)
def switched_on(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    triton_backend.enable()
    yield
    triton_backend.disable()


def compile_matmul(target=GFX942, **options):
    constants = {"K": 128, "BLOCK": 32}
    source = triton.compiler.ASTSource(
        triton_kernels.matmul_tanh, POINTERS | dict.fromkeys(constants, "constexpr"), constants
    )
    return triton.compile(source, target, options)


@pytest.mark.parametrize("target", [GFX942, GFX1100], ids=lambda target: target.arch)
def test_artefacts_and_metadata(target):
    ours = compile_matmul(target, num_warps=2)
    triton_backend.disable()
    theirs = compile_matmul(target, num_warps=2)
    assert (ours.asm.keys(), ours.asm["ttir"]) == (theirs.asm.keys(), theirs.asm["ttir"])
    assert ours.hash != theirs.hash
    found, wanted = ours.metadata._asdict(), theirs.metadata._asdict()
    assert found.keys() == wanted.keys()
    assert {name for name in wanted if found[name] != wanted[name]} <= {"hash", "shared"}

    options = {"num_warps": 2, "kpack": 1, "fp_fusion": found["enable_fp_fusion"], "device_libs": DEVICE_LIBS}
    kernel = amd.compile(ours.asm["ttir"], target.arch, **options)
    assert (ours.kernel, ours.asm["llir"], ours.metadata.shared) == (kernel.hsaco, kernel.llir, kernel.lds_bytes)
    random = np.random.default_rng(0)
    a, b = (random.normal(0, 0.3, shape).astype("f2") for shape in [(32, 128), (128, 32)])
    out = np.zeros((32, 32), "f4")
    amd.run(kernel, 1, a, b, out)
    np.testing.assert_allclose(out, np.tanh(a.astype("f8") @ b.astype("f8")), atol=1e-4)


def test_options_arrive_and_the_cache_serves(monkeypatch):
    kernel = compile_matmul(matrix_instr_nonkdim=16, waves_per_eu=2)
    assert "v_mfma_f32_16x16" in kernel.asm["amdgcn"]
    assert '"amdgpu-waves-per-eu"="2,2"' in kernel.asm["llir"]
    monkeypatch.setattr(amd, "compile", None)
    assert compile_matmul(matrix_instr_nonkdim=16, waves_per_eu=2).kernel == kernel.kernel


@pytest.mark.parametrize("stage", ["ttgir", "llir", "amdgcn"])
def test_another_hook_can_edit_a_stage(monkeypatch, stage):
    def rename(backend=None, stages=None, *_):
        if backend is None:
            return "rename", "0"
        make = stages[stage]
        stages[stage] = lambda source, metadata: make(source, metadata).replace("matmul_tanh", "edited_name")

    triton_backend.disable()
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", rename)
    triton_backend.enable()
    assert b"edited_name.kd" in compile_matmul().kernel
    triton_backend.disable()
    assert triton.knobs.runtime.add_stages_inspection_hook is rename


def test_a_file_of_tritons_own_ttgir(tmp_path):
    triton_backend.disable()
    theirs = compile_matmul()
    triton_backend.enable()
    (tmp_path / "kernel.ttgir").write_text(theirs.asm["ttgir"])
    ours = triton.compile(str(tmp_path / "kernel.ttgir"), GFX942)
    assert (ours.name, f'"{amd.TARGET_TRIPLE}"' in ours.asm["llir"]) == ("matmul_tanh", True)


def test_too_much_shared_memory_is_what_the_autotuner_expects():
    signature = {"source": "*fp32", "out": "*fp32", "SIZE": "constexpr"}
    with pytest.raises(OutOfResources) as caught:
        triton.compile(triton.compiler.ASTSource(triton_kernels.gather_from_much, signature, {"SIZE": 32768}), GFX942)
    assert (caught.value.required, caught.value.limit) == (131072, 65536)


def test_too_many_threads_are_what_the_autotuner_expects():
    with pytest.raises(OutOfResources) as caught:
        compile_matmul(num_warps=32)
    assert (caught.value.required, caught.value.limit, caught.value.name) == (2048, 1024, "threads")


def test_replaced_assembly_that_lacks_a_wait_is_refused():
    def drop_waits(*arguments):
        if not arguments:
            return "drop waits", ""
        stages = arguments[1]
        make = stages["amdgcn"]
        stages["amdgcn"] = lambda *inputs: make(*inputs).replace("s_waitcnt lgkmcnt(0)", "s_nop 0")

    triton_backend.disable()
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.add_stages_inspection_hook = drop_waits
        triton_backend.enable()
        with pytest.raises(RuntimeError, match=r"'s_barrier' at 0x\w+ can overtake an access to LDS"):
            compile_matmul()


def test_what_is_not_supported_is_named():
    with pytest.raises(NotImplementedError, match="wgp_cu_mode='cu'"):
        compile_matmul(GFX1100, wgp_cu_mode="cu")
    with pytest.raises(ValueError, match="gfx906"):
        compile_matmul(GPUTarget("hip", "gfx906", 64))
