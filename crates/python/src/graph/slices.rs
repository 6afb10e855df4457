//! The operands, results, regions and successors of an op, and the arguments and neighbours of a block, as sequences.
//!
//! A sequence keeps the positions that it was made with, and reads what is at them when it is asked.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PySlice};
use smalti::{Ir, Op, ir};

use super::blocks::Region;
use super::values::OpOperand;
use super::{Block, Variable, operand};
use crate::arguments::for_each;
use crate::classes::Id;
use crate::errors::position;
use crate::ops::OpView;
use crate::ownership::{Handle, alive};
use crate::{Object, Objects};

/// A list in the IR.
#[derive(Clone, Copy)]
pub enum Source {
    Operands(Op),
    Uses(Op),
    Results(Op),
    Regions(Op),
    Successors(Op),
    Arguments(ir::Block),
    Targets(ir::Block),
    Predecessors(ir::Block),
}

enum Item {
    Value(Variable),
    Use(Op, usize),
    Region(ir::Region),
    Block(ir::Block),
}

impl Source {
    fn len(self, ir: &Ir) -> PyResult<usize> {
        Ok(match self {
            Self::Operands(op) | Self::Uses(op) => alive(ir, op)?.operands(ir).len(),
            Self::Results(op) => alive(ir, op)?.results(ir).len(),
            Self::Regions(op) => alive(ir, op)?.regions(ir).len(),
            Self::Successors(op) => alive(ir, op)?.successors(ir).len(),
            Self::Arguments(block) => alive(ir, block)?.arguments(ir).len(),
            Self::Targets(block) => alive(ir, block)?.successors(ir).len(),
            Self::Predecessors(block) => alive(ir, block)?.predecessors(ir).count(),
        })
    }

    fn get(self, ir: &Ir, index: isize) -> PyResult<Item> {
        let index = position(index, self.len(ir)?)?;
        Ok(match self {
            Self::Operands(op) => Item::Value(Variable::of(ir, op.operands(ir)[index])),
            Self::Uses(op) => Item::Use(op, index),
            Self::Results(op) => Item::Value(Variable::of(ir, op.results(ir)[index])),
            Self::Regions(op) => Item::Region(op.regions(ir)[index]),
            Self::Successors(op) => Item::Block(op.successors(ir)[index]),
            Self::Arguments(block) => Item::Value(Variable::of(ir, block.arguments(ir)[index])),
            Self::Targets(block) => Item::Block(block.successors(ir)[index]),
            Self::Predecessors(block) => Item::Block(block.predecessors(ir).nth(index).expect("the index was checked")),
        })
    }
}

/// What the sequences of an op or block have in common.
#[pyclass(name = "_Slice", module = "smalti.ir", frozen, sequence, subclass, generic)]
pub struct Slice {
    source: Handle<Source>,
    start: isize,
    step: isize,
    length: usize,
}

