//! The body of a function: its blocks, phis and terminators.
//!
//! The blocks are decoded in the [order](super::order) in which they run, in which a definition comes before its uses.
//! Phis are the exception, so the terminators wait for a second pass. There each phi becomes a move on each edge that
//! leads to it, as when a compiler leaves SSA form.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Result, bail, ensure, error};

use super::emit::Variable;
use super::order::{Node, block_order};
use super::program::{Block, Edge, Function, Move, Terminator};
use super::text::{self, Body, Cursor, Statement};
use super::wave::Register;
use super::{Decoder, Value};

/// A wave's registers take 512 bytes each.
const MAX_REGISTERS: Register = 1 << 20;

struct Phi<'a> {
    line: u32,
    variable: Variable,
    /// Its pairs of a value and a block.
    incoming: Cursor<'a>,
}

/// The control-flow graph of the function that is being decoded. Its blocks are numbered as they stand in the text.
struct Graph<'a> {
    blocks: &'a [text::Block<'a>],
    by_label: HashMap<&'a str, usize>,
    /// Where each node stands in the decoded function.
    positions: HashMap<Node, usize>,
    /// The phis of each block.
    phis: Vec<Vec<Phi<'a>>>,
}

impl Graph<'_> {
    fn block_named(&self, label: &str) -> Result<usize> {
        let block = label.strip_prefix('%').and_then(|label| self.by_label.get(label));
        block.copied().ok_or_else(|| error!("there is no block {label}"))
    }

    fn successors(&self, block: &text::Block<'_>) -> Result<Vec<usize>> {
        let mut successors = Vec::new();
        let Some(terminator) = block.statements.last() else { return Ok(successors) };
        let mut cursor = terminator.tokens;
        while let Some(rest) = cursor.after("label") {
            cursor = rest;
            successors.push(self.block_named(cursor.take())?);
        }
        Ok(successors)
    }

    /// The position to which an edge leads. A back edge leads to the latch of its loop.
    fn target(&self, from: usize, to: usize) -> usize {
        let position = self.positions[&Node::Block(to)];
        let is_back_edge = position <= self.positions[&Node::Block(from)];
        match self.positions.get(&Node::Latch(to)) {
            Some(&latch) if is_back_edge => latch,
            _ => position,
        }
    }
}

impl<'a> Decoder<'a> {
    pub(super) fn function(&mut self, body: &'a Body<'a>) -> Result<Function> {
        self.line = body.header.line;
        ensure!(!body.blocks.is_empty(), "{} has no block", body.name);
        let mut graph = Graph {
            blocks: &body.blocks,
            by_label: body.blocks.iter().map(|block| block.label).zip(0..).collect(),
            positions: HashMap::new(),
            phis: body.blocks.iter().map(|_| Vec::new()).collect(),
        };
        let successors = body.blocks.iter().map(|block| graph.successors(block)).collect::<Result<Vec<_>>>()?;
        let nodes = block_order(&successors);
        graph.positions = nodes.iter().copied().zip(0..).collect();

        self.locals.clear();
        let mut steps_of_nodes = Vec::new();
        for &node in &nodes {
            if let Node::Block(block) = node {
                graph.phis[block] = self.block(&body.blocks[block])?;
            }
            steps_of_nodes.push(std::mem::take(&mut self.steps));
        }

        let mut blocks = Vec::new();
        for (node, steps) in nodes.into_iter().zip(steps_of_nodes) {
            // A terminator may add steps to its block.
            self.steps = steps;
            let terminator = match node {
                Node::Block(block) => self.terminator(&graph, block)?,
                Node::Latch(header) => {
                    Terminator::Jump(Edge { target: graph.positions[&Node::Block(header)], moves: Vec::new() })
                }
            };
            self.check_size()?;
            blocks.push(Block { steps: std::mem::take(&mut self.steps), terminator, terminator_line: self.line });
        }
        Ok(Function { blocks })
    }

    fn check_size(&self) -> Result<()> {
        ensure!(
            self.program.registers <= MAX_REGISTERS,
            "the kernel has more than the simulator's {MAX_REGISTERS} values"
        );
        Ok(())
    }

