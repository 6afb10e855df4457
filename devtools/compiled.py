"""What XLA makes of sharded modules, as a line of JSON for each: `python -m devtools.compiled [--gpu] FILE...`.

Nothing is run. `traffic` has two figures, by the report's own measure: that right after the partitioner, and that of
the finished program. The CPU backend widens bf16 and has no reduce-scatter, so there only the first counts. `peak` is
arguments + outputs - aliased + temporaries. With `--gpu` the compile is for H100s, which needs JAX's CUDA plugin but
no GPU.
"""

import argparse
import importlib.util
import json
import logging
import math
import mmap
import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEVICES = 8
COLLECTIVES = {"all-gather", "all-reduce", "reduce-scatter", "all-to-all", "collective-permute", "collective-broadcast"}
INSTRUCTION = re.compile(r"\s+(ROOT )?%?([\w.\-]+) = (\(.*?\)|\S+) ([\w\-]+)\((.*?)\)(?:, (.*))?$")


@dataclass(frozen=True)
class Instruction:
    shape: str
    opcode: str
    inside: str
    attributes: str

    @property
    def operands(self) -> list[str]:
        return re.findall(r"%([\w.\-#]+)", self.inside)

    @property
    def callees(self) -> list[str]:
        keys = "condition|body|to_apply|calls|true_computation|false_computation|branch_computations"
        found = re.findall(rf"(?:{keys})=(\{{.*?\}}|\S+)", self.attributes)
        return [name for names in found for name in re.findall(r"[\w.\-]+", names)]


type Computation = dict[str, Instruction]


def size_of(shape: str) -> int:
    """The bytes of an array, or of all arrays in a tuple."""
    total = 0
    for dtype, dims in re.findall(r"(\w+)\[([\d,]*)\]", shape):
        digits = re.search(r"\d+", dtype)
        bits = int(digits[0]) if digits else 8 * (dtype == "pred")
        total += math.ceil(math.prod(int(size) for size in dims.split(",") if size) * bits / 8)
    return total


class Hlo:
    """A module in the text that XLA dumps."""

    def __init__(self, text: str) -> None:
        self.computations: dict[str, Computation] = {}
        self.roots: dict[str, Instruction] = {}
        self.entry = name = ""
        for line in text.splitlines():
            if head := re.match(r"(ENTRY )?%?([\w.\-]+) \(.*\{$", line):
                name = head[2]
                self.computations[name] = {}
                self.entry = name if head[1] else self.entry
            elif found := INSTRUCTION.match(line):
                instruction = Instruction(found[3], found[4], found[5], found[6] or "")
                self.computations[name][found[2]] = instruction
                if found[1]:
                    self.roots[name] = instruction
                # A dump writes an element of a tuple as `%name#index`.
                for index, shape in enumerate(re.findall(r"\w+\[[\d,]*\]", found[3])):
                    element = Instruction(shape, "get-tuple-element", "", f"index={index}")
                    self.computations[name][f"{found[2]}#{index}"] = element

    def traffic(self, name: str | None = None) -> int:
        """A branch, or a loop of unknown length, counts once."""
        scope = self.computations[name or self.entry]
        total = 0
        for instruction in scope.values():
            if instruction.opcode.removesuffix("-start") in COLLECTIVES:
                total += moved_bytes(instruction, scope)
            elif instruction.callees and not instruction.opcode.endswith(("-done", "-update")):
                runs = self.iterations(instruction, scope) if instruction.opcode == "while" else 1
                total += runs * sum(map(self.traffic, instruction.callees))
        return total

    def iterations(self, loop: Instruction, around: Computation) -> int:
        """XLA's own count, or else that of `counter < constant` for a counter that starts at a constant."""
        if known := re.search(r'known_trip_count":\{"n":"(\d+)"', loop.attributes):
            return int(known[1])
        condition = self.computations[loop.callees[0]]
        test = self.roots[loop.callees[0]]
        carried = around[loop.operands[0]]

        def first_value(value: Instruction, scope: Computation) -> int | None:
            if value.opcode == "constant" and re.fullmatch(r"-?\d+", value.inside):
                return int(value.inside)
            if value.opcode in ("copy", "convert"):
                return first_value(scope[value.operands[0]], scope)
            index = re.search(r"index=(\d+)", value.attributes)
            if index and scope is condition and carried.opcode == "tuple":
                return first_value(around[carried.operands[int(index[1])]], around)
            return None

        if test.opcode != "compare" or "direction=LT" not in test.attributes:
            return 1
        low, high = (first_value(condition[operand], condition) for operand in test.operands)
        return 1 if low is None or high is None else high - low


