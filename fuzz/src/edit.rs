//! Changes to a module that its custom forms cannot express, made on the IR and written in the generic form.
//!
//! A change to text keeps the types equal that a custom form writes once. These changes reach the valid ops that such a
//! form would print wrongly.

use fastrand::Rng;
use smalti::ir::def::{AttrSlot, Form};
use smalti::ir::{AttrKind, Builder, DYNAMIC, Function, OpState, Place, builtin};
use smalti::{Attr, Ir, Op, Result, Type, Value, arith, func};

use crate::checks::read;

/// Most edits make the module invalid, which is found far sooner here than by a whole check.
const ATTEMPTS: usize = 12;

#[rustfmt::skip]
const ATTRS: &[&str] = &[
    "unit", "true", "false", "0", "1", "-1", "8", "0 : i32", "1 : i32", "-1 : i32", "1 : i16", "1 : i8", "2 : index", "1.5", "1.5 : f32",
    r#""""#, r#""a b""#, r#""private""#, r#""text" : i32"#, "@name", "@outer::@inner", "[]", "[{}]", "[{a.b}]", "[1]", r#"["a"]"#,
    "[true]", "{}", "{a = 1}", "i32", "() -> ()", "array<i64>", "array<i64: 1>", "array<i32>", "array<i32: 1>", "array<i1: true>",
    "dense<1> : tensor<1xi64>", "dense<1> : vector<1xi32>", "dense<> : tensor<0xi64>", "affine_map<(d0) -> (d0)>", "loc(unknown)",
];

/// A valid module that differs from `text` by one edit.
pub fn module(rng: &mut Rng, text: &[u8]) -> Option<String> {
    let (mut ir, original) = read(text).ok()?;
    for _ in 0..ATTEMPTS {
        let module = ir.clone_op(original);
        let is_filler = |op: &Op| op.is::<builtin::UnrealizedConversionCastOp>(&ir) && op.operands(&ir).is_empty();
        let op = rng.choice(module.walk(&ir).skip(1).filter(|op| !is_filler(op)).collect::<Vec<_>>())?;
        let revision = ir.revision();
        if edit(rng, &mut ir, op).is_some() && ir.revision() != revision && ir.verify(module).is_ok() {
            return Some(ir.display(module).generic().to_string());
        }
    }
    None
}

fn edit(rng: &mut Rng, ir: &mut Ir, op: Op) -> Option<()> {
    let block = rng.choice(op.regions(ir).iter().flat_map(|region| region.blocks(ir)).collect::<Vec<_>>());
    let operand = rng.choice(0..op.operands(ir).len());
    match rng.u8(..16) {
        0 => ir.set_attr(op, "fuzz.note", Attr::UNIT),
        1 | 2 => ir.set_property(op, rng.choice(0..op.def(ir).attrs.len())?, None),
        3..7 => {
            let slot = rng.choice(0..op.def(ir).attrs.len())?;
            let value = some_attr(rng, ir, op, &op.def(ir).attrs[slot])?;
            ir.set_property(op, slot, Some(value));
        }
        7 | 8 => {
            let ty = other_type(rng, ir, op.operands(ir)[operand?].ty(ir))?;
            let value = any_value(ir, Place::Before(op), ty).ok()?;
            ir.set_operand(op, operand?, value);
        }
        9 | 10 => {
            let result = *rng.choice(op.results(ir))?;
            retype(rng, ir, result, Place::After(op))?;
        }
        11 => {
            let argument = *rng.choice(block?.arguments(ir))?;
            retype(rng, ir, argument, Place::Start(block?))?;
        }
        12 => ir.erase_operands(op, |index| Some(index) == operand).ok()?,
        13 => {
            let group = rng.choice(0..op.def(ir).operands.len() as u8)?;
            let mut values = op.group(ir, smalti::ir::def::Group::Operand(group)).to_vec();
            values.push(values.first().copied().unwrap_or(op.operands(ir)[operand?]));
            ir.set_group(op, group, &values).ok()?;
        }
        14 => match rng.u8(..3) {
            0 => _ = ir.add_argument(block?, Type::INDEX, op.loc(ir)),
            1 => ir.erase_all(&[], &[block?]).ok()?,
            _ => {
                let ty = op.result_types(ir).next().unwrap_or(Type::I32);
                ir.add_results(op, &[ty]);
            }
        },
        _ => add_caller(rng, ir, Function::of(ir, op)?).ok()?,
    }
    Some(())
}

