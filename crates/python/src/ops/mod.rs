//! Ops: what `Operation` and `OpView` share.

mod attributes;
mod builder;
mod create;
mod inference;
mod memo;
mod print;
mod view;
mod walk;

use std::sync::OnceLock;

pub use builder::OpBuilder;
pub use create::Operation;
pub use memo::Memo;
use pyo3::prelude::*;
use smalti::ir::{self, OpName, Place};
use smalti::{Ir, Op};
pub use view::OpView;

use self::attributes::OpAttributeMap;
use crate::classes::{Id, hash};
use crate::context::Context;
use crate::errors::{mlir_error, runtime_error, value_error};
use crate::graph::{Block, InsertionPoint, Slice, Source, Value, Variable};
use crate::location::Location;
use crate::ownership::{Claimed, Handle, alive};
use crate::{MaybeObject, Object};

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<OperationBase>()?;
    module.add_class::<Operation>()?;
    module.add_class::<OpView>()?;
    module.add_class::<OpAttributeMap>()
}

/// What `Operation` and `OpView` have in common.
#[pyclass(name = "_OperationBase", module = "smalti.ir", frozen, subclass)]
#[derive(Default)]
pub struct OperationBase(OnceLock<Handle<Op>>);

impl OperationBase {
    #[inline]
    pub fn handle(&self) -> PyResult<&Handle<Op>> {
        self.0.get().ok_or_else(|| runtime_error("this OpView has no op yet: its __init__ has not made one"))
    }

    /// Moves this op to the place that `place` finds from `target`.
    pub fn move_to<H: ir::Handle + Send + Sync>(
        &self,
        py: Python<'_>,
        target: &Handle<H>,
        place: impl FnOnce(&Ir, H) -> PyResult<Place>,
    ) -> PyResult<()> {
        let own = self.handle()?;
        own.within(target.context())?;
        target.edit(py, |state, id| {
            let op = alive(&state.ir, own.id)?;
            let place = place(&state.ir, id)?;
            state.ir.insert(op, place).map_err(value_error)?;
            own.owner.follow(state, op, &target.owner);
            Ok(())
        })
    }

    fn slice<'py>(&self, py: Python<'py>, source: fn(Op) -> Source) -> Object<'py> {
        let own = self.handle()?;
        Slice::whole(py, own.to(source(own.id)))
    }
}

/// Verifies `root`. Readers refuse unregistered ops unless they are allowed, but `Operation.create` does not.
pub fn verify(ir: &Ir, root: Op) -> smalti::Result<()> {
    let unregistered = OpName::Unregistered(ir.intern("")).def();
    if !ir.allows_unregistered_dialects()
        && ir.may_contain(unregistered)
        && let Some(op) = root.walk(ir).find(|op| !op.def(ir).is_registered())
    {
        return Err(op.error(ir, "is an unregistered op, and the context does not set allow_unregistered_dialects"));
    }
    ir.verify(root)
}

#[pymethods]
impl OperationBase {
    /// The context that owns it.
    #[getter]
    fn context(&self, py: Python<'_>) -> PyResult<Py<Context>> {
        Ok(self.handle()?.owner.context.clone_ref(py))
    }

    /// The full name, such as `func.call`.
    #[getter]
    fn name(&self, py: Python<'_>) -> PyResult<String> {
        self.handle()?.read(py, |ir, op| op.name(ir).to_owned())
    }

