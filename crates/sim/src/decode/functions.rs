//! Functions: their blocks, phis, branches and calls.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Result, bail, ensure, error};

use super::order::{Place, schedule};
use super::{Action, Block, Decoder, Edge, Exit, Function, Value};
use crate::decode::wave::{Register, special};
use crate::text::{self, Body, Cursor, Statement, Type};

/// A wave's registers take 512 bytes each.
const MAX_REGISTERS: Register = 1 << 20;

/// The registers through which a function gets its arguments and gives its result.
pub struct Signature<'a> {
    body: &'a Body<'a>,
    parameters: Vec<(String, Value, Vec<Register>)>,
    result: (Value, Vec<Register>),
    callees: Vec<usize>,
}

struct Phi<'a> {
    line: u32,
    ty: Type,
    registers: Vec<Register>,
    /// Its pairs of a value and a block.
    incoming: Cursor<'a>,
}

/// The blocks of the function that is being decoded.
struct Flow<'a> {
    blocks: &'a [text::Block<'a>],
    by_label: HashMap<&'a str, usize>,
    positions: HashMap<Place, usize>,
    phis: Vec<Vec<Phi<'a>>>,
}

impl<'a> Flow<'a> {
    fn target(&self, cursor: &mut Cursor<'_>) -> Result<usize> {
        let label = cursor.take();
        let block = label.strip_prefix('%').and_then(|label| self.by_label.get(label));
        block.copied().ok_or_else(|| error!("there is no block {label}"))
    }

    fn successors(&self, block: &text::Block<'_>) -> Result<Vec<usize>> {
        let (mut rest, mut targets) = (block.statements.last().map(|last| last.tokens), Vec::new());
        while let Some(mut cursor) = rest.and_then(|cursor| cursor.after("label")) {
            targets.push(self.target(&mut cursor)?);
            rest = Some(cursor);
        }
        Ok(targets)
    }
}

fn jump(default: Edge) -> Exit {
    Exit::Branch { selector: special::LANE, cases: Vec::new(), default }
}

impl<'a> Decoder<'a> {
    pub(super) fn kernel(&mut self, body: &'a Body<'a>) -> Result<()> {
        self.line = body.header.line;
        self.flushes = self.flushes_denormals(body);
        self.add_signature(body)?;
        for (_, value, registers) in &self.signatures[0].parameters {
            ensure!(
                registers.len() == 1 && value.ty.scalar_bits() > 0,
                "a kernel's parameter must be a number or a pointer"
            );
            self.program.parameters.push((value.ty.clone(), registers[0]));
        }
        while self.program.functions.len() < self.signatures.len() {
            let function = self.function(self.program.functions.len())?;
            self.program.functions.push(function);
        }
        self.check_no_recursion()
    }

    fn flushes_denormals(&self, body: &Body<'_>) -> bool {
        let mut tokens = body.header.tokens;
        let group = std::iter::repeat_with(|| tokens.take()).find(|token| token.is_empty() || token.starts_with('#'));
        let attributes = group.and_then(|group| self.outline.attributes.get(group)).copied().unwrap_or_default();
        attributes.contains("\"denormal-fp-math-f32\"=\"preserve-sign") || attributes.contains("float: preservesign")
    }

    fn add_signature(&mut self, body: &'a Body<'a>) -> Result<()> {
        let (mut cursor, mut unnamed) = (body.header.tokens, 0..);
        let result = self.ty(&mut cursor)?;
        cursor.expect(body.name).and_then(|()| cursor.expect("("))?;
        let parameters = cursor.list(")", |cursor| {
            let ty = self.ty(cursor)?;
            cursor.skip_words(|word| matches!(word, "byval" | "byref"));
            ensure!(!cursor.peek().starts_with("by"), "the simulator has no '{}' parameters", cursor.peek());
            let name = if cursor.peek().starts_with('%') {
                cursor.take().to_owned()
            } else {
                format!("%{}", unnamed.next().unwrap_or(0))
            };
            self.fresh_value(&ty).map(|(value, registers)| (name, value, registers))
        })?;
        let result = self.fresh_value(&result)?;
        self.signatures.push(Signature { body, parameters, result, callees: Vec::new() });
        Ok(())
    }

