"""Writes sharded JAX programs as StableHLO and sdy text with locations."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from devtools.programs import features, manual, models, transformer, workloads
from devtools.programs.common import Program, configure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, metavar="N", help="write only an unrolled train step of N layers")
    parser.add_argument("--workloads", action="store_true", help="write only the programs of real size")
    options = parser.parse_args()
    configure()

    programs: dict[str, Callable[[], Program]] = {}
    if options.layers:
        step = partial(transformer.training, transformer.FSDP_TP, options.layers)
        programs[f"gpt_train_{options.layers}_layers"] = step
    elif options.workloads:
        programs = workloads.PROGRAMS
    else:
        for family in (transformer, models, manual, features):
            programs.update(family.PROGRAMS)

    options.folder.mkdir(parents=True, exist_ok=True)
    for name, build in programs.items():
        (options.folder / f"{name}.mlir").write_text(build().text())


if __name__ == "__main__":
    main()
