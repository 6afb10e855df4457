"""Measures inputs of extreme size and depth, and prints the tables of docs/limits.md."""

import argparse
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from devtools.benchmark import FOLDER, SMALTI, train_step

TENSOR = "tensor<64x64xf32>"
MESH = 'sdy.mesh @mesh = <["x"=2, "y"=2]>\n'
SHARDED = f'{TENSOR} {{sdy.sharding = #sdy.sharding<@mesh, [{{"x"}}, {{}}]>}}'
MAIN = f"func.func @main(%v0: {SHARDED}) -> {TENSOR} {{\n"
MEMORY_CAP = 2 << 30
DEPTH = 200_000

JOBS = {
    "Print": ["opt"],
    "Bytecode": ["opt", "--emit-bytecode"],
    "Clean up": ["opt", "--inline", "--canonicalize", "--cse", "--symbol-dce"],
    "Report": ["shard"],
}


def main_of(lines: Iterator[str], last: int) -> Iterator[str]:
    yield MESH + MAIN
    yield from lines
    yield f"return %v{last} : {TENSOR}\n}}\n"


def long_block(count: int) -> Iterator[str]:
    return main_of((f"%v{n + 1} = stablehlo.tanh %v{n} : {TENSOR}\n" for n in range(count)), count)


def many_uses(count: int) -> Iterator[str]:
    return main_of((f"%v{n + 1} = stablehlo.add %v0, %v{n} : {TENSOR}\n" for n in range(count)), count)


def constant_uses(count: int) -> Iterator[str]:
    constant = f"%c = stablehlo.constant dense<1.0> : {TENSOR}\n"
    return main_of(
        iter([constant, *(f"%v{n + 1} = stablehlo.add %c, %v{n} : {TENSOR}\n" for n in range(count))]), count
    )


def nested_calls(count: int) -> Iterator[str]:
    call = f"({TENSOR}) -> {TENSOR}\n"
    yield from main_of(iter([f"%v1 = call @f0(%v0) : {call}"]), 1)
    for n in range(count):
        body = f"%y = call @f{n + 1}(%x) : {call}" if n + 1 < count else f"%y = stablehlo.tanh %x : {TENSOR}\n"
        yield f"func.func private @f{n}(%x: {TENSOR}) -> {TENSOR} {{\n{body}return %y : {TENSOR}\n}}\n"


def many_functions(count: int) -> Iterator[str]:
    yield from main_of((f"%v{n + 1} = call @f{n}(%v{n}) : ({TENSOR}) -> {TENSOR}\n" for n in range(count)), count)
    body = f"%y = stablehlo.tanh %x : {TENSOR}\nreturn %y : {TENSOR}"
    yield from (f"func.func private @f{n}(%x: {TENSOR}) -> {TENSOR} {{\n{body}\n}}\n" for n in range(count))


def constants(megabytes: int) -> Iterator[str]:
    def weight(n: int) -> str:
        data, large = f"{n:08X}" + "0123ABCD" * 249_999, "tensor<500x500xf32>"
        return (
            f'%c{n} = stablehlo.constant dense<"0x{data}"> : {large}\n'
            f"%s{n} = stablehlo.slice %c{n} [0:64, 0:64] : ({large}) -> {TENSOR}\n"
            f"%v{n + 1} = stablehlo.add %s{n}, %v{n} : {TENSOR}\n"
        )

    return main_of(map(weight, range(megabytes)), megabytes)


def adjacent_ifs(count: int) -> Iterator[str]:
    """Each `scf.if` has the same condition, and uses the result of the one before."""
    yield "func.func @main(%c: i1, %v0: i32, %x: i32) -> i32 {\n"
    for n in range(count):
        then = f"%y = arith.muli %v{n}, %x : i32\nscf.yield %y : i32"
        yield f"%v{n + 1} = scf.if %c -> i32 {{\n{then}\n}} else {{\nscf.yield %x : i32\n}}\n"
    yield f"return %v{count} : i32\n}}\n"


def pointer_chain(count: int) -> Iterator[str]:
    pointers, offsets = "tensor<256x!tt.ptr<f32>>", "tensor<256xi32>"
    yield "tt.func public @chain(%p: !tt.ptr<f32>, %step: i32) {\n"
    yield f"%range = tt.make_range {{start = 0 : i32, end = 256 : i32}} : {offsets}\n"
    yield f"%steps = tt.splat %step : i32 -> {offsets}\n%base = tt.splat %p : !tt.ptr<f32> -> {pointers}\n"
    yield f"%p0 = tt.addptr %base, %range : {pointers}, {offsets}\n"
    yield from (f"%p{n + 1} = tt.addptr %p{n}, %steps : {pointers}, {offsets}\n" for n in range(count))
    yield f"%x = tt.load %p{count} : {pointers}\ntt.store %p0, %x : {pointers}\ntt.return\n}}\n"


