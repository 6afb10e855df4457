//! Reads calls, loops, conditionals and barriers.

use smalti_ir::{Function, Ir, Op, Region, Result, Value};
use smalti_shardy as sdy;
use smalti_stablehlo::stablehlo::{AddOp, CompareOp, ComparisonDirection, ConvertOp, WhileOp};

use super::Importer;
use crate::ids;
use crate::program::{Constant, Kind, NodeId, Operands, Scope, ScopeId, ScopeKind};

impl Importer<'_> {
    pub(super) fn call(&mut self, op: Op, callee: Function) -> Result<Operands> {
        let ir = self.ir;
        for (&argument, operand) in callee.arguments(ir).iter().zip(self.operands(op)) {
            self.nodes[argument] = self.constrained(op, sdy::sharding_of(ir, argument), operand)?;
        }
        let returned = self.body(callee)?.into_iter().enumerate();
        returned.map(|(index, node)| self.constrained(op, sdy::result_sharding(ir, callee, index), node)).collect()
    }

    /// Reads the body of `function`, and gives what it returns.
    /// The verifier lets a body end in an op that it does not know.
    pub(super) fn body(&mut self, function: Function) -> Result<Vec<NodeId>> {
        let ir = self.ir;
        let returned = self.region(function.body(ir))?;
        let types = yielded(ir, function.body(ir)).iter().map(|value| value.ty(ir));
        if returned.len() != function.outputs(ir).len()
            || types.zip(function.outputs(ir)).any(|(own, &wanted)| own != wanted)
        {
            return Err(Op::from(function).error(ir, "a function that does not return its results cannot be sharded"));
        }
        Ok(returned)
    }

    fn add_scope(&mut self, kind: ScopeKind, parent: ScopeId) -> ScopeId {
        ids::push(&mut self.program.scopes, Scope { kind, parent, control: None })
    }

    fn exit(&mut self, inner: ScopeId, operands: Operands) -> NodeId {
        let shape = self.program.nodes[operands[0]].shape;
        let exit = self.add(Kind::Exit, operands, shape);
        self.program.nodes[exit].inner = inner;
        exit
    }

    pub(super) fn barrier(&mut self, op: Op) -> Operands {
        let barrier = self.add_scope(ScopeKind::Barrier, self.place.scope);
        self.operands(op).into_iter().map(|operand| self.exit(barrier, smallvec::smallvec![operand])).collect()
    }

    pub(super) fn conditional(&mut self, op: Op) -> Result<Operands> {
        let outside = self.place.scope;
        let conditional = self.add_scope(ScopeKind::Conditional, outside);
        self.program.scopes[conditional].control = Some(self.operands(op)[0]);
        let mut yields = Vec::new();
        for &region in op.regions(self.ir) {
            self.place.scope = self.add_scope(ScopeKind::Arm, conditional);
            // A value from outside is copied in the arm, which is also where it is resharded.
            let yielded = self.region(region)?.into_iter();
            yields.push(yielded.map(|node| self.add_like(Kind::Constraint, node)).collect::<Vec<_>>());
        }
        self.place.scope = outside;
        let results = 0..op.results(self.ir).len();
        Ok(results.map(|index| self.exit(conditional, yields.iter().map(|arm| arm[index]).collect())).collect())
    }

    /// What the body passes on unchanged is not carried. XLA inlines a loop that runs once.
    pub(super) fn repeat(&mut self, op: WhileOp) -> Result<Operands> {
        let ir = self.ir;
        let condition = op.cond(ir);
        let body = op.body(ir);
        let first = self.operands(*op);
        let iterations = self.iterations(op);
        match iterations {
            Some(0) => return Ok(first),
            Some(1) => {
                self.bind(body, &first);
                return Ok(self.region(body)?.into());
            }
            _ => {}
        }
        let outside = self.place.scope;
        let scope = self.add_scope(ScopeKind::Loop { iterations }, outside);
        self.place.scope = scope;
        let mut inside = first.clone();
        for (index, node) in inside.iter_mut().enumerate() {
            if yielded(ir, body).get(index) != body.arguments(ir).get(index) {
                *node = self.add_like(Kind::Carried, *node);
            }
        }
        self.bind(condition, &inside);
        self.program.scopes[scope].control = self.region(condition)?.first().copied();
        self.bind(body, &inside);
        let next = self.region(body)?;
        self.place.scope = outside;
        let mut results = first;
        for ((result, &carried), next) in results.iter_mut().zip(&inside).zip(next) {
            if carried != *result {
                self.program.nodes[carried].operands.push(next);
                *result = self.exit(scope, smallvec::smallvec![carried]);
            }
        }
        Ok(results)
    }

    fn bind(&mut self, region: Region, nodes: &[NodeId]) {
        for (&argument, &node) in region.arguments(self.ir).iter().zip(nodes) {
            self.nodes[argument] = node;
        }
    }

    /// How often a loop runs that counts up to a bound, as `scan` and `fori_loop` do.
    fn iterations(&self, op: WhileOp) -> Option<u64> {
        let ir = self.ir;
        let test = yielded(ir, op.cond(ir)).first()?.producer::<CompareOp>(ir)?;
        let index = op.cond(ir).arguments(ir).iter().position(|&argument| argument == test.lhs(ir))?;
        let counter = op.body(ir).arguments(ir)[index];
        let next = yielded(ir, op.body(ir)).get(index)?.producer::<AddOp>(ir)?;
        let step = match [next.lhs(ir), next.rhs(ir)] {
            [first, step] | [step, first] if first == counter => step,
            _ => return None,
        };
        let start = self.integer(op, op.operands(ir)[index])?;
        let step = self.integer(op, step).filter(|&step| step > 0)?;
        let end = match test.comparison_direction(ir) {
            ComparisonDirection::Lt => self.integer(op, test.rhs(ir))?,
            ComparisonDirection::Le => self.integer(op, test.rhs(ir))?.checked_add(1)?,
            _ => return None,
        };
        Some(end.checked_sub(start)?.max(0).unsigned_abs().div_ceil(step.unsigned_abs()))
    }

    /// The number that `value` is in every iteration of `op`.
    fn integer(&self, op: WhileOp, mut value: Value) -> Option<i64> {
        let ir = self.ir;
        while let Some(convert) = value.producer::<ConvertOp>(ir) {
            value = convert.operand(ir);
        }
        if let Some(producer) = value.defining_op(ir) {
            let is_constant = producer.name(ir).ends_with(".constant") && value.ty(ir).rank(ir) == Some(0);
            return if is_constant { producer.attr(ir, "value")?.as_dense(ir)?.ints()?.next() } else { None };
        }
        if value.parent_block(ir)?.parent_op(ir) == Some(*op) {
            let index = value.position(ir);
            let is_unchanged = yielded(ir, op.body(ir)).get(index) == op.body(ir).arguments(ir).get(index);
            return if is_unchanged { self.integer(op, op.operands(ir)[index]) } else { None };
        }
        let mut node = self.nodes[value];
        loop {
            match self.program.kind(node) {
                Kind::Constant(Constant::Integer(number)) => return Some(*number),
                Kind::Elementwise(crate::program::Function::Convert) | Kind::Constraint | Kind::EnterManual => {
                    node = self.program.operands(node)[0];
                }
                _ => return None,
            }
        }
    }
}

/// The operands of the op that ends `region`.
fn yielded(ir: &Ir, region: Region) -> &[Value] {
    region.ops(ir).next_back().map_or(&[], |op| op.operands(ir))
}
