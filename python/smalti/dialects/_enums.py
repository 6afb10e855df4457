"""The enums of a dialect."""

from __future__ import annotations

from enum import IntEnum, IntFlag
from keyword import iskeyword

from .. import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._spellings import Spelling, Spellings


def member_name(keyword: str) -> str:
    """The name of a case, unless a table gives another."""
    name = "".join(letter if letter.isalnum() else "_" for letter in keyword) or "none"
    return f"_{name}" if name[0].isdigit() else f"{name}_" if iskeyword(name) or name in ("name", "value") else name


class Definition:
    """An enum, or a set of flags if it has a separator."""

    def __init__(self, spelling: Spelling, summary: str, cases: list[tuple[str, int]], separator: str | None) -> None:
        self.class_name, self.summary, self.separator = spelling.name, summary, separator
        self._spelling, self._cases = spelling, cases

    @property
    def members(self) -> dict[str, int]:
        """The value of each case, by its Python name."""
        renames = self._spelling.renames
        return {renames.get(keyword) or member_name(keyword): value for keyword, value in self._cases}

    def make_class(self, module: str) -> type:
        """The class. `str` of a member is its keyword in MLIR's text."""
        keywords, separator = {value: keyword for keyword, value in reversed(self._cases)}, self.separator or ""

        def text(member: int) -> str:
            flags = (keywords[bit] for bit in sorted(keywords) if bit.bit_count() == 1 and bit & member)
            return keywords[member] if member in keywords else separator.join(flags)

        base: Any = IntEnum if self.separator is None else IntFlag
        made = base(self.class_name, self.members, module=module)
        made.__doc__, made.__str__ = self.summary, text
        made.__format__ = lambda member, spec: format(str(member), spec)
        return made


def of_dialect(dialect: str, spellings: Spellings) -> list[Definition]:
    """The dialect's own enums, and those of others that its table lists as `dialect.Name`."""
    borrowed = [name for name in spellings.listed("enum") if "." in name]
    found = []
    for home in [dialect, *sorted({name.partition(".")[0] for name in borrowed})]:
        for name, *parts in _native.describe_dialect(home)["enums"]:
            if home == dialect or f"{home}.{name}" in borrowed:
                found.append(
                    Definition(spellings.of("enum", name if home == dialect else f"{home}.{name}", name), *parts)
                )
    return found