def written(pieces: Callable[[int], Iterator[str]]) -> Callable[[int], Path]:
    def write(size: int) -> Path:
        path = FOLDER / f"{pieces.__name__}_{size}.mlir"
        if not path.exists():
            with path.open("w") as file:
                file.writelines(pieces(size))
        return path

    return write


def constants_as_bytecode(megabytes: int) -> Path:
    path = FOLDER / f"constants_{megabytes}.mlirbc"
    if not path.exists():
        subprocess.run([SMALTI, "opt", "--emit-bytecode", written(constants)(megabytes), "-o", path], check=True)
    return path


INPUTS: dict[str, tuple[Callable[[int], Path], int]] = {
    "A train step of {:,} layers": (train_step, 1280),
    "One block of {:,} ops": (written(long_block), 1_000_000),
    "{:,} functions": (written(many_functions), 10_000),
    "{:,} functions in a chain of calls": (written(nested_calls), 10_000),
    "A value with {:,} uses": (written(many_uses), 100_000),
    "A constant with {:,} uses": (written(constant_uses), 100_000),
    "{:,} MB of constants, as text": (written(constants), 1000),
    "{:,} MB of constants, as bytecode": (constants_as_bytecode, 1000),
}

# Inputs that only one job finds hard.
CHAINS: dict[str, tuple[Callable[[int], Path], list[str]]] = {
    "`canonicalize` on adjacent `scf.if`": (written(adjacent_ifs), ["opt", "--canonicalize"]),
    "`control-flow-sink` on the same": (written(adjacent_ifs), ["opt", "--control-flow-sink"]),
    "`compile` on `tt.addptr`": (written(pointer_chain), ["compile", "--arch", "gfx942"]),
}
CHAIN_LENGTHS = (1000, 10_000)

NESTED = {
    "Arrays": f"module attributes {{a.a = {'[' * DEPTH}{']' * DEPTH}}} {{}}",
    "Regions": "module {" * DEPTH + "}" * DEPTH,
    "Tuples": f"func.func private @f({'tuple<' * DEPTH}{'>' * DEPTH})",
    "Tuples through aliases": "!t0 = i1\n" + "".join(f"!t{n + 1} = tuple<!t{n}>\n" for n in range(DEPTH)),
}


def measure(command: list[str | Path], status: int = 0) -> tuple[float, float]:
    """The CPU seconds, and the peak in MB as GNU time sees it."""
    timed: list[str | Path] = ["/usr/bin/time", "-f", "%U %S %M", *command]
    ended = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if ended.returncode != status:
        raise SystemExit(f"{command} ended with {ended.returncode}:\n{ended.stderr}")
    user, system, kilobytes = map(float, ended.stderr.split()[-3:])
    return user + system, kilobytes * 1024 / 1e6


def best_of(runs: int, job: list[str], path: Path) -> str:
    seconds, peak = min(measure([SMALTI, *job, path]) for _ in range(runs))
    return f"{seconds:.2f} s, {peak:.0f} MB"


def sizes(runs: int) -> None:
    print(f"| Input | {' | '.join(JOBS)} |\n|---|{'--:|' * len(JOBS)}")
    for name, (make, largest) in INPUTS.items():
        for size in (largest // 10, largest):
            cells = " | ".join(best_of(runs, job, make(size)) for job in JOBS.values())
            print(f"| {name.format(size)} | {cells} |", flush=True)


def chains(runs: int) -> None:
    lengths = " | ".join(f"{length:,} links" for length in CHAIN_LENGTHS)
    print(f"\n| Chain | {lengths} |\n|---|{'--:|' * len(CHAIN_LENGTHS)}")
    for name, (make, job) in CHAINS.items():
        cells = " | ".join(best_of(runs, job, make(length)) for length in CHAIN_LENGTHS)
        print(f"| {name} | {cells} |", flush=True)


def depths() -> None:
    print(f"\n| {DEPTH:,} nested | Refused in |\n|---|--:|")
    path = FOLDER / "nested.mlir"
    for name, text in NESTED.items():
        path.write_text(text)
        seconds, peak = measure(["prlimit", f"--as={MEMORY_CAP}", SMALTI, "opt", path], status=1)
        print(f"| {name} | {seconds:.2f} s, {peak:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    FOLDER.mkdir(parents=True, exist_ok=True)
    sizes(runs)
    chains(runs)
    depths()


if __name__ == "__main__":
    main()
