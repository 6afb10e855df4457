//! The rules of ops that pick elements from a tensor or put them into one.

use smalti_ir::{Ir, Op, Region, Type, Value};
use smalti_stablehlo::stablehlo::{ConcatenateOp, GatherOp, OpKind, PadOp, ScatterOp, SliceOp};

use super::shapes::{Shapes, indices, other_dims, size_of};
use crate::model::{Factor, Rule};

/// Joining slices, or a tensor and slices of it, only shifts elements along the dimension, as a roll does.
pub(super) fn concatenate(ir: &Ir, op: ConcatenateOp, shapes: &Shapes<'_>, conservative: bool) -> Rule {
    let inputs = op.inputs(ir);
    let sliced = |value: &Value| Some(value.producer::<SliceOp>(ir)?.operand(ir));
    let origin = |value: &Value| sliced(value).unwrap_or(*value);
    let slice_count = inputs.iter().filter_map(sliced).count();
    let one_origin = inputs.iter().all(|input| origin(input) == origin(&inputs[0]));
    let shifts = slice_count == inputs.len() || (slice_count > 0 && one_origin);

    let mut rule = shapes.rule();
    for (dim, &size) in shapes.result(0).iter().enumerate() {
        if dim as i64 != op.dimension(ir) {
            rule.add_everywhere(Factor::new(size), dim);
        } else if !conservative {
            rule.add_everywhere(if shifts { Factor::permutation(size) } else { Factor::replicated(size) }, dim);
        }
    }
    rule
}

pub(super) fn pad(ir: &Ir, op: PadOp, shapes: &Shapes<'_>, conservative: bool) -> Rule {
    let amounts = [op.edge_padding_low(ir), op.edge_padding_high(ir), op.interior_padding(ir)];
    padding(shapes, |dim| amounts.iter().any(|amounts| amounts.get(dim) != Some(&0)), conservative)
}

pub fn padding(shapes: &Shapes<'_>, is_padded: impl Fn(usize) -> bool, conservative: bool) -> Rule {
    shapes.aligned(shapes.operand(0), |dim, size| {
        if !is_padded(dim) {
            return Factor::new(size);
        }
        Factor::permutation(size).blocked_if(conservative && size != size_of(shapes.result(0), dim))
    })
}

pub fn update_slice(shapes: &Shapes<'_>) -> Rule {
    let mut rule = shapes.rule();
    for (dim, (&size, &update_size)) in shapes.operand(0).iter().zip(shapes.operand(1)).enumerate() {
        if size == update_size {
            rule.add_everywhere(Factor::new(size), dim);
        } else {
            rule.add_across(Factor::permutation(size), [0, rule.operand_count], dim);
            rule.add(Factor::permutation(update_size), [(1, dim)]);
        }
    }
    rule
}

pub(super) fn gather(ir: &Ir, op: GatherOp, shapes: &Shapes<'_>) -> Rule {
    let cx = ir.context();
    let dims = op.dimension_numbers(ir);
    let lookup = Lookup {
        access: Access::Read,
        tables: vec![0],
        indices: 1,
        windows: vec![2],
        window_dims: dims.offset_dims(cx),
        dropped_dims: dims.collapsed_slice_dims(cx),
        table_batch_dims: dims.operand_batching_dims(cx),
        index_batch_dims: dims.start_indices_batching_dims(cx),
        index_vector_dim: dims.index_vector_dim(cx),
    };
    lookup.rule(shapes)
}

pub(super) fn scatter(ir: &Ir, op: ScatterOp, shapes: &Shapes<'_>) -> Rule {
    let cx = ir.context();
    let dims = op.scatter_dimension_numbers(ir);
    let count = op.inputs(ir).len();
    let lookup = Lookup {
        access: if accumulates(ir, *op).is_some() { Access::Accumulate } else { Access::Write },
        tables: (0..count).chain(shapes.operand_count..shapes.all.len()).collect(),
        indices: count,
        windows: (count + 1..shapes.operand_count).collect(),
        window_dims: dims.update_window_dims(cx),
        dropped_dims: dims.inserted_window_dims(cx),
        table_batch_dims: dims.input_batching_dims(cx),
        index_batch_dims: dims.scatter_indices_batching_dims(cx),
        index_vector_dim: dims.index_vector_dim(cx),
    };
    lookup.rule(shapes)
}

/// The one op, with an identity and indifferent to order, by which a scatter combines each old and new value.
pub(crate) fn accumulates(ir: &Ir, scatter: Op) -> Option<OpKind> {
    let is_boolean = || scatter.result_types(ir).all(|ty| ty.element(ir) == Type::I1);
    combining_op(ir, *scatter.regions(ir).first()?).filter(|kind| match kind {
        OpKind::And | OpKind::Or => is_boolean(),
        _ => matches!(kind, OpKind::Add | OpKind::Mul | OpKind::Max | OpKind::Min),
    })
}

