//! Rules by number. A model repeats few kinds of op on few shapes, so each rule is worked out once.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Attr, Ir, Op, Result, Type};
use smalti_stablehlo::stablehlo::OpKind;

use super::RULE;
use crate::dialect::OpShardingRuleAttr;
use crate::model::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RuleId(pub u32);

#[derive(Default)]
pub struct Rules {
    conservative: bool,
    rules: Vec<(Rule, Option<OpShardingRuleAttr>)>,
    ids: HashMap<Rule, RuleId>,
    by_attr: HashMap<Attr, RuleId>,
    by_signature: HashMap<Box<[usize]>, Option<RuleId>>,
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
        if let Some(attr) = op.discardable_attrs(ir).get(ir, RULE).and_then(|attr| OpShardingRuleAttr::cast(ir, attr)) {
            if let Some(&id) = self.by_attr.get(&Attr::from(attr)) {
                return Ok(Some(id));
            }
            let id = self.intern(Rule::decode(ir, attr).map_err(|error| op.blame(ir, error))?);
            self.by_attr.insert(attr.into(), id);
            return Ok(Some(id));
        }
        if op.operands(ir).is_empty() {
            return Ok(None);
        }
        if depends_on_neighbours(ir, op) {
            return Ok(self.derive(ir, op));
        }
        let mut signature: SmallVec<[usize; 16]> = SmallVec::new();
        signature.extend([std::ptr::from_ref(op.def(ir)).addr(), op.operands(ir).len()]);
        signature.extend(op.properties(ir).iter().map(|property| property.map_or(0, Attr::index)));
        signature.extend(op.operand_types(ir).chain(op.result_types(ir)).map(Type::index));
        if let Some(&id) = self.by_signature.get(&signature[..]) {
            return Ok(id);
        }
        let id = self.derive(ir, op);
        self.by_signature.insert(signature[..].into(), id);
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
        let shape = ty.shape(ir).filter(|_| ty.has_static_shape(ir));
        let id = shape.map(|shape| self.intern(Rule::identity(shape, source_count)));
        self.identities.insert((ty, source_count), id);
        id
    }

    pub fn intern(&mut self, rule: Rule) -> RuleId {
        *self.ids.entry(rule).or_insert_with_key(|rule| {
            self.rules.push((rule.clone(), None));
            RuleId(self.rules.len() as u32 - 1)
        })
    }

    pub fn get(&self, id: RuleId) -> &Rule {
        &self.rules[id.0 as usize].0
    }

    /// Stores a rule on `op`.
    pub fn attach(&mut self, ir: &mut Ir, op: Op, id: RuleId) {
        let (rule, attr) = &mut self.rules[id.0 as usize];
        let attr = *attr.get_or_insert_with(|| rule.encode(ir));
        ir.set_attr(op, RULE, attr);
    }
}
