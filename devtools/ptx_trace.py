"""What one thread of a PTX kernel does, so that two compilations of it can be compared with no GPU.

The thread runs alone. Integer arithmetic, moves and branches are computed. Any other instruction gives a hash of its
opcode and its inputs, and memory holds a hash of each address until it is written. Every wait succeeds at once.

The trace has each instruction that has an effect, with the values of its operands, and between two of them the bytes
that were stored. So it does not depend on registers, on the order of arithmetic, on unrolling, or on how wide an access
is. Two kernels with equal traces compute the same addresses and feed the same values to the same instructions, for that
thread.
"""

import dataclasses
import functools
import operator
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

MOST_STEPS = 100_000
SHARED_BASE, STACK_BASE, PARAMETER_BASE = 1024, 1 << 36, 1 << 40
HAS_EFFECT = re.compile(
    r"(wgmma|tcgen05|cp|multimem|mbarrier|bar|barrier|fence|membar|atom|red|prefetch|setmaxnreg|griddepcontrol|nanosleep"
    r"|clusterlaunchcontrol\.try_cancel|st\.async|st\.bulk|call|trap)\b"
)
# Their first operand is an input.
HAS_NO_RESULT = re.compile(r"(bar|barrier|setmaxnreg|nanosleep|call|tcgen05\.(dealloc|commit)|cp|wgmma\.wait_group)\b")
INTEGER = re.compile(r"[bus](\d+)$")
WIDTH = re.compile(r"(?:[bus]|f|bf)(\d+)(x2)?$")
COMMUTATIVE = ("add", "mul", "min", "max", "fma")
BINARY: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
    "div": lambda a, b: b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "rem": lambda a, b: b and abs(a) % abs(b) * (-1 if a < 0 else 1),
}
COMPUTED = {*BINARY, "mul", "mad", "shl", "shr", "shf", "neg", "not", "abs", "bfe", "bfi", "prmt", "cvt", "setp"}
UNSIGNED_COMPARISONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}


@dataclasses.dataclass
class Instruction:
    guard: str | None
    opcode: str
    operands: list[str]
    # The braces around it, the innermost first. Each has its own labels.
    scopes: tuple[int, ...]


def digest(*parts: Any) -> int:
    text = repr(parts).encode()
    return zlib.crc32(text) << 32 | zlib.crc32(text[::-1])


def signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def width(ty: str) -> int:
    match = WIDTH.match(ty)
    return int(match[1]) * (2 if match[2] else 1) if match else 1 if ty == "pred" else 32


def split_operands(text: str) -> list[str]:
    return [part.strip() for part in re.findall(r"(?:\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|[^,])+", text) if part.strip()]


@functools.lru_cache(maxsize=2)
def parse(ptx: str) -> tuple[list[Instruction], dict[tuple[int, str], int]]:
    """The instructions of the entry point, and where each label of each scope is."""
    body = re.sub(r"//.*|^\s*\.loc\b.*", "", ptx[ptx.index(".visible .entry") :], flags=re.MULTILINE)
    instructions: list[Instruction] = []
    labels = {}
    scopes: tuple[int, ...] = ()
    token = re.compile(r"\s*(?:([{}])|([\w$]+):(?!:)|(?:@(\S+)\s+)?([\w.:]+)([^;]*);|;)")
    position = body.index("{")
    while (match := token.match(body, position)) and (scopes or not instructions):
        position = match.end()
        brace, label, guard, opcode, operands = match.groups()
        if brace:
            scopes = (position, *scopes) if brace == "{" else scopes[1:]
        elif label:
            labels[scopes[0], label] = len(instructions)
        elif opcode and not opcode.startswith("."):
            instructions.append(
                Instruction(guard, re.sub("::(cta|entry|func)", "", opcode), split_operands(operands), scopes)
            )
    return instructions, labels


