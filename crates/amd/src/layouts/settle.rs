//! Spreading the layouts of anchors, so that few conversions remain.
//!
//! All conversions are taken out first. A value that depends on an anchor is then given a home: the layout of the
//! heaviest anchor that reaches it. The others, such as addresses and masks, float: they are computed anew in each layout
//! in which they are needed.

use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Op, Place, Result, Traits, Value, effects, limits};
use smalti_triton::ttg;

use super::default_layout;
use super::operands::is_scale;
use super::rules::{self, backward, forward, is_matrix};
use crate::analysis::access::{Access, Kind};
use crate::analysis::links;
use crate::prepare::prune;
use crate::target::Workgroup;
use crate::tensors::{self, count, is_tensor, retype, with_layout};

#[derive(Clone, Copy)]
struct Claim {
    layout: Attr,
    /// Whether it comes from a matrix instruction, and the size of the tensor that it was chosen for.
    weight: (bool, i64),
}

#[derive(Default)]
struct Claims(HashMap<Value, Claim>);

impl Claims {
    /// Tells whether `claim` is the heaviest so far.
    fn offer(&mut self, value: Value, claim: Claim) -> bool {
        let wins = self.0.get(&value).is_none_or(|old| old.weight < claim.weight);
        wins.then(|| self.0.insert(value, claim)).is_some()
    }

    /// The first among equals.
    fn heaviest(&self, values: impl Iterator<Item = Value>) -> Option<Claim> {
        values.filter_map(|value| self.0.get(&value).copied()).reduce(|a, b| if b.weight > a.weight { b } else { a })
    }
}

fn tensors_of<'a>(ir: &'a Ir, values: &'a [Value]) -> impl Iterator<Item = Value> + 'a {
    values.iter().copied().filter(|&value| is_tensor(ir, value))
}

fn claim_of(ir: &Ir, value: Value) -> Option<Claim> {
    tensors::layout(ir, value).map(|layout| Claim { layout, weight: (is_matrix(ir, layout), count(ir, value)) })
}

/// Whether all that is made of `value` is broadcast before anything else needs it.
fn is_only_broadcast(ir: &Ir, value: Value, depth: usize) -> bool {
    value.users(ir).all(|user| match user.name(ir) {
        "tt.broadcast" => true,
        name if depth < 4
            && (user.has(ir, Traits::ELEMENTWISE)
                || matches!(name, "tt.expand_dims" | "tt.reshape" | "ttg.convert_layout")) =>
        {
            user.results(ir).iter().all(|&result| is_only_broadcast(ir, result, depth + 1))
        }
        _ => false,
    })
}

/// Whether `value` only becomes the scales of dots, by way of a reshape. Its author has then laid it out in memory so that
/// each lane can load its own.
fn is_shuffled_scale(ir: &Ir, value: Value, is_reshaped: bool) -> bool {
    value.uses(ir).all(|used| match used.op.name(ir) {
        name @ ("tt.reshape" | "tt.trans" | "ttg.convert_layout") => {
            is_shuffled_scale(ir, tensors::result(ir, used.op), is_reshaped || name == "tt.reshape")
        }
        _ => is_reshaped && is_scale(ir, used),
    })
}

/// Whether converting the operand of `op` moves less than converting its result.
fn is_widening(ir: &Ir, op: Op) -> bool {
    let size = |value: Value| count(ir, value) * i64::from(tensors::bytes(ir, tensors::element(ir, value)));
    match (op.name(ir), op.operands(ir), op.results(ir)) {
        ("tt.expand_dims", ..) => true,
        ("tt.broadcast" | "tt.fp_to_fp" | "arith.extf" | "arith.extsi" | "arith.extui", &[from], &[to])
        | ("arith.sitofp" | "arith.uitofp", &[from], &[to]) => size(from) < size(to),
        _ => false,
    }
}

struct Settler {
    group: Workgroup,
    ops: Vec<Op>,
    /// For each op whose layouts are given, those of its operands.
    anchors: HashMap<Op, Vec<Option<Attr>>>,
    homes: Claims,
    copies: HashMap<(Value, Attr), Value>,
    originals: HashMap<Value, Value>,
}

