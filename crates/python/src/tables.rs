//! The definitions of the dialects as plain Python data, from which `smalti.dialects` makes its modules.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use smalti::Attr;
use smalti::ir::def::{Arity, AttrSlot, Form, OpDef, ParamDef, ValueDef};
use smalti::ir::{self, AttrKind, TypeKind};

use crate::arguments::Items;
use crate::attrs::{self, Attribute};
use crate::classes::Id;
use crate::context::{Context, EVERYTHING, required_dialect};
use crate::errors::{mlir_error, position, type_error, value_error};
use crate::scope::{MaybeContext, context_or_current};
use crate::types::Type;
use crate::{MaybeObject, Object};

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dialect_names, module)?)?;
    module.add_function(wrap_pyfunction!(describe_dialect, module)?)?;
    module.add_function(wrap_pyfunction!(describe_op, module)?)?;
    module.add_function(wrap_pyfunction!(describe_parameters, module)?)?;
    module.add_function(wrap_pyfunction!(make_parameterized, module)?)?;
    module.add_function(wrap_pyfunction!(definition_of, module)?)?;
    module.add_function(wrap_pyfunction!(parameter, module)?)
}

pub fn op_def(name: &str) -> PyResult<&'static OpDef> {
    let dialect = required_dialect(name.split_once('.').map_or(name, |(dialect, _)| dialect))?;
    dialect.op(name).ok_or_else(|| value_error(format_args!("there is no op '{name}'")))
}

/// The definition of `#dialect.mnemonic` or `!dialect.mnemonic`.
fn param_def(name: &str) -> PyResult<&'static ParamDef> {
    let unknown = || value_error(format_args!("there is no attribute or type '{name}'"));
    let (dialect, mnemonic) = name.trim_start_matches(['#', '!']).split_once('.').ok_or_else(unknown)?;
    let dialect = required_dialect(dialect)?;
    if name.starts_with('!') { dialect.ty(mnemonic) } else { dialect.attr(mnemonic) }.ok_or_else(unknown)
}

/// The names of all dialects.
#[pyfunction]
fn dialect_names() -> Vec<&'static str> {
    ["builtin"].into_iter().chain(EVERYTHING.dialects().iter().map(|dialect| dialect.name)).collect()
}

/// The summary of a dialect, and the names of its ops, attributes, types and enums.
#[pyfunction]
fn describe_dialect<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyDict>> {
    let dialect = required_dialect(name)?;
    let description = PyDict::new(py);
    description.set_item("summary", dialect.summary)?;
    description.set_item("ops", dialect.ops.iter().map(|op| op.name).collect::<Vec<_>>())?;
    let parameterized = dialect.attrs.iter().chain(dialect.types).map(|def| (def.to_string(), def.name, def.summary));
    description.set_item("parameterized", parameterized.collect::<Vec<_>>())?;
    let enums = dialect.enums.iter().map(|def| (def.name, def.summary, def.cases, def.separator));
    description.set_item("enums", enums.collect::<Vec<_>>())?;
    Ok(description)
}

/// The name, arity, summary and form of a member of a definition.
type Member = (&'static str, &'static str, &'static str, &'static str);

fn arity_name(arity: Arity) -> &'static str {
    match arity {
        Arity::One => "one",
        Arity::Optional => "optional",
        Arity::Many => "many",
    }
}

/// The class of an attribute of this form.
fn class_name(form: Form) -> &'static str {
    match form {
        Form::Unit => "UnitAttr",
        Form::Int(ir::Type::I1) => "BoolAttr",
        Form::Int(_) | Form::Enum(_) => "IntegerAttr",
        Form::Float(_) => "FloatAttr",
        Form::Str | Form::SymbolName | Form::Keyword => "StringAttr",
        Form::FlatSymbol => "FlatSymbolRefAttr",
        Form::Type => "TypeAttr",
        Form::Dict => "DictAttr",
        Form::Array(_) | Form::List(_) => "ArrayAttr",
        Form::Ints | Form::DenseArray(ir::Type::I64) => "DenseI64ArrayAttr",
        Form::DenseArray(ir::Type::I32) => "DenseI32ArrayAttr",
        Form::DenseArray(ir::Type::I1) => "DenseBoolArrayAttr",
        Form::AffineMap => "AffineMapAttr",
        _ => "Attribute",
    }
}