    /// The op as a plain `Operation`.
    #[getter]
    fn operation<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        match slf.is_instance_of::<Operation>() {
            true => Ok(slf.clone().into_any()),
            false => Operation::wrap(slf.py(), slf.get().handle()?.clone()),
        }
    }

    /// The op as an object of the class for its name.
    #[getter]
    fn opview<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        match slf.is_instance_of::<OpView>() {
            true => Ok(slf.clone().into_any()),
            false => OpView::wrap(slf.py(), slf.get().handle()?.clone()),
        }
    }

    /// The attributes, inherent and discardable.
    #[getter]
    fn attributes(&self) -> PyResult<OpAttributeMap> {
        Ok(OpAttributeMap(self.handle()?.clone()))
    }

    /// The values that it uses.
    #[getter]
    fn operands<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.slice(py, Source::Operands)
    }

    /// The uses that it makes.
    #[getter]
    fn op_operands<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.slice(py, Source::Uses)
    }

    /// The values that it defines.
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.slice(py, Source::Results)
    }

    /// The only result.
    #[getter]
    fn result<'py>(&self, py: Python<'py>) -> Object<'py> {
        let own = self.handle()?;
        let value = own.read(py, |ir, op| match op.results(ir) {
            &[only] => Ok(only),
            all => Err(value_error(format_args!("'{}' has {} results, so it has no .result", op.name(ir), all.len()))),
        })??;
        Variable { value, is_result: true }.wrap(py, own.clone())
    }

    /// The regions.
    #[getter]
    fn regions<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.slice(py, Source::Regions)
    }

    /// The blocks that it branches to.
    #[getter]
    fn successors<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.slice(py, Source::Successors)
    }

    /// Where it came from.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> Object<'py> {
        let own = self.handle()?;
        own.read(py, |ir, op| op.loc(ir))?.wrap(own.bound_context(py))
    }

    #[setter]
    fn set_location(&self, py: Python<'_>, loc: &Location) -> PyResult<()> {
        let own = self.handle()?;
        let loc = loc.0.within(own.context())?;
        own.change(py, |ir, op| ir.set_loc(op, loc))
    }

    /// The op that holds it, if there is one.
    #[getter]
    fn parent<'py>(&self, py: Python<'py>) -> MaybeObject<'py> {
        let own = self.handle()?;
        own.read(py, |ir, op| op.parent_op(ir))?.map(|parent| Operation::wrap(py, own.to(parent))).transpose()
    }

    /// Whether it is in a block.
    #[getter]
    pub fn attached(&self, py: Python<'_>) -> PyResult<bool> {
        self.handle()?.read(py, |ir, op| op.parent_block(ir).is_some())
    }

    /// Checks the op and everything in it. Returns true, or raises `MLIRError`.
    fn verify(&self, py: Python<'_>) -> PyResult<bool> {
        let own = self.handle()?;
        let outcome = own.without_gil(py, |state, op| Ok(verify(&state.ir, op)))?;
        outcome.map(|()| true).map_err(|error| mlir_error(own.bound_context(py), "Verification failed", &error))
    }

    /// Moves it to the place after `other`.
    fn move_after(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.move_to(py, other.handle()?, |_, other| Ok(Place::After(other)))
    }

    /// Moves it to the place before `other`.
    fn move_before(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.move_to(py, other.handle()?, |_, other| Ok(Place::Before(other)))
    }

    /// Whether it comes before `other`, which must be in the same block.
    fn is_before_in_block(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        let own = self.handle()?;
        let other = other.handle()?.within(own.context())?;
        own.read(py, |ir, op| match op.parent_block(ir) {
            block @ Some(_) if block == alive(ir, other)?.parent_block(ir) => Ok(op.is_before(ir, other)),
            _ => Err(value_error("the two ops are not in one block")),
        })?
    }

    /// Copies the op and everything in it to `ip`: the current insertion point by default, or no block for `False`.
    #[pyo3(signature = (ip=None))]
    fn clone<'py>(&self, py: Python<'py>, ip: Option<&Bound<'py, PyAny>>) -> Object<'py> {
        let own = self.handle()?;
        let point = InsertionPoint::chosen(py, ip)?;
        let Some(point) = point.as_ref().map(Bound::get) else {
            let copy = own.edit(py, |state, op| {
                let copy = state.ir.clone_op(op);
                Ok(Claimed::new(state, copy))
            })?;
            return OpView::wrap(py, copy.into_handle(own.bound_context(py)));
        };
        point.block.within(own.context())?;
        let copy = own.change(py, |ir, op| {
            let place = point.open_place(ir)?;
            let copy = ir.clone_op(op);
            ir.insert(copy, place).or_else(|error| ir.erase(copy).and(Err(error))).map_err(value_error).map(|()| copy)
        })??;
        OpView::wrap(py, point.block.to(copy))
    }

    /// Takes it out of its block. It keeps its operands and uses.
    fn detach_from_parent<'py>(&self, py: Python<'py>) -> Object<'py> {
        let own = self.handle()?;
        own.edit(py, |state, op| {
            if op.parent_block(&state.ir).is_some() {
                state.ir.detach(op);
                own.owner.claim(state, op);
            }
            Ok(())
        })?;
        OpView::wrap(py, own.clone())
    }

    /// Erases the op and everything in it, none of which may still be used from outside.
    fn erase(&self, py: Python<'_>) -> PyResult<()> {
        self.handle()?.change(py, |ir, op| ir.erase(op))?.map_err(value_error)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> PyResult<u64> {
        Ok(hash(&self.handle()?.id))
    }
}

#[pymethods]
impl Operation {
    /// The block that holds it.
    #[getter]
    fn block(slf: &Bound<'_, Self>) -> PyResult<Block> {
        let own = slf.as_super().get().handle()?;
        let block = own.read(slf.py(), |ir, op| op.parent_block(ir))?;
        Ok(Block(own.to(block.ok_or_else(|| value_error("the op is in no block"))?)))
    }

    /// Makes the op use `with_` wherever it uses `of`.
    fn replace_uses_of_with(slf: &Bound<'_, Self>, of: &Value, with_: &Value) -> PyResult<()> {
        let own = slf.as_super().get().handle()?;
        let old = of.0.within(own.context())?;
        let new = with_.0.within(own.context())?;
        own.change(slf.py(), |ir, op| {
            let old = alive(ir, old)?;
            let new = alive(ir, new)?;
            ir.replace_uses_if(old, new, |_, used| used.op == op);
            Ok(())
        })?
    }
}