pub fn settle(ir: &mut Ir, root: Op) -> Result<()> {
    let group = Workgroup::around(ir, root)?;
    let (conversions, ops): (Vec<Op>, Vec<Op>) = root.walk(ir).partition(|op| op.is::<ttg::ConvertLayoutOp>(ir));
    let (anchors, copies, originals) = Default::default();
    let mut settler = Settler { group, ops, anchors, homes: Claims::default(), copies, originals };
    settler.find_anchors(ir);
    for conversion in conversions {
        let source = conversion.operands(ir)[0];
        ir.replace(conversion, &[source])?;
    }
    settler.find_homes(ir)?;
    settler.rewrite(ir)?;
    prune(ir, root)
}

impl Settler {
    fn find_anchors(&mut self, ir: &Ir) {
        for &op in &self.ops {
            let is_anchor = match Access::of(ir, op) {
                Some(access) => {
                    let is_small = count(ir, access.addresses()) < self.group.threads();
                    match access.kind {
                        Kind::Load => {
                            let loaded = tensors::result(ir, op);
                            let floats =
                                is_small || is_only_broadcast(ir, loaded, 0) || is_shuffled_scale(ir, loaded, false);
                            access.is_volatile(ir) || !floats
                        }
                        Kind::Store | Kind::Atomic => !is_small || !op.is_unused(ir),
                        Kind::Copy => true,
                    }
                }
                None => !rules::is_known(ir, op) && !links::is_control(ir, op),
            };
            if is_anchor {
                self.anchors.insert(op, op.operands(ir).iter().map(|&value| tensors::layout(ir, value)).collect());
                let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
                for &value in arguments.chain(op.results(ir)) {
                    claim_of(ir, value).inspect(|&claim| _ = self.homes.offer(value, claim));
                }
            }
        }
    }

    /// Whether `op` may be computed again, where it stands, in another layout.
    fn is_repeatable(&self, ir: &Ir, op: Op) -> bool {
        let is_load = Access::of(ir, op).is_some_and(|access| access.kind == Kind::Load);
        !self.anchors.contains_key(&op) && op.regions(ir).is_empty() && (is_load || effects::is_effect_free(ir, op))
    }

    fn find_homes(&mut self, ir: &Ir) -> Result<()> {
        let mut needy = Vec::new();
        for &op in self.ops.iter().filter(|&&op| !self.is_repeatable(ir, op)) {
            needy.extend(links::of(ir, op).iter().map(|link| link.outputs[0]).filter(|&value| is_tensor(ir, value)));
            needy.extend(tensors_of(ir, op.results(ir)));
        }
        self.spread(ir)?;
        for value in needy {
            if self.homes.0.contains_key(&value) {
                continue;
            }
            let link = links::behind(ir, value);
            let producer = value.defining_op(ir).filter(|_| link.is_none());
            let fellows =
                link.map(|link| link.outputs).or_else(|| Some(producer?.results(ir).to_vec())).unwrap_or_default();
            let wanted = self.demands(ir)?.heaviest(fellows.iter().copied()).map(|claim| claim.layout);
            let layout = match producer {
                Some(op) => self.feasible(ir, op, wanted)?.1,
                None => wanted.map_or_else(|| default_layout(ir, tensors::shape(ir, value), self.group), Ok)?,
            };
            fellows.into_iter().for_each(|fellow| _ = self.homes.offer(fellow, Claim { layout, weight: (false, 0) }));
            self.spread(ir)?;
        }
        Ok(())
    }

