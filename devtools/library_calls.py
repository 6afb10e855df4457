"""The calls whose kernels `library_kernels` records. A workgroup has the work it has in a model, but there are few.

Each source gives its calls by label. What follows a colon in a label ends the names of that call's kernels, so that
a kernel can be recorded in a second form. The compiler is not tuned on the calls that end in `:held_out`.
"""

import ast
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

type Calls = dict[str, Callable[[], Any]]

ROWS, HIDDEN, VOCABULARY = 32, 4096, 128256
# Eight chunks of 64 tokens.
TOKENS, HEADS, HEAD = 512, 2, 128


def leaf(tensor: Any, dtype: Any = torch.bfloat16) -> Any:
    return tensor.to(dtype).requires_grad_()


def normal(*shape: int, dtype: Any = torch.bfloat16, scale: float = 1.0) -> Any:
    return leaf(torch.randn(shape) * scale, dtype)


def differentiate(result: Any) -> None:
    """Runs the backward pass of whatever in `result` has one."""
    results = result if isinstance(result, tuple) else (result,)
    outputs = [each for each in results if isinstance(each, torch.Tensor) and each.requires_grad]
    if outputs:
        torch.autograd.backward(outputs, [torch.randn_like(each) for each in outputs])


def liger() -> Calls:
    ops = importlib.import_module("liger_kernel.ops")
    functional = importlib.import_module("liger_kernel.transformers.functional")

    def rows() -> Any:
        return normal(ROWS, HIDDEN)

    def weight() -> Any:
        return normal(HIDDEN)

    def wide() -> Any:
        return normal(ROWS, 14336)

    def log_probabilities() -> Any:
        return torch.randn(4, VOCABULARY).log_softmax(-1)

    def rotary(*sections: int) -> tuple[Any, ...]:
        angles = torch.randn(*sections, 1, ROWS, HEAD).bfloat16()
        q, k = (normal(1, ROWS, heads, HEAD).transpose(1, 2) for heads in (32, 8))
        return q, k, angles.cos(), angles.sin()

    def experts() -> Any:
        tokens, count, hidden, inner = 512, 2, 512, 512
        weights, chosen = torch.randn(tokens, count).softmax(-1).topk(2)
        up, down = normal(count, 2 * inner, hidden, scale=0.03), normal(count, hidden, inner, scale=0.03)
        return ops.LigerFusedMoEFunction.apply(normal(tokens, hidden), up, down, chosen.int(), leaf(weights))

    return {
        "rms_norm": lambda: functional.liger_rms_norm(rows(), weight(), 1e-6),
        "add_rms_norm": lambda: functional.liger_fused_add_rms_norm(rows(), rows(), weight(), 1e-6),
        "layer_norm": lambda: functional.liger_layer_norm(rows(), weight(), weight(), 1e-6),
        "group_norm": lambda: functional.liger_group_norm(normal(2, 32, HIDDEN), normal(32), normal(32), 32, 4, 1e-6),
        "dyt": lambda: functional.liger_dyt(normal(ROWS, 2048), normal(1), normal(2048), normal(2048)),
        "swiglu": lambda: functional.liger_swiglu(wide(), wide()),
        "geglu": lambda: functional.liger_geglu(wide(), wide()),
        "softmax": lambda: functional.liger_softmax(rows()),
        "rope": lambda: functional.liger_rope(*rotary()),
        "mrope": lambda: functional.liger_qwen2vl_mrope(*rotary(3), [16, 24, 24]),
        "cross_entropy": lambda: functional.liger_cross_entropy(normal(8, VOCABULARY), torch.randint(VOCABULARY, (8,))),
        "kl_div": lambda: functional.liger_kl_div(leaf(log_probabilities()), log_probabilities().exp().bfloat16()),
        "jsd": lambda: functional.liger_jsd(leaf(log_probabilities(), torch.float32), log_probabilities()),
        "tvd": lambda: functional.liger_tvd(leaf(log_probabilities().exp()), log_probabilities().exp().bfloat16()),
        "moe": experts,
        "relu_squared:held_out": lambda: functional.liger_relu_squared(wide()),
        "poly_norm:held_out": lambda: functional.liger_poly_norm(rows(), normal(3), normal()),
        "modulated_norm:held_out": lambda: functional.liger_modulated_rms_norm(rows(), weight(), weight()),
        "sparsemax:held_out": lambda: functional.liger_sparsemax(normal(ROWS, HIDDEN, dtype=torch.float32)),
        "attention_residual:held_out": lambda: functional.liger_attn_res(
            normal(4, 1, ROWS, HIDDEN), weight(), weight()
        ),
    }


