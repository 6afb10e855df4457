//! The names of values and blocks while text is read, and uses that come before their definitions.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::lexer::{Tok, value_name_end};
use super::name_table::NameTable;
use super::parse_region::LocRef;
use super::parser::{Delimiter, Parser};
use crate::{Block, Error, Loc, Op, OpName, Region, Result, Type, Value};

/// A value by its name, `%x` or `%x#1`, before its type is known.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub(super) start: usize,
    pub(super) length: u32,
    pub(super) number: u32,
}

impl Operand {
    /// Where the name stands in the text.
    pub fn offset(self) -> usize {
        self.start
    }

    /// The `%name` at `start` and where it ends, unless a `#number` follows.
    #[inline]
    pub(super) fn starting_at(source: &[u8], start: usize) -> Option<(Self, usize)> {
        let end = value_name_end(source, start)?;
        (source.get(end) != Some(&b'#')).then_some((Self { start, length: (end - start) as u32, number: 0 }, end))
    }
}

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Binding {
    One(Value),
    Results { op: Op, first: u32, count: u32 },
}

pub(super) struct BlockName {
    pub block: Block,
    pub is_defined: bool,
    pub first_use: usize,
}

pub(super) struct ValueNames<'a>(pub NameTable<'a, (Binding, usize)>);

impl Default for ValueNames<'_> {
    fn default() -> Self {
        Self(NameTable::new(b"%"))
    }
}

#[derive(Default)]
pub(super) struct OpScopes<'a> {
    /// Each name, and where it was defined.
    pub values: ValueNames<'a>,
    /// The keys of `values` in order of definition, so that the end of a region can drop its own.
    pub defined: Vec<&'a [u8]>,
    /// Stand-ins for values that were used and are not yet defined, and their first uses.
    pub forward: HashMap<(&'a [u8], u32), (Value, usize)>,
    /// The block whose arguments the stand-ins are.
    pub stand_ins: Option<Block>,
    /// The blocks of the innermost region.
    pub blocks: HashMap<&'a [u8], BlockName>,
    /// Locations that name an alias which is defined further down.
    pub late_op_locs: Vec<(Op, LocRef)>,
    pub late_argument_locs: Vec<(Value, LocRef)>,
    pub op_names: HashMap<(&'static str, &'a [u8]), OpName>,
    pub default_dialect: &'static str,
    /// Where the name of the innermost op stands.
    pub op_start: usize,
    /// What was made, so that an error leaves nothing behind.
    pub made_regions: Vec<Region>,
    pub made_blocks: Vec<Block>,
}