    fn spread(&mut self, ir: &Ir) -> Result<()> {
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            for &op in self.ops.iter().filter(|op| !self.anchors.contains_key(*op)) {
                for link in links::of(ir, op) {
                    if let Some(claim) = self.homes.heaviest(link.sources(ir)) {
                        link.outputs.iter().for_each(|&output| is_changing |= self.homes.offer(output, claim));
                    }
                }
                let first = tensors_of(ir, op.results(ir)).next().filter(|_| !links::is_control(ir, op));
                let Some((first, claim)) = first.zip(self.homes.heaviest(op.operands(ir).iter().copied())) else {
                    continue;
                };
                // A layout that was chosen for a small tensor does not suit a large one.
                let outgrows = op.name(ir) == "tt.broadcast" && count(ir, first) > claim.weight.1 && !claim.weight.0;
                if outgrows || self.homes.0.get(&first).is_some_and(|home| home.weight >= claim.weight) {
                    continue;
                }
                if let Some(layout) = forward(ir, op, claim.layout).map_err(|error| op.blame(ir, error))? {
                    op.results(ir)
                        .iter()
                        .for_each(|&value| is_changing |= self.homes.offer(value, Claim { layout, ..claim }));
                }
            }
        }
        Ok(())
    }

    /// The layouts in which values are needed.
    fn demands(&self, ir: &Ir) -> Result<Claims> {
        let mut demands = Claims::default();
        for &op in self.ops.iter().rev() {
            if let Some(layouts) = self.anchors.get(&op) {
                for (&value, layout) in op.operands(ir).iter().zip(layouts) {
                    // Operands of dots are converted where they are used.
                    let layout = layout.filter(|&layout| ttg::DotOperandAttr::cast(ir, layout).is_none());
                    layout.inspect(|&layout| {
                        _ = demands.offer(value, Claim { layout, weight: (false, count(ir, value)) })
                    });
                }
            } else if links::is_control(ir, op) {
                let owner = if op.regions(ir).is_empty() { op.parent_op(ir).unwrap_or(op) } else { op };
                for link in links::of(ir, owner) {
                    let outputs = || link.outputs.iter().copied();
                    if let Some(claim) = self.homes.heaviest(outputs()).or_else(|| demands.heaviest(outputs())) {
                        link.sources(ir).for_each(|source| _ = demands.offer(source, claim));
                    }
                }
            } else {
                let results = || op.results(ir).iter().copied();
                let Some(claim) = self.homes.heaviest(results()).or_else(|| demands.heaviest(results())) else {
                    continue;
                };
                if let Some(layout) = backward(ir, op, claim.layout)? {
                    tensors_of(ir, op.operands(ir))
                        .for_each(|value| _ = demands.offer(value, Claim { layout, ..claim }));
                }
            }
        }
        Ok(demands)
    }

    /// A layout for the operands of `op` and one for its results, which is `wanted` if that can be.
    fn feasible(&self, ir: &Ir, op: Op, wanted: Option<Attr>) -> Result<(Attr, Attr)> {
        let Some(source) = tensors_of(ir, op.operands(ir)).next() else {
            let layout = wanted
                .map_or_else(|| default_layout(ir, tensors::shape(ir, tensors::result(ir, op)), self.group), Ok)?;
            return Ok((layout, layout));
        };
        let at_home = self.homes.heaviest(op.operands(ir).iter().copied()).map(|claim| claim.layout);
        if let Some(wanted) = wanted {
            let stays = at_home.map(|layout| forward(ir, op, layout)).transpose()?.flatten() == Some(wanted);
            if let Some(layout) = if stays { at_home } else { backward(ir, op, wanted)? } {
                return Ok((layout, wanted));
            }
        }
        let layout = at_home.map_or_else(|| default_layout(ir, tensors::shape(ir, source), self.group), Ok)?;
        let has_results = tensors_of(ir, op.results(ir)).next().is_some();
        Ok((layout, if has_results { forward(ir, op, layout)?.unwrap_or(layout) } else { layout }))
    }

    fn rewrite(&mut self, ir: &mut Ir) -> Result<()> {
        for (&value, home) in &self.homes.0 {
            ir.set_type(value, with_layout(ir, value.ty(ir), home.layout));
        }
        for op in self.ops.clone() {
            let mut needs: Vec<(Op, usize, Attr)> = Vec::new();
            if let Some(layouts) = self.anchors.get(&op) {
                needs.extend(layouts.iter().enumerate().filter_map(|(index, layout)| Some((op, index, (*layout)?))));
            } else if links::is_control(ir, op) {
                for link in links::of(ir, op) {
                    let layout = tensors::layout(ir, link.outputs[0]);
                    needs.extend(link.inputs.iter().filter_map(|input| Some((input.op, input.index, layout?))));
                }
            } else if tensors_of(ir, op.operands(ir)).next().is_some() {
                let home = self.homes.heaviest(op.results(ir).iter().copied());
                if home.is_some() || tensors_of(ir, op.results(ir)).next().is_none() {
                    let (layout, _) = self.feasible(ir, op, home.map(|home| home.layout))?;
                    let indices = (0..op.operands(ir).len()).filter(|&index| is_tensor(ir, op.operands(ir)[index]));
                    needs.extend(indices.map(|index| (op, index, layout)));
                }
            }
            for (user, index, layout) in needs {
                let value = user.operands(ir)[index];
                let value = match ttg::DotOperandAttr::cast(ir, layout) {
                    Some(_) => self.beside_user(ir, value, layout, user),
                    None => self.in_layout(ir, value, layout),
                };
                let value = value.map_err(|error| user.blame(ir, error))?;
                ir.set_operand(user, index, value);
            }
        }
        Ok(())
    }

    fn original(&self, value: Value) -> Value {
        self.originals.get(&value).copied().unwrap_or(value)
    }

    /// Like [`in_layout`](Self::in_layout), but a conversion comes just before `user`, since an operand of a dot takes
    /// many registers.
    fn beside_user(&mut self, ir: &mut Ir, value: Value, layout: Attr, user: Op) -> Result<Value> {
        let value = self.original(value);
        let producer = value.defining_op(ir);
        match (self.homes.0.get(&value), producer) {
            (Some(home), _) if home.layout == layout => Ok(value),
            (Some(_), Some(op)) if op.has(ir, Traits::ELEMENTWISE) && is_widening(ir, op) => {
                let narrow = self.beside_user(ir, op.operands(ir)[0], layout, user)?;
                repeat(ir, op, &[narrow], layout, Place::Before(user)).map(|copy| tensors::result(ir, copy))
            }
            (Some(_), _) => tensors::convert(&mut tensors::before(ir, user), value, layout),
            (None, _) => self.in_layout(ir, value, layout),
        }
    }

    /// `value` in `layout`, made just after `value` itself.
    fn in_layout(&mut self, ir: &mut Ir, value: Value, layout: Attr) -> Result<Value> {
        let value = self.original(value);
        let home = self.homes.0.get(&value).map(|home| home.layout);
        if let Some(known) = (home == Some(layout)).then_some(value).or(self.copies.get(&(value, layout)).copied()) {
            return Ok(known);
        }
        let mut source = value;
        if let Some(op) = value.defining_op(ir).filter(|&op| home.is_none() || is_widening(ir, op)) {
            let (operand_layout, reached) = self.feasible(ir, op, Some(layout))?;
            let mut operands = op.operands(ir).to_vec();
            for operand in &mut operands {
                if is_tensor(ir, *operand) {
                    *operand = limits::with_stack(|| self.in_layout(ir, *operand, operand_layout))?;
                }
            }
            let copy = repeat(ir, op, &operands, reached, Place::After(op))?;
            for (&old, &new) in op.results(ir).iter().zip(copy.results(ir)) {
                self.copies.insert((old, reached), new);
                self.originals.insert(new, old);
            }
            source = copy.results(ir)[value.position(ir)];
        }
        let (place, loc) = (Place::after_value(ir, source), source.loc(ir));
        let converted =
            tensors::convert(&mut smalti_ir::Builder::at(ir, place).with_loc(loc).unchecked(), source, layout)?;
        self.copies.insert((value, layout), converted);
        self.originals.insert(converted, value);
        Ok(converted)
    }
}

/// A copy of `op` at `place` that takes `operands` and gives results in `layout`.
fn repeat(ir: &mut Ir, op: Op, operands: &[Value], layout: Attr, place: Place) -> Result<Op> {
    let copy = ir.clone_op(op);
    ir.insert(copy, place)?;
    ir.set_operands(copy, operands);
    for value in copy.results(ir).to_vec() {
        retype(ir, copy, value, with_layout(ir, value.ty(ir), layout))?;
    }
    Ok(copy)
}
