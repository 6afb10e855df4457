//! All-gathers that a small change to the program would avoid or halve.

use smalti_shardy::pure::axis;

use super::{Finding, FindingKind, Review};
use crate::collective::{Collective, CollectiveKind, Purpose};
use crate::program::{Element, Function, Kernel, Kind, NodeId, ScopeKind};

impl Review<'_> {
    pub(super) fn needless_gathers(&self) -> Vec<Finding> {
        let gathers = self.plan.collectives().filter(|collective| collective.kind == CollectiveKind::AllGather);
        let check = |gather: &Collective| {
            let whole = |kind: FindingKind| (kind, gather.total());
            let found = self.scanned_dimension(gather).or_else(|| self.missing_rule(gather)).map(whole);
            let (kind, bytes) = found.or_else(|| self.before_cast(gather))?;
            Some(Finding {
                kind,
                tensor: gather.tensor,
                node: gather.node,
                bytes,
                count: self.problem.copies(gather.node),
            })
        };
        gathers.filter_map(check).collect()
    }

    fn scanned_dimension(&self, gather: &Collective) -> Option<FindingKind> {
        let program = &self.problem.program;
        let operands = program.operands(gather.node);
        let part = match program.kind(gather.node) {
            Kind::DynamicSlice => gather.node,
            Kind::DynamicUpdateSlice => operands[1],
            _ => return None,
        };
        let mut scopes = program.scopes_around(program.nodes[gather.node].scope);
        let is_in_loop = scopes.any(|scope| matches!(program.scopes[scope].kind, ScopeKind::Loop { .. }));
        if !is_in_loop || gather.tensor != operands[0] {
            return None;
        }
        let sizes = program.dims(gather.tensor);
        let sharding = self.plan.sharding_by_id(gather.from);
        let dim =
            (0..sizes.len()).find(|&dim| sizes[dim] != program.dims(part)[dim] && !sharding.dims[dim].is_empty())?;
        let better = sharding.keeping_whole([dim]).with_axes_where_they_fit(&sharding.dims[dim], program.dims(part));
        let mut argument = self.problem.weights.viewed[gather.tensor];
        argument.take_if(|&mut port| program.dims(self.problem.port(port).node) != sizes);
        Some(FindingKind::ScannedDimension { dim, argument, better })
    }

    fn missing_rule(&self, gather: &Collective) -> Option<FindingKind> {
        let call = self.problem.program.kind(gather.node).custom_call()?;
        let is_unknown =
            matches!(call.kernel, Kernel::Other | Kernel::Communicating) && self.problem.rules[gather.node].is_none();
        is_unknown.then(|| FindingKind::MissingRule { target: call.target.clone() })
    }

    /// Gives the traffic that the other order would save, too.
    fn before_cast(&self, gather: &Collective) -> Option<(FindingKind, u64)> {
        let [from, to] = [gather.from, gather.to].map(|sharding| self.plan.sharding_by_id(sharding));
        let is_manual = gather.purpose == Purpose::Manual;
        let only_gathers = from.dims.iter().zip(&to.dims).all(|(have, want)| axis::starts_with(have, want));
        let narrow = match gather.purpose {
            Purpose::Manual => self.cast_of_all_users(gather.node),
            Purpose::Operand if only_gathers => self.cast(gather.node),
            _ => None,
        }?;
        let wide = self.problem.shape(gather.tensor).element;
        let saved = gather.total() / u64::from(wide.bits.max(1)) * u64::from(wide.bits.saturating_sub(narrow.bits));
        (saved > 0).then_some((FindingKind::GatherBeforeCast { narrow, is_manual }, saved))
    }

    /// The type that `id` converts to, or that all its users do if it only passes its operand on.
    fn cast(&self, id: NodeId) -> Option<Element> {
        match self.problem.program.kind(id) {
            Kind::Constraint | Kind::Reshard => self.cast_of_all_users(id),
            _ => self.converted_type(id),
        }
    }

    fn cast_of_all_users(&self, id: NodeId) -> Option<Element> {
        let mut casts = self.problem.users[id].iter().map(|&user| self.converted_type(user));
        let first = casts.next()??;
        casts.all(|cast| cast == Some(first)).then_some(first)
    }

    fn converted_type(&self, id: NodeId) -> Option<Element> {
        (*self.problem.program.kind(id) == Kind::Elementwise(Function::Convert)).then(|| self.problem.shape(id).element)
    }
}
