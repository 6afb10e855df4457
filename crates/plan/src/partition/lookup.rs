//! How XLA cuts a gather or a scatter.
//!
//! Dimensions in which the table and the indices go together are always cut alike. Beyond those there are three ways,
//! which work together unless they want the same axis:
//!
//! - the table is cut across its rows, and so are the windows;
//! - the indices are cut, and so are the windows. A scatter must then sum its tables;
//! - the table is cut between its rows, and each device serves those that it has. A gather must then sum its windows.
//!
//! Of the orders in which they may choose, XLA takes the one with the smallest largest buffer, and then the least
//! traffic.

use smalti_shardy::FactorKind;
use smalti_shardy::pure::Rule;
use smalti_shardy::pure::axis::{self, Axes};

use super::route::route;
use super::strategy::{Situation, Strategy};
use crate::program::Operation;
use crate::sharding::{Sharding, replaced};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Batch,
    AcrossRows,
    Indices,
    BetweenRows,
    /// An axis that only the windows have gets what the others leave.
    Windows,
}

const ORDERS: [[Way; 3]; 6] = {
    use Way::{AcrossRows, BetweenRows, Indices};
    [
        [AcrossRows, BetweenRows, Indices],
        [AcrossRows, Indices, BetweenRows],
        [BetweenRows, AcrossRows, Indices],
        [BetweenRows, Indices, AcrossRows],
        [Indices, AcrossRows, BetweenRows],
        [Indices, BetweenRows, AcrossRows],
    ]
};

pub fn choose(situation: &Situation<'_>, rule: &Rule) -> Strategy {
    const TABLE: usize = 0;
    let is_gather = matches!(situation.kind.operation(), Some(Operation::Gather(_)));
    let indices = if is_gather { 1 } else { rule.operand_count / 2 };
    let windows = indices + 1;
    let axes = situation.factor_axes(rule);
    // The way that a factor belongs to, by which of the three tensors have it, and the axes that this way wants on it.
    let offer = |factor: usize| match [TABLE, indices, windows].map(|tensor| axes[tensor][factor].as_ref()) {
        _ if rule.factors[factor].kind == FactorKind::NeedReplication => None,
        [Some(table), Some(indices), Some(windows)] => Some((Way::Batch, finer(windows, finer(indices, table)))),
        [Some(own), None, Some(windows)] if own.is_empty() && is_gather => Some((Way::Windows, windows)),
        [None, Some(own), Some(windows)] if own.is_empty() => Some((Way::Windows, windows)),
        [Some(table), None, Some(_)] => Some((Way::AcrossRows, table)),
        [None, Some(indices), Some(_)] => Some((Way::Indices, indices)),
        [Some(table), None, None] => Some((Way::BetweenRows, table)),
        _ => None,
    };
    let offers: Vec<_> = (0..rule.factors.len()).map(offer).collect();
    let wanted: Axes = offers.iter().flatten().flat_map(|(_, axes)| axes.iter().copied()).collect();
    let unwanted = axis::difference(situation.mesh, &wanted);
    let mut candidates: Vec<Vec<Axes>> = Vec::new();
    for order in ORDERS {
        let mut chosen = vec![Axes::new(); rule.factors.len()];
        for way in std::iter::once(Way::Batch).chain(order).chain([Way::Windows]) {
            for (factor, offer) in offers.iter().enumerate() {
                let Some((_, wanted)) = offer.filter(|&(offered_by, _)| offered_by == way) else { continue };
                let taken: Axes = chosen.iter().flatten().copied().collect();
                // Other axes stand in for those that are taken. The width of the rows may have any, and the rest only
                // those that no way wants.
                let stand_ins =
                    if way == Way::AcrossRows { axis::difference(situation.mesh, wanted) } else { unwanted.clone() };
                let mut spare = axis::difference(&stand_ins, &taken);
                chosen[factor] = replaced(wanted, &taken, &mut spare);
            }
        }
        if !candidates.contains(&chosen) {
            candidates.push(chosen);
        }
    }
    let mut strategies = candidates.iter().map(|chosen| situation.by_factors(rule, chosen));
    let cheapest =
        if candidates.len() == 1 { strategies.next() } else { strategies.min_by_key(|it| cost(situation, it)) };
    cheapest.unwrap_or_else(|| situation.replicated())
}

/// The one with more pieces, or else the first.
fn finer<'a>(first: &'a Axes, second: &'a Axes) -> &'a Axes {
    if axis::piece_count(second) > axis::piece_count(first) { second } else { first }
}

/// The largest buffer, and the traffic.
fn cost(situation: &Situation<'_>, strategy: &Strategy) -> (u64, u64) {
    let operands =
        strategy.operands.iter().zip(&situation.shardings).map(|(reshards, &own)| (own, &reshards[0].sharding));
    let results = strategy.results.iter().zip(situation.shardings[situation.operand_count..].iter().copied());
    let mut largest = 0;
    let mut traffic = 0u64;
    for ((from, to), shape) in operands.chain(results).zip(&situation.shapes) {
        let bytes = |sharding: &Sharding| sharding.local_bytes(shape);
        let mut before = bytes(from);
        for step in route(from, to, situation.mesh).steps {
            let after = bytes(&step.after);
            largest = largest.max(after);
            traffic = traffic.saturating_add(if step.kind.is_some() { before.max(after) } else { 0 });
            before = after;
        }
    }
    let computed = strategy.results[0].local_bytes(situation.shapes[situation.operand_count]);
    (largest.max(computed), traffic.saturating_add(computed.saturating_mul(strategy.sums.len() as u64)))
}
