//! Finding and writing the values whose uses are not in the order that a reader gives them by itself.

use std::cmp::Reverse;

use hashbrown::HashSet;
use smalti_ir::{Ir, Op, Use, Value, limits};

use super::Output;
use super::listing::{Listing, OpRecord};
use crate::format::has;

#[derive(Default)]
pub(super) struct UseOrders {
    /// By the index of the op: its place in the file.
    ranks: Vec<u32>,
    shuffled: HashSet<Value>,
    /// By the index of the op: whether a result of it is shuffled.
    producers: Vec<bool>,
}

impl UseOrders {
    pub fn new(ir: &Ir, listing: &Listing) -> Self {
        let ranks = vec![0; ir.op_capacity()];
        let producers = vec![false; ir.op_capacity()];
        let mut orders = Self { ranks, shuffled: HashSet::new(), producers };
        orders.rank(ir, listing, &listing.ops[..1], &mut 0);
        for &value in &listing.shared_values {
            if !value.uses(ir).is_sorted_by_key(|used| orders.default_rank(used)) {
                orders.shuffled.insert(value);
                value.defining_op(ir).inspect(|op| orders.producers[op.index()] = true);
            }
        }
        orders
    }

    fn rank(&mut self, ir: &Ir, listing: &Listing, records: &[OpRecord], next: &mut u32) {
        for record in records {
            (self.ranks[record.op.index()], *next) = (*next, *next + 1);
            if listing.forms[record.form as usize].head.has_structure {
                for block in record.op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
                    let inner = &listing.ops[listing.blocks[block].ops.clone()];
                    limits::with_stack(|| self.rank(ir, listing, inner, next));
                }
            }
        }
    }

    #[inline]
    fn default_rank(&self, used: Use) -> Reverse<(u32, usize)> {
        Reverse((self.ranks[used.op.index()], used.index))
    }

    /// Whether a result of `op` needs its order written.
    #[inline]
    pub fn concern(&self, op: Op) -> bool {
        self.producers.get(op.index()) == Some(&true)
    }

    /// Writes the order of each of `values` that needs it, and returns the part's bit if any does.
    pub fn write(&self, ir: &Ir, values: &[Value], out: &mut Output) -> u8 {
        let shuffled: Vec<_> = values.iter().filter(|&value| self.shuffled.contains(value)).collect();
        if shuffled.is_empty() {
            return 0;
        }
        if values.len() > 1 {
            out.count(shuffled.len());
        }
        for &value in shuffled {
            if values.len() > 1 {
                out.count(value.position(ir));
            }
            self.write_one(ir, value, out);
        }
        has::USE_ORDERS
    }

    /// Writes where each use, taken in the default order, stands in the list: for all, or for the few that move.
    fn write_one(&self, ir: &Ir, value: Value, out: &mut Output) {
        let ranks: Vec<_> = value.uses(ir).map(|used| self.default_rank(used)).collect();
        let mut positions: Vec<usize> = (0..ranks.len()).collect();
        positions.sort_by_key(|&position| ranks[position]);
        let mut moves: Vec<_> = positions.iter().copied().enumerate().filter(|(from, to)| from != to).collect();
        if moves.len() < positions.len() / 2 {
            moves.sort_by_key(|&(_, to)| to);
            out.flagged(moves.len() as u64 * 2, true);
            for number in moves.into_iter().flat_map(<[usize; 2]>::from) {
                out.count(number);
            }
        } else {
            out.flagged(positions.len() as u64, false);
            for position in positions {
                out.count(position);
            }
        }
    }
}
