//! Which changes to its unreduced axes a tensor may undergo.

use smalti_ir::{Context, Result, bail, ensure};

use crate::dialect::Reduction;
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes};

/// The reduction that an op may leave pending, and the one that it may carry out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowed {
    pub gained: Option<Reduction>,
    pub lost: Option<Reduction>,
}

/// Checks the unreduced axes of an op's results against those of its operands. Different meshes are not compared.
pub(crate) fn check_transition(
    cx: &Context,
    from: &[TensorSharding],
    to: &[TensorSharding],
    allowed: Allowed,
) -> Result<()> {
    let Some(mesh) = from.iter().chain(to).map(|sharding| sharding.mesh).next() else { return Ok(()) };
    if from.iter().chain(to).any(|sharding| sharding.mesh.attr != mesh.attr) {
        return Ok(());
    }
    for (side, other, allowed, verb) in [(to, from, allowed.gained, "leave"), (from, to, allowed.lost, "finish")] {
        let kept: Axes = other.iter().flat_map(|sharding| sharding.unreduced.iter().copied()).collect();
        for sharding in side {
            let changed = axis::difference(&sharding.unreduced, &kept);
            if !changed.is_empty() && allowed != Some(sharding.reduction) {
                bail!(
                    "this op cannot {verb} an unreduced {} along {}",
                    sharding.reduction.keyword(),
                    mesh.text(cx, &changed)
                );
            }
        }
    }
    for (old, new) in from.iter().flat_map(|old| to.iter().map(move |new| (old, new))) {
        let consistent = old.reduction == new.reduction || !axis::any_overlap(&old.unreduced, &new.unreduced);
        ensure!(consistent, "an unreduced {} cannot become a {}", old.reduction.keyword(), new.reduction.keyword());
    }
    Ok(())
}
