//! The way from a load to an operand of a dot: any number of transpositions, and then one conversion.

use smalti_ir::{Ir, Op, Use};
use smalti_triton::{tt, ttg};

use crate::analysis::access::{Access, AccessKind};
use crate::tensors::{all, layout, result};

#[derive(Clone)]
pub struct Feed {
    pub load: Access,
    /// The transpositions on the way, from the first.
    pub transposes: Vec<tt::TransOp>,
    /// The last op, which gives the operand's layout.
    pub conversion: ttg::ConvertLayoutOp,
    /// That layout, unless this is the way of a scale.
    pub operand: Option<ttg::DotOperandAttr>,
}

/// Whether `used` is as the scales of a dot, which follow its two factors and its sum.
pub fn is_scale(ir: &Ir, used: Use) -> bool {
    used.op.is::<tt::DotScaledOp>(ir) && used.index > 2
}

impl Feed {
    pub fn inside(ir: &Ir, root: Op) -> Vec<Self> {
        all(ir, root).into_iter().filter_map(|conversion| Self::ending_in(ir, conversion)).collect()
    }

    fn ending_in(ir: &Ir, conversion: ttg::ConvertLayoutOp) -> Option<Self> {
        let converted = result(ir, conversion);
        let operand = ttg::DotOperandAttr::cast(ir, layout(ir, converted)?);
        if operand.is_none() && !converted.uses(ir).all(|used| is_scale(ir, used)) {
            return None;
        }
        let mut source = conversion.src(ir);
        let mut transposes = Vec::new();
        while let Some(trans) = source.producer::<tt::TransOp>(ir) {
            transposes.insert(0, trans);
            source = trans.src(ir);
        }
        let load = Access::of(ir, source.defining_op(ir)?).filter(|access| access.kind == AccessKind::Load)?;
        Some(Self { load, transposes, conversion, operand })
    }

    /// The ops after the load.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.transposes.iter().map(|trans| **trans).chain([*self.conversion])
    }

    /// The axis of the load that becomes this `axis` of the operand.
    pub fn loaded_axis(&self, ir: &Ir, axis: usize) -> usize {
        self.transposes.iter().rev().fold(axis, |axis, trans| trans.order(ir)[axis] as usize)
    }
}