def fla() -> Calls:
    ops = importlib.import_module("fla.ops")

    def module(name: str) -> Any:
        return importlib.import_module(f"fla.modules.{name}")

    def qkv(tokens: int = TOKENS, head: int = HEAD) -> list[Any]:
        return [normal(1, tokens, HEADS, head) for _ in range(3)]

    def decay(*inner: int, tokens: int = TOKENS) -> Any:
        """The logarithms of gates."""
        return leaf(torch.nn.functional.logsigmoid(torch.randn(1, tokens, HEADS, *inner)) / 16, torch.float32)

    def beta(tokens: int = TOKENS) -> Any:
        return leaf(torch.rand(1, tokens, HEADS))

    def delta(op: Any, tokens: int, *inner: int) -> Any:
        gates = {"g": decay(*inner, tokens=tokens), "beta": beta(tokens)}
        return op(*qkv(tokens), **gates, use_qk_l2norm_in_kernel=True)

    def decode() -> Any:
        with torch.no_grad():
            return delta(ops.fused_recurrent_gated_delta_rule, 16)

    def gated_norm() -> Any:
        x, gate = normal(ROWS, 2048), normal(ROWS, 2048)
        return module("norm.fused_norm_gate").rms_norm_gated(x, gate, normal(2048), None)

    def convolution() -> Any:
        return module("causal_conv1d.ops").causal_conv1d(normal(1, 128, 512), normal(512, 4), activation="silu")

    return {
        "simple_gla": lambda: ops.chunk_simple_gla(*qkv(), decay()),
        "gla": lambda: ops.chunk_gla(*qkv(), decay(HEAD)),
        "gated_delta_rule": lambda: delta(ops.chunk_gated_delta_rule, TOKENS),
        "kda": lambda: delta(ops.chunk_kda, 256, HEAD),
        "attention": lambda: ops.parallel_attn(*qkv()),
        "parallel_simple_gla": lambda: ops.parallel_simple_gla(*qkv(), decay()),
        "fused_chunk": lambda: ops.fused_chunk_simple_gla(*qkv(), decay()),
        "recurrent_gla": lambda: ops.fused_recurrent_gla(*qkv(32), decay(HEAD, tokens=32)),
        "recurrent_gated_delta_rule": decode,
        "gated_norm": gated_norm,
        "convolution": convolution,
        "delta_rule:held_out": lambda: ops.chunk_delta_rule(*qkv(), beta(), use_qk_l2norm_in_kernel=True),
        "recurrent_delta_rule:held_out": lambda: ops.fused_recurrent_delta_rule(*qkv(32), beta(32)),
        "rwkv6:held_out": lambda: ops.chunk_rwkv6(*qkv(256, 64), decay(64, tokens=256), normal(HEADS, 64)),
        "based:held_out": lambda: ops.parallel_based(*qkv(head=16)[:2], qkv()[0]),
        "hgrn:held_out": lambda: ops.fused_recurrent_hgrn(normal(1, 32, 1024), normal(1, 32, 1024, scale=0.1)),
        "stickbreaking:held_out": lambda: ops.parallel_stickbreaking_attn(*qkv(head=64)),
        "comba:held_out": lambda: ops.chunk_comba(*qkv(256), qkv(256)[0], decay(tokens=256), beta(256)),
    }


def names_of(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The globals that a statement of a module defines, and those that it uses."""
    nodes = list(ast.walk(statement))
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    used = {node.id for node in nodes if isinstance(node, ast.Name)} - bound
    return {statement.name} if isinstance(statement, ast.FunctionDef | ast.ClassDef) else bound, used


def definition(script: Path, name: str) -> Any:
    """Runs only what it takes to define `name`, since importing a tutorial would run its benchmarks."""
    statements = ast.parse(script.read_text()).body
    names = [names_of(statement) for statement in statements]
    needed: set[int] = set()
    wanted = {name}
    while wanted:
        next_name = wanted.pop()
        first = next((index for index, (defined, _) in enumerate(names) if next_name in defined), None)
        if first is not None and first not in needed:
            needed.add(first)
            wanted |= names[first][1]
    scope: dict[str, Any] = {"__name__": script.stem}
    exec(compile(ast.Module([statements[index] for index in sorted(needed)], []), script, "exec"), scope)
    return scope[name]


def tutorials(folder: Path) -> Calls:
    """The grouped GEMM is missing: it reads addresses from memory, which a launch cannot express."""
    size = 16 * 1024

    def of(number: int, name: str) -> Any:
        (script,) = folder.glob(f"{number:02}-*.py")
        return definition(script, name)

    def half(*shape: int) -> Any:
        return torch.randn(shape, dtype=torch.float16)

    def layer_norm() -> Any:
        x, weight, bias = (leaf(half(*shape), torch.float16) for shape in [(ROWS, HIDDEN), (HIDDEN,), (HIDDEN,)])
        return of(5, "layer_norm")(x, (HIDDEN,), weight, bias, 1e-5)

    def attention(head: int, is_causal: bool) -> Any:
        q, k, v = (normal(1, HEADS, TOKENS, head, dtype=torch.float16) for _ in range(3))
        return of(6, "attention")(q, k, v, is_causal, head**-0.5, False)

    def block_scaled() -> Any:
        a, b, _, _, *scales_and_config = of(10, "initialize_block_scaled_amd")(256, 256, 2048, 16)
        return of(10, "block_scaled_matmul_amd")(a.to_packed_tensor(1), b.to_packed_tensor(1), *scales_and_config)

    return {
        "add": lambda: of(1, "add")(torch.randn(size), torch.randn(size)),
        "softmax": lambda: of(2, "softmax")(torch.randn(128, HIDDEN)),
        "matmul": lambda: of(3, "matmul")(half(256, 1024), half(1024, 256)),
        "dropout": lambda: of(4, "dropout")(torch.randn(size), (torch.rand(size) > 0.5).int(), 0.5),
        "seeded_dropout": lambda: of(4, "seeded_dropout")(torch.randn(size), 0.5, 123),
        "layer_norm": layer_norm,
        "attention:causal_128": lambda: attention(128, True),
        "attention:full_64": lambda: attention(64, False),
        "asin": lambda: of(7, "asin_kernel")[size // 1024,](torch.rand(size), torch.zeros(size), size, 1024),
        "matmul:transposed": lambda: of(9, "matmul")(half(256, 1024), half(256, 1024).T),
        # Each of the four workgroups has two tiles.
        "persistent": lambda: of(9, "matmul_persistent")(half(512, 1024), half(256, 1024).T),
        "descriptors": lambda: of(9, "matmul_tma")(half(256, 1024), half(256, 1024), False),
        "persistent_descriptors": lambda: of(9, "matmul_descriptor_persistent")(
            half(512, 1024), half(256, 1024), False
        ),
        "block_scaled": block_scaled,
    }