/// The op that `body` applies to each pair of an old and a new value, if that is all that it does.
pub(crate) fn combining_op(ir: &Ir, body: Region) -> Option<OpKind> {
    let body = body.entry(ir)?;
    let returned = body.last_op(ir)?.operands(ir);
    let (old, new) = body.arguments(ir).split_at_checked(returned.len())?;
    let mut kinds = returned.iter().zip(old.iter().zip(new)).map(|(value, (&old, &new))| {
        let op = value.defining_op(ir).filter(|op| op.operands(ir) == [old, new] || op.operands(ir) == [new, old])?;
        OpKind::of(ir, op)
    });
    kinds.next()?.filter(|&first| kinds.all(|kind| kind == Some(first)))
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    Accumulate,
}

/// A gather or a scatter: indices select windows of tables.
struct Lookup<'a> {
    access: Access,
    tables: Vec<usize>,
    indices: usize,
    windows: Vec<usize>,
    window_dims: &'a [i64],
    dropped_dims: &'a [i64],
    table_batch_dims: &'a [i64],
    index_batch_dims: &'a [i64],
    index_vector_dim: i64,
}

impl Lookup<'_> {
    fn rule(&self, shapes: &Shapes<'_>) -> Rule {
        let shape = |tensors: &[usize]| tensors.first().map_or(&[][..], |&tensor| shapes.all[tensor]);
        let table = shape(&self.tables);
        let index_shape = shapes.operand(self.indices);
        let vector_dim = [self.index_vector_dim];
        let mut table_dims = other_dims(table.len(), [self.dropped_dims, self.table_batch_dims]);
        let mut index_dims = other_dims(index_shape.len(), [&vector_dim]);
        let mut rule = shapes.rule();
        for (dim, &size) in shape(&self.windows).iter().enumerate() {
            if !self.window_dims.contains(&(dim as i64)) {
                self.add_batch(&mut rule, size, dim, index_dims.next().unwrap_or(usize::MAX));
            } else if let Some(table_dim) = table_dims.next() {
                self.add_window(&mut rule, (dim, size), (table_dim, table[table_dim]));
            }
        }
        for dim in indices(self.dropped_dims) {
            let factor = match size_of(table, dim) {
                size if self.access != Access::Read => Factor::new(size),
                1 => Factor::replicated(1),
                // Each device answers for the rows that it has, and with zeros for the others.
                size => Factor::reduction(size),
            };
            rule.add(factor, at(&self.tables, dim));
        }
        if let Some(&size) = index_shape.get(self.index_vector_dim as usize) {
            rule.add(Factor::replicated(size), [(self.indices, self.index_vector_dim as usize)]);
        }
        rule
    }

    /// A dimension that enumerates windows.
    fn add_batch(&self, rule: &mut Rule, size: i64, dim: usize, index_dim: usize) {
        let mut pairs = indices(self.index_batch_dims).zip(indices(self.table_batch_dims));
        let table_dim = pairs.find(|&(other, _)| other == index_dim).map(|(_, table_dim)| table_dim);
        let factor = match self.access {
            Access::Accumulate if table_dim.is_none() => Factor::reduction(size),
            Access::Write if table_dim.is_none() => Factor::replicated(size),
            _ => Factor::new(size),
        };
        let tables = table_dim.into_iter().flat_map(|table_dim| at(&self.tables, table_dim));
        rule.add(factor, tables.chain(at(&self.windows, dim)).chain([(self.indices, index_dim)]));
    }

    /// A dimension inside a window.
    fn add_window(&self, rule: &mut Rule, (dim, size): (usize, i64), (table_dim, table_size): (usize, i64)) {
        let tables = at(&self.tables, table_dim);
        let windows = at(&self.windows, dim);
        let reads = self.access == Access::Read;
        if size == table_size {
            rule.add(Factor::new(size), tables.chain(windows));
        } else if reads && size != 1 {
            rule.add(Factor::replicated(table_size).blocked_if(true), tables.chain(windows));
        } else {
            rule.add(if reads { Factor::reduction(table_size) } else { Factor::replicated(table_size) }, tables);
            rule.add(Factor::replicated(size), windows);
        }
    }
}

fn at(tensors: &[usize], dim: usize) -> impl Iterator<Item = (usize, usize)> {
    tensors.iter().map(move |&tensor| (tensor, dim))
}
