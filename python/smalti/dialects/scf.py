"""Loops and conditionals with regions."""

from __future__ import annotations

from .. import ir
from . import _scf_ops_gen as _gen
from . import arith
from ._modules import extend
from ._ods_common import as_values, get_op_result_or_op_results, split_mixed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from ._ods_common import Operand, Operands


@ir.register_operation(_gen._Dialect, replace=True)
class ForOp(_gen.ForOp):
    """`scf.for`, with its block. The results have the types of `iter_args`."""

    def __init__(
        self,
        lower_bound: Operand,
        upper_bound: Operand,
        step: Operand,
        iter_args: Operands | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        carried = as_values(iter_args)
        types = [value.type for value in carried]
        super().__init__(types, lower_bound, upper_bound, step, carried, loc=loc, ip=ip)
        self.region.blocks.append(self.lowerBound.type, *types)

    @property
    def body(self) -> ir.Block:
        """The block."""
        return self.region.blocks[0]

    @property
    def induction_variable(self) -> ir.BlockArgument:
        """The counter."""
        return self.body.arguments[0]

    @property
    def inner_iter_args(self) -> ir.BlockArgumentList:
        """The carried values, inside the loop."""
        return self.body.arguments[1:]


def for_(
    start: Any,
    stop: Any = None,
    step: Any = None,
    iter_args: Sequence[ir.Value] | None = None,
    *,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> Iterator[Any]:
    """Builds an `scf.for` from the body of a Python `for`, with bounds as `range` takes them.

    It yields the counter. With `iter_args` it also yields the carried values and the results, bare if there is one.
    """
    bounds = [0, start] if stop is None else [start, stop]
    bounds.append(1 if step is None else step)
    if any(isinstance(bound, float) for bound in bounds):
        raise ValueError("the bounds and the step of a loop must be integers")
    first, end, stride = (
        arith.constant(ir.IndexType.get(), each) if isinstance(each, int) else each for each in bounds
    )
    loop = ForOp(first, end, stride, iter_args, loc=loc, ip=ip)
    counter, carried = loop.induction_variable, tuple(loop.inner_iter_args)
    with ir.InsertionPoint(loop.body):
        if len(carried) == 1:
            yield counter, carried[0], loop.result
        else:
            yield (counter, carried, loop.results) if carried else counter


@ir.register_operation(_gen._Dialect, replace=True)
class InParallelOp(_gen.InParallelOp):
    """`scf.forall.in_parallel`, with its block."""

    def __init__(self, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None) -> None:
        super().__init__(loc=loc, ip=ip)
        self.region.blocks.append()

    @property
    def block(self) -> ir.Block:
        """The block."""
        return self.region.blocks[0]


@ir.register_operation(_gen._Dialect, replace=True)
class ForallOp(_gen.ForallOp):
    """`scf.forall`, with its block. Each bound and step is a value or a number."""

    def __init__(
        self,
        lower_bounds: Sequence[Operand | int],
        upper_bounds: Sequence[Operand | int],
        steps: Sequence[Operand | int],
        shared_outs: Operands | None = None,
        *,
        mapping: Any = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        if not len(lower_bounds) == len(upper_bounds) == len(steps):
            raise ValueError("each dimension needs a lower bound, an upper bound and a step")
        outputs = as_values(shared_outs)
        types = [value.type for value in outputs]
        (lower, known_lower), (upper, known_upper) = split_mixed(lower_bounds), split_mixed(upper_bounds)
        strides, known_strides = split_mixed(steps)
        known = known_lower, known_upper, known_strides
        super().__init__(types, lower, upper, strides, *known, outputs, mapping=mapping, loc=loc, ip=ip)
        self.region.blocks.append(*[ir.IndexType.get(self.context)] * len(steps), *types)

    @property
    def body(self) -> ir.Block:
        """The block."""
        return self.region.blocks[0]

    @property
    def rank(self) -> int:
        """The number of dimensions."""
        return len(self.staticStep)

    @property
    def induction_variables(self) -> ir.BlockArgumentList:
        """The counter of each dimension."""
        return self.body.arguments[: self.rank]

    @property
    def inner_iter_args(self) -> ir.BlockArgumentList:
        """The shared outputs, inside the loop."""
        return self.body.arguments[self.rank :]

    def terminator(self) -> InParallelOp:
        """The op that ends the block, which is made if it is missing."""
        last = self.body.operations[-1] if self.body.operations else None
        return last if isinstance(last, InParallelOp) else InParallelOp(ip=ir.InsertionPoint(self.body))


@ir.register_operation(_gen._Dialect, replace=True)
class IfOp(_gen.IfOp):
    """`scf.if`, with its blocks."""

    def __init__(
        self,
        cond: Operand,
        results_: Sequence[ir.Type] | None = None,
        *,
        has_else: bool = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(results_ or (), cond, loc=loc, ip=ip)
        for region in self.regions[: 2 if has_else else 1]:
            region.blocks.append()

    @property
    def then_block(self) -> ir.Block:
        """The block for a true condition."""
        return self.thenRegion.blocks[0]

    @property
    def else_block(self) -> ir.Block | None:
        """The block for a false condition, if there is one."""
        return next(iter(self.elseRegion), None)


@ir.register_operation(_gen._Dialect, replace=True)
class IndexSwitchOp(_gen.IndexSwitchOp):
    """`scf.index_switch`, with its blocks. `case_body_builder` gets the op, and the position and value of a case."""

    def __init__(
        self,
        results: Sequence[ir.Type],
        arg: Operand,
        cases: Sequence[int],
        case_body_builder: Callable[[IndexSwitchOp, int, int], object] | None = None,
        default_body_builder: Callable[[IndexSwitchOp], object] | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(results, arg, cases, len(cases), loc=loc, ip=ip)
        default, *others = (region.blocks.append() for region in self.regions)
        if default_body_builder:
            with ir.InsertionPoint(default):
                default_body_builder(self)
        if case_body_builder:
            for position, (block, value) in enumerate(zip(others, self.cases, strict=True)):
                with ir.InsertionPoint(block):
                    case_body_builder(self, position, value)

    @property
    def default_region(self) -> ir.Region:
        """The region for a value that is no case."""
        return self.defaultRegion

    @property
    def default_block(self) -> ir.Block:
        """The block of `default_region`."""
        return self.defaultRegion.blocks[0]

    @property
    def case_regions(self) -> ir.RegionSequence:
        """The region of each case."""
        return self.caseRegions

    @property
    def case_blocks(self) -> list[ir.Block]:
        """The block of each case."""
        return [region.blocks[0] for region in self.caseRegions]

    def case_region(self, i: int) -> ir.Region:
        """The region of one case."""
        return self.caseRegions[i]

    def case_block(self, i: int) -> ir.Block:
        """The block of one case."""
        return self.caseRegions[i].blocks[0]


def index_switch(*arguments: Any, **keywords: Any) -> Any:
    """Makes an `IndexSwitchOp` from its arguments, and returns its result, its results, or the op."""
    return get_op_result_or_op_results(IndexSwitchOp(*arguments, **keywords))


extend(__name__)
if TYPE_CHECKING:
    from ._scf_ops_gen import *  # type: ignore[assignment]
