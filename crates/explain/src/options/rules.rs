//! Gives a custom call a sharding rule.

use smalti_ir::{Ir, Op, Result, ensure, error};
use smalti_shardy::{self as sdy, Factor, OpShardingRuleAttr, RuleBuilder};
use smalti_stablehlo::stablehlo::CustomCallOp;

pub fn set(ir: &mut Ir, module: Op, target: &str, text: &str) -> Result<()> {
    let calls = module.walk(ir).filter_map(|op| op.cast::<CustomCallOp>(ir));
    let calls: Vec<_> = calls.filter(|call| call.call_target_name(ir).as_str(ir) == target).collect();
    ensure!(!calls.is_empty(), "the program has no custom call to {target:?}");
    for call in calls {
        let rule = if text.trim_start().starts_with('#') {
            ir.parse_attr(text)
                .and_then(|attr| OpShardingRuleAttr::cast(ir, attr).ok_or_else(|| error!("it is no rule")))
        } else {
            named_rule(ir, *call, text)
        };
        let rule =
            rule.map_err(|why| error!("the rule for {target} does not fit: {}", why.message()).at(call.position(ir)))?;
        ir.set_attr(call, sdy::SHARDING_RULE, rule);
    }
    Ok(())
}

/// The dimensions that have one name in a rule.
struct Named<'a> {
    name: &'a str,
    size: i64,
    /// Each is a tensor, counted over the operands and then the results, and a dimension of it.
    places: Vec<(usize, usize)>,
}

/// Reads `batch _, _ -> batch _`.
fn named_rule(ir: &Ir, op: Op, text: &str) -> Result<OpShardingRuleAttr> {
    let (operands, results) = text.split_once("->").ok_or_else(|| error!("it needs an arrow, as in 'b _ -> b _'"))?;
    let mut ranks = Vec::new();
    let mut factors = Vec::<Named<'_>>::new();
    for (side, values, what) in [(operands, op.operands(ir), "operands"), (results, op.results(ir), "results")] {
        let lists: Vec<&str> = side.split(',').filter(|list| !values.is_empty() || !list.trim().is_empty()).collect();
        ensure!(lists.len() == values.len(), "the call has {} {what}, not {}", values.len(), lists.len());
        for (list, value) in lists.into_iter().zip(values) {
            let names = list.split_whitespace();
            let shape = value.ty(ir).shape(ir).unwrap_or_default();
            ensure!(names.clone().count() == shape.len(), "{:?} must name {} dimensions", list.trim(), shape.len());
            for (dim, (name, &size)) in names.zip(shape).enumerate() {
                let place = (ranks.len(), dim);
                match factors.iter_mut().find(|factor| factor.name == name && name != "_") {
                    Some(known) => {
                        ensure!(known.size == size, "{name} has the sizes {} and {size}", known.size);
                        known.places.push(place);
                    }
                    None => factors.push(Named { name, size, places: vec![place] }),
                }
            }
            ranks.push(shape.len());
        }
    }
    let (operands, results) = ranks.split_at(op.operands(ir).len());
    let mut rule = RuleBuilder::new(operands, results).binding();
    for Named { size, places, .. } in factors {
        let has_side = |is_result| places.iter().any(|&(tensor, _)| (tensor >= operands.len()) == is_result);
        let is_free = has_side(false) && has_side(true);
        rule =
            rule.factor(if is_free { Factor::new(size) } else { Factor::replicated(size).blocked_if(true) }, &places);
    }
    rule.build(ir)
}
