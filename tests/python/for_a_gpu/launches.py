"""Tests as a library would write them for a GPU. `test_simulate.py` runs them with the plugin."""

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from smalti import triton_backend

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@triton.jit
def scale(source, target, factor, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, tl.load(source + offsets, offsets < count) * factor, offsets < count)


def test_smalti_compiles_for_the_simulated_gpu():
    x = torch.randn(1000, device="cuda", dtype=torch.bfloat16, generator=torch.Generator("cuda").manual_seed(0))
    y = torch.empty_like(x)
    compiled = scale[(4,)](x, y, 2.0, 1000, 256)
    assert x.is_cuda
    assert torch.equal(y, 2 * x)
    assert triton_backend.is_enabled()
    assert compiled.metadata.target.arch == torch.cuda.get_device_properties(0).gcnArchName
    assert compiled.n_regs > 0


def test_moving_a_tensor_copies_it():
    on_host = torch.ones(8)
    on_gpu = on_host.to("cuda")
    scale[(1,)](on_gpu, on_gpu, 3.0, 8, 8)
    assert (on_host.sum(), on_gpu.cpu().sum()) == (8, 24)
    assert on_gpu.cuda() is on_gpu


def test_views_may_overlap():
    x = torch.ones(13, device="cuda")
    scale[(3,)](x[1:], x[5:], 2.0, 8, 4)
    assert x.tolist() == [1] * 5 + [2] * 4 + [4] * 4


def test_a_fault_names_its_line():
    x = torch.ones(8, device="cuda")
    with pytest.raises(RuntimeError, match=r"launches.py:\d+:\d+: out of bounds: reads 4 bytes at offset 32"):
        scale[(1,)](x, x, 2.0, 9, 16)


def test_addresses_may_be_passed_in_a_tensor():
    @triton.jit
    def fill(addresses):
        target = tl.load(addresses + tl.program_id(0)).to(tl.pointer_type(tl.int32))
        tl.store(target + tl.arange(0, 4), tl.program_id(0) + 1)

    targets = [torch.zeros(4, dtype=torch.int32, device="cuda") for _ in range(3)]
    fill[(3,)](torch.tensor([target.data_ptr() for target in targets], device="cuda"))
    assert [target.sum() for target in targets] == [4, 8, 12]


def test_descriptors_and_tuples_are_taken_apart():
    @triton.jit
    def copy(descriptor, rest):
        tl.store(rest[0] + tl.arange(0, 16)[None, :], descriptor.load([1, 0]) + rest[1])

    x = torch.arange(32.0, device="cuda").reshape(2, 16)
    y = torch.empty(16, device="cuda")
    copy[(1,)](TensorDescriptor.from_tensor(x, [1, 16]), (y, 0.5))
    assert torch.equal(y, x[1] + 0.5)


def test_the_autotuner_passes_over_what_does_not_fit():
    configs = [triton.Config({"BLOCK": 4096}, num_warps=64), triton.Config({"BLOCK": 4096}, num_warps=4)]
    tuned = triton.autotune(configs, key=[])(scale)
    x = torch.ones(4096, device="cuda")
    y = torch.empty_like(x)
    tuned[(1,)](x, y, 2.0, 4096)
    assert (y.sum(), tuned.best_config.num_warps) == (8192, 4)


def test_the_autotuner_takes_the_configuration_that_the_model_finds_fastest():
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (4, 256, 8)]
    tuned = triton.autotune(configs, key=[])(scale)
    count = 1 << 18
    x = torch.ones(count, device="cuda")
    y = torch.empty_like(x)
    tuned[lambda meta: (count // meta["BLOCK"],)](x, y, 2.0, count)
    assert (y.sum(), tuned.best_config.kwargs) == (2 * count, {"BLOCK": 256})
    slowest, fastest, middle = (tuned.configs_timings[config][0] for config in configs)
    assert 0 < fastest < middle < slowest < 1


def test_a_benchmark_adds_up_the_modelled_times_of_its_launches():
    x = torch.ones(4096, device="cuda")

    def double():
        scale[(4,)](x, x, 2.0, 4096, 1024)

    once = triton.testing.do_bench(double)
    assert triton.testing.do_bench(lambda: (double(), double()), quantiles=[0.5, 0.8]) == [2 * once] * 2
    assert x.sum() == 8 * 4096
    with pytest.raises(RuntimeError, match="times only Triton's kernels"):
        triton.testing.do_bench(x.sum)


def test_a_kernel_outlives_its_simulation():
    x = torch.ones(8, device="cuda")
    for total in (16, 32):
        with triton_backend.simulate("gfx1151"):
            compiled = scale[(1,)](x, x, 2.0, 8, 8)
        assert (x.sum(), compiled.module) == (total, None)


def test_another_gpu_can_be_simulated_for_a_while():
    x = torch.ones(8, device="cuda")
    before = scale[(1,)](x, x, 2.0, 8, 8).metadata.target.arch
    with triton_backend.simulate("MI250X"):
        assert scale[(1,)](x, x, 2.0, 8, 8).metadata.target.arch == "gfx90a"
    assert scale[(1,)](x, x, 2.0, 8, 8).metadata.target.arch == before
    assert x.sum() == 64
