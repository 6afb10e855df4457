//! Regions and blocks, and the linked lists in them.

use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
use smalti::{Ir, Loc, Op, ir};

use super::{Slice, Source, Variable};
use crate::arguments::Items;
use crate::classes::{hash, ids_within};
use crate::context::{Context, lock};
use crate::errors::{position, value_error};
use crate::location::Location;
use crate::ops::{OpView, OperationBase};
use crate::ownership::{Handle, alive};
use crate::scope::location_or_current;
use crate::types::Type;
use crate::{MaybeObject, Object};

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Region>()?;
    module.add_class::<Block>()?;
    module.add_class::<BlockList>()?;
    module.add_class::<OperationList>()?;
    module.add_class::<OperationIterator>()
}

type Locations<'py> = Option<Items<Bound<'py, Location>>>;

/// The arguments of a block that is about to be made.
struct Signature(Vec<(ir::Type, Loc)>);

impl Signature {
    fn new<'py>(
        py: Python<'py>,
        context: &Context,
        types: &[Bound<'py, Type>],
        locs: Locations<'py>,
    ) -> PyResult<Self> {
        let locs = match locs {
            Some(locs) => ids_within(context, &locs)?,
            None if types.is_empty() => Default::default(),
            None => smallvec::smallvec![location_or_current(py, None)?.get().0.within(context)?; types.len()],
        };
        if locs.len() != types.len() {
            return Err(value_error(format_args!("expected {} locations, but got {}", types.len(), locs.len())));
        }
        Ok(Self(ids_within(context, types)?.into_iter().zip(locs).collect()))
    }

    fn of_tuple<'py>(context: &Context, types: &Bound<'py, PyTuple>, locs: Locations<'py>) -> PyResult<Self> {
        Self::new(types.py(), context, &types.extract::<Items<_>>()?, locs)
    }

    /// Makes the block in the region, and before the block, that `place` finds from `from`.
    fn create<H: ir::Handle + Send + Sync>(
        self,
        py: Python<'_>,
        from: &Handle<H>,
        place: impl FnOnce(&Ir, H) -> Option<(ir::Region, Option<ir::Block>)>,
    ) -> PyResult<Block> {
        let block = from.edit(py, |state, id| {
            let ir = &mut state.ir;
            let (region, before) = place(ir, id).ok_or_else(in_no_region)?;
            let block = ir.create_block();
            for &(ty, loc) in self.0.iter() {
                ir.add_argument(block, ty, loc);
            }
            ir.insert_block(block, region, before).map_err(value_error).map(|()| block)
        })?;
        Ok(Block(from.to(block)))
    }
}

fn in_no_region() -> PyErr {
    value_error("the block is in no region")
}

/// The item at Python's `index`, found from the nearer end.
fn item_at<T>(items: impl DoubleEndedIterator<Item = T> + Clone, index: isize) -> PyResult<T> {
    let steps = index.unsigned_abs();
    let found = if index < 0 { items.clone().nth_back(steps - 1) } else { items.clone().nth(steps) };
    found.ok_or_else(|| position(index, items.count()).expect_err("the index is past an end"))
}

/// A list of blocks inside an op.
#[pyclass(module = "smalti.ir", frozen)]
pub struct Region(pub Handle<ir::Region>);

#[pymethods]
impl Region {
    /// The blocks.
    #[getter]
    fn blocks(&self) -> BlockList {
        BlockList(self.0.clone())
    }

    /// The op that holds it.
    #[getter]
    fn owner<'py>(&self, py: Python<'py>) -> MaybeObject<'py> {
        self.0.read(py, |ir, region| region.parent_op(ir))?.map(|op| OpView::wrap(py, self.0.to(op))).transpose()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.blocks().__iter__(py)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        hash(&self.0.id)
    }
}

/// The blocks of a region.
#[pyclass(module = "smalti.ir", frozen, sequence)]
pub struct BlockList(Handle<ir::Region>);

