//! Loops and conditionals, as blocks and branches.

use smalti_gpu::llvm::{IntPredicate, OpKind as Llvm};
use smalti_ir::{Block, Op, Result, Value};
use smalti_std::scf::{ForOp, IndexSwitchOp, OpKind};

use super::{Lowering, unsupported};

impl Lowering<'_> {
    pub fn control(&mut self, op: Op, kind: OpKind) -> Result<Vec<Value>> {
        let ir = self.ir();
        let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
        let operands = self.operands(op)?;
        match kind {
            OpKind::If => self.first_that_holds(op, &[(operands[0], blocks[0])], blocks.get(1).copied()),
            OpKind::IndexSwitch => {
                let cases = op.cast::<IndexSwitchOp>(self.ir()).expect("it is of this kind").cases(self.ir()).to_vec();
                let conditions = cases.into_iter().map(|case| self.e.compare(IntPredicate::Eq, operands[0], case));
                let arms: Vec<(Value, Block)> = conditions.zip(blocks[1..].iter().copied()).collect();
                self.first_that_holds(op, &arms, Some(blocks[0]))
            }
            OpKind::For => self.for_loop(op, blocks[0], &operands),
            OpKind::While => self.while_loop(blocks[0], blocks[1], &operands),
            _ => Err(unsupported()),
        }
    }

    fn block_like(&mut self, old: &[Value]) -> Result<Block> {
        let types = self.types(old)?;
        Ok(self.e.new_block(&types))
    }

    fn arguments(&self, block: Block) -> Vec<Value> {
        block.arguments(self.ir()).to_vec()
    }

    /// Lowers `body`, which may not run, and jumps to `next` with what `pass_on` makes of the values that it yields.
    fn arm(
        &mut self,
        body: Block,
        next: Block,
        pass_on: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Value>,
    ) -> Result<()> {
        let scope = self.e.scope_start();
        let loc = self.e.loc;
        let yielded = self.block(body)?;
        self.e.loc = loc;
        let arguments = pass_on(self, yielded);
        self.e.jump(next, &arguments);
        self.e.end_scope(scope);
        Ok(())
    }

    /// Runs the block of the first of `arms` whose condition holds, or else `otherwise`.
    fn first_that_holds(&mut self, op: Op, arms: &[(Value, Block)], otherwise: Option<Block>) -> Result<Vec<Value>> {
        let results = op.results(self.ir()).to_vec();
        let after = self.block_like(&results)?;
        for &(condition, body) in arms {
            let taken = self.e.new_block(&[]);
            let not_taken = self.e.new_block(&[]);
            self.e.branch(condition, (taken, &[]), (not_taken, &[]));
            self.e.enter(taken);
            self.arm(body, after, |_, yielded| yielded)?;
            self.e.enter(not_taken);
        }
        if let Some(body) = otherwise {
            self.arm(body, after, |_, yielded| yielded)?;
        } else {
            self.e.jump(after, &[]);
        }
        Ok(self.e.enter(after))
    }

    fn for_loop(&mut self, op: Op, body: Block, operands: &[Value]) -> Result<Vec<Value>> {
        let first = operands[0];
        let end = operands[1];
        let step = operands[2];
        let old_arguments = self.arguments(body);
        let header = self.block_like(&old_arguments)?;
        self.e.jump(header, &[&[first], &operands[3..]].concat());

        let state = self.e.enter(header);
        let is_unsigned = op.cast::<ForOp>(self.ir()).is_some_and(|op| op.unsigned_cmp(self.ir()));
        let less = if is_unsigned { IntPredicate::Ult } else { IntPredicate::Slt };
        let goes_on = self.e.compare_by(Llvm::Icmp, less.value(), state[0], end);
        let inside = self.e.new_block(&[]);
        let after = self.e.new_block(&[]);
        self.e.branch(goes_on, (inside, &[]), (after, &[]));

        self.e.enter(inside);
        self.bind(&old_arguments, state.iter().copied());
        self.arm(body, header, |lowering, yielded| {
            [vec![lowering.e.binary(Llvm::Add, state[0], step)], yielded].concat()
        })?;
        self.e.enter(after);
        Ok(state[1..].to_vec())
    }

    fn while_loop(&mut self, test: Block, body: Block, initial: &[Value]) -> Result<Vec<Value>> {
        let old_arguments = self.arguments(test);
        let header = self.block_like(&old_arguments)?;
        self.e.jump(header, initial);

        let state = self.e.enter(header);
        self.bind(&old_arguments, state);
        let verdict = self.block(test)?;
        let goes_on = verdict[0];
        let forwarded = &verdict[1..];
        let inside = self.e.new_block(&[]);
        let after = self.e.new_block(&[]);
        self.e.branch(goes_on, (inside, &[]), (after, &[]));

        self.e.enter(inside);
        self.bind(&self.arguments(body), forwarded.iter().copied());
        self.arm(body, header, |_, yielded| yielded)?;
        self.e.enter(after);
        Ok(forwarded.to_vec())
    }
}
