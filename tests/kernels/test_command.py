"""`smalti compile` as a user meets it, on the README's example."""

import json
import subprocess
import sys

from devtools.paths import ROOT, TARGET

EXAMPLE = ROOT / "examples" / "matmul"
KERNEL = EXAMPLE / "matmul.ttir"


def smalti(*arguments, text=None):
    return subprocess.run([TARGET / "debug" / "smalti", *arguments], input=text, capture_output=True, text=True)


def test_the_example_compiles_and_runs(tmp_path):
    report = json.loads(smalti("compile", KERNEL, "--arch=gfx942", "--json", "-o", tmp_path / "k.hsaco").stdout)
    assert (report["name"], report["threads"], report["lds_bytes"], report["vgpr_spills"]) == ("matmul", 256, 16384, 0)
    assert report["occupancy"] == min(4, 512 // (report["vgprs"] + report["agprs"]))
    assert (tmp_path / "k.hsaco").read_bytes().startswith(b"\x7fELF")

    subprocess.run([sys.executable, EXAMPLE / "arrays.py", tmp_path], check=True)
    done = smalti("run", KERNEL, "--arch=gfx942", "--launch", EXAMPLE / "launch.json", "--data", tmp_path)
    assert "c.npy: all 35200 elements are as expected" in done.stdout


def test_each_combination_is_compiled_and_one_failure_spares_the_rest(tmp_path):
    done = smalti("compile", KERNEL, "--arch=gfx942,gfx1201", "--num-warps=8,32", "--json", "-o", tmp_path)
    assert done.returncode == 1
    assert [entry.get("error", "")[:19] for entry in json.loads(done.stdout)] == ["", "the number of warps", "", ""]
    written = ["matmul.gfx1201.warps32.hsaco", "matmul.gfx1201.warps8.hsaco", "matmul.gfx942.warps8.hsaco"]
    assert sorted(path.name for path in tmp_path.iterdir()) == written


def test_waves_per_eu_limits_the_registers():
    free, limited = json.loads(smalti("compile", KERNEL, "--arch=gfx942", "--waves-per-eu=0,8", "--json").stdout)
    assert limited["vgprs"] + limited["agprs"] <= 64 < free["vgprs"] + free["agprs"]


def test_what_cannot_be_compiled_is_named_and_leaves_no_file(tmp_path):
    calls_itself = "tt.func private @f() {\n tt.call @f() : () -> ()\n tt.return\n}\n"
    kernel = "tt.func public @k() {{\n {}\n tt.return\n}}\n".format
    for text, message in [
        (calls_itself + kernel("tt.call @f() : () -> ()"), "recursion is not supported"),
        (kernel("tt.grid_dependency_wait"), "-:2:2: error: 'tt.grid_dependency_wait': is not supported on AMD GPUs"),
        ('module attributes {ttg.target = "cuda:90"} {\n' + kernel("") + "}", "for the target 'cuda:90'"),
        ("func.func @main() { return }", "this is no Triton kernel"),
    ]:
        done = smalti("compile", "-", "--arch=gfx942", "-o", tmp_path / "k.hsaco", text=text)
        assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert not list(tmp_path.iterdir())
