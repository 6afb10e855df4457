//! The mutable program: ops, blocks, regions and values.
//!
//! Reading goes through handles (`op.operands(ir)`); every change goes through [`Ir`].

mod arena;
mod block;
mod clone;
mod create;
mod edit;
mod erase;
mod layout;
mod op;
mod side_table;
mod signature;
mod uses;
mod walk;

use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use arena::{Arena, NIL, Pool, Span};
pub use block::{Blocks, Ops};
pub use clone::Mapping;
pub use create::{OpName, OpParts, OpState};
pub use layout::Place;
pub use op::{OpView, Subject};
pub use side_table::SideTable;
pub use signature::HooksAreLocal;
pub(crate) use signature::{Combiner, Signature, SignatureCache};
pub use uses::{Definition, Use, Uses};
pub use walk::{PostOrder, PreOrder};

use crate::def::{Dialect, OpDef};
use crate::verify::Valid;
use crate::{Attr, Context, Dict, Loc, Name, Result, Type, error};

/// Any number of modules and detached ops. It dereferences to its [`Context`].
///
/// A handle to something that was erased, or that lives in another `Ir`, is never followed: calls that
/// return a `Result` give an error, and the others panic as a slice does on a bad index.
/// [`contains`](Self::contains) asks first.
pub struct Ir {
    cx: Context,
    ops: Arena<OpData>,
    blocks: Arena<BlockData>,
    regions: Arena<RegionData>,
    values: Arena<ValueData>,
    operands: Pool<Value>,
    /// Parallel to `operands`.
    links: Vec<UseLink>,
    results: Pool<Value>,
    properties: Pool<Option<Attr>>,
    region_lists: Pool<Region>,
    successors: Pool<Block>,
    /// By the index of the op, for those that were read from text.
    origins: Vec<Option<Origin>>,
    /// Which ops of each dialect were ever made, by their index in it.
    kinds_made: Vec<(&'static Dialect, Vec<bool>)>,
    /// Counts changes.
    revision: u64,
    /// The op that last passed the verifier, and the revision at which it did.
    verified: Mutex<Option<(Op, u64)>>,
    /// The types and attributes that passed the verifier.
    pub(crate) valid: Mutex<Valid>,
    /// Where symbols were last found, by their table and name. An entry may be stale, so it is checked when used.
    pub(crate) symbol_hints: Mutex<hashbrown::HashMap<(Op, Name), Op>>,
    journal: Option<Vec<Change>>,
}

/// Where an op stood in the text that it was parsed from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

struct OpData {
    def: &'static OpDef,
    /// Grows along the block, with gaps.
    order: u64,
    unregistered_name: Option<Name>,
    loc: Loc,
    attributes: Dict,
    parent: u32,
    prev: u32,
    next: u32,
    operands: Span,
    results: Span,
    properties: Span,
    regions: Span,
    successors: Span,
}

struct BlockData {
    parent: u32,
    prev: u32,
    next: u32,
    first_op: u32,
    last_op: u32,
    /// How many ops name this block as a successor.
    branch_count: u32,
    arguments: Vec<Value>,
}

struct RegionData {
    parent: u32,
    first_block: u32,
    last_block: u32,
}

struct ValueData {
    ty: Type,
    first_use: u32,
    /// An op, or a block if `argument_loc` is set.
    owner: u32,
    position: u32,
    argument_loc: Option<Loc>,
}

#[derive(Clone, Copy)]
struct UseLink {
    op: u32,
    prev: u32,
    next: u32,
}

/// A change to the IR, as a rewrite driver needs to hear of it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Change {
    /// The op entered a block.
    Inserted(Op),
    /// The op's operands, attributes or successors changed.
    Modified(Op),
    /// An op that used this value was erased.
    Released(Value),
}

/// An op, block, region or value.
pub trait Handle: Copy + Eq + std::hash::Hash {
    /// What a message calls it.
    const NOUN: &'static str;

    /// A small number that no other living handle of this type has, for side tables. It is reused.
    fn index(self) -> usize;

    /// Whether it lives in `ir`.
    fn is_in(self, ir: &Ir) -> bool;
}

#[cold]
#[track_caller]
fn stale(noun: &str) -> ! {
    panic!("this {noun} was erased, or belongs to another Ir")
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $noun:literal $data:ident $arena:ident $at:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name {
            index: u32,
            stamp: u32,
        }

        impl $name {
            /// A small number that no other living handle of this type has, for side tables. It is reused.
            #[inline]
            pub fn index(self) -> usize {
                self.index as usize
            }

            #[inline]
            #[track_caller]
            fn data(self, ir: &Ir) -> &$data {
                match ir.$arena.get(self.index, self.stamp) {
                    Some(data) => data,
                    None => stale($noun),
                }
            }

            /// The slot, once the handle is known to be good.
            #[inline]
            #[track_caller]
            fn checked(self, ir: &Ir) -> u32 {
                self.data(ir);
                self.index
            }
        }

        impl Ir {
            #[inline]
            fn $at(&self, index: u32) -> $name {
                $name { index, stamp: self.$arena.stamp(index) }
            }
        }

        impl Handle for $name {
            const NOUN: &'static str = $noun;

            #[inline]
            fn index(self) -> usize {
                self.index as usize
            }

            #[inline]
            fn is_in(self, ir: &Ir) -> bool {
                ir.$arena.get(self.index, self.stamp).is_some()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}#{}", $noun, self.index)
            }
        }
    )*};
}