    /// Calls a function of the module.
    pub(super) fn call(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        let index =
            self.signatures.iter().position(|signature| signature.body.name == name).unwrap_or(self.signatures.len());
        if index == self.signatures.len() {
            let body = self.outline.functions.iter().find(|body| body.name == name);
            self.add_signature(body.ok_or_else(|| error!("{name} is called, but the module does not define it"))?)?;
        }
        self.signatures[self.program.functions.len()].callees.push(index);
        let (parameters, result) = (self.signatures[index].parameters.clone(), self.signatures[index].result.0.clone());
        ensure!(parameters.len() == arguments.len(), "{name} takes {} arguments", parameters.len());
        for ((_, parameter, registers), argument) in parameters.iter().zip(arguments) {
            argument.check_type(&parameter.ty)?;
            self.copy(registers, argument);
        }
        self.act(Action::Call(index));
        let (kept, registers) = self.fresh_value(&result.ty)?;
        self.copy(&registers, &result);
        Ok(kept)
    }

    fn check_no_recursion(&mut self) -> Result<()> {
        let mut is_finite = vec![false; self.signatures.len()];
        while let Some(next) = (0..is_finite.len())
            .find(|&index| !is_finite[index] && self.signatures[index].callees.iter().all(|&callee| is_finite[callee]))
        {
            is_finite[next] = true;
        }
        let Some(index) = is_finite.iter().rposition(|&is_finite| !is_finite) else { return Ok(()) };
        self.line = self.signatures[index].body.header.line;
        bail!("the simulator cannot run the recursion that {} is in or leads to", self.signatures[index].body.name)
    }

    fn function(&mut self, index: usize) -> Result<Function> {
        let body = self.signatures[index].body;
        self.line = body.header.line;
        ensure!(!body.blocks.is_empty(), "{} has no block", body.name);
        let by_label = body.blocks.iter().map(|block| block.label).zip(0..).collect();
        let phis = body.blocks.iter().map(|_| Vec::new()).collect();
        let mut flow = Flow { blocks: &body.blocks, by_label, positions: HashMap::new(), phis };
        let places = schedule(&body.blocks.iter().map(|block| flow.successors(block)).collect::<Result<Vec<_>>>()?);
        flow.positions = places.iter().copied().zip(0..).collect();

        self.locals.clear();
        let mut steps = Vec::new();
        for &place in &places {
            if let Place::Block(block) = place {
                flow.phis[block] = self.block(&body.blocks[block])?;
            }
            steps.push(std::mem::take(&mut self.steps));
        }
        // An edge may carry a value of a later block, so the exits come last.
        let blocks = places.into_iter().zip(steps).map(|(place, steps)| {
            self.steps = steps;
            let exit = match place {
                Place::Block(block) => self.exit(&flow, block)?,
                Place::Latch(header) => jump(Edge { target: flow.positions[&Place::Block(header)], moves: Vec::new() }),
            };
            self.check_size().map(|()| Block { steps: std::mem::take(&mut self.steps), exit, exit_line: self.line })
        });
        Ok(Function { blocks: blocks.collect::<Result<_>>()? })
    }

    fn check_size(&self) -> Result<()> {
        ensure!(
            self.program.registers <= MAX_REGISTERS,
            "the kernel has more than the simulator's {MAX_REGISTERS} values"
        );
        Ok(())
    }

    pub(super) fn local(&self, name: &str) -> Result<&Value> {
        let parameters =
            self.signatures.get(self.program.functions.len()).map_or(&[][..], |signature| &signature.parameters);
        let parameter = || parameters.iter().find(|parameter| parameter.0 == name).map(|parameter| &parameter.1);
        self.locals.get(name).or_else(parameter).ok_or_else(|| error!("{name} is not defined here"))
    }

