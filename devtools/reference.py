"""jaxlib as an `mlir-opt` that takes the flags of `smalti opt`."""

import argparse
import io
import os
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jaxlib.mlir import ir, passmanager
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, sdy, stablehlo
from jaxlib.mosaic.python import mosaic_gpu

REGISTRY = ir.DialectRegistry()
_jax_mlir_ext.register_dialects(REGISTRY)
stablehlo.register_stablehlo_passes()

FLAGS = argparse.ArgumentParser(allow_abbrev=False)
FLAGS.add_argument("--pass-pipeline")
FLAGS.add_argument("--mlir-print-op-generic", action="store_true")
FLAGS.add_argument("--mlir-print-debuginfo", action="store_true")
FLAGS.add_argument("--mlir-print-local-scope", action="store_true")
FLAGS.add_argument("--mlir-elide-elementsattrs-if-larger", type=int)
FLAGS.add_argument("--allow-unregistered-dialect", action="store_true")
FLAGS.add_argument("--emit-bytecode", action="store_true")
FLAGS.add_argument("--emit-bytecode-version", type=int)
FLAGS.add_argument("--deserialize", action="store_true")
FLAGS.add_argument("--serialize")
FLAGS.add_argument("--verify-diagnostics", action="store_true")


@dataclass(frozen=True)
class Outcome:
    """What jaxlib wrote, or why it did not."""

    output: bytes = b""
    error: str = ""


def make_context() -> ir.Context:
    context = ir.Context()
    context.enable_multithreading(False)
    context.append_dialect_registry(REGISTRY)
    context.load_all_available_dialects()
    for dialect in (stablehlo, chlo, sdy, mosaic_gpu):
        dialect.register_dialect(context)
    mosaic_gpu.register_inliner_extensions(context)
    # jaxlib loads the quant dialect only for a pass that needs it.
    with context, ir.Location.unknown():
        run_passes(ir.Module.create(), None, ["vhlo-legalize-to-stablehlo"])
    return context


@cache
def pristine_context() -> ir.Context:
    """Made once and used only by forked children, each of which gets it untouched."""
    return make_context()


def run_passes(module: ir.Module, pipeline: str | None, pass_flags: Sequence[str]) -> None:
    if pipeline:
        passmanager.PassManager.parse(pipeline).run(module.operation)
    for flag in pass_flags:
        name, _, options = flag.lstrip("-").partition("=")
        try:
            manager = passmanager.PassManager.parse(f"builtin.module({name}{{{options}}})")
        except ValueError:
            manager = passmanager.PassManager.parse(f"builtin.module(func.func({name}{{{options}}}))")
        manager.run(module.operation)


def run_in(context: ir.Context, source: bytes, arguments: Sequence[str]) -> bytes:
    """Does what `smalti opt ARGUMENTS` does, in this process."""
    flags, pass_flags = FLAGS.parse_known_args(arguments)
    with context:
        context.allow_unregistered_dialects = flags.allow_unregistered_dialect
        if flags.deserialize:
            module = stablehlo.deserialize_portable_artifact(context, source)
        else:
            module = ir.Module.parse(source)
        run_passes(module, flags.pass_pipeline, pass_flags)
        if flags.serialize:
            return bytes(stablehlo.serialize_portable_artifact(module, flags.serialize, True))
        if flags.emit_bytecode:
            buffer = io.BytesIO()
            module.operation.write_bytecode(buffer, desired_version=flags.emit_bytecode_version)
            return buffer.getvalue()
        text = module.operation.get_asm(
            binary=True,
            enable_debug_info=flags.mlir_print_debuginfo,
            print_generic_op_form=flags.mlir_print_op_generic,
            use_local_scope=flags.mlir_print_local_scope,
            large_elements_limit=flags.mlir_elide_elementsattrs_if_larger,
        )
        return bytes(text)


def run(source: bytes, arguments: Sequence[str] = ()) -> Outcome:
    """Runs in a child process, because jaxlib crashes on some input."""
    context = pristine_context()
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            try:
                outcome = Outcome(output=run_in(context, source, arguments))
            except Exception as error:
                outcome = Outcome(error=str(error) or "rejected")
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as answer:
        data = answer.read()
    os.waitpid(child, 0)
    result: Outcome = pickle.loads(data) if data else Outcome(error="jaxlib crashed")
    return result
