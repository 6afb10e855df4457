"""Buffers and numpy arrays, to and from the bytes of dense elements. numpy is imported only to make an array."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# The floats and complex numbers that numpy has, and those that ml_dtypes adds.
_DTYPES = {
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
_ML_DTYPES = {
    "bf16": "bfloat16",
    **{
        f"f{width}{layout.upper()}": f"float{width}_{layout}"
        for width, layouts in [
            (4, ["e2m1fn"]),
            (6, ["e2m3fn", "e3m2fn"]),
            (8, ["e3m4", "e4m3", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]),
        ]
        for layout in layouts
    },
}
_ELEMENTS = {dtype: element for element, dtype in (_DTYPES | _ML_DTYPES).items()} | {"bool": "i1"}
_FORMATS = {"e": "float16", "f": "float32", "d": "float64", "Zf": "complex64", "Zd": "complex128", "?": "bool"}


def unpack(array: Any) -> tuple[bytes, Sequence[int]]:
    """The bytes of an array in row-major order, and its shape."""
    # numpy's own methods also serve the dtypes that the buffer protocol cannot describe.
    source = array if hasattr(array, "dtype") and hasattr(array, "tobytes") else memoryview(array)
    if isinstance(source, memoryview):
        is_usable = source.format[0] not in ">!" and sys.byteorder == "little"
    else:
        is_usable = not source.dtype.hasobject and source.dtype.str[0] != ">"
    if not is_usable:
        raise ValueError("the elements of an array must be little-endian numbers")
    return source.tobytes(), source.shape or ()


def _dtype_name(array: Any) -> str:
    if hasattr(array, "dtype"):
        return str(array.dtype.name)
    view = memoryview(array)
    code = view.format.lstrip("@=<")
    if code in tuple("bhilqnBHILQN"):
        return f"{'u' * code.isupper()}int{8 * view.itemsize}"
    return _FORMATS.get(code, f"format '{code}'")


def element_type(array: Any, signless: bool) -> str:
    """The text of the type of an array's elements."""
    name = _dtype_name(array)
    sign, is_integer, width = name.partition("int")
    if is_integer and width.isdigit():
        return f"{'' if signless else sign or 's'}i{width}"
    if name not in _ELEMENTS:
        raise ValueError(f"no type stands for elements of {name}: give one with `type=`")
    return _ELEMENTS[name]


def as_array(values: Any) -> Any:
    """Nested lists of numbers, or an array, as an array."""
    import numpy

    array = numpy.asarray(values)
    return array.astype(numpy.int64) if array.size == 0 and not hasattr(values, "dtype") else array


def _dtype(element: str) -> Any:
    import numpy

    sign, _, width = element.replace("index", "i64").partition("i")
    integer = f"{sign.strip('s')}int{width}"
    if element == "i1" or element in _DTYPES or width in ("8", "16", "32", "64"):
        return numpy.dtype(bool if element == "i1" else _DTYPES.get(element, integer))
    if element not in _ML_DTYPES and width not in ("2", "4"):
        raise TypeError(f"numpy has no dtype for {element}")
    import ml_dtypes

    return numpy.dtype(getattr(ml_dtypes, _ML_DTYPES.get(element, integer)))


def to_numpy(data: bytes, element: str, shape: Sequence[int], dtype: Any, copy: bool | None) -> Any:
    """The array of these elements, of which a single one stands for all. It is read-only unless it is a copy."""
    import numpy

    flat = numpy.frombuffer(data, _dtype(element))
    array = numpy.broadcast_to(flat.reshape(()), shape) if flat.size == 1 else flat.reshape(shape)
    return array.astype(array.dtype if dtype is None else dtype, order="C", copy=bool(copy))
