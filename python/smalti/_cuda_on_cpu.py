"""Makes torch's device "cuda" the CPU, for tests that were written for a GPU."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch

from ._simulated_gpu import COMPUTE_UNITS, Driver

_TOTAL_MEMORY = 2**31


def _is_gpu(value: Any) -> bool:
    return isinstance(value, str | torch.device) and str(value).partition(":")[0] == "cuda"


def _on_cpu(value: Any) -> Any:
    return "cpu" if _is_gpu(value) else value


class _Devices(torch.overrides.TorchFunctionMode):
    """Changes the device in each call of torch. Moving a tensor to or from "cuda" still copies it."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        tensor_types: Any,
        arguments: Sequence[Any] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        keywords = {name: value for name, value in (keywords or {}).items() if name != "pin_memory"}
        if function == torch.Tensor.is_cuda.__get__:
            return True
        if function in (torch.Tensor.cpu, torch.Tensor.pin_memory):
            return arguments[0].clone()
        if function is torch.Tensor.cuda:
            function, arguments, keywords = torch.Tensor.to, [arguments[0], "cuda"], {}
        # A bare number is a GPU too.
        if isinstance(keywords.get("device"), int):
            keywords["device"] = "cuda"
        if function is torch.device or not any(map(_is_gpu, [*arguments, *keywords.values()])):
            return function(*arguments, **keywords)

        if function is torch.Tensor.to and not hasattr(arguments[0], "_is_on_gpu"):
            keywords["copy"] = True
        result = function(*map(_on_cpu, arguments), **{name: _on_cpu(value) for name, value in keywords.items()})
        if isinstance(result, torch.Tensor):
            result._is_on_gpu = True
        return result


class _Generator(torch.Generator):
    """Its constructor is no function of torch, so the mode does not see it."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator(_on_cpu(device))


class _Stream(contextlib.nullcontext[None]):
    """A launch has ended when it returns, so there is nothing to wait for."""

    cuda_stream = 0

    def synchronize(self) -> None:
        pass

    def wait_stream(self, other: _Stream) -> None:
        pass


def _answers(driver: Driver) -> dict[str, Any]:
    """What the functions of `torch.cuda` give."""
    version = int(driver.arch[3:-2]), int(driver.arch[-2], 16)
    properties = types.SimpleNamespace(
        name=f"AMD {driver.arch} (simulated)",
        gcnArchName=driver.arch,
        major=version[0],
        minor=version[1],
        total_memory=_TOTAL_MEMORY,
        multi_processor_count=COMPUTE_UNITS,
        shared_memory_per_block=driver.lds_bytes,
        warp_size=driver.warp_size,
    )
    return {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": version,
        "get_device_properties": properties,
        "get_device_name": properties.name,
        "mem_get_info": (_TOTAL_MEMORY, _TOTAL_MEMORY),
        "current_stream": _Stream(),
        "stream": _Stream(),
        "set_device": None,
        "synchronize": None,
        "empty_cache": None,
    }


def install(driver: Driver) -> contextlib.ExitStack:
    """Changes torch until the result is closed."""
    changes = contextlib.ExitStack()

    def patch(owner: Any, name: str, value: Any) -> None:
        changes.enter_context(mock.patch.object(owner, name, value))

    for name, answer in _answers(driver).items():
        patch(torch.cuda, name, lambda *arguments, answer=answer, **keywords: answer)
    patch(torch.cuda, "device", contextlib.nullcontext)
    patch(torch.cuda, "manual_seed", torch.default_generator.manual_seed)
    patch(torch.version, "hip", "7.0.0")
    patch(torch, "Generator", _Generator)
    set_default_device = torch.set_default_device
    patch(torch, "set_default_device", lambda device: set_default_device(None if _is_gpu(device) else device))
    changes.enter_context(_Devices())
    return changes
