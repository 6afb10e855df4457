//! Giving each op its operands in the layouts that it needs, by conversion or by rematerialization.
//!
//! The op of a value without an assigned layout is only a template. Its users get copies of it, and it is pruned later.

use hashbrown::HashMap;
use smalti_ir::{Attr, Builder, Ir, Op, Place, Result, Traits, Use, Value, limits};
use smalti_triton::ttg;

use super::{Propagation, has_tensor};
use crate::analysis::links;
use crate::edit::{before, convert, copy_with, retype};
use crate::kind::Kind;
use crate::tensors::{is_tensor, layout, result, total_bytes, with_layout};

pub fn rewrite(ir: &mut Ir, propagation: &Propagation) -> Result<()> {
    for (&value, assigned) in &propagation.assigned.0 {
        ir.set_type(value, with_layout(ir, value.ty(ir), assigned.layout));
    }
    let mut rewriter = Rewriter { propagation, versions: HashMap::new(), originals: HashMap::new() };
    for &op in &propagation.ops {
        for (Use { op: user, index }, wanted) in required_layouts(ir, propagation, op)? {
            let old = user.operands(ir)[index];
            let new = match ttg::DotOperandAttr::cast(ir, wanted) {
                Some(_) => rewriter.dot_operand(ir, old, wanted, user),
                None => rewriter.version(ir, old, wanted),
            };
            let new = new.map_err(|error| user.blame(ir, error))?;
            debug_assert_eq!(layout(ir, new), Some(wanted));
            ir.set_operand(user, index, new);
        }
    }
    Ok(())
}

/// The layout for each tensor that `op` takes, or that it hands on if it is a loop or a conditional.
fn required_layouts(ir: &Ir, propagation: &Propagation, op: Op) -> Result<Vec<(Use, Attr)>> {
    if let Some(layouts) = propagation.anchors.operand_layouts(op) {
        return Ok(layouts.map(|(index, layout)| (Use { op, index }, layout)).collect());
    }
    let mut required = Vec::new();
    if links::is_control(ir, op) {
        for link in links::of(ir, op) {
            if let Some(layout) = layout(ir, link.outputs[0]) {
                required.extend(link.inputs.iter().map(|&input| (input, layout)));
            }
        }
        return Ok(required);
    }

    let assigned = propagation.assigned.heaviest(op.results(ir)).map(|candidate| candidate.layout);
    let is_template = assigned.is_none() && has_tensor(ir, op.results(ir));
    if !is_template && has_tensor(ir, op.operands(ir)) {
        let layout = propagation.layouts_for(ir, op, assigned)?.operands;
        let indices = (0..op.operands(ir).len()).filter(|&index| is_tensor(ir, op.operands(ir)[index]));
        required.extend(indices.map(|index| (Use { op, index }, layout)));
    }
    Ok(required)
}

struct Rewriter<'a> {
    propagation: &'a Propagation,
    /// The versions in other layouts that have been made of each original value.
    versions: HashMap<(Value, Attr), Value>,
    /// The other way round. An op that is copied may already have been given versions as its operands.
    originals: HashMap<Value, Value>,
}

impl Rewriter<'_> {
    fn original(&self, value: Value) -> Value {
        self.originals.get(&value).copied().unwrap_or(value)
    }

    fn assigned(&self, value: Value) -> Option<Attr> {
        self.propagation.assigned.get(value).map(|candidate| candidate.layout)
    }

    fn record(&mut self, original: Value, layout: Attr, version: Value) {
        self.versions.insert((original, layout), version);
        self.originals.insert(version, original);
    }

    /// `value` in `layout`. It is made right after `value` itself, and so can serve all users of that.
    fn version(&mut self, ir: &mut Ir, value: Value, layout: Attr) -> Result<Value> {
        let value = self.original(value);
        let assigned = self.assigned(value);
        if assigned == Some(layout) {
            return Ok(value);
        }
        if let Some(&known) = self.versions.get(&(value, layout)) {
            return Ok(known);
        }
        let source = match value.defining_op(ir) {
            Some(op) if assigned.is_none() || is_widening(ir, op) => {
                self.rematerialize(ir, op, layout)?.results(ir)[value.position(ir)]
            }
            _ => value,
        };
        // Even a rematerialized op may be unable to give this layout. If it can, nothing is converted here.
        let place = Place::after_value(ir, source);
        let loc = source.loc(ir);
        let version = convert(&mut Builder::at(ir, place).with_loc(loc).unchecked(), source, layout)?;
        self.record(value, layout, version);
        Ok(version)
    }

    /// A copy of `op`, with results in the `wanted` layout if it can give that.
    fn rematerialize(&mut self, ir: &mut Ir, op: Op, wanted: Attr) -> Result<Op> {
        let layouts = self.propagation.layouts_for(ir, op, Some(wanted))?;
        let mut operands = op.operands(ir).to_vec();
        for operand in &mut operands {
            if is_tensor(ir, *operand) {
                *operand = limits::with_stack(|| self.version(ir, *operand, layouts.operands))?;
            }
        }
        let copy = copy_in_layout(ir, op, &operands, layouts.results, Place::After(op))?;
        for (&original, &version) in op.results(ir).iter().zip(copy.results(ir)) {
            self.record(original, layouts.results, version);
        }
        Ok(copy)
    }

    /// Like [`version`](Self::version), but a conversion comes just before `user`, since an operand of a dot takes many
    /// registers.
    fn dot_operand(&mut self, ir: &mut Ir, value: Value, layout: Attr, user: Op) -> Result<Value> {
        let value = self.original(value);
        let Some(assigned) = self.assigned(value) else { return self.version(ir, value, layout) };
        if assigned == layout {
            return Ok(value);
        }
        match value.defining_op(ir) {
            Some(op) if op.has(ir, Traits::ELEMENTWISE) && is_widening(ir, op) => {
                let narrow = self.dot_operand(ir, op.operands(ir)[0], layout, user)?;
                let copy = copy_in_layout(ir, op, &[narrow], layout, Place::Before(user))?;
                Ok(result(ir, copy))
            }
            _ => convert(&mut before(ir, user), value, layout),
        }
    }
}

/// Whether converting the operand of `op` moves less than converting its result.
fn is_widening(ir: &Ir, op: Op) -> bool {
    match Kind::of(ir, op) {
        Kind::ExpandDims => true,
        Kind::Broadcast | Kind::FpToFp | Kind::Extf | Kind::Extsi | Kind::Extui | Kind::Sitofp | Kind::Uitofp => {
            total_bytes(ir, op.operands(ir)[0]) < total_bytes(ir, result(ir, op))
        }
        _ => false,
    }
}

fn copy_in_layout(ir: &mut Ir, op: Op, operands: &[Value], layout: Attr, place: Place) -> Result<Op> {
    let copy = copy_with(ir, op, operands, place)?;
    for value in copy.results(ir).to_vec() {
        retype(ir, copy, value, with_layout(ir, value.ty(ir), layout))?;
    }
    Ok(copy)
}
