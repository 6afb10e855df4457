"""What the parser would refuse is an error when it is made, or at the latest in the verifier."""

import pytest

import smalti
from smalti import ir


def product_of_dimensions():
    product = ir.AffineMulExpr.get(ir.AffineDimExpr.get(0), ir.AffineDimExpr.get(1))
    return ir.AffineMapAttr.get(ir.AffineMap.get(2, 0, [product]))


MAKERS = {
    "the size -3": lambda: ir.TypeAttr.get(ir.RankedTensorType.get([-3], ir.F32Type.get())),
    "element type": lambda: ir.TypeAttr.get(ir.RankedTensorType.get([2], ir.Type.parse("tensor<2xf32>"))),
    "do not pair up": lambda: ir.TypeAttr.get(ir.OpaqueType.get("other", "t<")),
    "the name of a dialect": lambda: ir.OpaqueAttr.get("two words", b"text", ir.NoneType.get()),
    "cannot be empty": lambda: ir.DictAttr.get({"": ir.UnitAttr.get()}),
    "is not affine": product_of_dimensions,
}


@pytest.mark.parametrize("cause", MAKERS)
def test_it_does_not_pass_the_verifier(cause):
    with smalti.context(), ir.Location.unknown():
        module = ir.Module.create()
        with pytest.raises((ir.MLIRError, ValueError), match=cause):
            module.operation.attributes["any.value"] = MAKERS[cause]()
            module.operation.verify()
