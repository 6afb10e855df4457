//! Merges families into the ops that belong to them.
//!
//! An op takes in its families depth first and each once, and then its own text. What comes later wins: a member
//! replaces one of the same name where that stands, and a syntax replaces the whole syntax. Other clauses add up, and
//! [`Item::clause`] gives the last.

use crate::model::{Arity, Dialect, Expr, Item, Member, Role};
use crate::{Result, fail};

const TRAITS: &[&str] = &[
    "Pure",
    "NoEffect",
    "Speculatable",
    "RecursiveEffects",
    "RecursivelySpeculatable",
    "Terminator",
    "ReturnLike",
    "NoTerminator",
    "SingleBlock",
    "GraphRegions",
    "NoRegionArguments",
    "Isolated",
    "SymbolTable",
    "Symbol",
    "Function",
    "ConstantLike",
    "Commutative",
    "Idempotent",
    "Involution",
    "Elementwise",
    "SameOperandsAndResultType",
    "SameTypeOperands",
    "SameOperandsAndResultShape",
    "SameOperandsShape",
    "SameOperandsAndResultElementType",
    "SameOperandsElementType",
    "SameVariadicOperandSize",
    "SameVariadicResultSize",
];

/// A format has a bit for each member in a mask; elsewhere an index is a byte.
fn max_members(item: &Item) -> usize {
    if item.clause("syntax").is_some() { 64 } else { 255 }
}

pub fn merge(dialect: &mut Dialect) -> Result<()> {
    for op in &mut dialect.ops {
        let mut merged = Item { traits: Vec::new(), members: Vec::new(), clauses: Vec::new(), ..op.clone() };
        absorb(&mut merged, op, &dialect.families)?;
        add_segment_sizes(&mut merged, Role::Operand, "operandSegmentSizes", "SameVariadicOperandSize");
        add_segment_sizes(&mut merged, Role::Result, "resultSegmentSizes", "SameVariadicResultSize");
        *op = merged;
    }
    dialect.ops.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = dialect.ops.windows(2).find(|pair| pair[0].name == pair[1].name) {
        return fail(&pair[1].place, format!("{} is defined twice", pair[1].name));
    }
    for item in dialect.definitions() {
        let most = max_members(item);
        if item.members.len() > most {
            return fail(&item.place, format!("{} has more than {most} members", item.name));
        }
    }
    Ok(())
}

/// Adds the families of `source` to `op`, and then what `source` says itself.
fn absorb(op: &mut Item, source: &Item, families: &[Item]) -> Result<()> {
    for name in &source.traits {
        match families.iter().find(|family| family.name == *name) {
            Some(_) if op.families.contains(name) => {}
            Some(family) => {
                op.families.push(name.clone());
                absorb(op, family, families)?;
            }
            None if TRAITS.contains(&name.as_str()) => op.traits.push(name.clone()),
            None => return fail(&source.place, format!("`{name}` is neither a trait nor a family")),
        }
    }
    for member in &source.members {
        match op.members.iter_mut().find(|known| known.name == member.name) {
            Some(known) => *known = member.clone(),
            None => op.members.push(member.clone()),
        }
    }
    let is_syntax = |keyword: &str| matches!(keyword, "syntax" | "parse" | "print");
    if source.clauses.iter().any(|clause| is_syntax(&clause.keyword)) {
        op.clauses.retain(|clause| !is_syntax(&clause.keyword) && clause.keyword != "generic_if");
    }
    // A clause that is repeated counts once, in its later place.
    for clause in &source.clauses {
        op.clauses.retain(|known| known != clause);
        op.clauses.push(clause.clone());
    }
    Ok(())
}

/// With several groups of variable size, an op needs the attribute `name` to tell them apart, unless it has the trait
/// `equal_sizes`.
fn add_segment_sizes(op: &mut Item, role: Role, name: &str, equal_sizes: &str) {
    let variable_groups = op.members_of(role).filter(|member| member.arity != Arity::One).count();
    if variable_groups < 2 || op.has(equal_sizes) || op.member(name).is_some() {
        return;
    }
    let length = Expr::Name("len".to_owned(), vec![Expr::Number(op.members_of(role).count().to_string())]);
    op.members.push(Member::implicit_attr(name, Expr::All(vec![Expr::name("I32Array"), length])));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_errors, op};

    fn member_names(op: &Item) -> Vec<&str> {
        op.members.iter().map(|member| member.name.as_str()).collect()
    }

    #[test]
    fn a_member_replaces_that_of_its_family_in_place() {
        let op = op("family Binary: Pure { operand a: any; operand b: any }
            op t.shift: Binary, Commutative { result c: any; operand a: i32 }");
        assert_eq!(member_names(&op), ["a", "b", "c"]);
        assert_eq!(op.members[0].rule, Expr::name("i32"));
        assert_eq!(op.traits, ["Pure", "Commutative"]);
    }

    #[test]
    fn a_family_counts_once_and_its_hooks_run_first() {
        let op = op("family Base: Left { verify base }
            family Left: Base { verify left }
            family Right: Base { verify right }
            op t.a: Left, Right { verify own }");
        assert_eq!(op.families, ["Left", "Base", "Right"]);
        let hooks: Vec<&str> = op.clauses_of("verify").map(|clause| clause.first()).collect();
        assert_eq!(hooks, ["base", "left", "right", "own"]);
    }

    #[test]
    fn a_syntax_replaces_all_of_that_of_the_family() {
        let op = op(r#"family F { parse p; print q; generic_if g; infer i }; op t.a: F { syntax "attr-dict" }"#);
        let keywords: Vec<&str> = op.clauses.iter().map(|clause| clause.keyword.as_str()).collect();
        assert_eq!(keywords, ["infer", "syntax"]);
    }

    #[test]
    fn only_groups_that_cannot_be_told_apart_get_segment_sizes() {
        let groups = "{ operand a: any*; operand b: any?; result c: any*; result d: any }";
        assert_eq!(member_names(&op(&format!("op t.a {groups}"))), ["a", "b", "c", "d", "operandSegmentSizes"]);
        assert_eq!(member_names(&op(&format!("op t.a: SameVariadicOperandSize {groups}"))), ["a", "b", "c", "d"]);
    }

    #[test]
    fn mistakes_are_reported_at_their_items() {
        let attrs: String = (0..65).map(|index| format!("attr a{index}: I64; ")).collect();
        assert_errors(&[
            ("op t.a: F\nfamily F: Prue", "t.ops:2: `Prue` is neither a trait nor a family"),
            ("op t.a\nop t.b\nop t.a", "t.ops:3: t.a is defined twice"),
            (&format!(r#"op t.a {{ {attrs} syntax "attr-dict" }}"#), "t.ops:1: t.a has more than 64 members"),
        ]);
    }
}
