//! Making ops. As in MLIR, an op is checked when it is verified, and here only as far as inference needs.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use smalti::builtin::ModuleOp;
use smalti::ir::{OpName, OpState, ParseOptions};
use smalti::{Ir, Op, ir};

use super::memo::Inputs;
use super::{OpView, OperationBase};
use crate::Object;
use crate::arguments::{Items, modest, text_bytes};
use crate::attrs::{check_kind, named_attrs};
use crate::classes::ids_within;
use crate::context::{Context, known_dialect};
use crate::errors::{mlir_error, value_error};
use crate::graph::{Block, InsertionPoint, Module, push_operands};
use crate::ownership::{Claimed, Handle, alive};
use crate::scope::{MaybeContext, MaybeLocation, context_or_current, location_or_current};
use crate::types::Type;

/// An op of any kind. `opview` gives it the accessors of its kind.
#[pyclass(module = "smalti.ir", frozen, extends = OperationBase)]
pub struct Operation;

/// A new op.
pub struct Created {
    pub op: Handle<Op>,
    pub result_count: usize,
    pub first_result: Option<ir::Value>,
}

/// Makes the op of `state`, with empty regions, at `point` or in no block.
#[inline]
pub fn create(
    context: &Bound<'_, Context>,
    state: &mut OpState,
    region_count: usize,
    infers: bool,
    point: Option<&InsertionPoint>,
) -> PyResult<Created> {
    point.map(|point| point.block.within(context.get())).transpose()?;
    let made = context.get().locked(context.py(), |locked| {
        let ir = &mut locked.ir;
        let place = point.map(|point| point.open_place(ir)).transpose()?;
        state.operands.iter().try_for_each(|&value| alive(ir, value).map(drop))?;
        state.successors.iter().try_for_each(|&block| alive(ir, block).map(drop))?;
        for _ in 0..region_count {
            state.regions.push(ir.create_region());
        }
        let inputs = if infers { Inputs::of(ir, state) } else { None };
        let known = inputs.as_ref().and_then(|inputs| locked.inferred.get(inputs));
        known.inspect(|&ty| state.result_types.push(ty));
        let op = ir.create_op_from(state).map_err(value_error)?;
        if let Err(error) = complete(ir, op, infers && known.is_none(), place) {
            return Ok(ir.erase(op).and(Err(error)));
        }
        if let (Some(inputs), None, [result]) = (inputs, known, op.results(ir)) {
            locked.inferred.insert(inputs, result.ty(ir));
        }
        let results = (op.results(ir).len(), op.results(ir).first().copied());
        Ok(Ok((op, results, place.is_none().then(|| Claimed::new(locked, op)))))
    })?;
    let (op, (result_count, first_result), claimed) =
        made.map_err(|error| mlir_error(context, "Operation creation failed", &error))?;
    let op = match (point, claimed) {
        (Some(point), _) => point.block.to(op),
        (None, claimed) => claimed.expect("an op without a place is claimed").into_handle(context),
    };
    Ok(Created { op, result_count, first_result })
}

#[inline]
fn complete(ir: &mut Ir, op: Op, infers: bool, place: Option<ir::Place>) -> smalti::Result<()> {
    place.map_or(Ok(()), |place| ir.insert(op, place))?;
    if infers {
        let types = super::inference::result_types(ir, op)?;
        ir.add_results(op, &types);
    }
    Ok(())
}

/// An op of a dialect that the context lacks is still known, unless the context asks for unregistered ops.
fn op_name(cx: &ir::Context, name: &str) -> OpName {
    let known = || known_dialect(name.split_once('.')?.0)?.op(name).filter(|_| !cx.allows_unregistered_dialects());
    cx.op_def(name).or_else(known).map_or_else(|| OpName::Unregistered(cx.intern(name)), OpName::Registered)
}

/// Reads one op, which need not be a module.
fn read_op(ir: &mut Ir, bytes: &[u8], file: &str) -> smalti::Result<Op> {
    let mut options = ParseOptions::file(file);
    options.verify = false;
    let mut op = smalti::read_verbatim(ir, bytes, &options)?;
    let is_wrapper = op.is::<ModuleOp>(ir) && op.loc(ir).file_range(ir).is_some_and(|range| range.line == 0);
    if is_wrapper && op.text_position(ir).is_none() && !smalti::bytecode::is_bytecode(bytes) {
        let wrapper = op;
        let inside = op.children(ir).collect::<Vec<_>>();
        let [only] = inside[..] else {
            return ir.erase(wrapper).and(Err(ir::error!("expected one op, but found {}", inside.len())));
        };
        ir.detach(only);
        op = ir.erase(wrapper).map(|()| only)?;
    }
    ir.verify(op).map(|()| op).or_else(|error| ir.erase(op).and(Err(error)))
}

impl Operation {
    pub fn wrap(py: Python<'_>, op: Handle<Op>) -> Object<'_> {
        Ok(Bound::new(py, PyClassInitializer::from(OperationBase(op.into())).add_subclass(Self))?.into_any())
    }
}

#[pymethods]
impl Operation {
    /// Makes an op at `ip`: the current insertion point by default, or no block for `False`.
    #[staticmethod]
    #[pyo3(signature = (
        name, results=None, operands=None, attributes=None, successors=None, regions=0, loc=None, ip=None, infer_type=false,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are jaxlib's")]
    fn create<'py>(
        py: Python<'py>,
        name: &str,
        results: Option<Items<Bound<'py, Type>>>,
        operands: Option<&Bound<'py, PyAny>>,
        attributes: Option<&Bound<'py, PyDict>>,
        successors: Option<Items<Bound<'py, Block>>>,
        regions: usize,
        loc: MaybeLocation<'py>,
        ip: Option<&Bound<'py, PyAny>>,
        infer_type: bool,
    ) -> Object<'py> {
        let location = location_or_current(py, loc)?;
        let context = location.get().0.context.bind(py);
        let cx = context.get();
        let mut state = OpState::new(op_name(cx, name), location.get().0.id);
        let def = state.name.def();
        state.result_types = ids_within(cx, &results.unwrap_or_default())?;
        operands.map(|operands| push_operands(cx, operands, &mut state.operands)).transpose()?;
        for entry in attributes.map(|attributes| named_attrs(cx, attributes)).transpose()?.unwrap_or_default() {
            def.slot(entry.name.as_str(cx)).map(|slot| check_kind(cx, &def.attrs[slot], entry.value)).transpose()?;
            state.attributes.push(entry);
        }
        for block in successors.unwrap_or_default().iter() {
            state.successors.push(block.get().0.within(cx)?);
        }
        let infers = infer_type && state.result_types.is_empty() && def.infers_results();
        let point = InsertionPoint::chosen(py, ip)?;
        Self::wrap(
            py,
            create(context, &mut state, modest(regions, "regions")?, infers, point.as_ref().map(Bound::get))?.op,
        )
    }

    /// Reads and verifies one op from text or bytecode.
    #[staticmethod]
    #[pyo3(signature = (source, *, source_name="", context=None))]
    pub fn parse<'py>(source: &Bound<'py, PyAny>, source_name: &str, context: MaybeContext<'py>) -> Object<'py> {
        let bytes = text_bytes(source)?;
        let file = if source_name.is_empty() { "-" } else { source_name };
        let context = context_or_current(source.py(), context)?;
        OpView::wrap(
            source.py(),
            Module::read(&context, "Unable to parse operation assembly", |ir| read_op(ir, bytes, file))?,
        )
    }
}
