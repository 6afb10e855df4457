"""Plans one of the unplanned steps for 8 CPU devices, and checks the plan in JAX: `planned_steps.py NAME`."""

import re
import sys
from pathlib import Path

import jax
import numpy as np

import smalti
from devtools.programs import unplanned

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 8)

# On so slow a chip, sharding pays for programs that are small enough to run.
CHIP = {
    "like": "h100",
    "flops": {"bf16": 1e9, "tf32": 1e9},
    "memory_bandwidth": 1e9,
    "matrix_width": 1,
    "fabric": {"bandwidth": 2e7},
}
EDIT = re.compile(r"#   .*:(\d+), columns (\d+) to (\d+), of shape .*: constrain\(\.\.\., (.*)\)")


def random_arguments(shapes):
    random = np.random.default_rng(0)

    def draw(it):
        values = random.integers(0, 100, it.shape) if it.dtype.kind == "i" else random.normal(0, 0.1, it.shape)
        return values.astype(it.dtype)

    return jax.tree.map(draw, shapes)


def assert_close(results, expected):
    def check(got, wanted):
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4 * np.abs(wanted).max())

    jax.tree.map(check, results, expected)


def pasted(printed):
    """The names of the steps' module, with `printed` at its end and its constraints where it says."""
    lines = Path(unplanned.__file__).read_text().splitlines()
    insertions = []
    for line, start, end, spec in EDIT.findall(printed):
        insertions += [
            (int(line), int(start), -int(end), "constrain("),
            (int(line), int(end), -int(start), f", {spec})"),
        ]
    assert len(insertions) == 2 * printed.count("constrain(...")
    for line, column, _, text in sorted(insertions, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + text + lines[line - 1][column:]
    names = {}
    exec(compile("\n".join([*lines, printed]), unplanned.__file__, "exec"), names)
    return names


def main(name):
    step, shapes = unplanned.STEPS[name](2)
    lowered = jax.jit(step, donate_argnums=(0, 1)).lower(*shapes)
    plan = smalti.plan(lowered, chip=CHIP, devices=8)
    print(plan)
    assert plan.report.time.step < smalti.shard(lowered, chip=CHIP).time.step / 2

    arguments = random_arguments(shapes)
    expected = jax.jit(step)(*arguments)
    compiled = plan.lowered.compile()
    assert_close(compiled(*jax.device_put(arguments, plan.in_shardings)), expected)
    assert_close(jax.jit(step, in_shardings=plan.in_shardings, out_shardings=plan.out_shardings)(*arguments), expected)
    assert compiled.input_shardings[0] == plan.in_shardings

    names = pasted(str(plan))
    step, shapes = names["STEPS"][name](2)
    jitted = names["sharded_jit"](step, *shapes, donate_argnums=(0, 1))
    for again in (plan.lowered, jitted.lower(*shapes)):
        report = smalti.shard(again, chip=CHIP)
        assert (report.axes, report.memory.peak) == (plan.report.axes, plan.report.memory.peak), report
        assert abs(report.time.step / plan.report.time.step - 1) < 1e-9
    assert_close(jitted(*arguments), expected)


if __name__ == "__main__":
    main(sys.argv[1])
