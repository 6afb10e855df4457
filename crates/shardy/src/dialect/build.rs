//! Builders for meshes, shardings and rules.

use smalti_ir::{Builder, Context, Ir, Result, bail};

use super::{AxisRefAttr, DimensionShardingAttr, MeshAttr, MeshOp, OpShardingRuleAttr, Reduction, TensorShardingAttr};
use crate::model::{Factor, MeshRef, Rule, TensorSharding};

/// Defines a mesh with these axes, from major to minor, under the symbol `name`.
#[track_caller]
pub fn mesh(b: &mut Builder<'_>, name: &str, axes: &[(&str, i64)]) -> Result<Mesh> {
    let attr = b.preparing::<MeshOp, _>(MeshAttr::with_axes(b, axes))?;
    let op = MeshOp::builder(b, name, attr).build()?;
    Ok(Mesh::of(b, op))
}

/// A mesh to make shardings for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mesh(pub(super) MeshRef);

impl Mesh {
    /// The mesh that `op` defines. Its shardings refer to it by name.
    pub fn of(ir: &Ir, op: MeshOp) -> Self {
        Self(MeshRef { reference: ir.symbol(op.sym_name(ir)), attr: op.mesh(ir) })
    }

    /// A mesh that its shardings hold inline.
    pub fn inline(attr: MeshAttr) -> Self {
        Self(MeshRef::inline(attr))
    }

    /// Its axes and devices.
    pub fn attr(self) -> MeshAttr {
        self.0.attr
    }

    /// Starts a sharding on this mesh, with no dimensions yet.
    pub fn sharding(self) -> ShardingBuilder {
        ShardingBuilder {
            mesh: self.0,
            dims: Vec::new(),
            replicated: Vec::new(),
            unreduced: Vec::new(),
            reduction: Reduction::Sum,
        }
    }
}

/// Builds a sharding from the names of whole axes, one dimension after another.
#[derive(Clone, Debug)]
#[must_use]
pub struct ShardingBuilder {
    mesh: MeshRef,
    dims: Vec<NamedDim>,
    replicated: Vec<String>,
    unreduced: Vec<String>,
    reduction: Reduction,
}

#[derive(Clone, Debug)]
struct NamedDim {
    axes: Vec<String>,
    closed: bool,
    priority: Option<i64>,
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

impl ShardingBuilder {
    /// Adds a dimension that exactly `axes` cut, from major to minor. With none, it is replicated.
    pub fn dim(mut self, axes: &[&str]) -> Self {
        self.dims.push(NamedDim { axes: owned(axes), closed: true, priority: None });
        self
    }

    /// Adds a dimension that is left to propagation.
    pub fn open_dim(self) -> Self {
        self.dim(&[]).open()
    }

    /// Lets propagation add axes to the last dimension.
    pub fn open(mut self) -> Self {
        if let Some(dim) = self.dims.last_mut() {
            dim.closed = false;
        }
        self
    }

    /// Makes the last dimension wait until all of lower `priority` have propagated. The default is 0.
    pub fn priority(mut self, priority: i64) -> Self {
        if let Some(dim) = self.dims.last_mut() {
            dim.priority = Some(priority);
        }
        self
    }

    /// Keeps propagation from using `axes` for this tensor.
    pub fn replicated(self, axes: &[&str]) -> Self {
        Self { replicated: owned(axes), ..self }
    }

    /// Says that along `axes` the devices hold partial results, which `reduction` would combine.
    pub fn unreduced(self, reduction: Reduction, axes: &[&str]) -> Self {
        Self { unreduced: owned(axes), reduction, ..self }
    }

    /// Fails if the mesh lacks an axis, or one is used twice.
    #[track_caller]
    pub fn build(self, cx: &Context) -> Result<TensorShardingAttr> {
        let caller = cx.caller_loc();
        self.encode(cx).map_err(|error| error.at(caller.position(cx)))
    }

    fn encode(self, cx: &Context) -> Result<TensorShardingAttr> {
        let refs = |names: &[String]| names.iter().map(|name| AxisRefAttr::named(cx, name)).collect::<Vec<_>>();
        let dims =
            self.dims.iter().map(|dim| DimensionShardingAttr::new(cx, &refs(&dim.axes), dim.closed, dim.priority));
        let dims = dims.collect::<Result<Vec<_>>>()?;
        let replicated = refs(&self.replicated);
        let unreduced = refs(&self.unreduced);
        let written =
            TensorShardingAttr::new_unchecked(cx, self.mesh.reference, &dims, &replicated, &unreduced, self.reduction);
        let mut sharding = TensorSharding::decode(cx, written, self.mesh)?;
        sharding.replicated.sort_unstable();
        sharding.unreduced.sort_unstable();
        sharding.check(cx)?;
        Ok(sharding.encode(cx))
    }
}

/// Builds the rule of an op that Shardy does not know, such as a custom call. It goes in `sdy.sharding_rule`.
///
/// Tensors are numbered together, operands first. A dimension that is given no factor is never sharded alike with
/// another.
#[derive(Clone, Debug)]
#[must_use]
pub struct RuleBuilder {
    rule: Rule,
    /// The first place that was named and does not exist.
    missing: Option<(usize, usize)>,
}

impl RuleBuilder {
    /// Starts a rule for operands and results of these ranks.
    pub fn new(operand_ranks: &[usize], result_ranks: &[usize]) -> Self {
        let rule = Rule::new(operand_ranks.iter().chain(result_ranks).copied(), operand_ranks.len());
        Self { rule: Rule { custom: true, ..rule }, missing: None }
    }

    /// Adds a factor as the most minor one of each (tensor, dimension) in `places`.
    pub fn factor(mut self, factor: Factor, places: &[(usize, usize)]) -> Self {
        let is_missing =
            |&(tensor, dim): &(usize, usize)| self.rule.tensors.get(tensor).is_none_or(|dims| dim >= dims.len());
        self.missing = self.missing.or(places.iter().copied().find(is_missing));
        self.rule.add(factor, places.iter().copied());
        self
    }

    /// Has reshards inserted to satisfy the rule, as for a built-in op. Otherwise it only guides propagation.
    pub fn binding(mut self) -> Self {
        self.rule.custom = false;
        self
    }

    /// Fails if a place does not exist, a factor has no place or two in one tensor, or a result has a reduced factor.
    pub fn build(self, cx: &Context) -> Result<OpShardingRuleAttr> {
        if let Some((tensor, dim)) = self.missing {
            bail!("the rule has no tensor {tensor} with a dimension {dim}");
        }
        let attr = self.rule.completed().encode(cx);
        super::attrs::validate_rule(cx, attr)?;
        Ok(attr)
    }
}
