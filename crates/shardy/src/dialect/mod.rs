//! The sdy dialect: its ops, their attributes, and what makes them valid.

mod attrs;
mod build;
mod codec;
mod queries;
mod rule_syntax;
mod syntax;
mod verify;

pub use build::{Mesh, RuleBuilder, ShardingBuilder, mesh};

use smalti_ir::interfaces::Inlinable;

use crate::canonical;

include!(concat!(env!("OUT_DIR"), "/sdy.rs"));

static INLINABLE: Inlinable = Inlinable::ALWAYS;
