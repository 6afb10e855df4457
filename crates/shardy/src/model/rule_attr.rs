//! Going between rules and their attributes.

use smalti_ir::{Context, Result, bail, ensure};

use super::rule::DimFactors;
use super::{Factor, FactorKind, Rule};
use crate::dialect::{DimMappingAttr, OpShardingRuleAttr, TensorMappingAttr};

impl Rule {
    /// Fails unless the rule makes sense for tensors of some shape.
    pub fn decode(cx: &Context, attr: OpShardingRuleAttr) -> Result<Self> {
        let factors = attr.factor_sizes(cx).iter().map(|&size| Factor::new(size)).collect();
        let operand_count = attr.operand_mappings(cx).len();
        let mut rule = Self { factors, tensors: Vec::new(), operand_count, custom: attr.is_custom_rule(cx) };
        for mapping in attr.operand_mappings(cx).iter().chain(attr.result_mappings(cx)) {
            let dims = mapping.dim_mappings(cx).iter().map(|dim| rule.indices(dim.factor_indices(cx)));
            let dims = dims.collect::<Result<_>>()?;
            rule.tensors.push(dims);
        }
        let special = [
            (FactorKind::Reduction, attr.reduction_factors(cx)),
            (FactorKind::NeedReplication, attr.need_replication_factors(cx)),
            (FactorKind::Permutation, attr.permutation_factors(cx)),
        ];
        for (kind, list) in special {
            for index in rule.index_set(list)? {
                let old = std::mem::replace(&mut rule.factors[index].kind, kind);
                ensure!(
                    old == FactorKind::PassThrough,
                    "factor {} is listed under two kinds",
                    factor_name(index as i64)
                );
            }
        }
        for index in rule.index_set(attr.blocked_propagation_factors(cx))? {
            rule.factors[index].blocked = true;
        }
        rule.check()?;
        Ok(rule)
    }

    fn indices(&self, list: &[i64]) -> Result<DimFactors> {
        let index = |&index: &i64| match usize::try_from(index) {
            Ok(index) if index < self.factors.len() => Ok(index),
            _ => bail!("factor {} has no size: the rule has {} factors", factor_name(index), self.factors.len()),
        };
        list.iter().map(index).collect()
    }

    fn index_set(&self, list: &[i64]) -> Result<DimFactors> {
        ensure!(list.is_sorted_by(|a, b| a < b), "a set of factors must be sorted, with no repeats");
        self.indices(list)
    }

    fn check(&self) -> Result<()> {
        ensure!(!self.operands().is_empty() && !self.results().is_empty(), "a rule needs an operand and a result");
        let mut last_user = vec![None; self.factors.len()];
        for (tensor, dims) in self.tensors.iter().enumerate() {
            for factors in dims {
                ensure!(!factors.is_empty(), "every dimension needs a factor");
                for &index in factors {
                    let factor = self.factors[index];
                    let name = || factor_name(index as i64);
                    ensure!(last_user[index] != Some(tensor), "factor {} is twice in one tensor", name());
                    last_user[index] = Some(tensor);
                    let is_alone = factors.len() == 1;
                    ensure!(factor.size != 1 || is_alone, "factor {} has size 1, so it must stand alone", name());
                    let is_reduced = factor.kind == FactorKind::Reduction;
                    let is_result = tensor >= self.operand_count;
                    ensure!(!(is_reduced && is_result), "factor {} is reduced, so no result has it", name());
                }
            }
        }
        match last_user.iter().position(Option::is_none) {
            Some(index) => bail!("no tensor has factor {}", factor_name(index as i64)),
            None => Ok(()),
        }
    }

    pub fn encode(&self, cx: &Context) -> OpShardingRuleAttr {
        let numbers = |indices: &mut dyn Iterator<Item = usize>| indices.map(|index| index as i64).collect::<Vec<_>>();
        let dim = |factors: &DimFactors| DimMappingAttr::new_unchecked(cx, &numbers(&mut factors.iter().copied()));
        let tensor = |dims: &Vec<_>| TensorMappingAttr::new_unchecked(cx, &dims.iter().map(dim).collect::<Vec<_>>());
        let tensors: Vec<_> = self.tensors.iter().map(tensor).collect();
        OpShardingRuleAttr::new_unchecked(
            cx,
            &self.factors.iter().map(|factor| factor.size).collect::<Vec<_>>(),
            &tensors[self.operands()],
            &tensors[self.results()],
            &numbers(&mut self.factors_of_kind(FactorKind::Reduction)),
            &numbers(&mut self.factors_of_kind(FactorKind::NeedReplication)),
            &numbers(&mut self.factors_of_kind(FactorKind::Permutation)),
            &numbers(&mut (0..self.factors.len()).filter(|&index| self.factors[index].blocked)),
            self.custom,
        )
    }
}

/// The index of the factor named `z`.
pub(crate) const LAST_LETTER: i64 = (b'z' - b'i') as i64;

/// Factors are named `i` to `z`, and then `z_1`, `z_2` and so on.
pub(crate) fn factor_name(index: i64) -> String {
    match index {
        0..=LAST_LETTER => char::from(b'i' + index as u8).to_string(),
        _ => format!("z_{}", index.saturating_sub(LAST_LETTER)),
    }
}
