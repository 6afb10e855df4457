"""The simulator finds no fault in Triton's own machine code, and finds the waits that are taken out of ours."""

import random
import re

import pytest
import triton

from devtools import triton_reference
from devtools.triton_reference import ARCHS
from tests.kernels import samples
from tests.kernels.sample_launches import SUITE


def run_code_of_triton(build, name, arch):
    kernel = build(getattr(samples, name), SUITE.build(name))
    source = triton_reference.specialize(getattr(samples, name), kernel.case)
    compiled = triton.compile(source, triton_reference.backend(arch).target, triton_reference.options_of(kernel.case))
    (kernel.folder / "kernel.hsaco").write_bytes(compiled.asm["hsaco"])
    (kernel.folder / "kernel.amdgcn").write_text(compiled.asm["amdgcn"])
    kernel.run(arch, path=kernel.folder / "kernel.hsaco")
    kernel.run(arch, path=kernel.folder / "kernel.amdgcn")


@pytest.mark.parametrize(("index", "name"), list(enumerate(SUITE)))
def test_code_of_triton(build, index, name):
    run_code_of_triton(build, name, ARCHS[index % 5])


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("name", SUITE)
def test_all_code_of_triton(build, name, arch):
    run_code_of_triton(build, name, arch)


def registers(operands):
    spans = re.findall(r"\b([vas])(?:(\d+)|\[(\d+):(\d+)\])", operands)
    return {
        (kind, number) for kind, one, first, last in spans for number in range(int(one or first), int(one or last) + 1)
    }


def is_plainly_needed(lines, index):
    """Whether a wait is the only one between a load and the next instruction, which uses what is loaded."""
    code = [line.split(";")[0].strip() for line in lines]
    used = registers(next(line for line in code[index + 1 :] if re.match(r"[a-z]", line)))
    for line in reversed(code[:index]):
        if re.match(r"s_wait|s_c?branch|\.LBB", line):
            return False
        if re.match(r"(buffer|global|ds|s)_(load|read)", line) and registers(line.split(",")[0]) & used:
            return True
    return False


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("name", ["softmax", "matmul_splitk", "paged_decode"])
def test_a_wait_that_is_taken_out_is_missed(build, name, arch):
    kernel = build(getattr(samples, name), SUITE.build(name))
    lines = kernel.emit("amdgcn", arch).splitlines()
    waits = [index for index, line in enumerate(lines) if re.match(r"\s*s_wait(cnt |_\w+cnt )", line)]
    needed = [index for index in waits if is_plainly_needed(lines, index)]
    for index in random.Random(name).choices(needed, k=3):
        path = kernel.folder / "kernel.s"
        path.write_text("\n".join([*lines[:index], "s_nop 0", *lines[index + 1 :]]))
        complaint = kernel.try_run(arch, path=path).stderr
        assert re.match(r"\S*samples.py:\d+:\d+: error: missing wait", complaint), complaint


@pytest.mark.parametrize("name", ["matmul_splitk", "paged_decode"])
def test_a_barrier_that_does_not_wait_for_lds_is_a_fault(build, name):
    """Release 0.1 compiled these kernels so."""
    kernel = build(getattr(samples, name), SUITE.build(name))
    path = kernel.folder / "kernel.s"
    path.write_text(re.sub(r"s_waitcnt lgkmcnt\(0\)(?=\n(\s*[.;].*\n)*\s*s_barrier)", "s_nop 0", kernel.emit("amdgcn")))
    assert "reaches a barrier while its write to LDS is under way" in kernel.try_run(path=path).stderr
