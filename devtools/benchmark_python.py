"""Measures single calls of the Python package beside jaxlib's, and prints the table of docs/performance.md.

Each time includes the loop around the call.
"""

import gc
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from devtools.bindings import LIBRARIES, Bindings
from devtools.pairs import in_turns, table_head

CALLS = 20_000
RUNS = 21
CASES = {
    "`stablehlo.add`": "add(x, x)",
    "`stablehlo.transpose`": "transpose(x, [1, 0])",
    "`arith_constant`": "arith_constant(7, i32)",
    "`inlined_func_call`, five ops": "inlined_func_call(callee, [x])",
}
FURTHER_CASES = {
    "`inlined_func_call`, five ops with names and tracebacks": "inlined_func_call(named_callee, [x], call_loc)",
    "The same, each at a new location": "inlined_func_call(named_callee, [x], name(f'call_{_}', frame))",
    "`stablehlo.AddOp(x, x).result`": "AddOp(x, x).result",
    "`RankedTensorType.get`": "tensor_of([8, 16], i32)",
    "`value.type.shape`": "x.type.shape",
}
IMPORTS = "import smalti.ir, smalti.passmanager, smalti.jax_ext, smalti.dialects.func, smalti.dialects.stablehlo"


def five_ops(lib: Bindings, name: str, ty: Any, location: Callable[[int], Any]) -> Any:
    with lib.function(name, [ty], [ty]) as function:
        (value,) = function.arguments
        for line in range(5):
            value = lib.stablehlo.add(value, value, loc=location(line))
        lib.func.return_([value])
    return function.operation


def microseconds(lib: Bindings, statement: str) -> float:
    ir = lib.ir

    def traced(line: int) -> Any:
        frame = ir.Location.name("f", ir.Location.file("model.py", line, 4, line, 12))
        return ir.Location.name("add:", ir.Location.name("layer/add", frame))

    with lib.module():
        ty = ir.RankedTensorType.get([8, 16], ir.F32Type.get())
        names = {
            "callee": five_ops(lib, "plain", ty, lambda _: None),
            "named_callee": five_ops(lib, "named", ty, traced),
            "call_loc": traced(9),
            "i32": ir.IntegerType.get_signless(32),
            "name": ir.Location.name,
            "frame": traced(9).child_loc.child_loc,
            "tensor_of": ir.RankedTensorType.get,
            **{name: getattr(lib.stablehlo, name) for name in ("add", "transpose", "AddOp")},
            **{name: getattr(lib.jax_ext, name) for name in ("arith_constant", "inlined_func_call")},
        }
        with lib.function("main", [ty]) as function:
            names["x"] = function.arguments[0]
            exec(f"def loop():\n    for _ in range({CALLS}): {statement}", names)
            gc.collect()
            start = time.thread_time()
            names["loop"]()
            return (time.thread_time() - start) / CALLS * 1e6


def measure(title: str, statement: str) -> float:
    """Prints a row, and returns its median ratio."""
    theirs, ours = map(Bindings, LIBRARIES)
    turns = in_turns(lambda: microseconds(ours, statement), lambda: microseconds(theirs, statement), RUNS)
    print(turns.row(title, lambda time: f"{time:.2f}"))
    return statistics.median(turns.speedups)


def import_milliseconds() -> float:
    program = f"import time; start = time.thread_time(); {IMPORTS}; print(time.thread_time() - start)"
    # An installed package has its bytecode cached.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    runs = (subprocess.check_output([sys.executable, "-c", program], env=environment) for _ in range(RUNS))
    return 1e3 * statistics.median(map(float, runs))


def main() -> None:
    print(table_head("Call", "µs"))
    ratios = [measure(*case) for case in CASES.items()]
    print(f"| Geometric mean of these four | | | {statistics.geometric_mean(ratios):.1f} | | | |")
    for case in FURTHER_CASES.items():
        measure(*case)
    print(f"\n`{IMPORTS}` takes {import_milliseconds():.0f} ms.")


if __name__ == "__main__":
    main()