#[pymethods]
impl BlockList {
    /// Makes a block at the end, with arguments of these types.
    #[pyo3(signature = (*arg_types, arg_locs=None))]
    fn append<'py>(&self, arg_types: &Bound<'py, PyTuple>, arg_locs: Locations<'py>) -> PyResult<Block> {
        let signature = Signature::of_tuple(self.0.context(), arg_types, arg_locs)?;
        signature.create(arg_types.py(), &self.0, |_, region| Some((region, None)))
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        self.0.read(py, |ir, region| region.blocks(ir).count())
    }

    fn __getitem__(&self, py: Python<'_>, index: isize) -> PyResult<Block> {
        Ok(Block(self.0.to(self.0.read(py, |ir, region| item_at(region.blocks(ir), index))??)))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        let blocks: Vec<_> = self.0.read(py, |ir, region| region.blocks(ir).collect())?;
        PyList::new(py, blocks.into_iter().map(|block| Block(self.0.to(block))))?.try_iter()
    }
}

/// A list of ops, with arguments.
#[pyclass(module = "smalti.ir", frozen)]
pub struct Block(pub Handle<ir::Block>);

#[pymethods]
impl Block {
    /// Makes a block at the start of `parent`, with arguments of these types.
    #[staticmethod]
    #[pyo3(signature = (parent, arg_types=None, arg_locs=None))]
    fn create_at_start<'py>(
        py: Python<'py>,
        parent: &Region,
        arg_types: Option<Items<Bound<'py, Type>>>,
        arg_locs: Locations<'py>,
    ) -> PyResult<Self> {
        let signature = Signature::new(py, parent.0.context(), &arg_types.unwrap_or_default(), arg_locs)?;
        signature.create(py, &parent.0, |ir, region| Some((region, region.entry(ir))))
    }

    /// Makes a block before this one, with arguments of these types.
    #[pyo3(signature = (*arg_types, arg_locs=None))]
    fn create_before<'py>(&self, arg_types: &Bound<'py, PyTuple>, arg_locs: Locations<'py>) -> PyResult<Self> {
        let signature = Signature::of_tuple(self.0.context(), arg_types, arg_locs)?;
        signature.create(arg_types.py(), &self.0, |ir, block| Some((block.parent_region(ir)?, Some(block))))
    }

    /// Makes a block after this one, with arguments of these types.
    #[pyo3(signature = (*arg_types, arg_locs=None))]
    fn create_after<'py>(&self, arg_types: &Bound<'py, PyTuple>, arg_locs: Locations<'py>) -> PyResult<Self> {
        let signature = Signature::of_tuple(self.0.context(), arg_types, arg_locs)?;
        signature.create(arg_types.py(), &self.0, |ir, block| Some((block.parent_region(ir)?, block.next(ir))))
    }

    /// Moves this block to the end of `region`.
    fn append_to(&self, py: Python<'_>, region: &Region) -> PyResult<()> {
        let target = region.0.within(self.0.context())?;
        self.0.edit(py, |state, block| {
            let target = alive(&state.ir, target)?;
            state.ir.insert_block(block, target, None).map_err(value_error)?;
            target.parent_op(&state.ir).inspect(|&op| self.0.owner.follow(state, op, &region.0.owner));
            Ok(())
        })
    }

    /// Moves an op to the end of this block.
    fn append(&self, py: Python<'_>, operation: &OperationBase) -> PyResult<()> {
        operation.move_to(py, &self.0, |_, block| Ok(ir::Place::End(block)))
    }

    /// The op that holds it.
    #[getter]
    fn owner<'py>(&self, py: Python<'py>) -> MaybeObject<'py> {
        self.region(py)?.owner(py)
    }

    /// The region that holds it.
    #[getter]
    fn region(&self, py: Python<'_>) -> PyResult<Region> {
        Ok(Region(self.0.to(self.0.read(py, |ir, block| block.parent_region(ir))?.ok_or_else(in_no_region)?)))
    }

    /// The arguments.
    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> Object<'py> {
        Slice::whole(py, self.0.to(Source::Arguments(self.0.id)))
    }

    /// Adds an argument after the others.
    fn add_argument<'py>(&self, py: Python<'py>, r#type: &Type, loc: &Location) -> Object<'py> {
        let ty = r#type.0.within(self.0.context())?;
        let loc = loc.0.within(self.0.context())?;
        let value = self.0.change(py, |ir, block| ir.add_argument(block, ty, loc))?;
        Variable { value, is_result: false }.wrap(py, self.0.clone())
    }

    /// Erases an argument, which must have no use.
    fn erase_argument(&self, py: Python<'_>, index: isize) -> PyResult<()> {
        self.0.change(py, |ir, block| {
            let index = position(index, block.arguments(ir).len())?;
            ir.erase_arguments(block, |other| other == index).map_err(value_error)
        })?
    }

    /// The ops.
    #[getter]
    fn operations(&self) -> OperationList {
        OperationList(self.0.clone())
    }

    /// The blocks that its last op branches to.
    #[getter]
    fn successors<'py>(&self, py: Python<'py>) -> Object<'py> {
        Slice::whole(py, self.0.to(Source::Targets(self.0.id)))
    }

    /// The block of each branch that leads here.
    #[getter]
    fn predecessors<'py>(&self, py: Python<'py>) -> Object<'py> {
        Slice::whole(py, self.0.to(Source::Predecessors(self.0.id)))
    }

    fn __iter__(&self, py: Python<'_>) -> PyResult<OperationIterator> {
        self.operations().__iter__(py)
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        let text = self
            .0
            .without_gil(py, |state, block| Ok(block.parent_op(&state.ir).map(|op| state.ir.display(op).block(block))));
        text?.ok_or_else(in_no_region)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        hash(&self.0.id)
    }
}

