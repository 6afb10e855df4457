//! The context: interned types and attributes, and the dialects that parsers may use.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use crate::attrs::{self, StoredAttr};
use crate::def::{Dialect, OpDef};
use crate::id::Tag;
use crate::interfaces::FormerName;
use crate::intern::Interner;
use crate::resources::Resources;
use crate::shared_data::Inputs;
use crate::types::{self, StoredType};
use crate::{Result, ensure};

/// Owns types, attributes and locations, and knows the dialects. Clones share one context, across threads too.
///
/// Types, attributes and locations are small ids that mean something only in the context that made them.
/// The verifier refuses those of another.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub types: Interner<StoredType>,
    pub attrs: Interner<StoredAttr>,
    pub resources: Resources,
    pub inputs: Inputs,
    dialects: RwLock<Vec<&'static Dialect>>,
    /// How many multi-threaded executions are under way. It grows only under the lock of `dialects`.
    executions: AtomicUsize,
    allows_unregistered: AtomicBool,
    /// Held so that no other context gets it.
    _tag: Tag,
}

impl Context {
    /// A context that knows only the builtin dialect.
    pub fn new() -> Self {
        let tag = Tag::take();
        let cx = Self(Arc::new(Shared {
            types: Interner::new(tag.number, types::CONSTANT_COUNT),
            attrs: Interner::new(tag.number, attrs::CONSTANT_COUNT),
            resources: Resources::default(),
            inputs: Inputs::default(),
            dialects: RwLock::new(vec![&crate::builtin::DIALECT]),
            executions: AtomicUsize::new(0),
            allows_unregistered: AtomicBool::new(false),
            _tag: tag,
        }));
        types::intern_constants(&cx);
        attrs::intern_constants(&cx);
        cx
    }

    /// Lets text and bytecode use `dialect`. Builders need no registration.
    ///
    /// Fails if another dialect has that name, or during a [`MultiThreadedExecution`].
    pub fn register(&self, dialect: &'static Dialect) -> Result<()> {
        let mut dialects = self.0.dialects.write().unwrap_or_else(PoisonError::into_inner);
        match dialects.iter().find(|known| known.name == dialect.name) {
            Some(&known) => {
                ensure!(known == dialect, "another dialect is registered as '{}'", dialect.name);
            }
            None => {
                let is_quiet = self.0.executions.load(Ordering::Relaxed) == 0;
                ensure!(
                    is_quiet,
                    "the dialect '{}' cannot be registered during multi-threaded execution",
                    dialect.name
                );
                dialects.push(dialect);
            }
        }
        Ok(())
    }

    /// Fixes the set of dialects until the returned value is dropped, so that all threads read text alike.
    pub fn enter_multi_threaded_execution(&self) -> MultiThreadedExecution {
        let _no_registration = self.0.dialects.read().unwrap_or_else(PoisonError::into_inner);
        self.0.executions.fetch_add(1, Ordering::Relaxed);
        MultiThreadedExecution(self.clone())
    }

    /// The registered dialects, in order of registration.
    pub fn dialects(&self) -> Vec<&'static Dialect> {
        self.0.dialects.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The registered dialect of this name.
    pub fn dialect(&self, name: &str) -> Option<&'static Dialect> {
        let dialects = self.0.dialects.read().unwrap_or_else(PoisonError::into_inner);
        dialects.iter().copied().find(|dialect| dialect.name == name)
    }

    /// The definition of a registered op, by its full name.
    pub fn op_def(&self, name: &str) -> Option<&'static OpDef> {
        let (prefix, rest) = name.split_once('.')?;
        match self.dialect(prefix) {
            Some(dialect) => dialect.op(name),
            None => self.renamed_dialect(prefix).and_then(|dialect| dialect.op(&format!("{}.{rest}", dialect.name))),
        }
    }

    /// The registered dialect that once had this name.
    pub(crate) fn renamed_dialect(&self, name: &str) -> Option<&'static Dialect> {
        let had_name = |dialect: &&Dialect| dialect.interface::<FormerName>().is_some_and(|former| former.0 == name);
        self.dialects().into_iter().find(had_name)
    }

    /// Lets ops, types and attributes of unknown dialects pass through unchecked.
    pub fn allow_unregistered_dialects(&self, allow: bool) {
        self.0.allows_unregistered.store(allow, Ordering::Relaxed);
    }

    /// Whether unknown dialects pass through.
    pub fn allows_unregistered_dialects(&self) -> bool {
        self.0.allows_unregistered.load(Ordering::Relaxed)
    }
}

/// A time in which threads share a context, each with its own [`Ir`](crate::Ir), and no dialect may be added.
/// Sharing is safe without it; it makes a late registration an error and not a matter of timing.
#[derive(Debug)]
#[must_use = "the execution ends when this is dropped"]
pub struct MultiThreadedExecution(Context);

impl Drop for MultiThreadedExecution {
    fn drop(&mut self) {
        self.0.0.executions.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("dialects", &self.dialects()).finish()
    }
}
