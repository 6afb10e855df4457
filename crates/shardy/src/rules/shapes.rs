//! The shapes that a rule is made for, and the forms of rule that many ops share.

use smallvec::SmallVec;

use crate::model::{Factor, Rule};

/// The shapes of an op's operands and then its results. Whatever has no shape counts as a scalar.
pub struct Shapes<'a> {
    pub all: SmallVec<[&'a [i64]; 4]>,
    pub operand_count: usize,
}

impl<'a> Shapes<'a> {
    pub fn operand(&self, index: usize) -> &'a [i64] {
        self.all[..self.operand_count].get(index).copied().unwrap_or_default()
    }

    pub fn result(&self, index: usize) -> &'a [i64] {
        self.all.get(self.operand_count + index).copied().unwrap_or_default()
    }

    /// A rule with no factors yet.
    pub fn rule(&self) -> Rule {
        Rule::new(self.all.iter().map(|shape| shape.len()), self.operand_count)
    }

    /// One factor for each dimension of `shape`, shared by all tensors.
    pub fn aligned(&self, shape: &[i64], factor: impl Fn(usize, i64) -> Factor) -> Rule {
        let mut rule = self.rule();
        for (dim, &size) in shape.iter().enumerate() {
            rule.add_everywhere(factor(dim, size), dim);
        }
        rule
    }

    pub fn elementwise(&self) -> Rule {
        self.aligned(self.result(0), |_, size| Factor::new(size))
    }

    /// Elementwise, but for the dimensions whose size the op changes, which get a `resized` factor.
    pub fn resizing(&self, resized: impl Fn(i64) -> Factor) -> Rule {
        let same = |dim, size| self.result(0).get(dim) == Some(&size);
        self.aligned(self.operand(0), |dim, size| if same(dim, size) { Factor::new(size) } else { resized(size) })
    }

    /// Elementwise, but the last `count` dimensions must be whole on each device.
    pub fn batched(&self, count: usize) -> Rule {
        let shape = self.operand(0);
        self.aligned(
            shape,
            |dim, size| if dim + count < shape.len() { Factor::new(size) } else { Factor::replicated(size) },
        )
    }
}

/// The size of a dimension. Only an op that does not verify can name one that is missing.
pub(super) fn size_of(shape: &[i64], dim: usize) -> i64 {
    shape.get(dim).copied().unwrap_or(1)
}

/// Dimension numbers as indices.
pub(super) fn indices(dims: &[i64]) -> impl Iterator<Item = usize> + Clone {
    dims.iter().map(|&dim| dim as usize)
}

/// The dimensions below `rank` that are in none of the lists.
pub(super) fn other_dims<const N: usize>(rank: usize, lists: [&[i64]; N]) -> impl Iterator<Item = usize> {
    (0..rank).filter(move |&dim| !lists.iter().any(|list| list.contains(&(dim as i64))))
}
