//! Rules by number. A model repeats few kinds of op on few shapes, so each rule is worked out once.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result, Type};
use smalti_stablehlo::stablehlo::OpKind;

use super::{RULE, static_shape, stored_rule};
use crate::dialect::{OpShardingRuleAttr, ShardingConstraintOp};
use crate::model::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RuleId(pub u32);

struct Entry {
    rule: Rule,
    is_identity: bool,
    /// Made when it is first asked for.
    attr: Option<OpShardingRuleAttr>,
}

#[derive(Default)]
pub struct Rules {
    conservative: bool,
    entries: Vec<Entry>,
    ids: HashMap<Rule, RuleId>,
    by_attr: HashMap<OpShardingRuleAttr, RuleId>,
    /// By all that the rule of an op depends on: its kind, its inherent attributes and its types.
    by_signature: HashMap<Box<[u32]>, Option<RuleId>>,
    /// The signature of the last lookup, whose memory the next one uses.
    signature: Vec<u32>,
    /// By the arguments of [`Self::identity`].
    identities: HashMap<(Type, usize), Option<RuleId>>,
}

/// Whether the rule of `op` depends on more than its types and attributes.
pub(crate) fn depends_on_neighbours(ir: &Ir, op: Op) -> bool {
    matches!(OpKind::of(ir, op), Some(OpKind::Concatenate | OpKind::Scatter))
}

impl Rules {
    pub fn new(conservative: bool) -> Self {
        Self { conservative, ..Self::default() }
    }

    /// The rule that `op` carries, or else the one that ops of its kind have.
    pub fn of(&mut self, ir: &Ir, op: Op) -> Result<Option<RuleId>> {
        if let Some(attr) = stored_rule(ir, op) {
            return self.decode(ir, op, attr).map(Some);
        }
        let operands = op.operands(ir);
        if operands.is_empty() {
            return Ok(None);
        }
        if depends_on_neighbours(ir, op) {
            return Ok(self.derive(ir, op));
        }
        // The one op of another dialect that has a rule is the sharding constraint.
        let Some(kind) = OpKind::of(ir, op) else {
            let is_constraint = op.is::<ShardingConstraintOp>(ir);
            return Ok(if is_constraint { self.identity(ir, operands[0].ty(ir), 1) } else { None });
        };
        self.signature.clear();
        self.signature.push(kind as u32);
        self.signature.push(operands.len() as u32);
        for property in op.properties(ir) {
            self.signature.push(property.map_or(u32::MAX, |attr| attr.index() as u32));
        }
        for values in [operands, op.results(ir)] {
            for value in values {
                self.signature.push(value.ty(ir).index() as u32);
            }
        }
        if let Some(&id) = self.by_signature.get(&self.signature[..]) {
            return Ok(id);
        }
        let id = self.derive(ir, op);
        self.by_signature.insert(self.signature[..].into(), id);
        Ok(id)
    }

    /// Like [`Self::of`], but without custom rules, which guide propagation and do not bind the partitioner.
    pub(crate) fn binding_rule_of(&mut self, ir: &Ir, op: Op) -> Result<Option<RuleId>> {
        Ok(self.of(ir, op)?.filter(|&id| !self.get(id).custom))
    }

    fn decode(&mut self, ir: &Ir, op: Op, attr: OpShardingRuleAttr) -> Result<RuleId> {
        if let Some(&id) = self.by_attr.get(&attr) {
            return Ok(id);
        }
        let id = self.intern(Rule::decode(ir, attr).map_err(|error| op.blame(ir, error))?);
        self.by_attr.insert(attr, id);
        Ok(id)
    }

    fn derive(&mut self, ir: &Ir, op: Op) -> Option<RuleId> {
        super::derive(ir, op, self.conservative).map(|rule| self.intern(rule))
    }

    /// The rule that ties `source_count` values of type `ty` to one more, if they have a static shape.
    pub fn identity(&mut self, ir: &Ir, ty: Type, source_count: usize) -> Option<RuleId> {
        if let Some(&id) = self.identities.get(&(ty, source_count)) {
            return id;
        }
        let id = static_shape(ir, ty).map(|shape| self.intern(Rule::identity(shape, source_count)));
        self.identities.insert((ty, source_count), id);
        id
    }

    pub fn intern(&mut self, rule: Rule) -> RuleId {
        *self.ids.entry(rule).or_insert_with_key(|rule| {
            self.entries.push(Entry { rule: rule.clone(), is_identity: rule.is_identity(), attr: None });
            RuleId(self.entries.len() as u32 - 1)
        })
    }

    pub fn get(&self, id: RuleId) -> &Rule {
        &self.entries[id.0 as usize].rule
    }

    /// [`Rule::is_identity`], without looking into the rule.
    pub fn is_identity(&self, id: RuleId) -> bool {
        self.entries[id.0 as usize].is_identity
    }

    /// Stores a rule on `op`.
    pub fn attach(&mut self, ir: &mut Ir, op: Op, id: RuleId) {
        let Entry { rule, attr, .. } = &mut self.entries[id.0 as usize];
        let attr = *attr.get_or_insert_with(|| rule.encode(ir));
        ir.set_attr(op, RULE, attr);
    }
}
