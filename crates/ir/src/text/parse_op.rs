//! Reading one op: its results, its name, and the generic form.

use smallvec::SmallVec;

use super::lexer::{Tok, Token, lex};
use super::parse_region::LocRef;
use super::parser::{Delimiter, Parser};
use super::scopes::{Binding, Operand};
use crate::def::{Dialect, Syntax};
use crate::graph::Origin;
use crate::interfaces::UnknownOps;
use crate::{Attr, Block, Error, Loc, NamedAttr, Op, OpName, OpState, Place, Result, error};

/// A name before `=`, and how many results it stands for.
type ResultNames = SmallVec<[(Operand, u32); 2]>;

impl Parser<'_> {
    /// Reads an op to the end of `block`.
    #[inline]
    pub(super) fn op(&mut self, block: Block) -> Result<()> {
        if self.repeated_op(block)? {
            return Ok(());
        }
        let start = self.offset();
        let names = self.result_names()?;
        let op = self.op_after_results(block)?;
        self.bind_results(op, &names, start)
    }

    #[inline(never)]
    fn op_after_results(&mut self, block: Block) -> Result<Op> {
        let name_start = self.offset();
        let origin = self.origin_at(name_start);
        let outer_start = std::mem::replace(&mut self.scopes.op_start, name_start);
        let is_generic = self.peek() == Tok::String;
        if !is_generic && self.peek() != Tok::Word {
            return Err(self.expected("an op"));
        }
        let mut state = OpState::new(self.op_name()?, Loc::UNKNOWN);
        let read =
            if is_generic { self.generic_op_body(&mut state).map(|()| false) } else { self.custom_op(&mut state) };
        let infers_results = read.map_err(|error| error.at(self.position(name_start)))?;
        self.scopes.op_start = outer_start;

        let op = self.ir.create_op_from(&mut state).map_err(|error| error.at(self.position(name_start)))?;
        self.ir.set_origin(op, origin);
        self.ir.insert(op, Place::End(block))?;
        // Inference may look at the operands, which a template does not.
        if !infers_results {
            self.learn_template(op, name_start);
        }
        let loc = self.optional_loc()?;
        self.place_op(op, loc, origin);
        if infers_results {
            let types = crate::verify::infer_results(self.ir, op).map_err(|error| op.blame(self.ir, error))?;
            self.ir.add_results(op, &types);
        }
        Ok(op)
    }

    #[inline]
    pub(super) fn origin_at(&self, offset: usize) -> Origin {
        let (line, column) = self.line_and_column(offset);
        Origin { file: self.file, line, column }
    }

    /// Gives `op` the location that the text has for it, or else its place in the text.
    #[inline]
    pub(super) fn place_op(&mut self, op: Op, written: Option<LocRef>, Origin { file, line, column }: Origin) {
        match written {
            Some(loc) => self.assign_loc(op, loc),
            None if op.loc(self) == Loc::UNKNOWN => self.ir.set_loc(op, self.cx.file_loc(file, line, column)),
            None => {}
        }
    }

    #[inline]
    fn result_names(&mut self) -> Result<ResultNames> {
        if self.peek() != Tok::Value {
            return Ok(ResultNames::new());
        }
        let mut names = ResultNames::new();
        self.list(Delimiter::None, |parser| {
            let name = parser.value_name()?;
            let count = if parser.eat(Tok::Colon) { parser.integer()? } else { 1 };
            let count = u32::try_from(count).ok().filter(|&count| count > 0);
            let count =
                count.ok_or_else(|| parser.error_at(name.start, "a name must stand for at least one result"))?;
            names.push((name, count));
            Ok(())
        })?;
        self.expect(Tok::Equal)?;
        Ok(names)
    }

    /// Whether an operand is next. An op may end where it could have operands, so the `%a, %b:2 =` that starts the next
    /// line is none.
    #[inline]
    pub(super) fn at_operand(&self) -> bool {
        if self.peek() != Tok::Value {
            return false;
        }
        let gap = self.source.get(self.previous_end..self.offset()).unwrap_or_default();
        !gap.contains(&b'\n') || !self.starts_results(self.token)
    }

    /// Whether `%a, %b:2 =` starts with `token`.
    #[inline]
    pub(super) fn starts_results(&self, mut token: Token) -> bool {
        if token.kind != Tok::Value {
            return false;
        }
        while matches!(token.kind, Tok::Value | Tok::Comma | Tok::Colon | Tok::Integer) {
            token = lex(self.source, token.end);
        }
        token.kind == Tok::Equal
    }

    #[inline]
    fn bind_results(&mut self, op: Op, names: &ResultNames, start: usize) -> Result<()> {
        let named: u64 = names.iter().map(|&(_, count)| u64::from(count)).sum();
        let actual = op.results(self).len();
        if !names.is_empty() && named != actual as u64 {
            return Err(
                self.error_at(start, format!("'{}' has {actual} results, but {named} are named", op.name(self)))
            );
        }
        let mut first = 0;
        for &(name, count) in names {
            let one = Binding::One(op.results(self)[first as usize]);
            self.define(name, if count == 1 { one } else { Binding::Results { op, first, count } })?;
            first += count;
        }
        Ok(())
    }

    /// The op that the next token names.
    #[inline]
    fn op_name(&mut self) -> Result<OpName> {
        let is_quoted = self.peek() == Tok::String;
        let key = (if is_quoted { "" } else { self.scopes.default_dialect }, self.spelling());
        if let Some(&name) = self.scopes.op_names.get(&key) {
            self.advance();
            return Ok(name);
        }
        let start = self.offset();
        let written = self.keyword_or_string()?;
        let mut full = String::from_utf8_lossy(&written).into_owned();
        if !full.contains('.') && !key.0.is_empty() {
            full = format!("{}.{full}", key.0);
        }
        let name = match self.cx.op_def(&full) {
            Some(def) => OpName::Registered(def),
            None => {
                self.unregistered_name(&full, &written, is_quoted).map_err(|error| error.at(self.position(start)))?
            }
        };
        self.scopes.op_names.insert(key, name);
        Ok(name)
    }

    fn unregistered_name(&self, full: &str, written: &[u8], is_quoted: bool) -> Result<OpName> {
        if written.is_empty() || written.contains(&0) {
            return Err(error!("the name of an op cannot be empty or hold a NUL byte"));
        }
        let dialect = full.split('.').next().unwrap_or_default();
        let is_known = self.cx.dialect(dialect).is_some();
        let is_open = |known: &Dialect| known.interface::<UnknownOps>().is_some();
        if is_quoted && self.cx.dialect(dialect).map_or(self.cx.allows_unregistered_dialects(), is_open) {
            return Ok(OpName::Unregistered(self.cx.intern(written)));
        }
        let written = String::from_utf8_lossy(written);
        if is_known || !full.contains('.') {
            return Err(error!("unknown op '{written}'"));
        }
        let advice = "--allow-unregistered-dialect lets ops of other dialects pass, if they are in the generic form";
        let error = error!("unknown dialect '{dialect}' in the op '{written}'");
        Err(error.of_kind(crate::ErrorKind::UnknownDialect(dialect.to_owned())).with_note(Error::new(advice)))
    }

    /// Reads the name of an op in the custom form, as a hook does that makes such an op itself.
    pub fn custom_op_name(&mut self) -> Result<OpName> {
        if self.peek() == Tok::Word { self.op_name() } else { Err(self.expected("the name of an op")) }
    }

    /// Reads what follows the name, and tells whether the result types are still to be inferred.
    #[inline]
    fn custom_op(&mut self, state: &mut OpState) -> Result<bool> {
        let def = state.name.def();
        let outer_dialect = std::mem::replace(&mut self.scopes.default_dialect, def.default_dialect);
        match def.syntax {
            Syntax::Format(format) => self.formatted_op(format, state),
            Syntax::Hooks { parse, .. } => {
                state.loc = self.loc_at(self.scopes.op_start);
                parse(self, state)
            }
            Syntax::Generic => Err(error!("has no custom form: write it in the generic form, with its name in quotes")),
        }
        .map_err(|mut error| if error.attribute() { error } else { error.about(format_args!("'{}'", def.name)) })?;
        self.scopes.default_dialect = outer_dialect;
        state.fill_regions(self.ir);
        Ok(match def.syntax {
            Syntax::Format(format) => format.infers_results,
            _ => state.result_types.is_empty() && def.infers_results(),
        })
    }

    /// Reads what follows the name in the generic form.
    pub fn generic_op_body(&mut self, state: &mut OpState) -> Result<()> {
        let operands = self.operands(Delimiter::Paren)?;
        if self.peek() == Tok::LSquare {
            state.successors = self.collect(Delimiter::Square, Self::successor)?;
        }
        self.prop_dict(state)?;
        if self.peek() == Tok::LParen {
            state.regions = self.collect(Delimiter::Paren, |parser| parser.region(&[]))?;
        }
        self.attr_dict(state)?;
        self.expect(Tok::Colon)?;
        let types_start = self.offset();
        let (inputs, results) = self.function_type_parts()?;
        if inputs.len() != operands.len() {
            return Err(self.error_at(
                types_start,
                format!("there are {} operands but {} types for them", operands.len(), inputs.len()),
            ));
        }
        state.result_types = results;
        self.resolve_all(&operands, &inputs, &mut state.operands)
    }

    /// Reads `<{name = value}>`, the inherent attributes, if it is next.
    pub fn prop_dict(&mut self, state: &mut OpState) -> Result<()> {
        if !self.eat(Tok::Less) {
            return Ok(());
        }
        let def = state.name.def();
        let start = self.offset();
        let mut entries = SmallVec::<[NamedAttr; 8]>::new();
        if !def.is_registered() {
            state.properties.push(Some(self.attr()?));
        } else if self.peek() == Tok::LBrace {
            self.dict_entries(&mut entries)?;
        } else {
            let dict = self.attr()?.as_dict(self.cx);
            entries.extend_from_slice(
                dict.ok_or_else(|| self.error_at(start, "properties must be a dictionary"))?.entries(self.cx),
            );
        }
        // Like MLIR, this passes over names that the definition does not have.
        for entry in entries {
            if let Some(slot) = def.slot(current_name(entry.name.as_str(self.cx))) {
                state.properties[slot] = Some(entry.value);
            }
        }
        self.expect(Tok::Greater)
    }

    /// Reads `{name = value}`, any attributes of the op, if it is next.
    #[inline]
    pub fn attr_dict(&mut self, state: &mut OpState) -> Result<()> {
        if self.peek() != Tok::LBrace {
            return Ok(());
        }
        self.dict_entries(&mut state.attributes)?;
        for entry in &mut state.attributes {
            let written = entry.name.as_str(self.cx);
            let name = current_name(written);
            if name != written && state.name.def().slot(name).is_some() {
                entry.name = self.cx.intern(name);
            }
        }
        Ok(())
    }

    /// Reads `attributes {name = value}` if it is next.
    pub fn attr_dict_with_keyword(&mut self, state: &mut OpState) -> Result<()> {
        match self.eat_keyword("attributes") {
            true if self.peek() != Tok::LBrace => Err(self.expected("'{'")),
            true => self.attr_dict(state),
            false => Ok(()),
        }
    }

    /// The attribute for `operandSegmentSizes` or `resultSegmentSizes`.
    pub fn segment_sizes(&self, sizes: impl IntoIterator<Item = usize>) -> Attr {
        crate::builder::segment_sizes(self.cx, sizes)
    }
}

/// Today's name for an inherent attribute that older MLIR spelled differently.
#[inline]
fn current_name(name: &str) -> &str {
    match name {
        "operand_segment_sizes" => "operandSegmentSizes",
        "result_segment_sizes" => "resultSegmentSizes",
        _ => name,
    }
}
