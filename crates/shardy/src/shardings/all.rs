//! Reads or replaces all shardings in an op.
//!
//! They stand in three places: in the inherent attributes of sdy's ops, in the dictionaries of a function's arguments
//! and results, and in the discardable attributes of any op. Few of those attributes are distinct, so each is looked
//! into only once.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Attr, Dict, Function, Ir, Op, Result};

use super::{SHARDING, ShardingList, decode};
use crate::dialect::{OpKind, ShardingPerValueAttr, TensorShardingAttr};
use crate::model::TensorSharding;

/// The distinct shardings in `root`, in the order of the text.
pub(crate) fn distinct(ir: &Ir, root: Op) -> Vec<TensorShardingAttr> {
    let mut collector = Collector { ir, seen: HashSet::new(), last_dict: Dict::EMPTY, found: Vec::new() };
    for op in root.walk(ir) {
        if OpKind::of(ir, op).is_some() {
            for &attr in op.properties(ir).iter().flatten() {
                collector.add(attr);
            }
        } else if Function::of(ir, op).is_some() {
            for dict in ShardingList::signature(op).into_iter().flat_map(|list| list.dicts(ir)) {
                collector.add_dict(dict);
            }
        }
        collector.add_dict(op.discardable_attrs(ir));
    }
    collector.found
}

struct Collector<'a> {
    ir: &'a Ir,
    seen: HashSet<Attr>,
    /// Neighbouring ops mostly have one sharding.
    last_dict: Dict,
    found: Vec<TensorShardingAttr>,
}

impl Collector<'_> {
    #[inline]
    fn add_dict(&mut self, dict: Dict) {
        if dict.is_empty() || dict == self.last_dict {
            return;
        }
        self.last_dict = dict;
        if self.seen.insert(dict.into())
            && let Some(attr) = dict.get(self.ir, SHARDING)
        {
            self.add(attr);
        }
    }

    fn add(&mut self, attr: Attr) {
        if let Some(list) = ShardingPerValueAttr::cast(self.ir, attr) {
            for sharding in list.shardings(self.ir) {
                self.add(sharding.into());
            }
        } else if let Some(sharding) = TensorShardingAttr::cast(self.ir, attr)
            && self.seen.insert(attr)
        {
            self.found.push(sharding);
        }
    }
}

/// Replaces every sharding in `root`. `change` sees each distinct sharding once.
pub(crate) fn map_all(ir: &mut Ir, root: Op, change: impl Fn(TensorSharding) -> TensorSharding) -> Result<()> {
    map_all_attrs(ir, root, |ir, op, attr| Ok(change(decode(ir, op, attr)?).encode(ir)))
}

/// [`map_all`] for shardings whose mesh need not exist.
pub(crate) fn map_all_attrs(
    ir: &mut Ir,
    root: Op,
    change: impl FnMut(&Ir, Op, TensorShardingAttr) -> Result<TensorShardingAttr>,
) -> Result<()> {
    let mut mapper = Mapper { change, dicts: HashMap::new(), shardings: HashMap::new() };
    for op in root.walk(ir).collect::<Vec<_>>() {
        if OpKind::of(ir, op).is_some() {
            for slot in 0..op.properties(ir).len() {
                let Some(old) = op.properties(ir)[slot] else { continue };
                let new = mapper.map(ir, op, old)?;
                if new != old {
                    ir.set_property(op, slot, Some(new));
                }
            }
        } else if Function::of(ir, op).is_some() {
            for list in ShardingList::signature(op) {
                list.edit_dicts(ir, |ir, _, dict| mapper.map_dict(ir, op, dict))?;
            }
        }
        let old = op.discardable_attrs(ir);
        if !old.is_empty() {
            let new = mapper.map_dict(ir, op, old)?;
            ir.set_discardable_attrs(op, new);
        }
    }
    Ok(())
}

struct Mapper<F> {
    change: F,
    dicts: HashMap<Dict, Dict>,
    shardings: HashMap<TensorShardingAttr, TensorShardingAttr>,
}

impl<F: FnMut(&Ir, Op, TensorShardingAttr) -> Result<TensorShardingAttr>> Mapper<F> {
    #[inline]
    fn map_dict(&mut self, ir: &Ir, op: Op, dict: Dict) -> Result<Dict> {
        if let Some(&known) = self.dicts.get(&dict) {
            return Ok(known);
        }
        let mapped = match dict.get(ir, SHARDING) {
            Some(attr) => dict.with(ir, SHARDING, Some(self.map(ir, op, attr)?)),
            None => dict,
        };
        self.dicts.insert(dict, mapped);
        Ok(mapped)
    }

    fn map(&mut self, ir: &Ir, op: Op, attr: Attr) -> Result<Attr> {
        if let Some(list) = ShardingPerValueAttr::cast(ir, attr) {
            let mapped = list.shardings(ir).iter().map(|sharding| self.map_sharding(ir, op, sharding));
            Ok(ShardingPerValueAttr::new_unchecked(ir, &mapped.collect::<Result<Vec<_>>>()?).into())
        } else if let Some(sharding) = TensorShardingAttr::cast(ir, attr) {
            Ok(self.map_sharding(ir, op, sharding)?.into())
        } else {
            Ok(attr)
        }
    }

    fn map_sharding(&mut self, ir: &Ir, op: Op, sharding: TensorShardingAttr) -> Result<TensorShardingAttr> {
        if let Some(&known) = self.shardings.get(&sharding) {
            return Ok(known);
        }
        let mapped = (self.change)(ir, op, sharding)?;
        self.shardings.insert(sharding, mapped);
        Ok(mapped)
    }
}
