//! Manual computations, whose body each device runs on its own pieces.
//!
//! Only the manual axes cut the tensors. Along the free axes devices hold copies, as if they were not sharded at all.

use smalti_ir::{Name, Op, Result, Value, error};
use smalti_shardy::{ManualComputationOp, ShardingPerValueAttr};

use super::{Placement, check_device_count};
use crate::machine::{Datum, Machine, PerDevice};

/// Runs `op` on the devices `ids`.
pub(crate) fn run(machine: &mut Machine<'_>, op: Op, ids: &[usize], operands: PerDevice) -> Result<PerDevice> {
    let op = op.cast::<ManualComputationOp>(machine.ir).ok_or_else(|| error!("is no manual computation"))?;
    if machine.is_partitioned {
        return run_on_pieces(machine, op, ids, operands, ids);
    }
    // So far, partition 0 of each replica has stood for all. Each of the others now gets the whole operands too.
    let grid = machine.grid;
    check_device_count(grid.len())?;
    let all_ids: Vec<usize> = ids.iter().flat_map(|&first| first..first + grid.partitions).collect();
    let copies = operands.into_iter().flat_map(|operands| vec![operands; grid.partitions]).collect();
    machine.is_partitioned = true;
    let results = run_on_pieces(machine, op, &all_ids, copies, ids);
    machine.is_partitioned = false;
    results
}

/// Each of `ids` runs the body on its pieces of its `operands`. The results are joined for those of `receivers`.
fn run_on_pieces(
    machine: &mut Machine<'_>,
    op: ManualComputationOp,
    ids: &[usize],
    mut operands: PerDevice,
    receivers: &[usize],
) -> Result<PerDevice> {
    let ir = machine.ir;
    let grid = machine.grid;
    let manual_axes: Vec<Name> = op.manual_axes(ir).axes(ir).iter().map(|axis| axis.name(ir)).collect();
    let placements = |list: ShardingPerValueAttr, values: &[Value]| -> Result<Vec<Placement>> {
        let placement = |(sharding, ty)| Placement::new(ir, *op, ty, sharding, |name| manual_axes.contains(&name));
        list.shardings(ir).iter().zip(ir.types_of(values)).map(placement).collect()
    };

    let inputs = placements(op.in_shardings(ir), op.operands(ir))?;
    for (&id, operands) in ids.iter().zip(&mut operands) {
        for (operand, placement) in operands.iter_mut().zip(&inputs) {
            if let Datum::Tensor(whole) = operand {
                *whole = placement.piece(whole, grid.partition(id))?;
            }
        }
    }
    let pieces = machine.call(op.body(ir), ids, operands)?;

    let mut results = vec![Vec::new(); receivers.len()];
    for (index, placement) in placements(op.out_shardings(ir), op.results(ir))?.iter().enumerate() {
        if !op.results(ir)[index].ty(ir).is_tensor(ir) {
            for results in &mut results {
                results.push(Datum::TOKEN);
            }
            continue;
        }
        let neighbourhoods = placement.neighbourhoods(&manual_axes)?;
        for (&receiver, results) in receivers.iter().zip(&mut results) {
            let own = vec![grid.partition(receiver)];
            let neighbours = neighbourhoods.iter().find(|group| group.contains(&own[0])).unwrap_or(&own);
            let piece_of = |&partition: &usize| {
                let id = grid.id(grid.replica(receiver), partition);
                let running = ids.binary_search(&id).map_err(|_| error!("device {id} does not reach this op"))?;
                Ok((partition, pieces[running][index].tensor()?))
            };
            let pieces = neighbours.iter().map(piece_of).collect::<Result<Vec<_>>>()?;
            // JAX lets a program claim that a result is replicated, and then takes the first device's.
            results.push(Datum::Tensor(placement.join(&pieces, |_, _| Ok(()))?));
        }
    }
    Ok(results)
}
