"""Each sample kernel gives the results of numpy, with no race and no access out of bounds."""

import re

import pytest

from devtools import assembly, triton_reference
from devtools.triton_reference import ARCHS, FURTHER_ARCHS
from tests.kernels import samples
from tests.kernels.sample_launches import SUITE


def sample(build, name, raw=False):
    return build(getattr(samples, name), SUITE.build(name), raw)


@pytest.mark.parametrize(("index", "name"), list(enumerate(SUITE)))
def test_sample(build, index, name):
    """On gfx942 and two more architectures. The exhaustive test takes all."""
    sample(build, name, raw=True).run("gfx942")
    kernel = sample(build, name)
    kernel.run([arch for arch in ARCHS if arch != "gfx942"][index % 4])
    kernel.run(FURTHER_ARCHS[index % len(FURTHER_ARCHS)])


@pytest.mark.parametrize("arch", ["gfx1100", "gfx1201"])
def test_a_large_matmul_spills_nothing_on_rdna(build, arch):
    kernel = sample(build, "matmul_f16")
    assert assembly.count(kernel.emit("amdgcn", arch)).spills == 0
    kernel.run(arch)


def test_attention_on_gfx950_copies_and_transposes_in_hardware_with_two_waves(build):
    kernel = sample(build, "attention_fwd")
    code = kernel.emit("amdgcn", "gfx950")
    assert re.search(r"buffer_load_dwordx4 .* lds", code)
    assert "ds_read_b64_tr_b16" in code
    assert int(re.search(r"\.vgpr_count:\s*(\d+)", code)[1]) <= 256
    kernel.run("gfx950")

    hasty = kernel.folder / "hasty.s"
    hasty.write_text(re.sub(r"vmcnt\(0\)", "vmcnt(1)", code))
    assert re.search("LDS race|missing wait", kernel.try_run("gfx950", path=hasty).stderr)


@pytest.mark.parametrize("name", ["matmul_f16", "matmul_pingpong", "paged_decode", "complex_multiply", "cumsum"])
def test_triton_accepts_our_tritongpu_ir_and_so_do_we(build, name):
    kernel = sample(build, name)
    path = kernel.folder / "kernel.ttgir"
    path.write_text(kernel.emit("ttgir"))
    triton_reference.parse(path)
    kernel.run(path=path)


@pytest.mark.parametrize("arch", ARCHS)
def test_a_matmul_uses_the_matrix_cores_and_spills_nothing(build, arch):
    counts = assembly.count(sample(build, "matmul_descriptor").emit("amdgcn", arch))
    assert counts.per_matrix_work
    assert counts.spills == 0


def test_print_gives_each_value_once(build):
    printed = sample(build, "print_assert").run().stdout.splitlines()
    assert len([line for line in printed if line.startswith("pid (1, 0, 0) idx () largest: ")]) == 1


@pytest.mark.parametrize("arch", ARCHS)
def test_the_releases_of_the_printing_library_wait(build, arch):
    code = sample(build, "print_assert").emit("amdgcn", arch)
    # Compiling has checked that nothing is outstanding at each of these marks.
    assert code.count("s_sleep 0") >= 4
    assert not re.search(r"(buffer_wbl2|global_wb).*\n\s*global_", code)


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", ARCHS + FURTHER_ARCHS)
@pytest.mark.parametrize("name", SUITE)
def test_sample_with_each_choice(build, name, arch):
    kernel = sample(build, name)
    refusal = kernel.command("compile", arch, "--disable-pass=none").stderr
    optional = refusal.strip().split("those are: ")[1].split(", ")
    choices = [[], ["--buffer-ops=false"], *([f"--disable-pass={name}"] for name in optional)]
    copies = ["--async-copy=false" if arch == "gfx950" else "--async-copy"]
    if "tt.dot" in kernel.path.read_text():
        choices += [[f"--num-stages={stages}", *more] for stages in (1, 2, 3, 4) for more in ([], copies)]
        choices += [["--num-stages=4", "--global-prefetch=1", "--local-prefetch"], ["--pingpong"]]
        choices += [["--schedule-hint=attention"], ["--schedule-hint=local-prefetch"]]
    # Choices that lead to the same IR need to run only once.
    distinct = {
        kernel.command("compile", arch, *kernel.launch_flags(flags), "--emit=ttgir", "-o-").stdout: flags
        for flags in choices
    }
    for flags in distinct.values():
        done = kernel.try_run(arch, *flags)
        has_no_room = "--disable-pass=optimize-amd-lds-usage" in flags and "bytes of LDS" in done.stderr
        assert done.returncode == 0 or has_no_room, f"{flags}: {done.stderr}"
