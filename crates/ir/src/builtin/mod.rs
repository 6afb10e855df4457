//! The builtin dialect's ops.

use crate::interfaces::Inlinable;
use crate::{Block, Builder, Ir, Op, Place, Result, ensure};

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

static INLINABLE: Inlinable = Inlinable::ALWAYS;

fn verify_module(ir: &Ir, module: Op) -> Result<()> {
    for name in module.discardable_attrs(ir).entries(ir).iter().map(|entry| entry.name.as_str(ir)) {
        ensure!(name.contains('.'), "the attribute '{name}' of a module needs a dialect's prefix");
    }
    Ok(())
}

fn verify_cast(ir: &Ir, cast: Op) -> Result<()> {
    ensure!(!cast.results(ir).is_empty(), "needs at least one result");
    Ok(())
}

impl ModuleOp {
    /// The block that holds the module's ops.
    pub fn block(self, ir: &Ir) -> Option<Block> {
        self.body(ir).entry(ir)
    }
}

impl Ir {
    /// Makes a module whose ops `fill` builds, and verifies it. An error leaves nothing behind.
    #[track_caller]
    pub fn module<T>(&mut self, fill: impl FnOnce(&mut Builder<'_>) -> Result<T>) -> Result<Op> {
        let module = *ModuleOp::builder(&mut Builder::detached(self)).build()?;
        let body = self.add_block(module.regions(self)[0], &[], module.loc(self));
        match fill(&mut Builder::at(self, Place::End(body))).and_then(|_| self.verify(module)) {
            Ok(()) => Ok(module),
            Err(error) => self.erase(module).and(Err(error)),
        }
    }
}
