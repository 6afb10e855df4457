"""Runs a Python module or file on chosen MLIR bindings: `python -m devtools.substitute smalti MODULE ARGS`.

With `jaxlib` for `smalti` nothing is replaced, and the call stack is the same, so that locations can be compared.
"""

import runpy
import sys

from smalti import jax_bindings


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("smalti", "jaxlib"):
        raise SystemExit(__doc__)
    if sys.argv[1] == "smalti":
        jax_bindings.install()
    del sys.argv[:2]
    if sys.argv[0].endswith(".py"):
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
