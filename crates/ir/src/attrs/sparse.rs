//! Sparse elements: the positions and values of those that are not zero.

use super::dense::static_count;
use super::{Attr, AttrKind};
use crate::{Context, Result, Type, bail, ensure};

impl Context {
    /// `sparse<indices, values> : ty`. `indices` are dense integers with a row per value and a column per dimension;
    /// for one dimension they may be a flat list.
    pub fn sparse(&self, ty: Type, indices: Attr, values: Attr) -> Result<Attr> {
        static_count(self, ty)?;
        let shape = ty.shape(self).unwrap_or_default();
        let (AttrKind::Dense { ty: values_type, .. } | AttrKind::DenseStrings { ty: values_type, .. }) =
            values.kind(self)
        else {
            bail!("the values of sparse elements must be dense");
        };
        ensure!(values_type.element(self) == ty.element(self), "the values are not elements of {}", ty.brief(self));
        let Some(&[count]) = values_type.shape(self) else {
            bail!("the values of sparse elements must be a flat list")
        };
        let Some((dense, coordinates)) = indices.as_dense(self).and_then(|dense| Some((dense, dense.ints()?))) else {
            bail!("the indices of sparse elements must be dense integers");
        };
        let rank = shape.len();
        let index_shape = dense.ty().shape(self).unwrap_or_default();
        ensure!(
            index_shape == [count, rank as i64] || index_shape == [count] && rank == 1,
            "{count} values in {rank} dimensions need indices of shape [{count}, {rank}], not {index_shape:?}"
        );
        let distinct = if dense.is_splat() { rank } else { usize::MAX };
        for (coordinate, &size) in coordinates.zip(shape.iter().cycle()).take(distinct) {
            ensure!((0..size).contains(&coordinate), "the index {coordinate} lies outside {}", ty.brief(self));
        }
        Ok(self.intern_attr(AttrKind::Sparse { ty, indices, values }))
    }
}