impl<'a> Parser<'a> {
    #[inline]
    fn name_of(&self, operand: Operand) -> &'a [u8] {
        &self.source[operand.start..operand.start + operand.length as usize]
    }

    /// Reads `%name`, with no `#number`.
    #[inline]
    pub(super) fn value_name(&mut self) -> Result<Operand> {
        let name = self.name_of_token();
        self.expect(Tok::Value).map(|()| name)
    }

    /// The next token as the name of a value.
    #[inline]
    pub(super) fn name_of_token(&self) -> Operand {
        Operand { start: self.offset(), length: self.spelling().len() as u32, number: 0 }
    }

    /// Reads `%name` or `%name#number`.
    #[inline]
    pub fn operand(&mut self) -> Result<Operand> {
        let mut operand = self.value_name()?;
        if self.peek() == Tok::Hash && self.spelling()[1].is_ascii_digit() {
            operand.number = self.text()[1..].parse().map_err(|_| self.error("this result number is too large"))?;
            self.advance();
        }
        Ok(operand)
    }

    /// Reads a list of operands. Without a delimiter it may be empty too.
    pub fn operands(&mut self, delimiter: Delimiter) -> Result<SmallVec<[Operand; 4]>> {
        if delimiter == Delimiter::None && self.peek() != Tok::Value {
            return Ok(SmallVec::new());
        }
        self.collect(delimiter, Self::operand)
    }

    /// The value that `operand` names, which must have the type `ty`.
    #[inline]
    pub fn resolve(&mut self, operand: Operand, ty: Type) -> Result<Value> {
        let name = self.name_of(operand);
        let (value, first_seen) = match self.scopes.values.0.get(name) {
            Some((binding, defined_at)) => (self.member(binding, operand)?, defined_at),
            None => self.stand_in(operand, ty),
        };
        if value.ty(self) != ty {
            return Err(self.type_conflict(name, (ty, operand.start), (value.ty(self), first_seen)));
        }
        Ok(value)
    }

    /// The value that `operand` names, if it is defined, and its name stands for it alone.
    #[inline]
    pub(super) fn defined_value(&self, operand: Operand) -> Option<Value> {
        match self.scopes.values.0.get(self.name_of(operand))? {
            (Binding::One(value), _) => Some(value),
            (Binding::Results { .. }, _) => None,
        }
    }

    /// Resolves operands and types pairwise, and adds the values to `values`.
    pub fn resolve_all(&mut self, operands: &[Operand], types: &[Type], values: &mut impl Extend<Value>) -> Result<()> {
        if operands.len() != types.len() {
            let message = format!("there are {} operands but {} types for them", operands.len(), types.len());
            return Err(self.error_at(operands.first().map_or(self.scopes.op_start, |first| first.start), message));
        }
        operands
            .iter()
            .zip(types)
            .try_for_each(|(&operand, &ty)| self.resolve(operand, ty).map(|value| values.extend([value])))
    }

    #[inline]
    fn member(&self, binding: Binding, operand: Operand) -> Result<Value> {
        match binding {
            Binding::One(value) if operand.number == 0 => Ok(value),
            Binding::Results { op, first, count } if operand.number < count => {
                Ok(op.results(self)[(first + operand.number) as usize])
            }
            _ => {
                let name = self.name_of(operand).escape_ascii();
                Err(self.error_at(operand.start, format!("{name} has no result number {}", operand.number)))
            }
        }
    }

    fn stand_in(&mut self, operand: Operand, ty: Type) -> (Value, usize) {
        let key = (self.name_of(operand), operand.number);
        let ir = &mut *self.ir;
        let block = *self.scopes.stand_ins.get_or_insert_with(|| ir.create_block());
        *self.scopes.forward.entry(key).or_insert_with(|| (ir.add_argument(block, ty, Loc::UNKNOWN), operand.start))
    }

    #[cold]
    fn type_conflict(&self, name: &[u8], (ty, at): (Type, usize), (earlier, earlier_at): (Type, usize)) -> Error {
        let name = name.escape_ascii();
        let ty = ty.display(self.cx);
        let earlier = earlier.display(self.cx);
        self.error_at(at, format!("{name} has the type {ty} here, but {earlier} before"))
            .with_note(self.error_at(earlier_at, format!("it is {earlier} here")))
    }

    /// Gives `name` its meaning, and completes the uses that came before.
    #[inline]
    pub(super) fn define(&mut self, name: Operand, binding: Binding) -> Result<()> {
        let text = self.name_of(name);
        if let Some((_, earlier)) = self.scopes.values.0.insert(text, (binding, name.start)) {
            let error = self.error_at(name.start, format!("{} is defined twice", text.escape_ascii()));
            return Err(error.with_note(self.error_at(earlier, "it was first defined here")));
        }
        self.scopes.defined.push(text);
        if self.scopes.forward.is_empty() {
            return Ok(());
        }
        let count = if let Binding::Results { count, .. } = binding { count } else { 1 };
        for number in 0..count {
            if let Some((stand_in, used_at)) = self.scopes.forward.remove(&(text, number)) {
                let value = self.member(binding, Operand { number, ..name })?;
                if value.ty(self) != stand_in.ty(self) {
                    return Err(self.type_conflict(text, (value.ty(self), name.start), (stand_in.ty(self), used_at)));
                }
                self.ir.replace_all_uses(stand_in, value);
            }
        }
        Ok(())
    }

    /// Fails if a value was used and never defined.
    pub(super) fn check_all_defined(&self) -> Result<()> {
        match self.scopes.forward.iter().min_by_key(|(_, (_, used_at))| used_at) {
            Some(((name, 0), &(_, at))) => Err(self.error_at(at, format!("{} is not defined", name.escape_ascii()))),
            Some(((name, number), &(_, at))) => {
                Err(self.error_at(at, format!("{}#{number} is not defined", name.escape_ascii())))
            }
            None => Ok(()),
        }
    }

    /// Reads `^name`, a block of the current region.
    pub fn successor(&mut self) -> Result<Block> {
        let name = self.spelling();
        let first_use = self.offset();
        self.expect(Tok::Block)?;
        let entry = self.scopes.blocks.entry(name).or_insert_with(|| {
            let block = self.ir.create_block();
            self.scopes.made_blocks.push(block);
            BlockName { block, is_defined: false, first_use }
        });
        Ok(entry.block)
    }
}
