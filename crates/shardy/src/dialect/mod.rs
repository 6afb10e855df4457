//! The sdy dialect: its ops, their attributes, and what makes them valid.

mod attrs;
mod build;
mod codec;
mod manual_build;
mod queries;
mod repair;
mod rule_syntax;
mod syntax;
mod verify;

pub use build::{Mesh, RuleBuilder, ShardingBuilder, mesh};
pub use manual_build::manual_computation;

use smalti_ir::interfaces::{Inlinable, PerResult};

use crate::canonical;

include!(concat!(env!("OUT_DIR"), "/sdy.rs"));

static INLINABLE: Inlinable = Inlinable::ALWAYS;

static PER_RESULT: PerResult = PerResult(|cx, attr, erased| {
    let all = ShardingPerValueAttr::cast(cx, attr).into_iter().flat_map(|list| list.shardings(cx).iter());
    let kept: Vec<_> = all.zip(erased).filter(|&(_, &erased)| !erased).map(|(sharding, _)| sharding).collect();
    ShardingPerValueAttr::new_unchecked(cx, &kept).into()
});
