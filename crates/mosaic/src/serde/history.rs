//! How ops differ between the versions of the serialized form.

use smalti_ir::{Ir, Op, Result, Type};

const SEGMENTS: &str = "operandSegmentSizes";
/// In a `static_position`, an index that an operand gives.
const DYNAMIC: i64 = i64::MIN;

/// An optional operand that an op gained.
struct NewOperand {
    op: &'static str,
    since: i64,
    name: &'static str,
    /// Its place among the groups of operands, and their number with it.
    group: usize,
    groups: usize,
}

const NEW_OPERANDS: [NewOperand; 2] = [
    NewOperand {
        op: "nvvm.cp.async.bulk.tensor.global.shared.cta",
        since: 3,
        name: "l2CacheHint",
        group: 3,
        groups: 5,
    },
    NewOperand { op: "gpu.launch", since: 7, name: "asyncObject", group: 11, groups: 12 },
];

/// The old name, the version that dropped it, and the op that took its place.
const SUCCESSORS: [(&str, i64, &str); 6] = [
    ("vector.extractelement", 2, "vector.extract"),
    ("vector.insertelement", 2, "vector.insert"),
    ("vector.splat", 4, "vector.broadcast"),
    ("nvvm.mbarrier.init.shared", 5, "nvvm.mbarrier.init"),
    ("nvvm.mbarrier.try_wait.parity.shared", 6, "nvvm.mbarrier.try_wait.parity"),
    ("nvvm.mbarrier.arrive.expect_tx.shared", 6, "nvvm.mbarrier.arrive.expect_tx"),
];

fn missing_operand(name: &str, version: i64) -> Option<&'static NewOperand> {
    NEW_OPERANDS.iter().find(|operand| operand.op == name && version < operand.since)
}

fn segments(ir: &Ir, op: Op, count: usize) -> Result<Vec<i64>> {
    let sizes = op.attr(ir, SEGMENTS).and_then(|sizes| sizes.as_int_array(ir, Type::I32));
    let sizes = sizes.filter(|sizes| sizes.len() == count).map(<[i64]>::to_vec);
    sizes.ok_or_else(|| op.error(ir, format!("needs '{SEGMENTS}' with {count} entries")))
}

pub fn set_segments(ir: &mut Ir, op: Op, sizes: &[i64]) {
    let sizes = ir.int_array(Type::I32, sizes);
    ir.set_attr(op, SEGMENTS, sizes);
}

/// The sizes of the operand groups of `op` in `version`, if they are not those of today.
pub fn older_segments(ir: &Ir, op: Op, version: i64) -> Result<Option<Vec<i64>>> {
    let Some(&NewOperand { since, name, group, groups, .. }) = missing_operand(op.name(ir), version) else {
        return Ok(None);
    };
    let mut sizes = segments(ir, op, groups)?;
    if sizes.remove(group) != 0 {
        return Err(op.error(ir, format!("has the operand '{name}', which needs version {since}, not {version}")));
    }
    Ok(Some(sizes))
}

/// Gives the serialized `op`, which was a `name` in `version`, the attributes of today, and returns its name of today.
pub fn upgrade<'a>(ir: &mut Ir, op: Op, name: &'a str, version: i64) -> Result<&'a str> {
    if let Some(operand) = missing_operand(name, version) {
        let mut sizes = segments(ir, op, operand.groups - 1)?;
        sizes.insert(operand.group, 0);
        set_segments(ir, op, &sizes);
    }
    let Some(&(.., successor)) = SUCCESSORS.iter().find(|&&(old, dropped, _)| old == name && version < dropped) else {
        return Ok(name);
    };
    let operands = op.operands(ir).len();
    let nothing = ir.dict(&[]);
    ir.set_discardable_attrs(op, nothing);
    match successor {
        "vector.extract" | "vector.insert" => {
            let has_position = operands > 1 + usize::from(successor == "vector.insert");
            let position = ir.int_array(Type::I64, if has_position { &[DYNAMIC] } else { &[] });
            ir.set_attr(op, "static_position", position);
        }
        "nvvm.mbarrier.arrive.expect_tx" => set_segments(ir, op, &[1, 1, 0, i64::from(operands > 2)]),
        _ => {}
    }
    Ok(successor)
}
