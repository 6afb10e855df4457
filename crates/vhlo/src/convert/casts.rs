//! The casts that stand between VHLO ops and ops of other dialects, which keep their types.

use smalti_ir::builtin::UnrealizedConversionCastOp as CastOp;
use smalti_ir::{Ir, Loc, Op, OpState, Place, Result, SideTable, Type, Value};

use super::{Freezer, is_vhlo};

/// Gives each of `ops` operands of the types that it expects. `old_types` has those of the values that are now VHLO's.
pub(super) fn insert(
    ir: &mut Ir,
    ops: &[Op],
    old_types: &SideTable<Value, Option<Type>>,
    freezer: &mut Freezer<'_>,
) -> Result<()> {
    let mut casts: SideTable<Value, Option<Value>> = SideTable::new(None);
    for &op in ops {
        let wants_vhlo = is_vhlo(op.def(ir));
        for index in 0..op.operands(ir).len() {
            let operand = op.operands(ir)[index];
            let (ty, loc) = match (wants_vhlo, old_types[operand]) {
                (true, None) => (freezer.ty(operand.ty(ir)).map_err(|error| op.blame(ir, error))?, op.loc(ir)),
                (false, Some(old_type)) => (old_type, operand.loc(ir)),
                _ => continue,
            };
            if ty != operand.ty(ir) {
                let converted = casts[operand].map_or_else(|| cast(ir, operand, ty, loc), Ok)?;
                casts[operand] = Some(converted);
                ir.set_operand(op, index, converted);
            }
        }
    }
    Ok(())
}

fn cast(ir: &mut Ir, value: Value, ty: Type, loc: Loc) -> Result<Value> {
    let mut state = OpState::of::<CastOp>(loc);
    state.operands.push(value);
    state.result_types.push(ty);
    let cast = ir.create_op(state)?;
    ir.insert(cast, Place::after_value(ir, value))?;
    Ok(cast.results(ir)[0])
}

/// Erases the casts among `ops` that change nothing, undo the one before them, or are not used.
pub(super) fn remove(ir: &mut Ir, ops: &[Op]) -> Result<()> {
    let casts: Vec<Op> = ops.iter().copied().filter(|op| op.is::<CastOp>(ir) && op.regions(ir).is_empty()).collect();
    for &cast in &casts {
        let undone = cast.operands(ir).first().and_then(|operand| operand.producer::<CastOp>(ir));
        let undone = undone.filter(|earlier| earlier.results(ir) == cast.operands(ir)).map(Op::from);
        let source = [cast].into_iter().chain(undone).find(|source| source.operand_types(ir).eq(cast.result_types(ir)));
        let sources = source.map(|source| source.operands(ir).to_vec()).unwrap_or_default();
        for (index, source) in sources.into_iter().enumerate() {
            ir.replace_all_uses(cast.results(ir)[index], source);
        }
    }
    casts.into_iter().rev().try_for_each(|cast| if cast.is_unused(ir) { ir.erase(cast) } else { Ok(()) })
}