fn slots(slots: &[AttrSlot]) -> Vec<Member> {
    let arity = |slot: &AttrSlot| match (slot.optional || slot.rule.form == Form::Unit, slot.default) {
        (true, _) => "optional",
        (false, Some(_)) => "default",
        (false, None) => "one",
    };
    slots.iter().map(|slot| (slot.name, arity(slot), slot.rule.summary, class_name(slot.rule.form))).collect()
}

/// The summary of an op, its members by role, and whether its result types can be inferred.
#[pyfunction]
fn describe_op<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyDict>> {
    let def = op_def(name)?;
    let description = PyDict::new(py);
    let values = |groups: &[ValueDef]| -> Vec<Member> {
        groups.iter().map(|group| (group.name, arity_name(group.arity), group.rule.summary, "")).collect()
    };
    let regions: Vec<Member> = def.regions.iter().map(|it| (it.name, arity_name(it.arity), "a region", "")).collect();
    let blocks: Vec<Member> = def.successors.iter().map(|it| (it.name, arity_name(it.arity), "a block", "")).collect();
    description.set_item("summary", def.summary)?;
    description.set_item("infers", def.infers_results())?;
    description.set_item("operand", values(def.operands))?;
    description.set_item("attribute", slots(def.attrs))?;
    description.set_item("result", values(def.results))?;
    description.set_item("region", regions)?;
    description.set_item("successor", blocks)?;
    Ok(description)
}

/// The parameters of a dialect's attribute or type.
#[pyfunction]
fn describe_parameters(name: &str) -> PyResult<Vec<Member>> {
    Ok(slots(param_def(name)?.params))
}

/// The attribute or type of this name, from a plain value or an attribute for each parameter.
#[pyfunction]
fn make_parameterized<'py>(
    py: Python<'py>,
    name: &str,
    values: Items<Bound<'py, PyAny>>,
    context: MaybeContext<'py>,
) -> Object<'py> {
    let def = param_def(name)?;
    let context = context_or_current(py, context)?;
    if values.len() != def.params.len() {
        return Err(value_error(format_args!("{def} takes {} parameters, not {}", def.params.len(), values.len())));
    }
    let params =
        def.params.iter().zip(values.iter()).map(|(slot, value)| attrs::from_python(context.get(), slot, value));
    let mut params = params.collect::<PyResult<Vec<_>>>()?;
    let made = crate::errors::contained(|| Ok(def.make_normal(context.get(), &mut params)))?;
    let what = if def.is_type { "Invalid type" } else { "Invalid attribute" };
    let attr = made.map_err(|error| mlir_error(&context, what, &error))?;
    attr.as_type(context.get()).map_or_else(|| attr.wrap(&context), |ty| ty.wrap(&context))
}

type Parts<'a, 'py> = (&'a Bound<'py, Context>, &'static ParamDef, &'a [Option<Attr>]);

/// The context, definition and parameters of `object`, if it is a dialect's attribute or type.
fn parts<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<Parts<'a, 'py>> {
    if let Ok(Type(ty)) = object.cast().map(Bound::get) {
        let TypeKind::Dialect { def, params } = ty.id.kind(ty.cx()) else { return None };
        return Some((ty.context.bind(object.py()), def, params));
    }
    let Attribute(attr) = object.cast().ok()?.get();
    let AttrKind::Dialect { def, params } = attr.id.kind(attr.cx()) else { return None };
    Some((attr.context.bind(object.py()), def, params))
}

/// `#dialect.mnemonic` or `!dialect.mnemonic`, if `object` is a dialect's attribute or type.
#[pyfunction]
fn definition_of(object: &Bound<'_, PyAny>) -> Option<String> {
    parts(object).map(|(_, def, _)| def.to_string())
}

/// A parameter of a dialect's attribute or type: its plain value, or with `raw` the attribute that stores it.
#[pyfunction]
#[pyo3(signature = (object, index, raw=false))]
fn parameter<'py>(object: &Bound<'py, PyAny>, index: isize, raw: bool) -> MaybeObject<'py> {
    let (context, def, params) = parts(object).ok_or_else(|| type_error("a dialect's attribute or type", object))?;
    let index = position(index, params.len())?;
    let form = if raw { Form::Any } else { def.params[index].rule.form };
    params[index].map(|attr| attrs::to_python(context, form, attr)).transpose()
}
