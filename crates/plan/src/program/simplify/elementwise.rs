//! Elementwise ops, which move ahead of broadcasts, reshapes and transposes.

use super::Simplifier;
use crate::program::{Backend, Constant, Function, Kind, NodeId, Operands};

impl Simplifier<'_> {
    pub(super) fn elementwise(&mut self, id: NodeId, function: &Function) -> Option<NodeId> {
        for index in 0..self.program.operands(id).len() {
            if let Some(scalar) = self.splat(self.operand(id, index)) {
                self.program.nodes[id].operands[index] = scalar;
            }
        }
        if let Some(same) = self.identity(id, function) {
            let dims = self.dims(id);
            return Some(if self.program.is_scalar(same) { self.broadcast(same, &[], &dims) } else { same });
        }
        if self.program.is_scalar(id) {
            return self.fold_integers(id, function);
        }
        self.before_view(id, function)
    }

    /// The operand that `id` only passes on.
    fn identity(&self, id: NodeId, function: &Function) -> Option<NodeId> {
        let operands = self.program.operands(id);
        // The other operand, if the one at `index` is `neutral`.
        let beside =
            |neutral: f64, index: usize| (self.number(operands[index]) == Some(neutral)).then(|| operands[1 - index]);
        match function {
            Function::Add => beside(0.0, 1).or_else(|| beside(0.0, 0)),
            Function::Multiply => beside(1.0, 1).or_else(|| beside(1.0, 0)),
            Function::Subtract => beside(0.0, 1),
            Function::Divide => beside(1.0, 1),
            Function::Select if operands[1] == operands[2] => Some(operands[1]),
            Function::Select => Some(operands[if self.number(operands[0])? == 0.0 { 2 } else { 1 }]),
            Function::Convert if self.element(operands[0]) == self.element(id) => Some(operands[0]),
            Function::Convert if self.producer(operands[0]) == Some(&Kind::Elementwise(Function::Convert)) => {
                let original = self.operand(operands[0], 0);
                let [narrow, wide] = [id, operands[0]].map(|value| self.element(value));
                let is_lossless = wide.bits > narrow.bits && wide.is_float == narrow.is_float;
                (is_lossless && self.element(original) == narrow).then_some(original)
            }
            _ => None,
        }
    }

    /// Constants matter as indices, and as neutral elements.
    fn fold_integers(&mut self, id: NodeId, function: &Function) -> Option<NodeId> {
        let integer = |index: usize| match *self.program.kind(self.operand(id, index)) {
            Kind::Constant(Constant::Integer(number)) => Some(number),
            _ => None,
        };
        let element = self.element(id);
        let constant = match function {
            Function::Convert if element.is_float => Constant::Float(self.number(self.operand(id, 0))?.to_bits()),
            Function::Convert if element.bits >= 32 => Constant::Integer(integer(0)?),
            Function::Add => Constant::Integer(integer(0)?.checked_add(integer(1)?)?),
            Function::Subtract => Constant::Integer(integer(0)?.checked_sub(integer(1)?)?),
            Function::Multiply => Constant::Integer(integer(0)?.checked_mul(integer(1)?)?),
            _ => return None,
        };
        Some(self.add(Kind::Constant(constant), &[], &[], element))
    }

    /// If all operands but scalars are the same view of something, computes on what they are views of.
    fn before_view(&mut self, id: NodeId, function: &Function) -> Option<NodeId> {
        let operands: Operands = self.program.operands(id).into();
        let dims = self.dims(id);
        let tensors = operands.iter().copied().filter(|&operand| !self.program.is_scalar(operand));
        let Some(first) = tensors.clone().next() else {
            let scalar = self.add(Kind::Elementwise(function.clone()), &operands, &[], self.element(id));
            return Some(self.broadcast(scalar, &[], &dims));
        };
        let view = self.producer(first)?.clone();
        let can_move = match view {
            Kind::Broadcast(_) => true,
            Kind::Reshape | Kind::Transpose(_) if self.program.backend == Backend::Gpu => {
                let own_uses = |operand| operands.iter().filter(|&&other| other == operand).count() as u32;
                tensors.clone().all(|operand| self.uses[operand] <= own_uses(operand))
            }
            _ => false,
        };
        if !can_move {
            return None;
        }
        let inner_dims = self.dims(self.operand(first, 0));
        let unviewed = |&operand: &NodeId| match self.producer(operand) {
            _ if self.program.is_scalar(operand) => Some(operand),
            Some(kind) if *kind == view => {
                Some(self.operand(operand, 0)).filter(|&it| *self.program.dims(it) == inner_dims)
            }
            _ => None,
        };
        let inner_operands = operands.iter().map(unviewed).collect::<Option<Operands>>()?;
        let inner = self.add(Kind::Elementwise(function.clone()), &inner_operands, &inner_dims, self.element(id));
        Some(self.add_view(view, &[inner], &dims))
    }
}
