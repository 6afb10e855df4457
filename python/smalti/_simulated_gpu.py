"""A driver for Triton whose GPU is the simulator, and whose memory is that of torch's tensors on the CPU."""

from __future__ import annotations

import functools
import gc
import sys
from abc import ABCMeta
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase, decompose_descriptor, expand_signature
from triton.compiler import CompiledKernel

from . import _native
from .amd._memory import Run, Span

# Libraries size the grids of persistent kernels by this, and a small grid is soon done.
COMPUTE_UNITS = 4
MAX_THREADS = 1024

# Triton keeps a function's kernels by the number of the device, so each architecture is a device of its own.
_DEVICES: list[str] = []


def _flatten(kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """The types and values that the kernel receives for one argument of a launch."""
    if isinstance(kind, tuple):
        for part in zip(kind, value, strict=True):
            yield from _flatten(*part)
    elif kind.startswith("tensordesc"):
        yield from _flatten(tuple(expand_signature([kind], None, "tensordesc")), decompose_descriptor(value))
    elif kind != "constexpr":
        yield kind, value


def _mlir_type(kind: str) -> str:
    return kind.replace("fp", "f").replace("u", "i")


def _span(tensor: Any) -> Span:
    """All of a tensor's storage, which a kernel may reach from a view as it would on a GPU."""
    storage = tensor.untyped_storage()
    start = storage.data_ptr()
    return Span(tensor, start, start + storage.nbytes(), start + tensor.storage_offset() * tensor.element_size())


def _argument(position: int, value: Any) -> Any:
    if not hasattr(value, "data_ptr"):
        return 0 if value is None else value
    # `triton.reinterpret` wraps a tensor.
    tensor = getattr(value, "base", value)
    if not tensor.is_cpu:
        raise ValueError(f"argument {position} is on {tensor.device}, but the simulator takes tensors on the CPU")
    return _span(tensor)


def _numbers_in(argument: Any) -> list[int]:
    """The integers of an argument that could be addresses."""
    if not isinstance(argument, Span):
        return [argument] if isinstance(argument, int) else []
    tensor = argument.owner
    has_room = tensor.element_size() == 8 and not tensor.is_floating_point() and not tensor.is_complex()
    return list(tensor.flatten().tolist()) if has_room else []


def _reachable(arguments: Sequence[Any]) -> list[Span]:
    """The live tensors whose addresses are among the integers of `arguments`, or of such a tensor."""
    numbers = {number for argument in arguments for number in _numbers_in(argument)}
    torch = sys.modules.get("torch")
    if not torch or not numbers:
        return []
    tensors = [each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter)]
    others = [_span(tensor) for tensor in tensors if tensor.layout == torch.strided and tensor.is_cpu]
    found: list[Span] = []
    while numbers:
        hit = [span for span in others if any(span.start <= number < span.end for number in numbers)]
        others = [span for span in others if span not in hit]
        found += hit
        numbers = {number for span in hit for number in _numbers_in(span)}
    return found


@dataclass
class _Stopwatch:
    """The modelled times of the launches in a benchmark."""

    extent: str
    seconds: list[float] = field(default_factory=list)


_STOPWATCH: ContextVar[_Stopwatch | None] = ContextVar("stopwatch", default=None)


def _modelled_milliseconds(call: Callable[[], Any], extent: str) -> float:
    stopwatch = _Stopwatch(extent)
    token = _STOPWATCH.set(stopwatch)
    try:
        call()
    finally:
        _STOPWATCH.reset(token)
    if not stopwatch.seconds:
        raise RuntimeError("the simulator times only Triton's kernels, and this benchmark launches none")
    return 1e3 * sum(stopwatch.seconds)


def do_bench(
    fn: Callable[[], Any],
    warmup: float = 0,
    rep: float = 0,
    grad_to_none: Any = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    *,
    extent: str = "all",
) -> float | list[float]:
    """Stands for `triton.testing.do_bench`. The model gives one time, so `fn` runs once."""
    for tensor in grad_to_none or ():
        tensor.grad = None
    milliseconds = _modelled_milliseconds(fn, extent)
    if quantiles is not None and len(quantiles) > 1:
        return [milliseconds] * len(quantiles)
    return [milliseconds] if return_mode == "all" else milliseconds


def unload_kernels() -> None:
    """Triton would ask the driver of the day to unload a kernel when that is collected, and there may be none."""
    for each in gc.get_objects():
        if type(each) is CompiledKernel and isinstance(vars(each).get("_run"), Launcher):
            each.module = each._run = None


class Launcher:
    """Runs one compiled kernel. Triton passes its code object as the handle of the function."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._kinds = tuple(source.signature.values())
        self._metadata = metadata
        self._simulator: _native.Simulator | None = None

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        hsaco: bytes,
        packed_metadata: Any,
        launch_metadata: Any,
        enter_hook: Callable[[Any], None] | None,
        exit_hook: Callable[[Any], None] | None,
        *given: Any,
    ) -> None:
        leaves = list(_flatten(self._kinds, given))
        if self._simulator is None:
            types = [_mlir_type(kind) for kind, _ in leaves]
            self._simulator = _native.Simulator(hsaco, self._metadata.name, types, self._metadata.shared)
        if enter_hook:
            enter_hook(launch_metadata)

        arguments = [_argument(position, value) for position, (_, value) in enumerate(leaves)]
        stopwatch = _STOPWATCH.get()
        extent = stopwatch.extent if stopwatch and x * y * z else None
        run = Run(self._simulator, [x, y, z], arguments, profile=extent)
        # A kernel that takes addresses as numbers fails at the first. Only then is it worth looking for their tensors.
        if run.failure and (reachable := _reachable(arguments)):
            run = Run(self._simulator, [x, y, z], arguments, reachable=reachable, profile=extent)
        run.commit()
        if stopwatch:
            stopwatch.seconds.append(run.profile.seconds if run.profile else 0.0)

        if exit_hook:
            exit_hook(launch_metadata)


class Driver(DriverBase, metaclass=ABCMeta):
    """What Triton asks of a GPU."""

    launcher_cls = Launcher

    def __init__(self, arch: str) -> None:
        self.arch, self.warp_size, self.lds_bytes = _native.describe_gpu(arch)
        if self.arch not in _DEVICES:
            _DEVICES.append(self.arch)
        self.utils = self

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", self.arch, self.warp_size)

    def get_current_device(self) -> int:
        return _DEVICES.index(self.arch)

    def set_current_device(self, device: int) -> None:
        """There is only one."""

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return sys.modules["torch"].device("cpu")

    def get_device_interface(self) -> Any:
        return sys.modules["torch"].cuda

    def get_device_properties(self, device: int) -> dict[str, Any]:
        return {
            "arch": self.arch,
            "warpSize": self.warp_size,
            "max_shared_mem": self.lds_bytes,
            "max_num_regs": 65536,
            "max_threads_per_sm": 2048,
            "multiprocessor_count": COMPUTE_UNITS,
        }

    def get_benchmarker(self) -> Callable[..., Any]:
        """The autotuner's. It uses no result of the launch that it times, so a few workgroups are enough."""
        return functools.partial(do_bench, extent="sample")

    def load_binary(self, name: str, hsaco: bytes, lds_bytes: int, device: int) -> tuple[str, bytes, int, int, int]:
        """The module, the function, its registers and spills, and the most threads."""
        registers, spills = _native.registers_of(hsaco)
        return name, hsaco, registers, spills, MAX_THREADS

    def unload_module(self, module: str) -> None:
        """Nothing is held."""
