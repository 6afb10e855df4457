//! Random edits through the public API leave the use-lists, the order of ops and all other links sound.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use smalti_ir::{Block, Context, Definition, Ir, Loc, Op, OpName, OpState, Place, Region, Type, Use, Value};

struct Editor {
    rng: Rng,
    ir: Ir,
    /// Everything that was ever made, dead or alive.
    ops: Vec<Op>,
    blocks: Vec<Block>,
    values: Vec<Value>,
}

impl Editor {
    fn new(seed: u64) -> Self {
        let mut editor = Self {
            rng: Rng::with_seed(seed),
            ir: Ir::new(&Context::new()),
            ops: Vec::new(),
            blocks: Vec::new(),
            values: Vec::new(),
        };
        let block = editor.ir.create_block();
        editor.blocks.push(block);
        editor
    }

    fn pick<T: Copy>(rng: &mut Rng, items: &[T], is_alive: impl Fn(T) -> bool) -> Option<T> {
        (0..20).filter_map(|_| rng.choice(items).copied()).find(|&item| is_alive(item))
    }

    fn op(&mut self) -> Option<Op> {
        Self::pick(&mut self.rng, &self.ops, |op| self.ir.contains(op))
    }

    fn block(&mut self) -> Option<Block> {
        Self::pick(&mut self.rng, &self.blocks, |block| self.ir.contains(block))
    }

    fn value(&mut self) -> Option<Value> {
        Self::pick(&mut self.rng, &self.values, |value| self.ir.contains(value))
    }

    fn region(&mut self) -> Option<Region> {
        self.block()?.parent_region(&self.ir)
    }

    fn some_values(&mut self, count: usize) -> Vec<Value> {
        (0..count).filter_map(|_| self.value()).collect()
    }

    fn place(&mut self) -> Option<Place> {
        match self.rng.u8(..4) {
            0 => self.op().map(Place::Before),
            1 => self.op().map(Place::After),
            2 => self.block().map(Place::Start),
            _ => self.block().map(Place::End),
        }
    }

    fn remember(&mut self, root: Op) {
        for op in root.walk(&self.ir) {
            self.ops.push(op);
            self.values.extend(op.results(&self.ir));
            for block in op.regions(&self.ir).iter().flat_map(|region| region.blocks(&self.ir)) {
                self.blocks.push(block);
                self.values.extend(block.arguments(&self.ir));
            }
        }
    }

    fn create(&mut self) -> Op {
        let mut state = OpState::new(OpName::Unregistered(self.ir.intern("test.op")), Loc::UNKNOWN);
        let most = if self.rng.u8(..10) == 0 { 20 } else { 4 };
        let count = self.rng.usize(..most);
        state.operands = self.some_values(count).into();
        state.result_types.resize(self.rng.usize(..3), Type::I32);
        if self.rng.u8(..4) == 0 {
            let region = self.ir.create_region();
            self.ir.add_block(region, &[Type::F32], Loc::UNKNOWN);
            state.regions.push(region);
        }
        state.successors.extend(self.block().filter(|_| self.rng.u8(..10) == 0));
        let op = self.ir.create_op(state).unwrap();
        self.remember(op);
        op
    }

    /// Edits that can be refused are tried whether or not they make sense.
    fn edit(&mut self) -> Option<()> {
        match self.rng.u8(..19) {
            0..=4 => {
                let (op, place) = (self.create(), self.place()?);
                self.ir.insert(op, place).ok()
            }
            5 | 6 => self.op().zip(self.place()).and_then(|(op, place)| self.ir.insert(op, place).ok()),
            7 | 8 => self.op().and_then(|op| self.ir.erase(op).ok()),
            9 => self.value().zip(self.value()).map(|(old, new)| self.ir.replace_all_uses(old, new)),
            10 => {
                let (op, value) = (self.op()?, self.value()?);
                let index = self.rng.choice(0..op.operands(&self.ir).len())?;
                self.ir.set_operand(op, index, value);
                Some(())
            }
            11 => {
                let (op, count) = (self.op()?, self.rng.usize(..12));
                let operands = self.some_values(count);
                self.ir.set_operands(op, &operands);
                Some(())
            }
            12 => {
                let op = self.op().filter(|op| op.walk(&self.ir).count() < 10)?;
                let copy = self.ir.clone_op(op);
                self.remember(copy);
                self.place().and_then(|place| self.ir.insert(copy, place).ok())
            }
            13 => {
                let op = self.op()?;
                let values = self.some_values(op.results(&self.ir).len());
                self.ir.replace(op, &values).ok()
            }
            14 => self.op().and_then(|op| self.ir.split_block_before(op).ok()).map(|block| self.blocks.push(block)),
            15 => {
                let (block, place) = (self.block()?, self.place()?);
                let arguments = self.some_values(block.arguments(&self.ir).len());
                self.ir.inline_block(block, place, &arguments).ok()
            }
            16 => self
                .block()
                .zip(self.region())
                .and_then(|(block, region)| self.ir.insert_block(block, region, None).ok()),
            17 => {
                let block = self.block()?;
                self.values.push(self.ir.insert_argument(block, 0, Type::I1, Loc::UNKNOWN));
                self.ir.erase_arguments(block, |index| index == 1).ok()
            }
            _ => self.op().map(|op| self.ir.detach(op)),
        }
    }

