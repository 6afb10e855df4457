//! Reading an op whose line was read before, with other names of values.
//!
//! A traced program has few distinct lines, once values and locations are taken out:
//!
//! ```text
//! %5 = stablehlo.add %3, %4 : tensor<8xf32> loc(#loc7)
//!      stablehlo.add %, % : tensor<8xf32>                  its skeleton
//! ```
//!
//! The first line of a skeleton is parsed as any other, and leaves a template: the op's kind, attributes and types, and
//! which name became which operand. A later line only has its names looked up. If anything about it is unusual, such as
//! a name that is not defined yet or has another type, it is parsed too, so errors come from one place.
//!
//! The invariant is that a template makes the op that parsing would. It holds because parsing an op of a dialect with
//! [local hooks](HooksAreLocal) depends only on its text, on aliases, which never change, and on what follows it.

use std::ops::Range;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::lexer::{Tok, lex};
use super::parse_region::LocRef;
use super::parser::Parser;
use super::scopes::{Binding, Operand};
use crate::graph::OpParts;
use crate::{Attr, Block, Dict, HooksAreLocal, Loc, Op, OpName, Result, Type, Value};

/// Longer lines hold data, and seldom repeat.
const LONGEST_LINE: usize = 512;
const MOST_TEMPLATES: usize = 4096;

struct Template {
    name: OpName,
    properties: SmallVec<[Option<Attr>; 4]>,
    attributes: Dict,
    result_type: Type,
    /// For each operand, which of the line's names it is, and its type.
    operands: SmallVec<[(usize, Type); 4]>,
}

#[derive(Default)]
pub(super) struct Templates {
    by_skeleton: HashMap<Vec<u8>, Template>,
    /// The skeleton of the latest line.
    skeleton: Vec<u8>,
    /// The names that were taken out of it.
    names: Vec<Operand>,
    /// Where its op stands, from the name up to the location.
    scanned: Range<usize>,
}

/// The end of a line that holds one op.
struct Line {
    end: usize,
    loc: Option<LocRef>,
}

impl Parser<'_> {
    /// Reads `%name = OP` to the end of `block` if its line has a template, and tells whether it did.
    #[inline]
    pub(super) fn repeated_op(&mut self, block: Block) -> Result<bool> {
        const ASSIGNMENT: &[u8] = b" = ";
        if self.peek() != Tok::Value || !self.source[self.token.end..].starts_with(ASSIGNMENT) {
            return Ok(false);
        }
        let start = self.token.end + ASSIGNMENT.len();
        let Some(Line { end, loc }) = self.scan_line(start) else { return Ok(false) };
        let Some(op) = self.op_from_template(block) else { return Ok(false) };

        let origin = self.origin_at(start);
        self.ir.set_origin(op, origin);
        self.place_op(op, loc, origin);
        self.define(self.name_of_token(), Binding::One(op.results(self.ir)[0]))?;
        self.finish_line(origin.line, end);
        Ok(true)
    }

    /// Makes the skeleton of the line in which an op's name stands at `start`, if the op ends with that line.
    #[inline]
    fn scan_line(&mut self, start: usize) -> Option<Line> {
        let ahead = &self.source[start..];
        let line_end = start + memchr::memchr(b'\n', &ahead[..ahead.len().min(LONGEST_LINE)])?;
        let (end, loc) = match LocRef::alias_before(self.source, line_end) {
            Some((loc_start, loc)) => (loc_start, Some(loc)),
            // An op may go on in the next line, but not with the `%x =` of the next op.
            None if self.starts_results(lex(self.source, line_end)) => (line_end, None),
            None => return None,
        };
        let text = self.source.get(start..end)?;

        let Templates { skeleton, names, scanned, .. } = &mut self.templates;
        *scanned = 0..0;
        skeleton.clear();
        names.clear();
        skeleton.push(loc.is_some().into());
        let mut copied = 0;
        for percent in memchr::memchr_iter(b'%', text) {
            let (name, name_end) = Operand::starting_at(self.source, start + percent)?;
            skeleton.extend_from_slice(text.get(copied..=percent)?);
            names.push(name);
            copied = name_end - start;
        }
        skeleton.extend_from_slice(text.get(copied..)?);
        *scanned = start..end;
        Some(Line { end: line_end, loc })
    }

    /// Adds the op of the line that was scanned last to `block`, if it has a template that fits.
    #[inline]
    fn op_from_template(&mut self, block: Block) -> Option<Op> {
        let template = self.templates.by_skeleton.get(&self.templates.skeleton)?;
        let mut operands = SmallVec::<[Value; 4]>::new();
        for &(name, ty) in &template.operands {
            let value = self.defined_value(self.templates.names[name])?;
            if value.ty(self.ir) != ty {
                return None;
            }
            operands.push(value);
        }
        let parts = OpParts {
            name: template.name,
            loc: Loc::UNKNOWN,
            operands: &operands,
            result_types: &[template.result_type],
            properties: &template.properties,
            attributes: template.attributes,
        };
        Some(self.ir.insert_new(&parts, block, None))
    }

    /// Keeps a template of `op`, whose name stands at `start`, and which has just been read up to its location.
    pub(super) fn learn_template(&mut self, op: Op, start: usize) {
        if self.templates.scanned != (start..self.previous_end) {
            return;
        }
        // Without its dialect, the name of an op means different things in different regions.
        let name = lex(self.source, start);
        if !self.source[name.start..name.end].contains(&b'.') {
            return;
        }
        let Some(template) = self.template_of(op) else { return };
        if self.templates.by_skeleton.len() == MOST_TEMPLATES {
            self.templates.by_skeleton.clear();
        }
        self.templates.by_skeleton.insert(self.templates.skeleton.clone(), template);
    }

    fn template_of(&self, op: Op) -> Option<Template> {
        let ir = &*self.ir;
        op.def(ir).dialect.interface::<HooksAreLocal>()?;
        let &[result] = op.results(ir) else { return None };
        let names = &self.templates.names;
        if !op.regions(ir).is_empty() || !op.successors(ir).is_empty() || names.len() != op.operands(ir).len() {
            return None;
        }
        let named: SmallVec<[Value; 4]> = names.iter().map(|&name| self.defined_value(name)).collect::<Option<_>>()?;
        let mut operands = SmallVec::<[(usize, Type); 4]>::new();
        for operand in op.operands(ir) {
            let name = named.iter().position(|value| value == operand)?;
            // Where a value is named twice, it is not known which name went where.
            if operands.iter().any(|&(earlier, _)| earlier == name) {
                return None;
            }
            operands.push((name, operand.ty(ir)));
        }
        Some(Template {
            name: op.op_name(ir),
            properties: op.properties(ir).into(),
            attributes: op.discardable_attrs(ir),
            result_type: result.ty(ir),
            operands,
        })
    }
}
