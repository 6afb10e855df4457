//! Writing an op that is like an earlier one, by copying that one's text around other names of values.
//!
//! While the first op of a [`Signature`] is written, the places of its operands are noted. Its text without them is the
//! template of all later ones. That is right only for a dialect with [local hooks](HooksAreLocal), and only for text on
//! one line, which reads the same at any indentation.

use std::ops::Range;

use smallvec::SmallVec;

use super::printer::Printer;
use crate::graph::{Signature, SignatureCache};
use crate::{HooksAreLocal, Op, Value};

/// Longer text holds data, and seldom repeats.
const LONGEST_TEMPLATE: usize = 512;

struct Template {
    /// The dialect whose prefix was dropped from names.
    default_dialect: &'static str,
    text: Vec<u8>,
    /// Each offset in the text at which an operand goes, with the index of that operand.
    holes: SmallVec<[(usize, usize); 4]>,
}

#[derive(Default)]
pub(super) struct Templates {
    by_signature: SignatureCache<Template>,
    /// The signatures whose ops have shown the dry run all that they hold.
    collected: SignatureCache<()>,
    /// While the first op of a signature is written: each value that it has named, and where in the output.
    pub written_values: Option<Vec<(Value, Range<usize>)>>,
}

impl Printer<'_> {
    /// Writes what [`op_without_results`](Self::op_without_results) does, from a template if there is one.
    #[inline]
    pub(super) fn op_from_template(&mut self, op: Op) {
        let Some(signature) = Signature::of(self.ir, op) else { return self.op_without_results(op) };
        let known = self.templates.by_signature.get(&signature);
        let Some(template) = known.filter(|template| std::ptr::eq(template.default_dialect, self.default_dialect))
        else {
            return self.op_as_template(op, signature);
        };
        let operands = op.operands(self.ir);
        let mut copied = 0;
        for &(offset, operand) in &template.holes {
            self.out.extend_from_slice(&template.text[copied..offset]);
            self.out.extend_from_slice(self.names.of_use(operands[operand]));
            copied = offset;
        }
        self.out.extend_from_slice(&template.text[copied..]);
    }

    /// Has the dry run meet the parts of `op`, unless it has met those of an equal op.
    pub(super) fn collect_once(&mut self, op: Op) {
        let signature = Signature::of(self.ir, op);
        if signature.is_some_and(|signature| self.templates.collected.get(&signature).is_some()) {
            return;
        }
        let locations = self.aliases.trailing_locs_met();
        self.op_without_results(op);
        // A body that is written out has locations of its own.
        if let Some(signature) = signature
            && self.aliases.trailing_locs_met() == locations
            && op.def(self.ir).dialect.interface::<HooksAreLocal>().is_some()
        {
            self.templates.collected.insert(signature, ());
        }
    }

    /// Writes `op`, and keeps its text as the template of `signature` if that is safe.
    fn op_as_template(&mut self, op: Op, signature: Signature) {
        let is_inside_template = self.templates.written_values.is_some();
        if is_inside_template || op.def(self.ir).dialect.interface::<HooksAreLocal>().is_none() {
            return self.op_without_results(op);
        }
        let flushes = self.flushes;
        let start = self.out.len();
        self.templates.written_values = Some(Vec::new());
        self.op_without_results(op);
        let written = self.templates.written_values.take().unwrap_or_default();
        if self.flushes == flushes
            && let Some(template) = self.template_since(start, op, &written)
        {
            self.templates.by_signature.insert(signature, template);
        }
    }

    fn template_since(&self, start: usize, op: Op, written: &[(Value, Range<usize>)]) -> Option<Template> {
        let whole = &self.out[start..];
        if whole.len() > LONGEST_TEMPLATE || whole.contains(&b'\n') {
            return None;
        }
        let operands = op.operands(self.ir);
        let mut template = Template { default_dialect: self.default_dialect, text: Vec::new(), holes: SmallVec::new() };
        let mut copied = start;
        for (value, range) in written {
            let operand = operands.iter().position(|operand| operand == value)?;
            // Where a value is two operands, it is not known which of them was meant.
            if operands[operand + 1..].contains(value) {
                return None;
            }
            template.text.extend_from_slice(&self.out[copied..range.start]);
            template.holes.push((template.text.len(), operand));
            copied = range.end;
        }
        template.text.extend_from_slice(&self.out[copied..]);
        Some(template)
    }
}
