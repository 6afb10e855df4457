"""Real JAX programs give the same text in smalti as in jaxlib."""

import pytest

from devtools import reference
from devtools.paths import ROOT

LOCATIONS = "--mlir-print-debuginfo"


def sources(programs):
    paths = [*sorted(programs.glob("*.mlir")), ROOT / "examples" / "gpt_train.mlir"]
    assert len(paths) > 20
    return [(path.name, path.read_bytes()) for path in paths]


def jaxlib(source, *flags):
    outcome = reference.run(source, flags)
    assert not outcome.error, outcome.error
    return outcome.output


def assert_same(name, ours, theirs):
    """Compares line by line: pytest would take minutes to explain a difference in whole files."""
    for our_line, their_line in zip(ours.rstrip().splitlines(), theirs.rstrip().splitlines(), strict=True):
        assert our_line == their_line, name


@pytest.mark.parametrize(
    "flags",
    [
        [LOCATIONS],
        ["--mlir-print-op-generic"],
        ["--sdy-propagation-pipeline"],
        ["--canonicalize", LOCATIONS],
    ],
    ids=" ".join,
)
def test_text(smalti, programs, flags):
    for name, source in sources(programs):
        assert_same(name, smalti.opt(source, *flags), jaxlib(source, *flags))


@pytest.mark.parametrize(
    ("write", "read"),
    [(["--emit-bytecode"], []), (["--serialize=1.25.3"], ["--deserialize"])],
    ids=["bytecode", "artifact"],
)
def test_binary_forms_cross_over(smalti, programs, write, read):
    for name, source in sources(programs):
        theirs = jaxlib(source, *write)
        wanted = jaxlib(theirs, *read, LOCATIONS)
        assert_same(name, jaxlib(smalti.opt(source, *write), *read, LOCATIONS), wanted)
        assert_same(name, smalti.opt(theirs, *read, LOCATIONS), wanted)


def test_shard_reports_alike_from_every_form(smalti, programs):
    source = (programs / "gpt_train_fsdp_tp.mlir").read_bytes()
    forms = [source, jaxlib(source, "--emit-bytecode"), jaxlib(source, "--serialize=1.25.3")]
    reports = [smalti.run(form, "shard").stdout for form in forms]
    assert b"params['embed']" in reports[0]
    assert reports[1:] == reports[:1] * 2
