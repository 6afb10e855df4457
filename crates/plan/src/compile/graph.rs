//! What must come before what. The items are kernels and collectives, and an inner scope is one item of the scope
//! around it.

use super::fuse::{Class, Fusion};
use crate::ids::{self, Id, Lists, ids};
use crate::partition::{Action, DeviceProgram, InstructionId};
use crate::problem::Problem;
use crate::program::{Kind, Program, ScopeId, ScopeKind};

ids! {
    /// An instruction, or else a scope.
    Item;
}

pub struct Graph {
    first_scope: usize,
    /// Each item with its scope, after all that it needs.
    pub order: Vec<(ScopeId, Item)>,
    /// What each item needs of its own scope.
    pub inputs: Lists<Item>,
    /// What each kernel reads and writes.
    pub moved_bytes: Vec<u64>,
    /// Whether an item is a collective, or a scope with one.
    pub communicates: Vec<bool>,
    /// Whether an item is a kernel that reads next to nothing.
    pub is_fill: Vec<bool>,
}

impl Graph {
    pub fn new(problem: &Problem, device: &DeviceProgram, fusion: &Fusion) -> Self {
        let program = &problem.program;
        let instructions = &device.instructions;
        let items = Items { program, device, fusion };
        let count = instructions.len() + program.scopes.len();
        let mut order = Vec::new();
        let mut edges = Vec::new();
        let mut moved_bytes = vec![0u64; count];
        let mut communicates = vec![false; count];
        // A scope has the place of the last instruction that belongs to it.
        let mut scope_places = vec![None; program.scopes.len()];
        for id in ids::all::<InstructionId>(instructions.len()).filter(|&id| fusion.is_stored[id]) {
            let instruction = &instructions[id];
            if fusion.classes[id] != Class::Free {
                order.push((id.index(), instruction.scope, Item::new(id.index())));
                moved_bytes[id] = moved_bytes[id].saturating_add(items.written_bytes(id));
            }
            communicates[id] = matches!(instruction.action, Action::Collective(_));
            for scope in program.scopes_around(items.scope_of(id)).filter(|&scope| scope != ScopeId::default()) {
                scope_places[scope] = Some(id.index());
                communicates[items.of_scope(scope)] |= communicates[id];
            }
            let producer = items.producer(id);
            for reader in &fusion.readers[id] {
                moved_bytes[reader.kernel] =
                    moved_bytes[reader.kernel].saturating_add(instruction.bytes.min(reader.part));
                if let Some(producer) = producer
                    && let Some(user) = items.within(reader.kernel, instruction.scope)
                    && producer != user
                {
                    edges.push((user, producer));
                }
            }
        }
        for scope in ids::all::<ScopeId>(program.scopes.len()) {
            let Some(place) = scope_places[scope] else { continue };
            let parent = program.scopes[scope].parent;
            order.push((place, parent, items.of_scope(scope)));
            // A conditional also needs the value that chooses its arm.
            if program.scopes[scope].kind == ScopeKind::Conditional
                && let Some(control) = program.scopes[scope].control
                && instructions[device.values[control]].scope == parent
                && let Some(producer) = items.producer(device.values[control])
            {
                edges.push((items.of_scope(scope), producer));
            }
        }
        order.sort_by_key(|&(place, ..)| place);
        let is_fill =
            |id: InstructionId| fusion.classes[id] == Class::Movement && moved_bytes[id] / 2 < instructions[id].bytes;
        let mut is_fill: Vec<bool> = ids::all(instructions.len()).map(is_fill).collect();
        is_fill.resize(count, false);
        Self {
            first_scope: instructions.len(),
            order: order.into_iter().map(|(_, scope, item)| (scope, item)).collect(),
            inputs: Lists::new(count, edges.into_iter()),
            moved_bytes,
            communicates,
            is_fill,
        }
    }

    pub fn len(&self) -> usize {
        self.moved_bytes.len()
    }

    pub fn instruction(&self, item: Item) -> Option<InstructionId> {
        (item.index() < self.first_scope).then(|| InstructionId::new(item.index()))
    }

    pub fn scope(&self, item: Item) -> Option<ScopeId> {
        item.index().checked_sub(self.first_scope).map(ScopeId::new)
    }

    pub fn of_scope(&self, scope: ScopeId) -> Item {
        Item::new(self.first_scope + scope.index())
    }

    pub fn is_collective(&self, item: Item) -> bool {
        item.index() < self.first_scope && self.communicates[item]
    }
}

struct Items<'a> {
    program: &'a Program,
    device: &'a DeviceProgram,
    fusion: &'a Fusion,
}

impl Items<'_> {
    fn of_scope(&self, scope: ScopeId) -> Item {
        Item::new(self.device.instructions.len() + scope.index())
    }

    /// An update leaves most of its buffer alone. A scatter reads the elements that it writes.
    fn written_bytes(&self, id: InstructionId) -> u64 {
        let instruction = &self.device.instructions[id];
        let bytes_of = |operand: Option<&InstructionId>| operand.map_or(0, |&it| self.device.instructions[it].bytes);
        match (self.fusion.classes[id], self.program.kind(instruction.node)) {
            (Class::Update, Kind::DynamicUpdateSlice) => bytes_of(instruction.operands.get(1)),
            (Class::Update, _) => bytes_of(instruction.operands.last()).saturating_mul(2),
            _ => instruction.bytes,
        }
    }

    /// What a value is that no kernel makes.
    fn free_kind(&self, id: InstructionId) -> Option<&Kind> {
        (self.fusion.classes[id] == Class::Free).then(|| self.program.kind(self.device.instructions[id].node))
    }

    /// An exit belongs to the scope that it leaves.
    fn scope_of(&self, id: InstructionId) -> ScopeId {
        let instruction = &self.device.instructions[id];
        match self.free_kind(id) {
            Some(Kind::Exit) => self.program.nodes[instruction.node].inner,
            _ => instruction.scope,
        }
    }

    /// The item that gives a value, if one does.
    fn producer(&self, id: InstructionId) -> Option<Item> {
        match self.free_kind(id) {
            Some(Kind::Exit) => Some(self.of_scope(self.scope_of(id))),
            Some(Kind::Project(_)) => Some(Item::new(self.device.instructions[id].operands[0].index())),
            Some(_) => None,
            None => Some(Item::new(id.index())),
        }
    }

    /// The item of `scope` that `id` is, or is in.
    fn within(&self, id: InstructionId, scope: ScopeId) -> Option<Item> {
        let own = self.scope_of(id);
        if own == scope {
            return self.free_kind(id).is_none().then(|| Item::new(id.index()));
        }
        self.program.child_toward(scope, own).map(|child| self.of_scope(child))
    }
}
