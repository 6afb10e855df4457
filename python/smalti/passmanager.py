"""Pipelines of passes, with the names and behaviour of `jaxlib.mlir.passmanager`."""

from __future__ import annotations

import os
import sys

from . import _diagnostics, _native, ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

__all__ = ["ExternalPass", "PassManager", "pass_names"]


def pass_names() -> list[str]:
    """The names of all passes and pipelines."""
    return _native.pass_names()


class ExternalPass:
    """A pass that is a Python function, which gets the op and this object."""

    def __init__(self, function: Callable[[ir.OpView, ExternalPass], object], name: str, op_name: str | None) -> None:
        self._function, self._name, self._op_name = function, name, op_name
        self._has_failed = False

    def signal_pass_failure(self) -> None:
        """Makes the pipeline fail once the function has returned."""
        self._has_failed = True

    def __str__(self) -> str:
        return self._name

    def _run(self, op: ir.Operation) -> None:
        if self._op_name and self._op_name != op.name:
            raise ir.MLIRError(f"the pass '{self}' is for '{self._op_name}', but the op is a '{op.name}'")
        self._has_failed = False
        self._function(op.opview, self)
        if self._has_failed:
            raise ir.MLIRError(f"Failure while executing pass pipeline: the pass '{self}' has failed")


class _Printing:
    """The options of `enable_ir_printing`, under the names that the native module reads."""

    def __init__(self, folder: str | None, **options: bool | int | None) -> None:
        vars(self).update(options)
        self.folder, self.count = folder, 0

    def show(self, moment: str, pass_name: str, subject: str, text: str) -> None:
        dump = f"// -----// IR Dump {moment} {pass_name} ({subject}) //----- //\n{text.rstrip()}\n\n"
        if not self.folder:
            sys.stderr.write(dump)
            return
        os.makedirs(self.folder, exist_ok=True)
        with open(os.path.join(self.folder, f"{self.count}_{pass_name}.mlir"), "w", encoding="utf-8") as file:
            file.write(dump)
        self.count += 1


class PassManager:
    """Passes to run in order on an op named `anchor_op`. It belongs to no context, and runs without the GIL."""

    def __init__(self, anchor_op: str = "any", context: ir.Context | None = None) -> None:
        self._anchor = anchor_op
        self._steps: list[str | ExternalPass] = []
        self._verifies = True
        self._times = self._prints_failure = False
        self._printing: _Printing | None = None

    @staticmethod
    def parse(pipeline: str, context: ir.Context | None = None) -> PassManager:
        """The manager for a text such as `builtin.module(symbol-dce,func.func(cse))`."""
        anchor, _, steps = pipeline.strip().partition("(")
        if not steps.endswith(")") or not anchor or set(anchor) & set(",{"):
            raise ValueError("a pipeline must be wrapped in the name of its op, as in 'builtin.module(...)'")
        manager = PassManager(anchor.strip())
        manager.add(steps[:-1])
        return manager

    def add(
        self,
        pipeline: str | Callable[[ir.OpView, ExternalPass], object],
        name: str | None = None,
        argument: str | None = "",
        description: str | None = "",
        op_name: str | None = "",
    ) -> None:
        """Adds the passes of a text such as `cse,canonicalize`, or a function as a pass."""
        if not isinstance(pipeline, str):
            self._steps.append(ExternalPass(pipeline, argument or name or pipeline.__name__, op_name))
        elif pipeline.strip():
            steps = _native.normalize_pipeline(f"any({pipeline})").removeprefix("any(").removesuffix(")")
            if self._steps and isinstance(self._steps[-1], str):
                steps = f"{self._steps.pop()},{steps}"
            self._steps.append(steps)

    def enable_verifier(self, enable: bool) -> None:
        """Sets whether the IR is verified after the passes. It always is before them."""
        self._verifies = enable

    def enable_debug(self) -> bool:
        """As in Triton, shows the IR after each pass if `MLIR_ENABLE_DUMP` is set, and tells whether it is."""
        is_wanted = os.environ.get("MLIR_ENABLE_DUMP", "0").lower() not in ("", "0", "false", "off")
        if is_wanted:
            self.enable_ir_printing()
        return is_wanted

    def enable_timing(self) -> None:
        """Writes the time of each pass to standard error."""
        self._times = True

    def enable_ir_printing(
        self,
        print_before_all: bool = False,
        print_after_all: bool = True,
        print_module_scope: bool = False,
        print_after_change: bool = False,
        print_after_failure: bool = False,
        large_elements_limit: int | None = None,
        large_resource_limit: int | None = None,
        enable_debug_info: bool = False,
        print_generic_op_form: bool = False,
        tree_printing_dir_path: str | None = None,
    ) -> None:
        """Writes the IR around each pass to standard error, or to numbered files in `tree_printing_dir_path`."""
        self._prints_failure = print_after_failure
        self._printing = _Printing(
            tree_printing_dir_path,
            before=bool(print_before_all),
            after=bool(print_after_all or print_after_change) and not print_after_failure,
            only_changes=bool(print_after_change),
            whole_module=bool(print_module_scope),
            large_elements_limit=large_elements_limit,
            large_resource_limit=large_resource_limit,
            locations=bool(enable_debug_info),
            generic=bool(print_generic_op_form),
        )

    def run(self, operation: ir._OperationBase | ir.Module, tag: str = "") -> None:
        """Runs the passes. A failure raises `MLIRError`, and leaves the IR as the failed pass left it.

        `tag` is Triton's name for the stage, which a failure then has as a note.
        """
        op = operation.operation
        try:
            for step in self._steps or [""]:
                self._run_step(step, op)
        except ir.MLIRError as error:
            if tag:
                error.add_note(f"in the stage {tag}")
            if self._printing and self._prints_failure:
                self._printing.show("After", "failure", f"'{op.name}'", str(op))
            raise

    def _run_step(self, step: str | ExternalPass, op: ir.Operation) -> None:
        if isinstance(step, ExternalPass):
            step._run(op)
            if self._verifies:
                op.verify()
            return
        show = self._printing.show if self._printing else print
        text = f"{self._anchor}({step})"
        warnings, output, timings = _native.run_pipeline(op, text, self._verifies, self._printing, show)
        for lines in warnings:
            _diagnostics.emit_warning(op.context, lines)
        sys.stderr.write(output)
        if self._times:
            sys.stderr.writelines(f"{seconds:10.4f} s  {name}\n" for name, seconds in timings)

    def __str__(self) -> str:
        return f"{self._anchor}({','.join(map(str, self._steps))})"
