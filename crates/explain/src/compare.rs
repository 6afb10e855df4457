//! Sets two reports side by side.

use std::cmp::Reverse;

use hashbrown::HashMap;
use serde::Deserialize;
use smalti_ir::{Result, error};

use crate::bytes::sum;
use crate::names::{distinct, group};
use crate::show::{placed, shape};
use crate::{
    AxisTraffic, Change, Collective, Diff, Group, GroupBy, Mesh, ShardReport, Share, TensorChange, TimeChange,
    WarningSummary,
};

/// What a later report is compared with. It is read from the JSON of a report, which any release may have written.
#[derive(Clone, Debug, Deserialize)]
pub struct Baseline {
    meshes: Vec<Mesh>,
    traffic: u64,
    collectives: Vec<Collective>,
    memory: Memory,
    time: Option<Time>,
    warnings: Vec<WarningSummary>,
    arguments: Vec<Tensor>,
    results: Vec<Tensor>,
}

#[derive(Clone, Debug, Deserialize)]
struct Memory {
    peak: u64,
    #[serde(default)]
    host: u64,
    #[serde(default)]
    roles: Vec<Share>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct Time {
    step: f64,
}

#[derive(Clone, Debug, Deserialize)]
struct Tensor {
    name: String,
    dtype: String,
    shape: Vec<Option<i64>>,
    sharding: String,
    spec: Option<String>,
    memory_kind: Option<String>,
}

impl Tensor {
    fn text(&self) -> String {
        let sharding = placed(self.spec.as_ref().unwrap_or(&self.sharding), self.memory_kind.as_deref());
        format!("{} {sharding}", shape(&self.dtype, &self.shape))
    }

    fn is_like(&self, other: &Self) -> bool {
        (&self.dtype, &self.shape, &self.sharding, &self.memory_kind)
            == (&other.dtype, &other.shape, &other.sharding, &other.memory_kind)
    }
}

impl From<&ShardReport> for Baseline {
    fn from(report: &ShardReport) -> Self {
        Self::from_json(&report.to_json()).expect("the JSON of a report has all that a baseline needs")
    }
}

impl Baseline {
    /// Reads what [`ShardReport::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|why| error!("this is not the JSON of a sharding report: {why}"))
    }

    pub(crate) fn diff(&self, after: &Self, by: GroupBy) -> Diff {
        let both = [self, after];
        let single = |name: &str, [before, after]: [u64; 2]| Change { name: name.to_owned(), before, after };
        let axes = |report: &Self| {
            AxisTraffic::of(&report.collectives).into_iter().map(|it| (it.axes.join(", "), it.traffic.bytes)).collect()
        };
        let groups = |report: &Self| {
            Group::of(&report.collectives, by).into_iter().map(|it| (it.name, it.traffic.bytes)).collect()
        };
        let roles =
            |report: &Self| report.memory.roles.iter().map(|it| (it.role.title().to_owned(), it.bytes)).collect();
        Diff {
            meshes: self.meshes.clone(),
            traffic: single("traffic", both.map(|it| it.traffic)),
            peak: single("peak", both.map(|it| it.memory.peak)),
            host: single("host", both.map(|it| it.memory.host)),
            step: self
                .time
                .zip(after.time)
                .map(|(before, after)| TimeChange { before: before.step, after: after.step }),
            axes: changes(both.map(axes)),
            groups: changes(both.map(groups)),
            roles: if self.memory.roles.is_empty() { Vec::new() } else { changes(both.map(roles)) },
            tensors: [tensor_changes(&self.arguments, &after.arguments), tensor_changes(&self.results, &after.results)]
                .concat(),
            new_warnings: only_in(&after.warnings, &self.warnings),
            gone_warnings: only_in(&self.warnings, &after.warnings),
        }
    }
}

/// Sums the sizes of each name in each report.
fn changes([before, after]: [Vec<(String, u64)>; 2]) -> Vec<Change> {
    let after = after.iter().map(|(name, bytes)| (name, (name, 0, *bytes)));
    let before = before.iter().map(|(name, bytes)| (name, (name, *bytes, 0)));
    let change = |rows: Vec<(&String, u64, u64)>| Change {
        name: rows[0].0.clone(),
        before: sum(rows.iter().map(|&(_, before, _)| before)),
        after: sum(rows.iter().map(|&(_, _, after)| after)),
    };
    let mut changes: Vec<Change> =
        group(after.chain(before)).into_iter().map(change).filter(|it| it.before != it.after).collect();
    changes.sort_by_key(|it| Reverse(it.before.abs_diff(it.after)));
    changes
}

fn tensor_changes(before: &[Tensor], after: &[Tensor]) -> Vec<TensorChange> {
    let by_name: [HashMap<&str, &Tensor>; 2] =
        [before, after].map(|tensors| tensors.iter().map(|it| (&it.name[..], it)).collect());
    let change = |name: &str| match [by_name[0].get(name), by_name[1].get(name)] {
        [Some(before), Some(after)] if before.is_like(after) => None,
        [before, after] => Some(TensorChange {
            name: name.to_owned(),
            before: before.map(|it| it.text()),
            after: after.map(|it| it.text()),
        }),
    };
    distinct(after.iter().chain(before).map(|it| &it.name[..])).into_iter().filter_map(change).collect()
}

/// An edit moves lines and another mesh changes sentences, so a warning is the same if either is.
fn only_in(warnings: &[WarningSummary], others: &[WarningSummary]) -> Vec<WarningSummary> {
    let is_same = |first: &WarningSummary, second: &WarningSummary| {
        let shares_line = !first.locations.is_empty() && first.locations.first() == second.locations.first();
        first.kind == second.kind && (shares_line || first.message == second.message)
    };
    warnings.iter().filter(|warning| !others.iter().any(|other| is_same(warning, other))).cloned().collect()
}
