//! The table of a dialect's ops.

use heck::ToShoutySnakeCase;

use super::syntax::group_source;
use super::{Emitter, QUIET, emit, interfaces, list, notes, option, quoted, slice, summary};
use crate::format::Group;
use crate::inference::{self, Relation, Solution, Source};
use crate::model::{Arity, Expr, Item, Role};
use crate::{Result, fail};

pub(super) fn relations(relations: &[Relation]) -> String {
    let relation = |Relation { target, source, map }: &Relation| {
        let source = match source {
            Source::Group(group) => format!("Group({})", group_source(*group)),
            Source::Attr(slot) => format!("Attr({slot})"),
            Source::Fixed(make) => format!("Fixed(|cx| {make})"),
        };
        format!(
            "smalti_ir::def::Relation {{ target: {}, source: smalti_ir::def::Source::{source}, map: {} }}",
            group_source(*target),
            option(map.as_ref())
        )
    };
    format!("&[{}]", list(relations.iter().map(relation)))
}

pub(super) fn groups_of(op: &Item, role: Role) -> Vec<Group> {
    inference::groups(op).filter(|(_, member)| member.role == role).map(|(group, _)| group).collect()
}

/// The fields that say which op this is.
fn identity(op: &Item, index: usize) -> String {
    let traits: String =
        op.traits.iter().map(|name| format!(".and(smalti_ir::Traits::{})", name.to_shouty_snake_case())).collect();
    list([
        format!("name: {:?}", op.name),
        format!("summary: {:?}", summary(&op.doc)),
        format!("dialect: &DIALECT, index: {index}"),
        format!("traits: smalti_ir::Traits::NONE{traits}"),
        format!("families: {}", quoted(&op.families)),
        format!("parents: {}", quoted(op.clause("parent").into_iter().flat_map(|clause| &clause.arguments))),
        format!("terminator: {:?}", op.setting("terminator")),
        format!("default_dialect: {:?}", op.setting("default_dialect").unwrap_or_default()),
        format!("interfaces: {}", interfaces(op)),
        format!("notes: {}", notes(op)),
    ])
}