    /// Works out what every link must be from operands and contents alone.
    fn check(&self) {
        let ir = &self.ir;
        let ops: HashSet<Op> = self.ops.iter().copied().filter(|&op| ir.contains(op)).collect();
        assert_eq!(ops.len(), ir.op_count());

        let (mut uses, mut branches) = (HashMap::<Value, HashSet<Use>>::new(), HashMap::<Block, usize>::new());
        for &op in &ops {
            for (index, &operand) in op.operands(ir).iter().enumerate() {
                assert!(ir.contains(operand));
                uses.entry(operand).or_default().insert(Use { op, index });
            }
            op.successors(ir).iter().for_each(|&target| *branches.entry(target).or_default() += 1);
            for (index, result) in op.results(ir).iter().enumerate() {
                assert_eq!(result.definition(ir), Definition::Result(op, index));
            }
            assert!(op.parent_block(ir).is_none_or(|block| block.ops(ir).any(|other| other == op)));
            assert!(op.ancestors(ir).take(ops.len() + 1).all(|outer| outer != op));
        }
        for value in self.values.iter().filter(|&&value| ir.contains(value)) {
            let listed: Vec<Use> = value.uses(ir).collect();
            let wanted = uses.remove(value).unwrap_or_default();
            assert!(listed.len() == wanted.len() && listed.iter().all(|used| wanted.contains(used)));
        }
        for &block in self.blocks.iter().filter(|&&block| ir.contains(block)) {
            let order: Vec<Op> = block.ops(ir).collect();
            assert!(block.ops(ir).rev().eq(order.iter().rev().copied()));
            assert!(order.iter().all(|op| op.parent_block(ir) == Some(block)));
            assert!(order.windows(2).all(|pair| pair[0].is_before(ir, pair[1]) && !pair[1].is_before(ir, pair[0])));
            assert_eq!(block.branch_count(ir), branches.get(&block).copied().unwrap_or(0));
            for (index, argument) in block.arguments(ir).iter().enumerate() {
                assert_eq!(argument.definition(ir), Definition::Argument(block, index));
            }
        }
    }
}

#[test]
fn random_edits_keep_all_links_sound() {
    let mut applied = 0;
    for seed in 0..40 {
        let mut editor = Editor::new(seed);
        for step in 0..400 {
            applied += usize::from(editor.edit().is_some());
            if step % 8 == 0 {
                editor.check();
            }
        }
        editor.check();
    }
    assert!(applied > 8000, "only {applied} edits took effect");
}

fn bare_op(ir: &mut Ir) -> Op {
    let mut state = OpState::new(OpName::Unregistered(ir.intern("test.op")), Loc::UNKNOWN);
    state.result_types.push(Type::I32);
    ir.create_op(state).unwrap()
}

#[test]
fn order_survives_many_insertions_at_one_point() {
    let mut ir = Ir::new(&Context::new());
    let (block, anchor) = (ir.create_block(), bare_op(&mut ir));
    ir.insert(anchor, Place::End(block)).unwrap();
    for place in [Place::Before(anchor), Place::After(anchor), Place::Start(block)].into_iter().cycle().take(30_000) {
        let op = bare_op(&mut ir);
        ir.insert(op, place).unwrap();
    }
    assert!(block.ops(&ir).zip(block.ops(&ir).skip(1)).all(|(first, second)| first.is_before(&ir, second)));
}

#[test]
fn stale_and_foreign_handles_are_refused() {
    let cx = Context::new();
    let (mut ir, mut other) = (Ir::new(&cx), Ir::new(&cx));
    let (erased, foreign) = (bare_op(&mut ir), bare_op(&mut other));
    assert!(!ir.contains(foreign));
    let stale_value = erased.results(&ir)[0];
    ir.erase(erased).unwrap();
    let successor = bare_op(&mut ir);
    assert_eq!(successor.index(), erased.index(), "the slot is reused");

    for op in [erased, foreign] {
        assert!(ir.erase(op).unwrap_err().message().contains("erased, or belongs to another Ir"));
    }
    assert!(ir.replace(successor, &[stale_value]).is_err());
    assert!(ir.contains(successor));
}

#[test]
fn deep_nesting_needs_no_stack() {
    let cx = Context::new();
    cx.allow_unregistered_dialects(true);
    let mut ir = Ir::new(&cx);
    let mut outermost = bare_op(&mut ir);
    for _ in 0..100_000 {
        let outer = bare_op(&mut ir);
        let region = ir.add_region(outer);
        let block = ir.add_block(region, &[], Loc::UNKNOWN);
        ir.insert(std::mem::replace(&mut outermost, outer), Place::End(block)).unwrap();
    }
    let copy = ir.clone_op(outermost);
    ir.verify(copy).unwrap();
    assert_eq!((copy.walk(&ir).count(), copy.walk_post_order(&ir).count()), (100_001, 100_001));
    ir.erase_all(&[outermost, copy], &[]).unwrap();
    assert_eq!(ir.op_count(), 0);
}
