"""Errors and warnings with their locations, and the handlers that hear of them."""

from __future__ import annotations

import sys

from ._enums import DiagnosticSeverity
from ._native.ir import Location, _Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    # A message and where it points, as the native module gives them: the first is the diagnostic, the rest its notes.
    _Lines = Sequence[tuple[str, tuple[str, int, int] | None]]


class Diagnostic:
    """A message about a place in a program, with notes about related places."""

    def __init__(
        self, severity: DiagnosticSeverity, location: Location, message: str, notes: Sequence[Diagnostic] = ()
    ) -> None:
        self.severity = severity
        self.location = location
        self.message = message
        self.notes = list(notes)

    def __str__(self) -> str:
        return self.message


class DiagnosticInfo(Diagnostic):
    """A copy of a diagnostic, as an `MLIRError` holds it."""

    def __init__(self, diag: Diagnostic) -> None:
        super().__init__(diag.severity, diag.location, diag.message, [DiagnosticInfo(note) for note in diag.notes])


def _render(diagnostic: Diagnostic) -> str:
    place = str(diagnostic.location).removeprefix("loc(").removesuffix(")")
    line = f"{diagnostic.severity.name.lower()}: {place}: {diagnostic.message}"
    return "\n ".join([line, *map(_render, diagnostic.notes)])


class MLIRError(Exception):
    """A failure to read, make, verify or transform IR. `error_diagnostics` holds the causes."""

    def __init__(self, message: str, error_diagnostics: Sequence[DiagnosticInfo] = ()) -> None:
        causes = "".join(f"\n{_render(diagnostic)}" for diagnostic in error_diagnostics)
        super().__init__(f"{message}:{causes}" if causes else message)
        self.message = message
        self.error_diagnostics = list(error_diagnostics)

    def __reduce__(self) -> tuple[type[MLIRError], tuple[str]]:
        # Locations belong to a context, so only the text goes to another process.
        return MLIRError, (str(self),)


class DiagnosticHandler:
    """A callback that is attached to a context, until `detach` or the end of a `with` block."""

    def __init__(self, context: _Context, callback: Callable[[Diagnostic], object]) -> None:
        self.had_error = False
        self._callback = callback
        self._siblings = _handlers(context)
        self._siblings.append(self)

    @property
    def attached(self) -> bool:
        """Whether it still hears of diagnostics."""
        return self in self._siblings

    def detach(self) -> None:
        """Stops hearing of diagnostics."""
        if self.attached:
            self._siblings.remove(self)

    def __enter__(self) -> DiagnosticHandler:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()

    def _handles(self, diagnostic: Diagnostic) -> bool:
        try:
            return bool(self._callback(diagnostic))
        except Exception as error:
            self.had_error = True
            print(f"a diagnostic handler raised {error!r}", file=sys.stderr)
            return False


def _handlers(context: _Context) -> list[DiagnosticHandler]:
    return getattr(context, "__dict__", {}).setdefault("_diagnostic_handlers", [])


def _is_handled(diagnostic: Diagnostic) -> bool:
    return any(handler._handles(diagnostic) for handler in _handlers(diagnostic.location.context)[::-1])


def _emit(diagnostic: Diagnostic) -> None:
    if not _is_handled(diagnostic):
        print(_render(diagnostic), file=sys.stderr)


def _from_lines(context: _Context, severity: DiagnosticSeverity, lines: _Lines) -> Diagnostic:
    (message, place), *rest = lines
    location = Location.file(*place, context=context) if place else Location.unknown(context)
    notes = [_from_lines(context, DiagnosticSeverity.NOTE, [line]) for line in rest]
    return Diagnostic(severity, location, message, notes)


def emit_error(location: Location, message: str) -> None:
    """Hands an error to the handlers, or else to standard error."""
    _emit(Diagnostic(DiagnosticSeverity.ERROR, location, message))


def emit_warning(context: _Context, lines: _Lines) -> None:
    """Hands a warning to the handlers, or else to standard error."""
    _emit(_from_lines(context, DiagnosticSeverity.WARNING, lines))


def make_error(context: _Context, message: str, lines: _Lines) -> MLIRError:
    """The exception for a native error. The handlers get the cause instead, if the context asks for that."""
    diagnostic = _from_lines(context, DiagnosticSeverity.ERROR, lines)
    if getattr(context, "emit_error_diagnostics", False):
        _emit(diagnostic)
        return MLIRError(message)
    return MLIRError(message, [DiagnosticInfo(diagnostic)])
