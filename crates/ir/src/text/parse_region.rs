//! Reading regions, blocks, their arguments, and trailing locations.

use super::lexer::Tok;
use super::parser::{Delimiter, Parser};
use super::scopes::{Binding, BlockName, Operand};
use crate::def::Traits;
use crate::{Block, Dict, Loc, Op, OpState, Place, Region, Result, Type, Value, error};

/// A location as the text gives it. It may name an alias that is defined further down.
#[derive(Clone, Copy, Debug)]
pub struct LocRef(Written);

#[derive(Clone, Copy, Debug)]
enum Written {
    Known(Loc),
    /// The offset and length of an alias's name, with its `#`.
    Alias(usize, u32),
}

impl From<Loc> for LocRef {
    fn from(loc: Loc) -> Self {
        Self(Written::Known(loc))
    }
}

impl LocRef {
    /// The ` loc(#alias)` that ends at `end` in `source`, and where it starts.
    #[inline]
    pub(super) fn alias_before(source: &[u8], end: usize) -> Option<(usize, Self)> {
        let text = source[..end].strip_suffix(b")")?;
        let length = text.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let before = text[..text.len() - length].strip_suffix(b" loc(#")?;
        let hash = text.len() - length - 1;
        (length > 0).then_some((before.len(), Self(Written::Alias(hash, length as u32 + 1))))
    }
}

/// An argument of a region that is named before the region's text.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: Operand,
    /// Its type; `none` until one is read or set.
    pub ty: Type,
    /// Its attributes, which the op's hook must store.
    pub attrs: Dict,
    /// Its location, if the text gives one.
    pub loc: Option<LocRef>,
}

impl Argument {
    /// The argument of this name and type.
    pub fn new(name: Operand, ty: Type) -> Self {
        Self { name, ty, attrs: Dict::EMPTY, loc: None }
    }
}

