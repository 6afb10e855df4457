//! The mosaic_gpu dialect.

mod attrs;
mod copies;
mod matrices;
mod scopes;
mod spaces;
mod tmem;
mod vectors;

pub use attrs::CopyPartition;
pub use scopes::{alloca_scope, run_scoped, warp_map};
use smalti_ir::effects::{Effect, EffectKind, Effects};
use smalti_ir::interfaces::Inlinable;
pub(crate) use spaces::is_smem;
pub use spaces::{smem, tmem};

include!(concat!(env!("OUT_DIR"), "/mosaic_gpu.rs"));

static INLINABLE: Inlinable = Inlinable::ALWAYS;
static READS: Effects = Effects(|_, _, effects| effects.push(Effect { kind: EffectKind::Read, on: None }));
static WRITES: Effects = Effects(|_, _, effects| effects.push(Effect { kind: EffectKind::Write, on: None }));
