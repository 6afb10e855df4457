"""The evaluator gives what XLA gives, op by op, and is in the package under both of its names."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

import smalti
from smalti import ir
from smalti.dialects import stablehlo

RANDOM = np.random.default_rng(0)
REALS = RANDOM.normal(0, 2, (3, 4, 5)).astype("float32")
COMPLEX = (REALS + 1j * REALS[::-1]).astype("complex64")
SPECIAL = np.array([0.0, -0.0, 1.5, -2.5, 0.49999997, 3e38, np.inf, -np.inf, np.nan], "float32")
ROWS = np.array([[-1, 0, 2], [3, 9, 1]], "int32")


def agrees(function, *arguments, tolerance=0.0):
    wanted = jax.tree.leaves(jax.jit(function)(*arguments))
    got = smalti.evaluate(jax.jit(function, keep_unused=True).lower(*arguments), *arguments)
    assert len(got) == len(wanted)
    for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        wide = complex if jnp.issubdtype(ours.dtype, np.inexact) else np.int64
        ours, theirs = ours.astype(wide), np.asarray(theirs).astype(wide)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=f"result {index}")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32"])
def test_integers_at_their_edges(dtype):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, -3, -1, 0, 1, 2, 7, 8, 31, 32, 33, limits.max]).astype(dtype)
    binary = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.lt, lax.ge, lax.bitwise_xor]
    binary += [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]
    unary = [lax.neg, lax.bitwise_not, lax.clz, lax.population_count, lambda x: x.astype("float32")]
    agrees(lambda a, b: [f(a, b) for f in binary] + [f(a) for f in unary], *np.meshgrid(edges, edges))


def test_special_floats():
    binary = [lax.add, lax.mul, lax.max, lax.min, lax.lt, lax.ne, lax.rem]
    unary = [lax.floor, lax.ceil, lax.round, jnp.rint, lax.sign, lax.abs, lax.is_finite]
    unary += [lambda x, dtype=dtype: x.astype(dtype) for dtype in ("int32", "uint8", "bool")]
    agrees(lambda a, b: [f(a, b) for f in binary] + [f(a) for f in unary], *np.meshgrid(SPECIAL, SPECIAL))


@pytest.mark.parametrize("x", [REALS, COMPLEX], ids=["real", "complex"])
def test_functions(x):
    functions = [lax.exp, lax.expm1, lax.log, lax.log1p, lax.sqrt, lax.rsqrt, lax.sin, lax.cos, lax.tan, lax.tanh]
    functions += [lax.logistic, lax.abs, lax.sign, lax.asinh, lambda x: x / x[::-1], lambda x: lax.pow(x, x / 4)]
    if x is REALS:
        functions += [lax.cbrt, lax.erf, lax.erfc, lambda x: lax.atan2(x, x[::-1])]
    agrees(lambda x: [f(x) for f in functions], x, tolerance=1e-5)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float4_e2m1fn"])
def test_narrow_floats(name):
    dtype = getattr(ml_dtypes, name)
    agrees(lambda x, y: (x.astype(dtype), y * y, y.astype("float32")), REALS, REALS.astype(dtype))


def test_reduced_precision():
    x = np.concatenate([SPECIAL, REALS.ravel() * 10.0 ** RANDOM.integers(-7, 7, REALS.size)]).astype("float32")
    agrees(lambda x: [lax.reduce_precision(x, *bits) for bits in [(5, 10), (8, 7), (4, 3), (2, 1), (8, 0)]], x)


@pytest.mark.parametrize("algorithm", [lax.RandomAlgorithm.RNG_THREE_FRY, lax.RandomAlgorithm.RNG_PHILOX])
def test_random_bits(algorithm):
    kinds = [((), "uint32"), ((7,), "uint32"), ((3, 4, 5), "uint32"), ((3, 5), "uint16"), ((5, 3), "uint8")]
    key = np.array([1, 2, 2**32 - 1, 4], "uint32")
    agrees(lambda key: [lax.rng_bit_generator(key, *kind, algorithm=algorithm) for kind in kinds], key)


def test_indexing_out_of_range():
    def index(x, rows):
        # XLA drops a window that reaches outside as a whole, where the specification keeps what is inside.
        numbers = lax.ScatterDimensionNumbers((1,), (), (0,))
        windows = lax.scatter_add(x[0, 0], rows.reshape(6, 1), jnp.ones((6, 3)), numbers)
        return x[rows], x.at[:, rows].max(1.0), lax.dynamic_slice(x, rows[1], (2, 2, 2)), windows

    agrees(index, REALS, ROWS, tolerance=1e-6)


def test_windows_and_their_gradients():
    def convolve(x, kernel):
        return lax.conv_general_dilated(x, kernel, [2], [(2, -1)], [2], [2], feature_group_count=2).sum()

    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, 2, 3), (1, 2, 1), "SAME").sum()

    kernel = RANDOM.normal(size=(6, 2, 2)).astype("float32")
    agrees(jax.value_and_grad(convolve, (0, 1)), REALS, kernel, tolerance=1e-5)
    agrees(lambda x: (jax.value_and_grad(pool)(x), x.cumsum(1), x.argsort(2), lax.top_k(x, 2)), REALS, tolerance=1e-6)


def test_fourier_transforms():
    def transforms(x, z):
        return jnp.fft.fftn(z), jnp.fft.ifft(z), jnp.fft.rfft2(x), jnp.fft.irfft2(z, (4, 9)), jnp.fft.irfft(z)

    agrees(transforms, REALS, COMPLEX, tolerance=1e-5)


def test_triangular_systems_of_every_kind():
    a, b = COMPLEX[:, :4, :4] + 9 * np.eye(4, dtype="complex64"), COMPLEX[::-1, :4, 1:]
    flags = ["left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"]
    for kind in range(2 ** len(flags)):
        how = {flag: bool(kind >> bit & 1) for bit, flag in enumerate(flags)}
        solve = jax.jit(lambda a, b, how=how: lax.linalg.triangular_solve(a, b, **how))
        # For the CPU, JAX would call LAPACK.
        (ours,) = smalti.evaluate(jax.export.export(solve, platforms=["tpu"])(a, b), a, b)
        np.testing.assert_allclose(ours, solve(a, b), rtol=1e-3, atol=1e-3, err_msg=str(how))


NEGATE = """func.func @main(%x: tensor<2xi32> loc("x")) -> tensor<2xi32> {
  %0 = stablehlo.negate %x : tensor<2xi32>
  return %0 : tensor<2xi32>
}"""


def test_arrays_of_any_order_and_the_argument_at_fault():
    (result,) = smalti.evaluate(NEGATE, np.array([1, 0, 2], ">i4")[::2])
    assert result.tolist() == [-1, -2] and result.flags.writeable
    with pytest.raises(ir.MLIRError, match=r"argument 0 \(x\) must be tensor<2xi32>, not tensor<2xi64>"):
        smalti.evaluate(NEGATE, [1, 2])


def test_eval_module():
    with smalti.context():
        module = ir.Module.parse(NEGATE)
        (result,) = stablehlo.eval_module(module, [ir.DenseElementsAttr.get(np.array([1, 2], "int32"))])
        assert str(result) == "dense<[-1, -2]> : tensor<2xi32>"
        with pytest.raises(ValueError, match=r"argument 0 .* is missing"):
            stablehlo.eval_module(module, [])