impl Parser<'_> {
    /// Reads `%name loc(...)`; the caller sets the type.
    pub fn untyped_argument(&mut self) -> Result<Argument> {
        let name = self.value_name()?;
        Ok(Argument { loc: self.optional_loc()?, ..Argument::new(name, Type::NONE) })
    }

    /// Reads `%name: type loc(...)`.
    pub fn argument(&mut self) -> Result<Argument> {
        let name = self.value_name()?;
        let ty = self.colon_type()?;
        Ok(Argument { loc: self.optional_loc()?, ..Argument::new(name, ty) })
    }

    /// Reads `%name: type {attributes} loc(...)`.
    pub fn argument_with_attrs(&mut self) -> Result<Argument> {
        let name = self.value_name()?;
        let ty = self.colon_type()?;
        let attrs = self.optional_dict()?;
        Ok(Argument { name, ty, attrs, loc: self.optional_loc()? })
    }

    /// Reads `{...}` if it is next.
    pub fn optional_dict(&mut self) -> Result<Dict> {
        if self.peek() == Tok::LBrace { self.dict() } else { Ok(Dict::EMPTY) }
    }

    /// Reads `loc(...)` if it is next.
    #[inline]
    pub fn optional_loc(&mut self) -> Result<Option<LocRef>> {
        if !self.at_keyword("loc") {
            return Ok(None);
        }
        // JAX ends every op with `loc(#loc123)`, which is worth reading in one step.
        if let Some(rest) = self.source[self.token.end..].strip_prefix(b"(#") {
            let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            if length > 0 && rest.get(length) == Some(&b')') {
                let start = self.token.end + 1;
                self.seek(start + length + 2);
                return Ok(Some(LocRef(Written::Alias(start, length as u32 + 1))));
            }
        }
        self.advance();
        self.expect(Tok::LParen)?;
        let spelling = self.spelling();
        let written = if self.peek() == Tok::Hash && !spelling.contains(&b'.') {
            let alias = Written::Alias(self.offset(), spelling.len() as u32);
            self.advance();
            alias
        } else {
            Written::Known(self.loc_body()?)
        };
        self.expect(Tok::RParen)?;
        Ok(Some(LocRef(written)))
    }

    /// The `loc(...)` that is next, left there for the op to read as its own.
    pub fn peek_loc(&mut self) -> Result<Option<LocRef>> {
        let start = self.offset();
        let previous_end = self.previous_end;
        let loc = self.optional_loc()?;
        self.seek(start);
        self.previous_end = previous_end;
        Ok(loc)
    }

    /// The location of `offset` in this file.
    pub fn loc_at(&self, offset: usize) -> Loc {
        let (line, column) = self.line_and_column(offset);
        self.cx.file_loc(self.file, line, column)
    }

    /// Gives `op` the location `loc`, at the end of the file if that must wait.
    #[inline]
    pub fn assign_loc(&mut self, op: Op, loc: LocRef) {
        match loc.0 {
            Written::Known(loc) => self.ir.set_loc(op, loc),
            Written::Alias(..) => self.scopes.late_op_locs.push((op, loc)),
        }
    }

    /// Gives a block's argument the location `loc`, at the end of the file if that must wait.
    pub fn assign_argument_loc(&mut self, argument: Value, loc: LocRef) {
        match loc.0 {
            Written::Known(loc) => self.ir.set_value_loc(argument, loc),
            Written::Alias(..) => self.scopes.late_argument_locs.push((argument, loc)),
        }
    }

    pub(super) fn resolve_late_locs(&mut self) -> Result<()> {
        for (op, loc) in std::mem::take(&mut self.scopes.late_op_locs) {
            let loc = self.aliased_loc(loc)?;
            if self.ir.contains(op) {
                self.ir.set_loc(op, loc);
            }
        }
        for (argument, loc) in std::mem::take(&mut self.scopes.late_argument_locs) {
            let loc = self.aliased_loc(loc)?;
            if self.ir.contains(argument) {
                self.ir.set_value_loc(argument, loc);
            }
        }
        Ok(())
    }

    #[inline]
    fn aliased_loc(&self, loc: LocRef) -> Result<Loc> {
        let (start, name) = match loc.0 {
            Written::Known(loc) => return Ok(loc),
            Written::Alias(start, length) => (start, &self.source[start + 1..start + length as usize]),
        };
        let fault = |fault| self.error_at(start, format!("the alias #{} {fault}", name.escape_ascii()));
        let attr = self.values.attr_aliases.get(name).ok_or_else(|| fault("is not defined"))?;
        attr.as_loc(self.cx).ok_or_else(|| fault("is not a location"))
    }

    /// Makes an empty region for the op that is being read.
    pub fn empty_region(&mut self) -> Region {
        let region = self.ir.create_region();
        self.scopes.made_regions.push(region);
        region
    }

    /// Reads `{ ... }`. If there are `arguments`, they are those of the first block, which then has no label.
    pub fn region(&mut self, arguments: &[Argument]) -> Result<Region> {
        self.expect(Tok::LBrace)?;
        let region = self.empty_region();
        if !arguments.is_empty() || self.peek() != Tok::RBrace {
            self.in_region_scope(|parser| parser.nested(|parser| parser.blocks(region, arguments)))?;
        }
        self.expect(Tok::RBrace)?;
        Ok(region)
    }

    pub(super) fn in_region_scope(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer_blocks = std::mem::take(&mut self.scopes.blocks);
        let outer_names = self.scopes.defined.len();
        parse(self)?;
        let blocks = std::mem::replace(&mut self.scopes.blocks, outer_blocks);
        if let Some((name, entry)) =
            blocks.iter().filter(|(_, entry)| !entry.is_defined).min_by_key(|(_, entry)| entry.first_use)
        {
            return Err(self.error_at(entry.first_use, format!("the block {} is not defined", name.escape_ascii())));
        }
        // Clearing costs as much as the table is long, which a few high numbers can make it.
        if outer_names == 0 && self.scopes.defined.len() >= self.scopes.values.0.room() / 2 {
            self.scopes.defined.clear();
            self.scopes.values.0.clear();
        }
        for name in self.scopes.defined.drain(outer_names..) {
            self.scopes.values.0.remove(name);
        }
        Ok(())
    }

    fn blocks(&mut self, region: Region, arguments: &[Argument]) -> Result<()> {
        if self.peek() != Tok::Block {
            let entry = self.ir.add_block(region, &[], Loc::UNKNOWN);
            arguments.iter().try_for_each(|argument| self.add_argument(entry, argument))?;
            self.block_body(entry)?;
        } else if !arguments.is_empty() {
            return Err(self.error("the first block has no label when its arguments are named before the region"));
        }
        while self.peek() == Tok::Block {
            let block = self.block_label(region)?;
            self.block_body(block)?;
        }
        Ok(())
    }

    fn add_argument(&mut self, block: Block, argument: &Argument) -> Result<()> {
        let value = self.ir.add_argument(block, argument.ty, Loc::UNKNOWN);
        let loc = argument.loc.unwrap_or_else(|| self.loc_at(argument.name.start).into());
        self.assign_argument_loc(value, loc);
        self.define(argument.name, Binding::One(value))
    }

    fn block_label(&mut self, region: Region) -> Result<Block> {
        let name = self.spelling();
        let first_use = self.offset();
        let block = self.successor()?;
        let earlier = self.scopes.blocks.insert(name, BlockName { block, is_defined: true, first_use });
        if earlier.is_some_and(|earlier| earlier.is_defined) {
            return Err(self.error_at(first_use, format!("the block {} is defined twice", name.escape_ascii())));
        }
        self.ir.insert_block(block, region, None)?;
        if self.peek() == Tok::LParen {
            self.list(Delimiter::Paren, |parser| {
                parser.argument().and_then(|argument| parser.add_argument(block, &argument))
            })?;
        }
        self.expect(Tok::Colon)?;
        Ok(block)
    }

    fn block_body(&mut self, block: Block) -> Result<()> {
        while !matches!(self.peek(), Tok::Block | Tok::RBrace) {
            // The op around this block is not at fault, so its name stays out of the message.
            self.op(block).map_err(|mut error| {
                error.attribute();
                error
            })?;
        }
        Ok(())
    }

    /// Gives `region` a block if it has none, and ends that with the implicit terminator of the op `state`, if the
    /// op has one and the block does not.
    pub fn complete_region(&mut self, state: &OpState, region: Region) -> Result<()> {
        let def = state.name.def();
        let last = region.blocks(self).next_back();
        let block = last.unwrap_or_else(|| self.ir.add_block(region, &[], Loc::UNKNOWN));
        let has_terminator = block.last_op(self).is_some_and(|last| last.has(self, Traits::TERMINATOR));
        let Some(name) = def.terminator.filter(|_| !has_terminator) else { return Ok(()) };
        let terminator = def.dialect.op(name).or_else(|| self.cx.op_def(name));
        let terminator = terminator.ok_or_else(|| error!("its terminator '{name}' is not registered"))?;
        let terminator = self.ir.create_op(OpState::new(terminator, self.loc_at(self.scopes.op_start)))?;
        self.ir.insert(terminator, Place::End(block))
    }
}