class Thread:
    def __init__(self, thread: int, block: int) -> None:
        self.registers = {"%tid.x": thread, "%laneid": thread % 32, "%ctaid.x": block, "%cluster_ctaid.x": block}
        self.memory: dict[int, int] = {}
        self.stored: dict[int, Any] = {}
        self.trace: list[Any] = []

    def value(self, operand: str) -> int:
        if operand in self.registers:
            return self.registers[operand]
        if operand.startswith("!"):
            return 1 - self.value(operand[1:])
        if operand.startswith("["):
            return sum(self.value(term.strip()) for term in operand[1:-1].split("+")) % (1 << 64)
        if re.match(r"0[fdFD][0-9A-Fa-f]{8}", operand):
            return int(operand[2:], 16)
        if re.match(r"-?\d", operand):
            return int(operand.rstrip("U"), 0)
        if parameter := re.search(r"_param_(\d+)$", operand):
            return PARAMETER_BASE * (int(parameter[1]) + 1)
        return SHARED_BASE if "dynamic_sh" in operand else STACK_BASE if "local_depot" in operand else 0

    def values(self, operand: str) -> list[int]:
        """The elements of `{a, b}`, or of `[a, {b, c}]`."""
        if "," not in operand and not operand.startswith("{"):
            return [self.value(operand)]
        return [self.value(name) for name in re.findall(r"[^\s,{}\[\]()]+", operand)]

    def assign(self, operand: str, values: Iterator[int] | list[int], bits: int) -> None:
        for name, value in zip(re.findall(r"[^\s,{}|]+", operand), values, strict=False):
            own_bits = 1 if re.match(r"%p\d", name) else 16 if name.startswith("%rs") else 64 if "%rd" in name else None
            self.registers[name] = value & ((1 << (own_bits or (32 if name.startswith("%r") else bits))) - 1)

    def flush(self) -> None:
        if self.stored:
            self.trace.append(self.stored)
            self.stored = {}

    def integer(self, name: str, parts: list[str], operands: list[str]) -> int | None:
        """The result of an instruction on integers, or None if it is not one that is computed."""
        ty, bits = parts[-1], width(parts[-1])
        raw = [self.value(operand) for operand in operands]
        inputs = [signed(value, bits) if ty[0] == "s" else value & ((1 << bits) - 1) for value in raw]
        if name in BINARY:
            return BINARY[name](*inputs)
        if name in ("mul", "mad"):
            product = inputs[0] * inputs[1] >> (bits if "hi" in parts else 0)
            return product + (raw[2] if name == "mad" else 0)
        if name in ("shl", "shr"):
            return (operator.lshift if name == "shl" else operator.rshift)(inputs[0], min(raw[1] & 0xFFFFFFFF, bits))
        if name in ("neg", "not", "abs"):
            return -inputs[0] if name == "neg" else ~inputs[0] if name == "not" else abs(inputs[0])
        if name == "bfe":
            field = inputs[0] >> raw[1] & ((1 << raw[2]) - 1)
            return signed(field, raw[2]) if ty[0] == "s" else field
        if name == "bfi":
            mask = ((1 << raw[3]) - 1) << raw[2]
            return inputs[1] & ~mask | inputs[0] << raw[2] & mask
        if name == "shf":
            pair, amount = inputs[1] << 32 | inputs[0], raw[2] % 32 if "wrap" in parts else min(raw[2], 32)
            return pair >> (32 - amount if "l" in parts else amount)
        if name == "prmt" and len(parts) == 2:
            source = (inputs[1] << 32 | inputs[0]).to_bytes(8, "little")
            picks = [raw[2] >> shift & 15 for shift in (0, 4, 8, 12)]
            return int.from_bytes(bytes((source[p % 8] >> 7) * 255 if p > 7 else source[p] for p in picks), "little")
        if name == "cvt" and INTEGER.match(parts[-2]):
            return signed(inputs[0], width(parts[-2])) if parts[-2][0] == "s" else inputs[0] % (1 << width(parts[-2]))
        if name == "setp":
            holds = int(getattr(operator, UNSIGNED_COMPARISONS.get(parts[1], parts[1]))(*inputs[:2]))
            return BINARY[parts[2]](holds, raw[2]) if len(raw) == 3 else holds
        return None

    def move(self, target: str, source: str, bits: int) -> None:
        """It packs or unpacks if a side has braces."""
        parts = self.values(source)
        whole = sum(part % (1 << bits // len(parts)) << index * bits // len(parts) for index, part in enumerate(parts))
        part_bits = bits // (target.count(",") + 1)
        self.assign(target, [whole >> shift & ((1 << part_bits) - 1) for shift in range(0, bits, part_bits)], part_bits)

    def load(self, parts: list[str], target: str, place: str) -> None:
        address, size = self.value(place), width(parts[-1]) // 8
        if "param" in parts and "_param_" in place:
            return self.assign(target, [address], 64)
        loaded = []
        for start in range(address, address + size * (target.count(",") + 1), size):
            content = bytes(self.memory.get(at, digest(at) % 256) for at in range(start, start + size))
            loaded.append(int.from_bytes(content, "little", signed=parts[-1][0] == "s"))
        self.assign(target, loaded, 8 * size)

    def store(self, parts: list[str], place: str, source: str) -> None:
        address, size = self.value(place), width(parts[-1]) // 8
        content = b"".join((value % (1 << 8 * size)).to_bytes(size, "little") for value in self.values(source))
        self.memory.update(enumerate(content, address))
        if "local" not in parts and "param" not in parts:
            self.stored.update(enumerate(content, address))

    def opaque(self, opcode: str, parts: list[str], operands: list[str]) -> None:
        """An instruction that is not computed. The accumulator of a product is an input too."""
        has_result = bool(operands) and not operands[0].startswith("[") and not HAS_NO_RESULT.match(opcode)
        sources = operands[1:] if has_result and not opcode.startswith("wgmma") else operands
        inputs = [[value % (1 << 32) for value in self.values(source)] for source in sources]
        if parts[0] in COMMUTATIVE:
            inputs[:2] = sorted(inputs[:2])
        if HAS_EFFECT.match(opcode):
            self.flush()
            self.trace.append((opcode, inputs))
        if has_result:
            seed = digest(opcode, inputs)
            is_wait = "_wait" in opcode
            self.assign(operands[0], (1 if is_wait else digest(seed, index) for index in range(1024)), 32)

    def execute(self, opcode: str, operands: list[str]) -> None:
        parts = opcode.split(".")
        name = parts[0]
        if name in ("mov", "cvta"):
            self.move(operands[0], operands[1], width(parts[-1]))
        elif name == "selp":
            self.assign(operands[0], [self.value(operands[1 if self.value(operands[3]) else 2])], width(parts[-1]))
        elif name == "ld":
            self.load(parts, operands[0], operands[1])
        elif name == "st" and not HAS_EFFECT.match(opcode):
            self.store(parts, operands[0], operands[1])
        elif name == "stmatrix":
            self.stored[self.value(operands[0])] = (opcode, self.values(operands[1]))
        elif name == "elect":
            self.assign(operands[0], [0, self.registers["%laneid"] == 0], 32)
        elif opcode.startswith("shfl.sync.idx") and self.value(operands[2]) == 0:
            # JAX broadcasts in this way what all lanes have already.
            self.assign(operands[0], [self.value(operands[1])], 32)
        elif (INTEGER.match(parts[-1]) or parts[-1] == "pred") and name in COMPUTED:
            result = self.integer(name, parts, operands[1:])
            if result is None:
                return self.opaque(opcode, parts, operands)
            self.assign(operands[0], [result, 1 - result], width(parts[-1]) * (2 if "wide" in parts else 1))
        else:
            self.opaque(opcode, parts, operands)


def trace(ptx: str, thread: int, block: int) -> tuple[list[Any], bool]:
    """The trace of one thread, and whether that has ended within `MOST_STEPS`."""
    instructions, labels = parse(ptx)
    state, position = Thread(thread, block), 0
    for _ in range(MOST_STEPS):
        instruction = instructions[position]
        position += 1
        if instruction.guard and not state.value(instruction.guard):
            continue
        if instruction.opcode in ("ret", "exit", "trap"):
            state.flush()
            return state.trace, True
        if instruction.opcode in ("bra", "bra.uni"):
            places = ((scope, instruction.operands[0]) for scope in instruction.scopes)
            position = next(labels[place] for place in places if place in labels)
        else:
            state.execute(instruction.opcode, instruction.operands)
    return state.trace, False


def first_difference(ours: str, theirs: str, thread: int, block: int) -> str | None:
    (own, has_ended), (wanted, has_ended_too) = trace(ours, thread, block), trace(theirs, thread, block)
    if has_ended and has_ended_too:
        own, wanted = [*own, "the end"], [*wanted, "the end"]
    for step, (event, other) in enumerate(zip(own, wanted, strict=False)):
        if event != other:
            return f"step {step} of thread {thread} is {event!s:.120}, not {other!s:.120}"
    return None