    /// Decodes a block but for its terminator, and gives its phis.
    fn block(&mut self, block: &text::Block<'a>) -> Result<Vec<Phi<'a>>> {
        let mut phis = Vec::new();
        for &Statement { line, tokens: mut cursor } in &block.statements[..block.statements.len().saturating_sub(1)] {
            self.line = line;
            let mut name = None;
            if cursor.peek().starts_with('%') {
                name = Some(cursor.take());
                cursor.expect("=")?;
            }
            let value = if cursor.eat("phi") {
                let ty = self.ty(&mut cursor)?;
                let variable = self.new_variable(&ty)?;
                let value = variable.value();
                phis.push(Phi { line, variable, incoming: cursor });
                value
            } else {
                self.instruction(&mut cursor)?
            };
            if let Some(name) = name {
                self.locals.insert(name, value);
            }
            self.check_size()?;
        }
        Ok(phis)
    }

    fn terminator(&mut self, graph: &Graph<'a>, block: usize) -> Result<Terminator> {
        let last = graph.blocks[block].statements.last().ok_or_else(|| error!("a block is empty"))?;
        self.line = last.line;
        let mut tokens = last.tokens;
        let cursor = &mut tokens;
        Ok(match cursor.take() {
            "unreachable" => Terminator::Unreachable,
            "ret" => {
                let result = self.present_function().expect("a block should be in a function").result.clone();
                let value = self.typed_value(cursor)?;
                self.assign(&result, &value)?;
                Terminator::Return
            }
            "br" if cursor.peek() == "label" => Terminator::Jump(self.edge(graph, block, cursor)?),
            "br" => {
                let condition = self.typed_value(cursor)?.leaf()?;
                let if_true = self.edge(graph, block, cursor)?;
                let if_false = self.edge(graph, block, cursor)?;
                Terminator::Switch { selector: self.register(condition), cases: vec![(1, if_true)], default: if_false }
            }
            "switch" => {
                let selector = self.typed_value(cursor)?.leaf()?;
                let default = self.edge(graph, block, cursor)?;
                let mut cases = Vec::new();
                cursor.expect("[")?;
                while !cursor.eat("]") {
                    let value = self.typed_value(cursor)?.constant()?;
                    cases.push((value, self.edge(graph, block, cursor)?));
                }
                Terminator::Switch { selector: self.register(selector), cases, default }
            }
            _ => bail!("a block must end with br, switch, ret or unreachable"),
        })
    }

    /// Reads `label %name` in the terminator of the block `from`.
    fn edge(&mut self, graph: &Graph<'a>, from: usize, cursor: &mut Cursor<'a>) -> Result<Edge> {
        cursor.eat(",");
        cursor.expect("label")?;
        let to = graph.block_named(cursor.take())?;

        let terminator_line = self.line;
        let mut moves = Vec::new();
        for phi in &graph.phis[to] {
            self.line = phi.line;
            let value = self.incoming(graph, phi, from)?;
            moves.extend(self.moves(&phi.variable, &value));
        }
        self.line = terminator_line;
        Ok(Edge { target: graph.target(from, to), moves: self.sequentialize(moves) })
    }

    /// The phis of a block change all at once. So that the moves can run one after another, each source that another
    /// move overwrites is first saved in a new register.
    fn sequentialize(&mut self, mut parallel: Vec<Move>) -> Vec<Move> {
        parallel.retain(|it| it.to != it.from);
        let overwritten: HashSet<Register> = parallel.iter().map(|it| it.to).collect();
        let mut moves = Vec::new();
        for Move { from, .. } in &mut parallel {
            if overwritten.contains(from) {
                let saved = self.new_register();
                moves.push(Move { to: saved, from: *from });
                *from = saved;
            }
        }
        moves.extend(parallel);
        moves
    }

    /// The value that `phi` has for lanes that come from the block `from`.
    fn incoming(&mut self, graph: &Graph<'a>, phi: &Phi<'a>, from: usize) -> Result<Value> {
        let mut cursor = phi.incoming;
        while cursor.eat("[") {
            let mut value = cursor;
            // The label is the last token of the pair. The value before it may have brackets of its own.
            let label = cursor.skip_to_closer("[", "]");
            // An entry block with no label is known by a number that no other block has.
            if graph.block_named(label).unwrap_or(0) == from {
                return self.value(&mut value, &phi.variable.ty);
            }
            cursor.eat(",");
        }
        bail!("this phi has no value for the block %{}", graph.blocks[from].label)
    }
}
