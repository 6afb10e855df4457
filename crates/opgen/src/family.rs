//! Merges families into the ops that belong to them.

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
    match [&dialect.ops, &dialect.attrs, &dialect.types]
        .into_iter()
        .flatten()
        .find(|item| item.members.len() > max_members(item))
    {
        Some(item) => fail(&item.place, format!("{} has more than {} members", item.name, max_members(item))),
        None => Ok(()),
    }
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
    for clause in &source.clauses {
        op.clauses.retain(|known| known != clause);
        op.clauses.push(clause.clone());
    }
    Ok(())
}

fn add_segment_sizes(op: &mut Item, role: Role, name: &str, equal_sizes: &str) {
    if op.members_of(role).filter(|member| member.arity != Arity::One).count() < 2
        || op.has(equal_sizes)
        || op.member(name).is_some()
    {
        return;
    }
    let length = Expr::Name("len".to_owned(), vec![Expr::Number(op.members_of(role).count().to_string())]);
    let rule = Expr::All(vec![Expr::Name("I32Array".to_owned(), Vec::new()), length]);
    op.members.push(Member {
        role: Role::Attr,
        name: name.to_owned(),
        doc: String::new(),
        rule,
        arity: Arity::One,
        default: None,
    });
}
