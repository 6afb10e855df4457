//! Keeping one op per constant, at the start of the nearest isolated region.

use hashbrown::{HashMap, HashSet};
use smalti_ir::def::Dialect;
use smalti_ir::{Attr, Block, Builder, Ir, Loc, Op, Place, Result, Traits, Type, Value};

use super::fold::materialize;

/// The constants that have been gathered so far.
#[derive(Default, Debug)]
#[doc(hidden)]
pub struct ConstantPool {
    by_value: HashMap<(Block, &'static Dialect, Attr, Type), Op>,
    members: HashSet<Op>,
}

/// The block where constants go that are used in `block`.
fn constants_block(ir: &Ir, block: Block) -> Option<Block> {
    let is_outermost =
        |op: Op| op.has(ir, Traits::ISOLATED) || !op.def(ir).is_registered() || op.parent_block(ir).is_none();
    let keeps_constants = |op: Op| is_outermost(op) || op.def(ir).note("keeps_constants").is_some();
    let mut regions = std::iter::successors(block.parent_region(ir), |region| region.parent_region(ir));
    regions.find(|region| region.parent_op(ir).is_none_or(keeps_constants))?.entry(ir)
}

impl ConstantPool {
    /// Takes in an op that yields the constant `value`. If an equal one is here, `op` is replaced by it and the answer
    /// is false. An op that leaves its block or stands for several loses its location, which would mislead.
    pub fn adopt(&mut self, ir: &mut Ir, op: Op, value: Attr) -> Result<bool> {
        let (Some(entry), &[result]) =
            (op.parent_block(ir).and_then(|block| constants_block(ir, block)), op.results(ir))
        else {
            return Ok(true);
        };
        let kept = self.by_value.entry((entry, op.def(ir).dialect, value, result.ty(ir))).or_insert(op);
        if *kept != op && ir.contains(*kept) {
            ir.replace(op, &[kept.results(ir)[0]])?;
            ir.set_loc(*kept, Loc::UNKNOWN);
            return Ok(false);
        }
        *kept = op;
        if op.parent_block(ir) != Some(entry) {
            ir.insert(op, Place::Start(entry))?;
            ir.set_loc(op, Loc::UNKNOWN);
        } else if op.previous(ir).is_some_and(|previous| !self.members.contains(&previous)) {
            ir.insert(op, Place::Start(entry))?;
        }
        self.members.insert(op);
        Ok(true)
    }

    /// The constant `value` of type `ty` for use in `block`, built by `dialect` unless it is here.
    pub fn get_or_build(
        &mut self,
        ir: &mut Ir,
        block: Block,
        dialect: &'static Dialect,
        value: Attr,
        ty: Type,
    ) -> Option<Value> {
        let entry = constants_block(ir, block)?;
        let key = (entry, dialect, value, ty);
        if let Some(op) = self.by_value.get(&key).filter(|&&op| ir.contains(op)) {
            return op.results(ir).first().copied();
        }
        let mut builder = Builder::at(ir, Place::Start(entry)).with_loc(Loc::UNKNOWN).unchecked();
        let built = materialize(&mut builder, dialect, value, ty)?.defining_op(ir)?;
        // One dialect may build another's constant, which may be here already.
        let own_key = (entry, built.def(ir).dialect, value, ty);
        let op = match self.by_value.get(&own_key) {
            Some(&known) if ir.contains(known) => {
                ir.erase(built).ok()?;
                known
            }
            _ => built,
        };
        self.by_value.extend([(key, op), (own_key, op)]);
        self.members.insert(op);
        op.results(ir).first().copied()
    }
}