/// The variant of the runtime's `RegionRule`.
fn region_rule(rule: &Expr) -> Option<&'static str> {
    let Expr::Name(name, _) = rule else { return None };
    Some(match name.as_str() {
        "any" => "Any",
        "single" => "Single",
        "optional" => "Optional",
        "nonempty" => "NonEmpty",
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn op_table(&mut self) -> Result<()> {
        let ops = &self.dialect.ops;
        let mut defs = String::new();
        for (index, op) in ops.iter().enumerate() {
            let fields =
                [identity(op, index), self.members(op)?, self.hooks(op), format!("syntax: {}", self.syntax(op)?)];
            defs += &format!("smalti_ir::def::OpDef {{ {}, ..smalti_ir::def::OpDef::DEFAULT }},\n", list(fields));
        }
        emit!(self, "{QUIET} static OPS: [smalti_ir::def::OpDef; {}] = [\n{defs}];", ops.len());
        Ok(())
    }

    /// The enum `OpKind`, whose variants are in the order of the table.
    pub(super) fn op_kinds(&mut self) {
        let ops = &self.dialect.ops;
        if ops.is_empty() {
            return;
        }
        let variant = |op: &Item| op.rust_name.strip_suffix("Op").unwrap_or(&op.rust_name).to_owned();
        let variants = list(ops.iter().map(|op| format!("#[doc = \"`{}`\"] {}", op.name, variant(op))));
        let kinds = list(ops.iter().map(|op| format!("OpKind::{}", variant(op))));
        emit!(self, "/// Which op of this dialect an op is, for a `match`.");
        emit!(self, "{QUIET} #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)] #[non_exhaustive]");
        emit!(self, "pub enum OpKind {{ {variants} }}");
        emit!(self, "{QUIET} impl OpKind {{");
        emit!(self, "/// The kind of `op`, if it is of this dialect.");
        emit!(self, "#[inline] pub fn of(ir: &smalti_ir::Ir, op: smalti_ir::Op) -> Option<Self> {{");
        emit!(self, "static KINDS: [OpKind; {}] = [{kinds}];", ops.len());
        emit!(self, "let def = op.def(ir); (*def.dialect == DIALECT).then(|| KINDS[usize::from(def.index)]) }}");
        emit!(self, "/// The definition.");
        emit!(self, "#[inline] pub fn def(self) -> &'static smalti_ir::def::OpDef {{ &OPS[self as usize] }} }}");
    }

    fn member_table(&mut self, op: &Item, role: Role) -> Result<String> {
        let mut entries = Vec::new();
        for member in op.members_of(role) {
            let common = format!("name: {:?}, arity: smalti_ir::def::Arity::{:?}", member.name, member.arity);
            entries.push(match role {
                Role::Successor => format!("smalti_ir::def::SuccessorDef {{ {common} }}"),
                Role::Region => {
                    let Some(rule) = region_rule(&member.rule) else {
                        return fail(&op.place, "a region is `any`, `single`, `optional` or `nonempty`");
                    };
                    format!("smalti_ir::def::RegionDef {{ {common}, rule: smalti_ir::def::RegionRule::{rule} }}")
                }
                _ => {
                    let rule = self.type_rule(&member.rule, &op.place)?;
                    format!("smalti_ir::def::ValueDef {{ {common}, rule: {rule} }}")
                }
            });
        }
        Ok(format!("&[{}]", list(entries)))
    }

    /// The fields that describe the members, and how their types are related.
    fn members(&mut self, op: &Item) -> Result<String> {
        // The generic form and bytecode have attributes in the order of their names.
        let mut by_name: Vec<_> = op.members_of(Role::Attr).enumerate().collect();
        by_name.sort_by_key(|(_, attr)| &attr.name);
        Ok(list([
            format!("operands: {}", self.member_table(op, Role::Operand)?),
            format!("results: {}", self.member_table(op, Role::Result)?),
            format!("regions: {}", self.member_table(op, Role::Region)?),
            format!("successors: {}", self.member_table(op, Role::Successor)?),
            format!("attrs: {}", self.attr_slots(op)?),
            format!("attrs_by_name: {}", slice(by_name.iter().map(|(slot, _)| slot.to_string()))),
            format!("operand_segments: {:?}", op.index_of("operandSegmentSizes")),
            format!("result_segments: {:?}", op.index_of("resultSegmentSizes")),
            format!("relations: {}", relations(&inference::checks(op)?)),
            format!("result_plan: {}", option(self.result_plan(op)?.map(|steps| relations(&steps)))),
        ]))
    }

    /// How every result type follows from operands and attributes, if each does.
    pub(super) fn result_plan(&self, op: &Item) -> Result<Option<Vec<Relation>>> {
        let operands = groups_of(op, Role::Operand);
        let results = groups_of(op, Role::Result);
        let Solution { steps, missing } =
            inference::solve(op, &operands, &results, |member| self.fixed_type(&member.rule))?;
        let has_fixed_count = op.members_of(Role::Result).all(|result| result.arity == Arity::One);
        Ok((missing.is_empty() && has_fixed_count && !steps.is_empty()).then_some(steps))
    }

    fn hooks(&self, op: &Item) -> String {
        // With `into`, a hook may take the op's view or the plain `Op`.
        let view = format!("{}(op).into()", op.rust_name);
        let checks = |keyword: &'static str| {
            let hooks = op.clauses_of(keyword).map(|hook| format!("|verifier, op| {}(verifier, {view})", hook.first()));
            format!("{keyword}: {}", slice(hooks))
        };
        let query = |keyword: &'static str| {
            format!("{keyword}: {}", option(op.setting(keyword).map(|hook| format!("|ir, op| {hook}(ir, {view})"))))
        };
        let names = op.clause("names").map(|clause| {
            if clause.is_quoted {
                format!("|ir, op, namer| namer.name(op.results(ir)[0], {:?})", clause.first())
            } else {
                format!("|ir, op, namer| {}(ir, {view}, namer)", clause.first())
            }
        });
        let argument_names = op
            .setting("argument_names")
            .map(|hook| format!("|ir, op, region, namer| {hook}(ir, {view}, region, namer)"));
        list([
            checks("verify"),
            checks("verify_regions"),
            checks("verify_symbols"),
            query("infer"),
            query("generic_if"),
            format!("compatible: {}", option(op.setting("compatible").or(self.dialect.header.setting("compatible")))),
            format!("names: {}, argument_names: {}", option(names), option(argument_names)),
        ])
    }
}
