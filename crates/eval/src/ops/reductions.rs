//! Ops that apply a function of scalars, given as a region, across tensors.

use smalti_ir::{Result, ensure};

use super::window::Window;
use crate::element::Element;
use crate::machine::{Computation, Scalars};
use crate::offsets::{self, OUTSIDE, other_dims, sizes_at, strides};
use crate::tensor::{Tensor, require_same_shape};

/// Up to so many elements are folded from left to right. Longer lists are halved, so that rounding errors stay small.
const SEQUENTIAL: usize = 128;

/// The tensors of a reduction, of which all are reduced in step.
pub(super) struct Reduction<'t> {
    inputs: &'t [Tensor],
    initial: Scalars,
}

impl<'t> Reduction<'t> {
    /// From the operands: the inputs, and then as many initial values.
    pub fn new(operands: &'t [Tensor]) -> Result<Self> {
        let (inputs, initial) = operands.split_at(operands.len() / 2);
        require_same_shape(inputs)?;
        Ok(Self { inputs, initial: initial.iter().map(|value| value.bits(0)).collect() })
    }

    /// The element of each input at `offset`. Padding holds the initial values.
    fn at(&self, offset: usize) -> Scalars {
        if offset == OUTSIDE {
            return self.initial.clone();
        }
        self.inputs.iter().map(|input| input.bits(offset)).collect()
    }

    /// Combines `total` and the elements at `offsets`, in their order.
    fn fold(&self, mut total: Scalars, offsets: &[usize], body: &mut Computation<'_, '_>) -> Result<Scalars> {
        if offsets.len() > SEQUENTIAL {
            let (left, right) = offsets.split_at(offsets.len() / 2);
            let left = self.fold(total, left, body)?;
            let right = self.fold(self.at(right[0]), &right[1..], body)?;
            return body.apply(left.into_iter().chain(right));
        }
        for &offset in offsets {
            total = body.apply(total.into_iter().chain(self.at(offset)))?;
        }
        Ok(total)
    }

    /// Results of `shape`, with one element for each of `groups` of offsets.
    fn fold_each(
        &self,
        shape: &[usize],
        groups: impl Iterator<Item = Vec<usize>>,
        body: &mut Computation<'_, '_>,
    ) -> Result<Vec<Tensor>> {
        let blank = |input: &Tensor| Tensor::filled(input.element(), shape, Element::ZERO);
        let mut results = self.inputs.iter().map(blank).collect::<Result<Vec<_>>>()?;
        for (offset, group) in groups.enumerate() {
            let totals = self.fold(self.initial.clone(), &group, body)?;
            for (result, total) in results.iter_mut().zip(totals) {
                result.set_bits(offset, total);
            }
        }
        Ok(results)
    }

    pub fn along(&self, dims: &[usize], body: &mut Computation<'_, '_>) -> Result<Vec<Tensor>> {
        let shape = self.inputs[0].shape();
        let kept = other_dims(shape.len(), &[dims]);
        // Whatever the order of `dims`, elements are combined in row-major order.
        let reduced = offsets::along(shape, &other_dims(shape.len(), &[&kept]));
        let group = |first: usize| reduced.iter().map(|offset| first + offset).collect();
        self.fold_each(&sizes_at(shape, &kept), offsets::along(shape, &kept).into_iter().map(group), body)
    }

    pub fn in_windows(&self, window: &Window, body: &mut Computation<'_, '_>) -> Result<Vec<Tensor>> {
        self.fold_each(&window.positions, window.covered(), body)
    }
}

/// For each position of `window`, the offset of the element that `select` prefers. Padding is never selected.
pub(super) fn select(operand: &Tensor, window: &Window, select: &mut Computation<'_, '_>) -> Result<Vec<usize>> {
    let mut selected = Vec::new();
    for covered in window.covered() {
        let mut best = OUTSIDE;
        for offset in covered.into_iter().filter(|&offset| offset != OUTSIDE) {
            if best == OUTSIDE || !select.holds([operand.bits(best), operand.bits(offset)])? {
                best = offset;
            }
        }
        selected.push(best);
    }
    Ok(selected)
}

/// Combines each element of `source` into `result`, at the offset that was selected for it.
pub(super) fn scatter_selected(
    mut result: Tensor,
    source: &Tensor,
    selected: &[usize],
    scatter: &mut Computation<'_, '_>,
) -> Result<Tensor> {
    ensure!(source.len() == selected.len(), "the source {} does not fit the window", source.type_name());
    for (&offset, bits) in selected.iter().zip(source.all_bits()) {
        if offset != OUTSIDE {
            result.set_bits(offset, scatter.apply([result.bits(offset), bits])?[0]);
        }
    }
    Ok(result)
}

pub(super) fn map(inputs: &[Tensor], element: Element, function: &mut Computation<'_, '_>) -> Result<Tensor> {
    require_same_shape(inputs)?;
    let mut result = Tensor::filled(element, inputs[0].shape(), Element::ZERO)?;
    for offset in 0..result.len() {
        result.set_bits(offset, function.apply(inputs.iter().map(|input| input.bits(offset)))?[0]);
    }
    Ok(result)
}

/// The sort is always stable. `is_before` takes the offsets of two elements.
pub(super) fn sort(
    inputs: &[Tensor],
    dim: usize,
    mut is_before: impl FnMut(usize, usize) -> Result<bool>,
) -> Result<Vec<Tensor>> {
    require_same_shape(inputs)?;
    let shape = inputs[0].shape();
    let stride = strides(shape)[dim];
    let mut sources = vec![0; inputs[0].len()];
    for first in offsets::along(shape, &other_dims(shape.len(), &[&[dim]])) {
        let row: Vec<usize> = (0..shape[dim]).map(|index| first + index * stride).collect();
        for (&place, source) in row.iter().zip(merge_sort(&row, &mut is_before)?) {
            sources[place] = source;
        }
    }
    inputs.iter().map(|input| input.take(shape, &sources)).collect()
}

/// A program's comparison can fail, and need not be a total order, which the standard library's sorts do not allow.
fn merge_sort(items: &[usize], is_before: &mut impl FnMut(usize, usize) -> Result<bool>) -> Result<Vec<usize>> {
    if items.len() < 2 {
        return Ok(items.to_vec());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let mut right = merge_sort(right, is_before)?.into_iter().peekable();
    let mut merged = Vec::with_capacity(items.len());
    for item in merge_sort(left, is_before)? {
        while let Some(&other) = right.peek()
            && is_before(other, item)?
        {
            merged.push(other);
            right.next();
        }
        merged.push(item);
    }
    merged.extend(right);
    Ok(merged)
}