macro_rules! slice_classes {
    ($($(#[$doc:meta])* $name:ident $source:ident;)*) => {
        $(
            $(#[$doc])*
            #[pyclass(module = "smalti.ir", frozen, extends = Slice)]
            pub struct $name;
        )*

        pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_class::<$name>()?;)*
            module.add_class::<Slice>()
        }

        impl Slice {
            fn wrap(self, py: Python<'_>) -> Object<'_> {
                Ok(match self.source.id {
                    $(Source::$source(_) => Bound::new(py, PyClassInitializer::from(self).add_subclass($name))?.into_any(),)*
                })
            }
        }
    };
}

slice_classes! {
    /// The values that an op uses.
    OpOperandList Operands;
    /// The uses that an op makes.
    OpOperands Uses;
    /// The results of an op.
    OpResultList Results;
    /// The regions of an op.
    RegionSequence Regions;
    /// The blocks that an op branches to.
    OpSuccessors Successors;
    /// The arguments of a block.
    BlockArgumentList Arguments;
    /// The blocks that a block branches to.
    BlockSuccessors Targets;
    /// The blocks that branch to a block.
    BlockPredecessors Predecessors;
}

impl Slice {
    pub fn whole(py: Python<'_>, source: Handle<Source>) -> Object<'_> {
        let length = source.context().locked(py, |state| source.id.len(&state.ir))?;
        Self::part(py, source, 0..length)
    }

    pub fn part(py: Python<'_>, source: Handle<Source>, range: Range<usize>) -> Object<'_> {
        Self { source, start: range.start as isize, step: 1, length: range.len() }.wrap(py)
    }

    /// The item at `index` of the whole list.
    pub fn item<'py>(py: Python<'py>, source: &Handle<Source>, index: isize) -> Object<'py> {
        Self::wrap_item(py, source, source.context().locked(py, |state| source.id.get(&state.ir, index))?)
    }

    fn wrap_item<'py>(py: Python<'py>, source: &Handle<Source>, item: Item) -> Object<'py> {
        Ok(match item {
            Item::Value(variable) => variable.wrap(py, source.clone())?,
            Item::Use(op, index) => Bound::new(py, OpOperand(source.to(op), index))?.into_any(),
            Item::Region(region) => Bound::new(py, Region(source.to(region)))?.into_any(),
            Item::Block(block) => Bound::new(py, Block(source.to(block)))?.into_any(),
        })
    }

    /// Where Python's `index` lies in the whole list.
    fn place(&self, index: isize) -> PyResult<isize> {
        Ok(self.start + position(index, self.length)? as isize * self.step)
    }

    fn read<T>(&self, py: Python<'_>, convert: impl Fn(&Ir, Item) -> T) -> PyResult<Vec<T>> {
        self.source.context().locked(py, |state| {
            let item = |index| Ok(convert(&state.ir, self.source.id.get(&state.ir, self.place(index)?)?));
            (0..self.length as isize).map(item).collect()
        })
    }

    fn items<'py>(&self, py: Python<'py>) -> Objects<'py> {
        self.read(py, |_, item| item)?.into_iter().map(|item| Self::wrap_item(py, &self.source, item)).collect()
    }

    fn types<'py>(&self, py: Python<'py>) -> Objects<'py> {
        let types = self.read(py, |ir, item| if let Item::Value(it) = item { Some(it.value.ty(ir)) } else { None })?;
        types.into_iter().flatten().map(|ty| ty.wrap(self.source.bound_context(py))).collect()
    }

    /// The op whose list this is.
    fn op(&self) -> Handle<Op> {
        let (Source::Operands(op) | Source::Results(op) | Source::Successors(op)) = self.source.id else {
            unreachable!("the class tells the source");
        };
        self.source.to(op)
    }
}

#[pymethods]
impl Slice {
    fn __len__(&self) -> usize {
        self.length
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> Object<'py> {
        let Ok(slice) = key.cast::<PySlice>() else {
            return Self::item(key.py(), &self.source, self.place(key.extract()?)?);
        };
        let chosen = slice.indices(self.length as isize)?;
        // The step of a single item may be any number, and is never used.
        let step = if chosen.slicelength > 1 { chosen.step * self.step } else { 1 };
        let start = self.start + chosen.start * self.step;
        Self { source: self.source.clone(), start, step, length: chosen.slicelength }.wrap(key.py())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.items(py)?)?.try_iter()
    }

    fn __add__<'py>(&self, other: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let all = PyList::new(other.py(), self.items(other.py())?)?;
        for_each(other, |item| all.append(item)).map(|()| all)
    }
}

#[pymethods]
impl OpOperandList {
    fn __setitem__(slf: &Bound<'_, Self>, index: isize, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let own = slf.as_super().get();
        let index = own.place(index)?;
        let value = operand(own.source.context(), value)?;
        own.op().change(slf.py(), |ir, op| {
            let index = position(index, op.operands(ir).len())?;
            let value = alive(ir, value)?;
            ir.set_operand(op, index, value);
            Ok(())
        })?
    }
}

#[pymethods]
impl OpSuccessors {
    fn __setitem__(slf: &Bound<'_, Self>, index: isize, block: &Block) -> PyResult<()> {
        let own = slf.as_super().get();
        let index = own.place(index)?;
        let block = block.0.within(own.source.context())?;
        own.op().change(slf.py(), |ir, op| {
            let mut successors = op.successors(ir).to_vec();
            successors[position(index, op.successors(ir).len())?] = alive(ir, block)?;
            ir.set_successors(op, &successors);
            Ok(())
        })?
    }
}

#[pymethods]
impl OpResultList {
    /// The type of each.
    #[getter]
    fn types<'py>(slf: &Bound<'py, Self>) -> Objects<'py> {
        slf.as_super().get().types(slf.py())
    }

    /// The op.
    #[getter]
    fn owner<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        OpView::wrap(slf.py(), slf.as_super().get().op())
    }
}

#[pymethods]
impl BlockArgumentList {
    /// The type of each.
    #[getter]
    fn types<'py>(slf: &Bound<'py, Self>) -> Objects<'py> {
        slf.as_super().get().types(slf.py())
    }
}
