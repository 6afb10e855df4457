"""Compares `smalti layout` with where JAX's own layout classes put each element."""

import json
import subprocess

import numpy as np
import pytest
from jax.experimental.mosaic import gpu as mgpu
from jax.experimental.mosaic.gpu import layouts

from devtools import reference
from devtools.paths import TARGET


@pytest.mark.parametrize(("name", "shape"), [("WGMMA_LAYOUT", (128, 16)), ("WGMMA_TRANSPOSED_LAYOUT", (64, 24))])
def test_jax_has_the_same_registers(name, shape):
    layout = getattr(mgpu, name)
    with reference.make_context():
        attribute = str(layouts.to_layout_attr(layout))
    command = [TARGET / "debug" / "smalti", "layout", attribute, "--shape", "x".join(map(str, shape)), "--json"]
    ours = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert tuple(ours["registers_shape"]) == layout.registers_shape(shape)
    assert ours["vector_length"] == layout.vector_length
    places = set(zip(ours["warp"], ours["lane"], ours["register"], ours["vector_index"], strict=True))
    assert len(places) == np.prod(shape)