def moved_bytes(collective: Instruction, scope: Computation) -> int:
    """The larger of what a device puts in and gets out. Groups of one device move nothing."""
    if re.search(r"replica_groups=(\[\d+,1\]<=|\{\{\d+\})", collective.attributes):
        return 0
    put_in = sum(size_of(scope[operand].shape) for operand in collective.operands)
    is_start = collective.opcode.endswith("-start")
    repeats_inputs = is_start and (collective.shape.startswith("((") or collective.opcode != "all-reduce-start")
    return max(put_in, size_of(collective.shape) - repeats_inputs * put_in)


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise SystemExit(f"{name} is not installed; scripts/benchmark installs it")
    return Path(next(iter(spec.submodule_search_locations)))


def absent_gpus(chip: str = "NVIDIA H100 80GB HBM3") -> list[Any]:
    """Eight GPUs of which the compiler knows only the description, which its plugin carries."""
    cuda = package_folder("nvidia.cu13")
    os.environ.update(CUDA_ROOT=str(cuda), PATH=f"{cuda}/bin:{os.environ['PATH']}")
    os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={cuda}"
    with open(package_folder("jax_plugins.xla_cuda13") / "xla_cuda_plugin.so", "rb") as file:
        plugin = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    name = plugin.find(f'device_description_str: "{chip}"'.encode())
    description = plugin[plugin.rfind(b"gpu_device_info {", 0, name) : plugin.find(b"\0", name)].decode()

    import jax
    from jax.experimental import topologies

    # It would report that there is no GPU.
    logging.getLogger("jax._src.xla_bridge").setLevel(logging.CRITICAL)
    jax.devices()
    return topologies.get_topology_desc(platform="cuda", target_config=description, topology=f"1x1x{DEVICES}").devices


def cpus() -> list[Any]:
    import jax

    jax.config.update("jax_num_cpu_devices", DEVICES)
    return jax.devices()


def measure(text: str, devices: list[Any], dumps: Path) -> dict[str, Any]:
    import numpy as np
    from jax._src import compiler
    from jax._src.interpreters import mlir
    from jaxlib import lapack, xla_client
    from jaxlib.mlir import ir

    partitions = re.search(r"mhlo.num_partitions = (\d+)", text)
    devices = devices[: int(partitions[1]) if partitions else 1]
    lapack._lapack.initialize()
    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        main: Any = ir.SymbolTable(module.operation)["main"]
        options = compiler.get_compile_options(1, len(devices), np.array([devices]))
        build = options.executable_build_options
        build.allow_spmd_sharding_propagation_to_parameters = [True] * len(main.type.inputs)
        build.allow_spmd_sharding_propagation_to_output = [True] * len(main.type.results)
        build.debug_options.xla_dump_to = str(dumps)
        build.debug_options.xla_dump_hlo_pass_re = "spmd-partitioning"
        build.debug_options.xla_dump_hlo_as_text = True
        if devices[0].platform == "cpu":
            build.debug_options.xla_backend_optimization_level = 0  # This is LLVM's level; XLA's passes stay.
        start = time.process_time()
        device_list = xla_client.DeviceList(tuple(devices))
        built: Any = compiler.backend_compile_and_load(devices[0].client, module, device_list, options, [])
        seconds = time.process_time() - start
    partitioned = max(dumps.glob("*after_spmd-partitioning*.txt")).read_text()
    sizes = built.get_compiled_memory_stats()
    ports = sizes.argument_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return {
        "traffic": [Hlo(partitioned).traffic(), Hlo(built.hlo_modules()[0].to_string()).traffic()],
        "peak": ports + sizes.temp_size_in_bytes,
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--gpu", action="store_true")
    options = parser.parse_args()
    os.environ.update(JAX_PLATFORMS="cpu", TF_CPP_MIN_LOG_LEVEL="3")
    devices = absent_gpus() if options.gpu else cpus()
    for path in options.files:
        with tempfile.TemporaryDirectory() as dumps:
            print(json.dumps(measure(path.read_text(), devices, Path(dumps))), flush=True)


if __name__ == "__main__":
    main()
