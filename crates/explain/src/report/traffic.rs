//! The collectives, and their sums by mesh axis and by what they serve.

use std::cmp::Reverse;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::bytes::sum;
use crate::names::{distinct, group};

/// Collectives that are alike and serve the same line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Collective {
    /// The op's name without its dialect, such as `all_gather`.
    pub kind: String,
    /// The mesh axes along which data moves, in the order of the mesh.
    pub axes: Vec<String>,
    /// The larger of what one device puts in and gets out, each time.
    pub bytes: u64,
    /// How often it runs, with loops and calls counted.
    pub count: u64,
    /// False within a branch, or a loop whose length is not known. Either counts as one run.
    pub count_is_exact: bool,
    /// Whether it may send only a part of its buffers, as a ragged all-to-all does.
    #[serde(default)]
    pub is_upper_bound: bool,
    /// The line of the op that needs it, as `file.py:line`.
    pub location: Option<String>,
    /// The line that calls that one, if it is in a function that several lines call. Otherwise that line itself.
    pub caller: Option<String>,
    /// The `jax.named_scope`s around that op, with a `*` for the number of a layer.
    pub scope: Option<String>,
    /// The argument that it moves, or whose gradient it moves, if that is a weight of the model.
    pub weight: Option<String>,
    /// Whether the user wrote it, in a `shard_map`.
    pub manual: bool,
    /// What JAX calls the op that needs it, such as `dot_general`.
    pub op: Option<String>,
    /// The part of a train step that it belongs to.
    #[serde(default)]
    pub phase: Phase,
    /// Whether that is not the forward pass.
    pub backward: bool,
    /// The tensor, such as `f32[16,32]`.
    pub shape: String,
}

impl Collective {
    /// The bytes of all its runs.
    pub fn total(&self) -> u64 {
        self.bytes.saturating_mul(self.count)
    }

    /// What those that share a row have in common.
    pub(crate) fn likeness(&self) -> Self {
        Self { count: 0, ..self.clone() }
    }

    /// The name of its group. What has no weight goes by its scope, and what has no scope by its caller.
    pub(crate) fn name(&self, by: GroupBy) -> &str {
        let names = [&self.weight, &self.scope, &self.caller, &self.location];
        names[by as usize..].iter().find_map(|name| name.as_deref()).unwrap_or("(no line)")
    }
}

/// A part of a train step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// The forward pass, or a program that has no other.
    #[default]
    Forward,
    /// What the backward pass computes again, under `jax.checkpoint`.
    Recomputed,
    /// The backward pass and what follows it, such as the optimizer.
    Backward,
}

/// What the rows of the traffic stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GroupBy {
    /// [`Collective::weight`], or else the scope.
    #[default]
    Weight,
    /// [`Collective::scope`], or else the caller.
    Scope,
    /// [`Collective::caller`].
    Caller,
    /// [`Collective::location`].
    Line,
}

impl FromStr for GroupBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "weight" => Ok(Self::Weight),
            "scope" => Ok(Self::Scope),
            "caller" => Ok(Self::Caller),
            "line" => Ok(Self::Line),
            _ => Err("expected weight, scope, caller or line"),
        }
    }
}

/// The sum of some collectives, over all their runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// All of it.
    pub bytes: u64,
    /// That of [`Phase::Forward`].
    pub forward: u64,
    /// That of [`Phase::Recomputed`].
    pub recomputed: u64,
    /// That of [`Phase::Backward`].
    pub backward: u64,
    /// False if a count is not exact, or a size is an upper bound.
    pub is_exact: bool,
}

impl Traffic {
    fn of(collectives: &[&Collective]) -> Self {
        let during = |phase: Phase| sum(collectives.iter().filter(|it| it.phase == phase).map(|it| it.total()));
        Self {
            bytes: total(collectives),
            forward: during(Phase::Forward),
            recomputed: during(Phase::Recomputed),
            backward: during(Phase::Backward),
            is_exact: collectives.iter().all(|it| it.count_is_exact && !it.is_upper_bound),
        }
    }
}

/// The collectives along one axis, or along several at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AxisTraffic {
    /// Those axes, in the order of the mesh.
    pub axes: Vec<String>,
    /// The kinds of collective, the most costly first.
    pub kinds: Vec<String>,
    /// What they add up to.
    #[serde(flatten)]
    pub traffic: Traffic,
}

impl AxisTraffic {
    pub(crate) fn of(collectives: &[Collective]) -> Vec<Self> {
        let row = |alike: Vec<&Collective>| {
            let kinds = by_cost(alike.iter().map(|&it| (&it.kind, it)));
            Self {
                axes: alike[0].axes.clone(),
                kinds: kinds.iter().map(|it| it[0].kind.clone()).collect(),
                traffic: Traffic::of(&alike),
            }
        };
        by_cost(collectives.iter().map(|it| (&it.axes, it))).into_iter().map(row).collect()
    }

    /// For an axis along which nothing moves.
    pub(crate) fn none(axis: &str) -> Self {
        Self { axes: vec![axis.to_owned()], kinds: Vec::new(), traffic: Traffic::of(&[]) }
    }
}

/// The collectives of one kind along the same axes that serve one weight, scope or line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// That weight, scope or line.
    pub name: String,
    /// Their kind.
    pub kind: String,
    /// Their axes.
    pub axes: Vec<String>,
    /// Their callers' lines, the most costly first.
    pub locations: Vec<String>,
    /// What they add up to.
    #[serde(flatten)]
    pub traffic: Traffic,
}

impl Group {
    pub(crate) fn of(collectives: &[Collective], by: GroupBy) -> Vec<Self> {
        let row = |alike: Vec<&Collective>| {
            let callers = by_cost(alike.iter().map(|&it| (&it.caller, it)));
            Self {
                name: alike[0].name(by).to_owned(),
                kind: alike[0].kind.clone(),
                axes: alike[0].axes.clone(),
                locations: distinct(callers.iter().filter_map(|it| it[0].caller.clone())),
                traffic: Traffic::of(&alike),
            }
        };
        let named = by_cost(collectives.iter().map(|it| (it.name(by), it)));
        named
            .into_iter()
            .flat_map(|named| by_cost(named.into_iter().map(|it| ((&it.kind, &it.axes), it))))
            .map(row)
            .collect()
    }
}

fn total(collectives: &[&Collective]) -> u64 {
    sum(collectives.iter().map(|it| it.total()))
}

/// The collectives of each key, the most costly key first.
pub(crate) fn by_cost<'a, K: Eq + std::hash::Hash>(
    keyed: impl Iterator<Item = (K, &'a Collective)>,
) -> Vec<Vec<&'a Collective>> {
    let mut groups = group(keyed);
    groups.sort_by_cached_key(|alike| Reverse(total(alike)));
    groups
}