/// A value for `slot`: a case of its enum, one of [`ATTRS`], or one that stands in the module.
fn some_attr(rng: &mut Rng, ir: &Ir, op: Op, slot: &AttrSlot) -> Option<Attr> {
    if let Some((def, values)) = slot.rule.form.wrapped_enum() {
        let case = ir.wrapping_int(values.storage, rng.choice(values.cases)?.1);
        return def.make_attr(ir, &mut [Some(case)]).ok();
    }
    if let Form::Enum(values) = slot.rule.form {
        return Some(ir.wrapping_int(values.storage, rng.choice(values.cases)?.1));
    }
    let root = op.ancestors(ir).last().unwrap_or(op);
    let mut choices: Vec<Attr> = root.walk(ir).flat_map(|op| op.properties(ir)).flatten().copied().collect();
    choices.extend(ATTRS.iter().filter_map(|text| ir.parse_attr(text).ok()));
    choices.retain(|&attr| slot.rule.accepts(ir, attr));
    let chosen = rng.choice(choices)?;
    let AttrKind::Dialect { def, params } = chosen.kind(ir) else { return Some(chosen) };
    // Bytecode and the API can set any parameter, whether or not the attribute's text has room for it.
    let mut params = params.to_vec();
    let index = rng.choice(0..params.len())?;
    params[index] = if rng.bool() { None } else { some_attr(rng, ir, op, &def.params[index]) };
    Some(def.make_attr(ir, &mut params).unwrap_or(chosen))
}

/// Mostly a type that is compatible with `ty`, as many verifiers allow.
fn other_type(rng: &mut Rng, ir: &Ir, ty: Type) -> Option<Type> {
    let element = *rng.choice(&[Type::I1, Type::I16, Type::I32, Type::I64, Type::INDEX, Type::F16, Type::F32])?;
    let Some(shape) = ty.shape(ir) else { return Some(element) };
    let mut shape = shape.to_vec();
    Some(match rng.u8(..4) {
        0 => ty.with_element(ir, element),
        1 => ir.unranked_tensor(ty.element(ir)),
        _ => {
            let dim = rng.choice(0..shape.len())?;
            shape[dim] = if shape[dim] == DYNAMIC { 4 } else { DYNAMIC };
            ty.with_shape(ir, &shape)
        }
    })
}

/// Makes a value of the type `ty` at `place`, of which nothing else is known.
pub fn any_value(ir: &mut Ir, place: Place, ty: Type) -> Result<Value> {
    let mut state = OpState::of::<builtin::UnrealizedConversionCastOp>(smalti::Loc::UNKNOWN);
    state.result_types.push(ty);
    let cast = ir.create_op(state)?;
    ir.insert(cast, place)?;
    Ok(cast.results(ir)[0])
}

/// Changes the type of `value`. Its users get a value of the old type, made at `place`.
fn retype(rng: &mut Rng, ir: &mut Ir, value: Value, place: Place) -> Option<()> {
    let old = value.ty(ir);
    let stand_in = any_value(ir, place, old).ok()?;
    ir.replace_all_uses(value, stand_in);
    ir.set_type(value, other_type(rng, ir, old)?);
    Some(())
}

/// Calls `callee` with constants and with values that have no attributes, which gives `inline` and `sccp` work.
fn add_caller(rng: &mut Rng, ir: &mut Ir, callee: Function) -> Result<()> {
    let (inputs, outputs) = (callee.inputs(ir).to_vec(), callee.outputs(ir).to_vec());
    let name = callee.name(ir);
    ir.set_attr(callee, "sym_visibility", ir.string("private"));
    let body = |b: &mut Builder<'_>, arguments: &[Value]| {
        let mut state = OpState::of::<func::CallOp>(smalti::Loc::UNKNOWN);
        state.set_attr(b, "callee", b.symbol(name));
        state.result_types.extend(outputs);
        for &argument in arguments {
            let constant = rng.bool().then(|| arith::constant_of(b, rng.i64(-1..4), argument.ty(b)).ok());
            state.operands.push(constant.flatten().unwrap_or(argument));
        }
        Ok(b.create(state)?.results(b).to_vec())
    };
    func::define_with(&mut Builder::at(ir, Place::After(*callee)), "fuzz_caller", &inputs[..], body).map(drop)
}
