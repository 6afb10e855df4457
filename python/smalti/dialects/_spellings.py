"""Where jaxlib's Python names and orders differ from what the op definitions suggest.

`spellings/DIALECT.txt` has a line for each such op, enum or attribute: `KIND OURS THEIRS [: ITEM...]`.
An item `theirs=ours` renames a member. For an op, the items before a `*` are its positional parameters.
"""

from __future__ import annotations

import os
from keyword import iskeyword

# The members of OpView and the parameters of builders, which nothing else may be called.
_RESERVED = frozenset(
    [
        "attributes",
        "callable",
        "context",
        "create",
        "get_asm",
        "ip",
        "issubclass",
        "loc",
        "operands",
        "operation",
        "print",
        "regions",
        "results",
        "self",
        "type",
        "verify",
    ]
)


def python_name(name: str) -> str:
    """`name` as an identifier that is free to use."""
    if not name.isidentifier():
        name = "".join(letter if letter.isalnum() else "_" for letter in name)
    if name[0].isdigit():
        return f"_{name}"
    return f"{name}_" if iskeyword(name) or name in _RESERVED else name


def snake_case(name: str) -> str:
    """`matrix_a` for `matrixA`, and `sp_mat` for `SPMat`."""
    if name.islower():
        return name
    letters = []
    for before, letter, after in zip(f"_{name}", name, f"{name[1:]}_", strict=False):
        if letter.isupper() and (before.islower() or before.isdigit() or (before.isupper() and after.islower())):
            letters.append("_")
        letters.append(letter.lower())
    return "".join(letters)


class Spelling:
    """One line of a table."""

    def __init__(self, name: str, items: str) -> None:
        self.name, self._items = name, items

    @property
    def renames(self) -> dict[str, str]:
        """The Python name of each member that has another one."""
        pairs = (item.partition("=") for item in self._items.split())
        return {ours: theirs for theirs, is_renamed, ours in pairs if is_renamed}

    @property
    def positional(self) -> list[str] | None:
        """The members that are an op's positional parameters, unless those follow the rule."""
        listed, star, _ = self._items.partition("*")
        return [item.rpartition("=")[2] for item in listed.split()] if star else None


class Spellings:
    """The table of one dialect."""

    def __init__(self, dialect: str) -> None:
        self._lines: dict[str, dict[str, Spelling]] = {"op": {}, "enum": {}, "class": {}}
        try:
            with open(os.path.join(os.path.dirname(__file__), "spellings", f"{dialect}.txt"), "rb") as file:
                lines = file.read().decode().splitlines()
        except FileNotFoundError:
            lines = []
        for line in lines:
            head, _, items = line.partition(": ")
            kind, ours, theirs = head.split()
            self._lines[kind][ours] = Spelling(theirs, items)

    def of(self, kind: str, ours: str, default: str) -> Spelling:
        """The line about `ours`, or else one that calls it `default`."""
        return self._lines[kind].get(ours) or Spelling(default, "")

    def listed(self, kind: str) -> list[str]:
        """What the lines of one kind are about."""
        return list(self._lines[kind])
