"""The README's commands print what it shows, the manual's commands and code run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.paths import ROOT, TARGET

README = (ROOT / "README.md").read_text()
SESSIONS = re.findall(r"```sh\n(smalti [^`]*)```\n\n```text\n([^`]*)```", README)

PAGES = {page.name: page.read_text() for page in sorted(ROOT.glob("docs/*.md"))}
ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(TARGET / "debug"), str(Path(sys.executable).parent), os.environ["PATH"]])
}
# What the pages' Python takes for granted, and what must hold after it.
AROUND_PYTHON = {
    "evaluator.md": (
        "import jax, numpy, smalti\nx = numpy.arange(4, dtype='float32')\n",
        "assert y.tolist() == [0, 1, 3, 6]",
    ),
    "mosaic-gpu.md": ("", "assert 'WG_STRIDED' in str(report) and '.target sm_90a' in kernel.ptx"),
    "planning.md": (
        """
import jax, smalti
jax.config.update("jax_num_cpu_devices", 8)
params, batch = jax.numpy.ones((256, 256)), jax.numpy.ones((65536, 256))
step = lambda params, batch: batch @ params
""",
        "assert result.sharding.shard_shape(result.shape) == (8192, 256) and result[0, 0] == 256",
    ),
    "python.md": (
        """
import numpy as np, triton
from triton.backends.compiler import GPUTarget
from examples.matmul.matmul import matmul
a, b, c = (np.load(f"arrays/{name}.npy") for name in "abc")
source = triton.compiler.ASTSource(matmul, dict(a="*fp16", b="*fp16", c="*fp32", M="i32", N="i32", K="i32"))
""",
        'assert np.allclose(c, np.load("arrays/c_expected.npy"), atol=1e-2) and compiled.asm["hsaco"]',
    ),
    "sharding-report.md": (
        """
import jax, smalti
from pathlib import Path
jax.config.update("jax_num_cpu_devices", 8)
rows = jax.NamedSharding(jax.make_mesh((8,), ("data",), axis_types=(jax.sharding.AxisType.Auto,)), jax.P("data"))
params, batch = jax.ShapeDtypeStruct((4, 4), "float32"), jax.ShapeDtypeStruct((1024, 4), "float32", sharding=rows)
step = lambda params, batch: batch @ params
""",
        "assert report.meshes[0].devices == 512",
    ),
}
WRITE_EXPORT = """
import jax
jax.config.update("jax_num_cpu_devices", 8)
rows = jax.NamedSharding(jax.make_mesh((8,), ("data",)), jax.P(None, None, "data"))
tokens = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, seq, 64"), "float32", sharding=rows)
exported = jax.export.export(jax.jit(jax.numpy.sum), platforms=["cpu", "cuda"])(tokens)
open("model.jaxexport", "wb").write(exported.serialize())
"""


def blocks(language):
    found = {name: re.findall(rf"```{language}\n(.*?)```", text, re.S) for name, text in PAGES.items()}
    return {name: "".join(texts) for name, texts in found.items() if texts}


@pytest.fixture
def folder(tmp_path):
    """Has each file that the pages name."""
    matmul, step = ROOT / "examples/matmul", ROOT / "examples/gpt_train.mlir"
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shutil.copy(matmul / "launch.json", tmp_path)
    for name in ("step.mlir", "model.mlir", "kernel.ttir", "a.ttir", "b.ttir"):
        shutil.copy(step if name.endswith(".mlir") else matmul / "matmul.ttir", tmp_path / name)
    subprocess.run([sys.executable, matmul / "arrays.py", tmp_path / "arrays"], check=True)
    return tmp_path


@pytest.mark.parametrize("page", [page for page, text in blocks("sh").items() if "smalti " in text])
def test_commands_of_a_page(folder, page):
    lines = blocks("sh")[page].splitlines()
    commands = [line for line in lines if line.startswith("smalti ") and "FILE" not in line]
    if any("model.jaxexport" in command for command in commands):
        subprocess.run([sys.executable, "-c", WRITE_EXPORT], cwd=folder, check=True)
    if any(re.search(r"kernel\.(s|ll) ", command) for command in commands):
        commands[:0] = [
            "cp arrays/* .",
            "smalti compile kernel.ttir --arch gfx942 --emit amdgcn -o kernel.s",
            "smalti compile kernel.ttir --arch gfx942 -o kernel.hsaco",
            "smalti compile kernel.ttir --arch gfx1100 --emit llir -o kernel.ll",
        ]
    ended = subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=folder, env=ENVIRONMENT, capture_output=True)
    assert ended.returncode == 0, ended.stderr.decode()


@pytest.mark.parametrize("page", blocks("python"))
def test_python_of_a_page(folder, page):
    before, after = AROUND_PYTHON[page]
    (folder / "page.py").write_text(before + blocks("python")[page] + after)
    environment = ENVIRONMENT | {"TRITON_CACHE_DIR": str(folder / "cache"), "JAX_PLATFORMS": "cpu"}
    ended = subprocess.run([sys.executable, "page.py"], cwd=folder, env=environment, capture_output=True)
    assert ended.returncode == 0, ended.stderr.decode()


@pytest.mark.parametrize("page", blocks("rust,ignore"))
def test_rust_of_a_page_stands_in_a_test(page):
    sources = ROOT.glob("examples/**/*.rs")
    tested = "".join(source.read_text() for source in sources)
    for line in blocks("rust,ignore")[page].splitlines():
        assert re.split(r"//|\.\.\.", line)[0].strip() in tested


def check_session(folder, commands, shown):
    """Runs the commands, of which the last may fail only if `shown` has an error, and finds each line of `shown`."""
    environment = ENVIRONMENT | {"TRITON_CACHE_DIR": str(folder / "cache"), "JAX_PLATFORMS": "cpu"}
    ended = subprocess.run(["sh", "-ec", commands], cwd=folder, env=environment, capture_output=True, text=True)
    printed = ended.stdout + ended.stderr
    assert (ended.returncode != 0) == ("error:" in shown), printed
    for line in shown.splitlines():
        assert line.removesuffix("...").rstrip() in printed


def test_the_readme_has_its_sessions():
    assert len(SESSIONS) == 3


@pytest.mark.parametrize(("commands", "shown"), SESSIONS, ids=[commands.split()[1] for commands, _ in SESSIONS])
def test_commands(tmp_path, commands, shown):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    check_session(tmp_path, commands, shown)


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/tutorials/*.md")), ids=lambda page: page.stem)
def test_tutorial(tmp_path, page):
    """The commands run in order in one folder, and the Python stands in the examples."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = page.read_text()
    sessions = re.findall(r"```sh\n([^`]*)```(?:\n\n```text\n(.*?)```)?", text, re.S)
    assert sessions
    for commands, shown in sessions:
        check_session(tmp_path, commands, shown)
    sources = "".join(source.read_text() for source in ROOT.glob("examples/**/*.py"))
    for line in "".join(re.findall(r"```python\n(.*?)```", text, re.S)).splitlines():
        assert re.split(r"#|\.\.\.", line)[0].strip() in sources


def test_links():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                    page.name
                )
