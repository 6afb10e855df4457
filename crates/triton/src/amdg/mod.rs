//! The amdg dialect: Triton's ops for AMD's GPUs.

mod hooks;

use smalti_ir::interfaces::{FormerName, Inlinable};

use crate::tt::syntax::{has_other_without_mask, parse_cache_clauses, print_cache_clauses};
use crate::tt::{CacheModifier, MemScope, MemSemantic, PointerType, RmwKind, ScaledFormat, TensorDescType};
use crate::ttg::{AsyncTokenType, MemDescType};

include!(concat!(env!("OUT_DIR"), "/amdg.rs"));

static FORMER_NAME: FormerName = FormerName("amdgpu");
static INLINABLE: Inlinable = Inlinable::ALWAYS;