handles! {
    /// An operation.
    Op "op" OpData ops op_at;
    /// A list of ops, with arguments.
    Block "block" BlockData blocks block_at;
    /// A list of blocks inside an op.
    Region "region" RegionData regions region_at;
    /// The result of an op, or the argument of a block.
    Value "value" ValueData values value_at;
}

#[inline]
fn linked(index: u32) -> Option<u32> {
    (index != NIL).then_some(index)
}

impl Ir {
    /// An empty IR whose types and attributes live in `cx`.
    pub fn new(cx: &Context) -> Self {
        // Steps of 2^32 / golden ratio keep the stamps of different `Ir`s far apart.
        static NEXT_STAMP: AtomicU32 = AtomicU32::new(0);
        let stamp = NEXT_STAMP.fetch_add(0x9E37_79B9, Ordering::Relaxed);
        Self {
            cx: cx.clone(),
            ops: Arena::new(stamp),
            blocks: Arena::new(stamp),
            regions: Arena::new(stamp),
            values: Arena::new(stamp),
            operands: Pool::new(),
            links: Vec::new(),
            results: Pool::new(),
            properties: Pool::new(),
            region_lists: Pool::new(),
            successors: Pool::new(),
            origins: Vec::new(),
            kinds_made: Vec::new(),
            revision: 0,
            verified: Mutex::new(None),
            valid: Mutex::default(),
            symbol_hints: Mutex::default(),
            journal: None,
        }
    }

    /// The context. Clone it to hold on to shapes and strings while changing the IR.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.cx
    }

    /// Whether `handle` lives here.
    #[inline]
    pub fn contains(&self, handle: impl Handle) -> bool {
        handle.is_in(self)
    }

    /// Fails unless every handle lives here.
    #[inline]
    pub fn check<H: Handle>(&self, handles: &[H]) -> Result<()> {
        match handles.iter().all(|handle| handle.is_in(self)) {
            true => Ok(()),
            false => Err(not_here(H::NOUN)),
        }
    }

    /// The number of living ops, in all modules.
    pub fn op_count(&self) -> usize {
        self.ops.live_count()
    }

    /// False if no op of this kind was ever made here, so that a pass need not look for one.
    #[doc(hidden)]
    pub fn may_contain(&self, def: &OpDef) -> bool {
        self.kinds_made.iter().any(|(dialect, made)| *dialect == def.dialect && made[usize::from(def.index)])
    }

    #[inline]
    fn note_kind(&mut self, def: &'static OpDef) {
        // The dialect in use stays in front.
        if self.kinds_made.first().is_none_or(|(dialect, _)| *dialect != def.dialect) {
            self.bring_to_front(def.dialect);
        }
        self.kinds_made[0].1[usize::from(def.index)] = true;
    }

    fn bring_to_front(&mut self, wanted: &'static Dialect) {
        let known = self.kinds_made.iter().position(|(dialect, _)| *dialect == wanted).unwrap_or_else(|| {
            self.kinds_made.push((wanted, vec![false; wanted.ops.len().max(1)]));
            self.kinds_made.len() - 1
        });
        self.kinds_made.swap(0, known);
    }

    /// Makes room for about this many more ops, each with a result and two operands.
    #[doc(hidden)]
    pub fn reserve(&mut self, ops: usize) {
        // The guess is from the length of a file, which may be nearly all data. A small file gains nothing.
        let ops = ops.min(1 << 20);
        if ops < 1 << 10 {
            return;
        }
        self.ops.reserve(ops);
        self.values.reserve(ops);
        self.results.items.reserve(ops);
        self.properties.items.reserve(ops);
        self.operands.items.reserve(2 * ops);
        self.links.reserve(2 * ops);
        // About every other op has a location or a name of its own.
        self.cx.0.attrs.reserve(ops / 2);
    }

    /// A bound on [`Op::index`].
    #[doc(hidden)]
    pub fn op_capacity(&self) -> usize {
        self.ops.capacity()
    }

    /// A bound on [`Value::index`].
    #[doc(hidden)]
    pub fn value_capacity(&self) -> usize {
        self.values.capacity()
    }

    /// A number that grows with every change.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Starts or stops recording [`Change`]s, and returns the record that this one replaces.
    #[doc(hidden)]
    pub fn replace_journal(&mut self, journal: Option<Vec<Change>>) -> Option<Vec<Change>> {
        std::mem::replace(&mut self.journal, journal)
    }

    #[inline]
    fn record(&mut self, change: impl FnOnce(&Self) -> Change) {
        self.revision += 1;
        if self.journal.is_some() {
            let change = change(self);
            self.journal.get_or_insert_default().push(change);
        }
    }

    /// Whether `op` passed the verifier, alone or inside another, and nothing has changed since.
    pub(crate) fn is_verified(&self, op: Op) -> bool {
        let verified = *self.verified.lock().unwrap_or_else(PoisonError::into_inner);
        verified.is_some_and(|(root, revision)| revision == self.revision && root.is_ancestor_of(self, op))
    }

    /// A new location is no change to a pass, so the revision stays. But the verifier has yet to see it.
    #[inline]
    fn note_loc(&mut self, loc: Loc) {
        let valid = self.valid.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !valid.knows_attr(&self.cx, loc.into()) {
            *self.verified.get_mut().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }

    pub(crate) fn mark_verified(&self, op: Op) {
        *self.verified.lock().unwrap_or_else(PoisonError::into_inner) = Some((op, self.revision));
    }
}

impl Deref for Ir {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.cx
    }
}

impl std::fmt::Debug for Ir {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ir").field("ops", &self.op_count()).finish_non_exhaustive()
    }
}

#[cold]
fn not_here(noun: &str) -> crate::Error {
    error!("this {noun} was erased, or belongs to another Ir")
}
