//! Restoring the order of use-lists. Unless the file says otherwise, the use that comes last in it is first.

use std::cmp::Reverse;

use smalti_ir::{Ir, Op, Result, SideTable, Value, ensure, error};

use super::Cursor;
use super::cursor::lookup;

struct Order {
    value: Value,
    /// Whether `numbers` are pairs of a use and its position, rather than the position of every use.
    is_pairs: bool,
    numbers: Vec<usize>,
}

/// The use-lists that need work once all ops are read.
#[derive(Default)]
pub(super) struct UseOrders {
    /// Values that were used before their definition, so that their lists are not in the default order.
    pub scrambled: Vec<Value>,
    custom: Vec<Order>,
}

impl UseOrders {
    /// Reads the orders of some of `values`.
    pub fn read(&mut self, cursor: &mut Cursor<'_>, values: &[Value]) -> Result<()> {
        let is_single = values.len() == 1;
        for _ in 0..if is_single { 1 } else { cursor.count()? } {
            let value = *lookup(values, if is_single { 0 } else { cursor.varint()? }, "value")?;
            let (count, is_pairs) = cursor.flagged()?;
            let numbers =
                (0..count).map(|_| Ok(cursor.varint()?.try_into().unwrap_or(usize::MAX))).collect::<Result<_>>()?;
            self.custom.push(Order { value, is_pairs, numbers });
        }
        Ok(())
    }

    pub fn apply(&self, ir: &mut Ir, root: Op) -> Result<()> {
        if !self.scrambled.is_empty() {
            self.unscramble(ir, root)?;
        }
        let mut is_ordered = SideTable::new(false);
        for Order { value, is_pairs, numbers } in &self.custom {
            ensure!(!std::mem::replace(&mut is_ordered[*value], true), "a value has two orders of its uses");
            let count = value.uses(ir).count();
            if count < 2 {
                continue;
            }
            if !is_pairs {
                ir.shuffle_uses(*value, numbers)?;
                continue;
            }
            let mut positions: Vec<usize> = (0..count).collect();
            for pair in numbers.chunks_exact(2) {
                *positions.get_mut(pair[0]).ok_or_else(|| error!("a value has no use {}", pair[0]))? = pair[1];
            }
            ir.shuffle_uses(*value, &positions)?;
        }
        Ok(())
    }

    fn unscramble(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let mut ranks = SideTable::new(0);
        for (op, rank) in root.walk(ir).zip(0u32..) {
            ranks[op] = rank;
        }
        for &value in &self.scrambled {
            let mut uses: Vec<_> = value.uses(ir).enumerate().collect();
            uses.sort_by_key(|(_, used)| Reverse((ranks[used.op], used.index)));
            let mut positions = vec![0; uses.len()];
            for (position, &(current, _)) in uses.iter().enumerate() {
                positions[current] = position;
            }
            ir.shuffle_uses(value, &positions)?;
        }
        Ok(())
    }
}
