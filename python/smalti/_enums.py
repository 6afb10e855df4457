"""The enums of `smalti.ir`. The native module knows their values."""

from enum import Enum


class _Named(Enum):
    def __repr__(self) -> str:
        return str(self)


class WalkOrder(_Named):
    """Whether `Operation.walk` visits an op before or after those inside it."""

    PRE_ORDER = 0
    POST_ORDER = 1


class WalkResult(_Named):
    """What `Operation.walk` does next. In pre-order, `SKIP` leaves out the ops inside this one."""

    ADVANCE = 0
    INTERRUPT = 1
    SKIP = 2


class Signedness(_Named):
    """How an integer type reads its top bit."""

    SIGNLESS = 0
    SIGNED = 1
    UNSIGNED = 2


class DiagnosticSeverity(_Named):
    """How grave a diagnostic is."""

    ERROR = 0
    WARNING = 1
    NOTE = 2
    REMARK = 3
