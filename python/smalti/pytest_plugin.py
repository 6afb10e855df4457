"""`pytest --simulate gfx942` runs tests that were written for a GPU, with Triton's kernels in the simulator."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("smalti").addoption(
        "--simulate",
        metavar="ARCH",
        help="run Triton's kernels on a simulated AMD GPU, such as gfx942, and make torch's 'cuda' the CPU",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may already ask for the GPU when it is imported."""
    arch = early_config.known_args_namespace.simulate
    if arch is None:
        return
    try:
        import triton

        from . import _cuda_on_cpu, triton_backend

        simulation = triton_backend.simulate(arch)
    except (ImportError, ValueError) as error:
        raise pytest.UsageError(f"--simulate: {error}") from error
    simulation.enter_context(_cuda_on_cpu.install(triton.runtime.driver.active))
    early_config.add_cleanup(simulation.close)
