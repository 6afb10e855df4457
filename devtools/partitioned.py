"""Runs a program and its per-device form with XLA on the same inputs, and fails unless they agree.

With --processes, the devices are shared out among that many processes, which meet on the loopback interface.
"""

import argparse
import re
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax._src import compiler
from jax._src.interpreters import mlir
from jax._src.sharding_impls import GSPMDSharding
from jax.extend.backend import get_backend
from jaxlib import lapack, xla_client
from jaxlib.mlir import ir

DEVICES = 8
TOLERANCE = 1e-4
DTYPES: dict[str, Any] = {
    "f32": np.float32,
    "bf16": jax.numpy.bfloat16,
    "i32": np.int32,
    "ui32": np.uint32,
    "i1": np.bool_,
}


def main_type(module: Any) -> Any:
    return ir.FunctionType(ir.TypeAttr(ir.SymbolTable(module.operation)["main"].attributes["function_type"]).value)


def compile_module(module: Any) -> Any:
    devices = xla_client.DeviceList(tuple(jax.devices()))
    options = compiler.get_compile_options(1, DEVICES, np.array([jax.devices()]))
    build, signature = options.executable_build_options, main_type(module)
    build.use_spmd_partitioning = build.use_shardy_partitioner = True
    build.allow_spmd_sharding_propagation_to_parameters = [True] * len(signature.inputs)
    build.allow_spmd_sharding_propagation_to_output = [True] * len(signature.results)
    lapack._lapack.initialize()
    return get_backend().compile_and_load(module, devices, options)


def as_whole(text: str, whole: Any) -> Any:
    """A module of the type `whole` whose one op hands each device its pieces, and lets it run `text` as it is."""
    module = ir.Module.parse(text.replace("func.func public @main(", "func.func private @on_device("))
    attributes = module.operation.attributes
    specs = []
    for name in ("sdy.parameters_shardings", "sdy.output_shardings"):
        specs.append(str(attributes[name]).removeprefix("#sdy.sharding_per_value<").removesuffix(">"))
        del attributes[name]
    local = ir.FunctionType(
        ir.TypeAttr(ir.SymbolTable(module.operation)["on_device"].attributes["function_type"]).value
    )
    axes = ", ".join(dict.fromkeys(re.findall(r'("\w+")=\d+', specs[1])))

    def names(stem: str, types: Any, typed: bool = False) -> str:
        return ", ".join(f"{stem}{index}: {ty}" if typed else f"{stem}{index}" for index, ty in enumerate(types))

    def listed(types: Any) -> str:
        return ", ".join(map(str, types))

    main = f"""
      func.func public @main({names("%whole", whole.inputs, True)}) -> ({listed(whole.results)}) {{
        {names("%joined", whole.results)} = sdy.manual_computation({names("%whole", whole.inputs)})
            in_shardings={specs[0]} out_shardings={specs[1]} manual_axes={{{axes}}}
            ({names("%piece", local.inputs, True)}) {{
          {names("%made", local.results)} = func.call @on_device({names("%piece", local.inputs)}) : {local}
          sdy.return {names("%made", local.results)} : {listed(local.results)}
        }} : {whole}
        return {names("%joined", whole.results)} : {listed(whole.results)}
      }}"""
    return ir.Module.parse(str(module).rstrip().removesuffix("}") + main + "}")


def run(module: Any, inputs: list[np.ndarray]) -> list[np.ndarray]:
    """Every result as a whole array, in each process."""
    shapes = [tuple(ty.shape) for ty in main_type(module).results]
    executable = compile_module(module)

    def shardings(protos: Any, count: int) -> list[GSPMDSharding]:
        protos = protos or [xla_client.HloSharding.replicate()]
        return [GSPMDSharding(jax.devices(), protos[index % len(protos)]) for index in range(count)]

    placed = zip(inputs, shardings(executable.get_parameter_shardings(), len(inputs)), strict=True)
    arguments = [jax.make_array_from_callback(array.shape, how, array.copy().__getitem__) for array, how in placed]
    pieces = executable.execute_sharded(arguments).disassemble_into_single_device_arrays()
    parts = zip(shapes, shardings(executable.get_output_shardings(), len(shapes)), pieces, strict=True)
    results = [jax.make_array_from_single_device_arrays(*part) for part in parts]
    if jax.process_count() > 1:
        everywhere = jax.NamedSharding(jax.sharding.Mesh(np.array(jax.devices()), "all"), jax.P())
        results = jax.jit(lambda arrays: arrays, out_shardings=everywhere)(results)
    return [np.asarray(result) for result in results]


def draw(random: np.random.Generator, ty: Any) -> np.ndarray:
    """Floats are positive, since programs take roots of some."""
    dtype = DTYPES[str(ty.element_type)]
    is_float = jax.numpy.issubdtype(dtype, np.floating)
    return np.asarray(random.uniform(0.01, 0.3, ty.shape) if is_float else random.integers(8, size=ty.shape), dtype)


def compare(original: Path, per_device: Path) -> None:
    module = ir.Module.parse(original.read_text())
    signature, random = main_type(module), np.random.default_rng(0)
    inputs = [draw(random, ty) for ty in signature.inputs]
    for wanted, got in zip(run(module, inputs), run(as_whole(per_device.read_text(), signature), inputs), strict=True):
        assert np.isfinite(wanted).all(), original
        margin = TOLERANCE * np.abs(wanted).max() if np.issubdtype(wanted.dtype, np.inexact) else 0
        np.testing.assert_allclose(got, wanted, rtol=0, atol=margin, err_msg=str(original))
    print(f"{original.name} agrees in process {jax.process_index()} of {jax.process_count()}", flush=True)


def launch(count: int) -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "devtools.partitioned", *sys.argv[1:], f"--port={port}"]
    workers = [subprocess.Popen([*command, f"--rank={rank}"]) for rank in range(count)]
    try:
        return max(abs(worker.wait(timeout=240)) for worker in workers)
    finally:
        for worker in workers:
            worker.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="ORIGINAL PER_DEVICE")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--rank", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.processes > 1 and options.rank is None:
        sys.exit(launch(options.processes))
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", DEVICES // options.processes)
    if options.rank is not None:
        address = f"127.0.0.1:{options.port}"
        jax.distributed.initialize(
            address,
            options.processes,
            options.rank,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
    with mlir.make_ir_context(), ir.Location.unknown():
        for original, per_device in zip(options.files[::2], options.files[1::2], strict=True):
            compare(original, per_device)


if __name__ == "__main__":
    main()
