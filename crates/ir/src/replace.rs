//! Replacing attributes wherever they are nested.

use hashbrown::HashMap;

use crate::{Attr, AttrKind, Context, Ir, NamedAttr, Op, limits};

/// Rewrites attributes inside arrays, dictionaries and dialect attributes, each distinct one once.
///
/// The rule returns the replacement of an attribute, or `None` to look inside it.
pub struct Replacer<F> {
    rule: F,
    done: HashMap<Attr, Attr>,
}

impl<F: FnMut(&Context, Attr) -> Option<Attr>> Replacer<F> {
    /// A replacer with this rule.
    pub fn new(rule: F) -> Self {
        Self { rule, done: HashMap::new() }
    }

    /// `attr` with the rule applied throughout.
    pub fn replace(&mut self, cx: &Context, attr: Attr) -> Attr {
        if let Some(&new) = self.done.get(&attr) {
            return new;
        }
        let new = (self.rule)(cx, attr).unwrap_or_else(|| limits::with_stack(|| self.replace_parts(cx, attr)));
        self.done.insert(attr, new);
        new
    }

    fn replace_parts(&mut self, cx: &Context, attr: Attr) -> Attr {
        match attr.kind(cx) {
            AttrKind::Array(items) => cx.array(&items.iter().map(|&item| self.replace(cx, item)).collect::<Vec<_>>()),
            AttrKind::Dict(entries) => {
                let entry = |entry: &NamedAttr| NamedAttr { value: self.replace(cx, entry.value), ..*entry };
                cx.dict(&entries.iter().map(entry).collect::<Vec<_>>()).into()
            }
            AttrKind::Dialect { def, params } => {
                let params: Vec<_> = params.iter().map(|param| param.map(|param| self.replace(cx, param))).collect();
                cx.intern_attr(AttrKind::Dialect { def, params: &params })
            }
            _ => attr,
        }
    }

    /// Applies the rule to the attributes of `op`, nested ops aside.
    pub fn replace_in_op(&mut self, ir: &mut Ir, op: Op) {
        for slot in 0..op.properties(ir).len() {
            let new = op.properties(ir)[slot].map(|old| self.replace(ir, old));
            ir.set_property(op, slot, new);
        }
        let old = op.discardable_attrs(ir);
        if !old.is_empty() {
            ir.set_discardable_attrs(op, self.replace(ir, old.into()).as_dict(ir).unwrap_or(old));
        }
    }
}