    /// Decodes a block but for its last statement.
    fn block(&mut self, block: &text::Block<'a>) -> Result<Vec<Phi<'a>>> {
        let mut phis = Vec::new();
        for &Statement { line, tokens: mut cursor } in &block.statements[..block.statements.len().saturating_sub(1)] {
            self.line = line;
            let name = cursor.peek().starts_with('%').then(|| cursor.take());
            name.map_or(Ok(()), |_| cursor.expect("="))?;
            let value = if cursor.eat("phi") {
                let ty = self.ty(&mut cursor)?;
                let (value, registers) = self.fresh_value(&ty)?;
                phis.push(Phi { line, ty, registers, incoming: cursor });
                value
            } else {
                self.instruction(&mut cursor)?
            };
            self.locals.extend(name.map(|name| (name, value)));
            self.check_size()?;
        }
        Ok(phis)
    }

    fn exit(&mut self, flow: &Flow<'a>, block: usize) -> Result<Exit> {
        let last = flow.blocks[block].statements.last().ok_or_else(|| error!("a block is empty"))?;
        let (cursor, edge) = (&mut { last.tokens }, |decoder: &mut Self, cursor: &mut Cursor<'a>| {
            cursor.eat(",");
            cursor.expect("label")?;
            let edge = decoder.edge(flow, block, flow.target(cursor)?)?;
            decoder.line = last.line;
            Ok::<_, smalti_ir::Error>(edge)
        });
        self.line = last.line;
        Ok(match cursor.take() {
            "unreachable" => Exit::Unreachable,
            "ret" => {
                let (result, registers) = self.signatures[self.program.functions.len()].result.clone();
                let value = self.typed_value(cursor)?;
                value.check_type(&result.ty)?;
                self.copy(&registers, &value);
                Exit::Return
            }
            "br" if cursor.peek() == "label" => jump(edge(self, cursor)?),
            "br" => {
                let condition = self.typed_value(cursor)?.row()?;
                Exit::Branch {
                    selector: self.register(condition),
                    cases: vec![(1, edge(self, cursor)?)],
                    default: edge(self, cursor)?,
                }
            }
            "switch" => {
                let (selector, default) = (self.typed_value(cursor)?.row()?, edge(self, cursor)?);
                let mut cases = Vec::new();
                cursor.expect("[")?;
                while !cursor.eat("]") {
                    cases.push((self.typed_value(cursor)?.constant()?, edge(self, cursor)?));
                }
                Exit::Branch { selector: self.register(selector), cases, default }
            }
            _ => bail!("a block must end with br, switch, ret or unreachable"),
        })
    }

    fn edge(&mut self, flow: &Flow<'a>, from: usize, to: usize) -> Result<Edge> {
        let mut moves = Vec::new();
        for phi in &flow.phis[to] {
            self.line = phi.line;
            let value = self.incoming(flow, phi, from)?;
            moves.extend(self.moves(&phi.registers, &value));
        }
        // All phis change at once, so what one overwrites and another reads is saved first.
        moves.retain(|(target, source)| target != source);
        let (targets, mut saves) = (moves.iter().map(|pair| pair.0).collect::<HashSet<_>>(), Vec::new());
        for (_, source) in moves.iter_mut().filter(|(_, source)| targets.contains(source)) {
            let saved = self.fresh();
            saves.push((saved, std::mem::replace(source, saved)));
        }
        let position = |block| flow.positions[&Place::Block(block)];
        let latch = flow.positions.get(&Place::Latch(to)).filter(|_| position(to) <= position(from));
        Ok(Edge { target: latch.copied().unwrap_or(position(to)), moves: [saves, moves].concat() })
    }

    fn incoming(&mut self, flow: &Flow<'a>, phi: &Phi<'a>, from: usize) -> Result<Value> {
        let mut cursor = phi.incoming;
        while cursor.eat("[") {
            let mut start = cursor;
            let (mut depth, mut label) = (1, "");
            while depth > 0 && !cursor.peek().is_empty() {
                depth += i32::from(cursor.peek() == "[") - i32::from(cursor.peek() == "]");
                label = Some(cursor.take()).filter(|_| depth > 0).unwrap_or(label);
            }
            // An entry block with no label is known by a number that no other block has.
            if flow.target(&mut Cursor::new(label)).unwrap_or(0) == from {
                return self.value(&mut start, &phi.ty);
            }
            cursor.eat(",");
        }
        bail!("this phi has no value for the block %{}", flow.blocks[from].label)
    }
}