/// The ops of a block.
#[pyclass(module = "smalti.ir", frozen, sequence)]
pub struct OperationList(Handle<ir::Block>);

#[pymethods]
impl OperationList {
    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        self.0.read(py, |ir, block| block.ops(ir).count())
    }

    fn __bool__(&self, py: Python<'_>) -> PyResult<bool> {
        self.0.read(py, |ir, block| !block.is_empty(ir))
    }

    fn __getitem__<'py>(&self, py: Python<'py>, index: isize) -> Object<'py> {
        OpView::wrap(py, self.0.to(self.0.read(py, |ir, block| item_at(block.ops(ir), index))??))
    }

    fn __iter__(&self, py: Python<'_>) -> PyResult<OperationIterator> {
        let first = self.0.read(py, |ir, block| block.first_op(ir))?;
        Ok(OperationIterator { block: self.0.clone(), next: Mutex::new(first) })
    }

    fn __reversed__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        let ops: Vec<Op> = self.0.read(py, |ir, block| block.ops(ir).rev().collect())?;
        let views = ops.into_iter().map(|op| OpView::wrap(py, self.0.to(op)));
        PyList::new(py, views.collect::<PyResult<Vec<_>>>()?)?.try_iter()
    }
}

/// Goes through a block. The op that it gave last may be erased or moved.
#[pyclass(module = "smalti.ir", frozen)]
pub struct OperationIterator {
    block: Handle<ir::Block>,
    next: Mutex<Option<Op>>,
}

#[pymethods]
impl OperationIterator {
    fn __iter__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    fn __next__<'py>(&self, py: Python<'py>) -> MaybeObject<'py> {
        let current = self.block.context().locked(py, |state| {
            let mut next = lock(&self.next);
            let current = next.map(|op| alive(&state.ir, op)).transpose()?;
            *next = current.and_then(|op| op.next(&state.ir));
            Ok(current)
        })?;
        current.map(|op| OpView::wrap(py, self.block.to(op))).transpose()
    }
}
