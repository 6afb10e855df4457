"""Adds the AMD passes on TritonGPU IR to a `PassManager` for a module."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...passmanager import PassManager


def _add(pm: PassManager, name: str, options: dict[str, str | int] | None = None) -> None:
    texts = {
        key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in (options or {}).items()
    }
    if odd := [text for text in texts.values() if not text.replace("_", "").replace("-", "").isalnum()]:
        raise ValueError(f"{name}: '{odd[0]}' is no value for an option")
    pm.add(f"{name}{{{' '.join(f'{key}={text}' for key, text in texts.items())}}}")


def add_accelerate_matmul(pm: PassManager, arch: str, matrix_instruction_size: int, k_pack: int) -> None:
    """Puts dots on the matrix cores. A size of 0 chooses one."""
    options = {"matrix-instruction-size": matrix_instruction_size, "kPack": k_pack}
    _add(pm, "tritonamdgpu-accelerate-matmul", {"arch-generation-name": arch, **options})


def add_optimize_epilogue(pm: PassManager) -> None:
    """Stores the result of a dot from the layout that it has."""
    _add(pm, "tritonamdgpu-optimize-epilogue")


def add_hoist_layout_conversions(pm: PassManager) -> None:
    """Converts an operand that a loop does not change before the loop."""
    _add(pm, "tritonamdgpu-hoist-layout-conversions")


def add_in_thread_transpose(pm: PassManager) -> None:
    """Transposes tiles in registers on their way to shared memory."""
    _add(pm, "tritonamdgpu-in-thread-transpose")


def add_stream_pipeline(
    pm: PassManager, num_stages: int, global_prefetch: int, local_prefetch: int, use_async_copy: bool
) -> None:
    """Loads the operands of a loop's dots some iterations ahead."""
    prefetch = {"global_prefetch": int(global_prefetch), "local_prefetch": int(local_prefetch)}
    _add(
        pm,
        "tritonamdgpu-stream-pipeline",
        {"num_stages": num_stages, **prefetch, "use_async_copy": bool(use_async_copy)},
    )


def add_coalesce_async_copy(pm: PassManager, arch: str) -> None:
    """Gives direct copies to shared memory layouts that the hardware can write."""
    _add(pm, "tritonamdgpu-coalesce-async-copy", {"arch-generation-name": arch})


def add_update_async_wait_count(pm: PassManager, arch: str) -> None:
    """Counts, for each wait, the instructions that may still be under way."""
    _add(pm, "tritonamdgpu-update-async-wait-count", {"arch-generation-name": arch})


def add_reorder_instructions(pm: PassManager) -> None:
    """Starts loads early, and keeps values in registers briefly."""
    _add(pm, "tritonamdgpu-reorder-instructions")


def add_block_pingpong(pm: PassManager, num_stages: int) -> None:
    """Lets the warps of a SIMD take turns at memory and at the matrix cores."""
    _add(pm, "tritonamdgpu-block-pingpong", {"num-stages": num_stages})


def add_canonicalize_pointers(pm: PassManager) -> None:
    """Splits tensors of pointers into one base and offsets."""
    _add(pm, "tritonamdgpu-canonicalize-pointers")


def add_convert_to_buffer_ops(pm: PassManager, arch: str) -> None:
    """Uses buffer instructions where the offsets are known to fit."""
    _add(pm, "tritonamdgpu-convert-buffer-ops", {"arch-generation-name": arch})


def add_fold_true_cmpi(pm: PassManager) -> None:
    """Folds the comparisons that the ranges of their operands decide."""
    _add(pm, "tritonamdgpu-fold-true-cmpi")


def add_optimize_lds_usage(pm: PassManager, arch: str, lds_limit: int) -> None:
    """Makes layout conversions fit in `lds_limit` bytes of shared memory, or for 0 in what the GPU has."""
    _add(pm, "optimize-amd-lds-usage", {"target-arch": arch, "lds-limit": lds_limit})


def insert_instruction_sched_hints(pm: PassManager, variant: str) -> None:
    """Marks loops with a hint for LLVM's scheduler."""
    _add(pm, "triton-amdgpu-insert-instruction-sched-hints", {"variant": variant})


def lower_instruction_sched_hints(pm: PassManager, arch: str, num_stages: int) -> None:
    """Turns those hints into intrinsics."""
    _add(pm, "triton-amdgpu-lower-insert-instruction-sched-hints", {"arch": arch, "num_stages": num_stages})


def add_to_llvmir(pm: PassManager, arch: str, ftz: bool) -> None:
    """Lowers to the llvm dialect. With `ftz`, fast functions may flush denormal `f32` to zero."""
    _add(pm, "convert-triton-amdgpu-to-llvm", {"arch": arch, "ftz": bool(ftz)})


def add_builtin_func_to_llvmir(pm: PassManager, ftz: bool) -> None:
    """Lowers the calls that stand for instructions."""
    _add(pm, "convert-builtin-func-to-llvm", {"ftz": bool(ftz)})
