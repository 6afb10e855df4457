//! How a load or a store uses the caches.
//!
//! | Modifier | Means |
//! |---|---|
//! | None, `.ca`, `.wb` | All caches are used. Eviction policies change nothing. |
//! | `.cg` | A load passes by the caches that the GPU's compute units do not share. A store does so anyway. |
//! | `.cs` | The data is not needed again |
//! | `.cv`, `.wt` | The access is coherent with the whole system |
//!
//! A buffer instruction takes these as bits. LLVM's own loads and stores do not, but a relaxed atomic one gets the bits
//! of its scope, and unlike a volatile one, no wait.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llvm::{AtomicOrdering, OpKind as Llvm};
use smalti_ir::{Attr, Type, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::tt::{self, CacheModifier, MemScope};

use super::Lowering;
use super::fences::scope_name;
use crate::Arch;
use crate::analysis::access::{Access, AccessKind, scope_of};
use crate::target::Generation::{Cdna1, Cdna2, Cdna3, Cdna4, Rdna3, Rdna4};

/// The bits of gfx90a and gfx1100.
const GLC: i64 = 1;
const SLC: i64 = 2;
const DLC: i64 = 4;
/// Those of gfx942 and gfx950.
const SC0: i64 = 1;
const NT: i64 = 2;
const SC1: i64 = 16;
/// Those of gfx1201: a temporal hint, and a scope.
const TH_NT: i64 = 1;
const TH_BYPASS: i64 = 3;
const SCOPE_SE: i64 = 8;
const SCOPE_DEV: i64 = 16;
const SCOPE_SYS: i64 = 24;

/// LLVM has no wider atomic load or store.
const WIDEST_ATOMIC_BYTES: u32 = 8;

/// How LLVM's own load or store is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    Plain,
    Nontemporal,
    /// It sees what others in this scope have written, or they see what it writes.
    Coherent(MemScope),
    Volatile,
}

impl Caching {
    pub fn widest_bytes(self) -> u32 {
        match self {
            Self::Coherent(_) => WIDEST_ATOMIC_BYTES,
            _ => crate::analysis::access::WIDEST_BYTES,
        }
    }
}

fn modifier_bits(arch: Arch, modifier: CacheModifier, is_store: bool) -> i64 {
    use CacheModifier::{Cg, Cs, Cv, Wt};
    match (arch.generation(), modifier, is_store) {
        (Cdna1 | Cdna2, Cg | Cv, false) => GLC,
        (Cdna1 | Cdna2, Cs, _) => GLC | SLC,
        (Cdna3 | Cdna4, Cg, false) | (Cdna3 | Cdna4, Cs, _) => SC0 | NT,
        (Cdna3 | Cdna4, Cv | Wt, _) => SC0 | SC1,
        (Rdna3, Cg, false) => GLC,
        (Rdna3, Cs | Cv | Wt, _) => GLC | SLC | DLC,
        (Rdna4, Cg, _) => SCOPE_DEV,
        (Rdna4, Cs, _) => TH_NT,
        (Rdna4, Cv, false) => TH_BYPASS | SCOPE_SYS,
        (Rdna4, Wt, true) => SCOPE_SYS,
        _ => 0,
    }
}

fn atomic_bits(arch: Arch, scope: MemScope) -> i64 {
    match (arch.generation(), scope) {
        (Cdna3 | Cdna4, MemScope::Sys) => SC1,
        (Rdna4, MemScope::Cta) => SCOPE_SE,
        (Rdna4, MemScope::Gpu) => SCOPE_DEV,
        (Rdna4, _) => SCOPE_SYS,
        _ => 0,
    }
}

impl Lowering<'_> {
    /// The last operand of a buffer instruction, or of a load straight to LDS.
    pub fn cache_bits(&mut self, access: Access) -> Value {
        let arch = self.options.arch;
        let bits = match access.kind {
            AccessKind::Atomic => atomic_bits(arch, scope_of(self.ir(), access.op)),
            _ if access.is_volatile(self.ir()) => modifier_bits(arch, CacheModifier::Cv, false),
            kind => modifier_bits(arch, tt::cache_modifier(self.ir(), access.op), kind == AccessKind::Store),
        };
        self.e.i32(bits)
    }

    /// Keeps LLVM from lifting a `.cv` buffer load out of a loop that waits for it to change. This takes no
    /// instruction.
    pub fn fetch_again(&mut self, access: Access) {
        if tt::cache_modifier(self.ir(), access.op) == CacheModifier::Cv {
            let attrs = self.e.ordered("ordering", AtomicOrdering::Acquire, "singlethread");
            self.e.effect(Llvm::Fence, &[], &attrs, None);
        }
    }

    pub fn caching(&self, access: Access, layout: &Distributed) -> Caching {
        if access.is_volatile(self.ir()) {
            return Caching::Volatile;
        }
        match tt::cache_modifier(self.ir(), access.op) {
            CacheModifier::Cv | CacheModifier::Wt => Caching::Coherent(MemScope::Sys),
            CacheModifier::Cs => Caching::Nontemporal,
            CacheModifier::Cg if access.kind == AccessKind::Store => Caching::Plain,
            // On CDNA this misses the vector cache too, and may be wider. But a scalar load would ignore it.
            CacheModifier::Cg if self.options.arch.is_cdna() && self.differs_by_lane(access, layout) => {
                Caching::Nontemporal
            }
            CacheModifier::Cg => Caching::Coherent(MemScope::Gpu),
            _ => Caching::Plain,
        }
    }

    /// Whether two lanes are sure to have different addresses.
    fn differs_by_lane(&self, access: Access, layout: &Distributed) -> bool {
        let facts = self.alignment.of(self.ir(), access.pointer);
        let is_within_run = |basis: u32, axis: usize| {
            let distance = layout.extents.coordinate(basis, axis);
            basis & !layout.extents.mask(axis) == 0 && (1..facts.along(axis).contiguity).contains(&distance)
        };
        let rank = layout.extents.sizes().len();
        layout.lane.iter().any(|&basis| (0..rank).any(|axis| is_within_run(basis, axis)))
    }
}

fn caching_attrs(e: &Emitter<'_>, caching: Caching) -> Vec<(&'static str, Attr)> {
    match caching {
        Caching::Plain => Vec::new(),
        Caching::Nontemporal => vec![("nontemporal", Attr::UNIT)],
        Caching::Coherent(scope) => e.ordered("ordering", AtomicOrdering::Monotonic, scope_name(scope)),
        Caching::Volatile => vec![("volatile_", Attr::UNIT)],
    }
}

/// The type in which a value of `ty` is moved. An atomic access takes no vector.
fn moved_type(e: &Emitter<'_>, ty: Type, caching: Caching) -> Type {
    let is_vector = ty.is_shaped(e.ir);
    if is_vector && matches!(caching, Caching::Coherent(_)) { e.ir.int_type(e.bits_of(ty)) } else { ty }
}

pub fn load_global(e: &mut Emitter<'_>, address: Value, ty: Type, caching: Caching) -> Value {
    let attrs = caching_attrs(e, caching);
    let loaded = e.load(address, moved_type(e, ty, caching), &attrs);
    e.bitcast(loaded, ty)
}

pub fn store_global(e: &mut Emitter<'_>, address: Value, value: Value, caching: Caching) {
    let attrs = caching_attrs(e, caching);
    let moved = e.bitcast(value, moved_type(e, e.ty(value), caching));
    e.store(address, moved, &attrs);
}
