//! The table of a dialect's ops.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};

use super::syntax::group_source;
use super::{Emitter, QUIET, emit, interfaces, list, notes, option, quoted, summary};
use crate::format::{self, Arg, Element, Group, bound_args};
use crate::model::{Arity, Expr, Item, Role};
use crate::plan::{self, Relation, Source};
use crate::{Result, fail};

fn relations(relations: &[Relation]) -> String {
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

fn slot_of(op: &Item, name: &str) -> Option<usize> {
    op.member(name).map(|(_, index)| index)
}

fn groups_of(op: &Item, role: Role) -> Vec<Group> {
    plan::groups(op).filter(|(_, member)| member.role == role).map(|(group, _)| group).collect()
}

impl Emitter<'_> {
    pub(super) fn op_table(&mut self) -> Result<()> {
        let ops = &self.dialect.ops;
        let mut defs = String::new();
        for (index, op) in ops.iter().enumerate() {
            let fields =
                [self.identity(op, index), self.members(op)?, self.hooks(op), format!("syntax: {}", self.syntax(op)?)];
            defs += &format!("smalti_ir::def::OpDef {{ {}, ..smalti_ir::def::OpDef::DEFAULT }},\n", list(fields));
        }
        emit!(self, "{QUIET} static OPS: [smalti_ir::def::OpDef; {}] = [\n{defs}];", ops.len());
        if ops.is_empty() {
            return Ok(());
        }
        let variant = |op: &Item| op.rust_name.strip_suffix("Op").unwrap_or(&op.rust_name).to_owned();
        emit!(
            self,
            "/// Which op of this dialect an op is, for a `match`.\n{QUIET} #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)] #[non_exhaustive]"
        );
        emit!(
            self,
            "pub enum OpKind {{ {} }}",
            list(ops.iter().map(|op| format!("#[doc = \"`{}`\"] {}", op.name, variant(op))))
        );
        emit!(self, "{QUIET} impl OpKind {{\n/// The kind of `op`, if it is of this dialect.");
        emit!(self, "#[inline] pub fn of(ir: &smalti_ir::Ir, op: smalti_ir::Op) -> Option<Self> {{");
        emit!(
            self,
            "static KINDS: [OpKind; {}] = [{}];",
            ops.len(),
            list(ops.iter().map(|op| format!("OpKind::{}", variant(op))))
        );
        emit!(self, "let def = op.def(ir); (*def.dialect == DIALECT).then(|| KINDS[usize::from(def.index)]) }}");
        emit!(
            self,
            "/// The definition.\n#[inline] pub fn def(self) -> &'static smalti_ir::def::OpDef {{ &OPS[self as usize] }} }}"
        );
        Ok(())
    }

    fn identity(&self, op: &Item, index: usize) -> String {
        let traits: String =
            op.traits.iter().map(|name| format!(".and(smalti_ir::Traits::{})", name.to_shouty_snake_case())).collect();
        list([
            format!("name: {:?}, summary: {:?}, dialect: &DIALECT, index: {index}", op.name, summary(&op.doc)),
            format!("traits: smalti_ir::Traits::NONE{traits}, families: {}", quoted(&op.families)),
            format!("parents: {}", quoted(op.clause("parent").into_iter().flat_map(|clause| &clause.arguments))),
            format!(
                "terminator: {:?}, default_dialect: {:?}",
                op.setting("terminator"),
                op.setting("default_dialect").unwrap_or_default()
            ),
            format!("interfaces: {}, notes: {}", interfaces(op), notes(op)),
        ])
    }

    fn member_table(&mut self, op: &Item, role: Role) -> Result<String> {
        let mut entries = Vec::new();
        for member in op.members_of(role) {
            let common = format!("name: {:?}, arity: smalti_ir::def::Arity::{:?}", member.name, member.arity);
            entries.push(match (role, &member.rule) {
                (Role::Successor, _) => format!("smalti_ir::def::SuccessorDef {{ {common} }}"),
                (Role::Region, Expr::Name(rule, _))
                    if ["any", "single", "optional", "nonempty"].contains(&rule.as_str()) =>
                {
                    let rule = rule.replace("nonempty", "non_empty").to_upper_camel_case();
                    format!("smalti_ir::def::RegionDef {{ {common}, rule: smalti_ir::def::RegionRule::{rule} }}")
                }
                (Role::Region, _) => return fail(&op.place, "a region is `any`, `single`, `optional` or `nonempty`"),
                (_, rule) => {
                    format!("smalti_ir::def::ValueDef {{ {common}, rule: {} }}", self.type_rule(rule, &op.place)?)
                }
            });
        }
        Ok(format!("&[{}]", list(entries)))
    }

    fn members(&mut self, op: &Item) -> Result<String> {
        let mut by_name: Vec<_> =
            op.members_of(Role::Attr).map(|attr| &attr.name).zip(0..).collect::<Vec<(_, usize)>>();
        by_name.sort();
        Ok(list([
            format!(
                "operands: {}, results: {}",
                self.member_table(op, Role::Operand)?,
                self.member_table(op, Role::Result)?
            ),
            format!(
                "regions: {}, successors: {}",
                self.member_table(op, Role::Region)?,
                self.member_table(op, Role::Successor)?
            ),
            format!(
                "attrs: {}, attrs_by_name: &[{}]",
                self.attr_slots(op)?,
                list(by_name.iter().map(|attr| attr.1.to_string()))
            ),
            format!(
                "operand_segments: {:?}, result_segments: {:?}",
                slot_of(op, "operandSegmentSizes"),
                slot_of(op, "resultSegmentSizes")
            ),
            format!(
                "relations: {}, result_plan: {}",
                relations(&plan::checks(op)?),
                option(self.result_plan(op)?.map(|steps| relations(&steps)))
            ),
        ]))
    }

    /// How every result type follows from operands and attributes, if each does.
    pub(super) fn result_plan(&self, op: &Item) -> Result<Option<Vec<Relation>>> {
        let (steps, missing) =
            plan::solve(op, &groups_of(op, Role::Operand), &groups_of(op, Role::Result), |member| {
                self.fixed_type(&member.rule)
            })?;
        let has_fixed_count = op.members_of(Role::Result).all(|result| result.arity == Arity::One);
        Ok((missing.is_empty() && has_fixed_count && !steps.is_empty()).then_some(steps))
    }

    fn hooks(&self, op: &Item) -> String {
        let view = format!("{}(op).into()", op.rust_name);
        let checks = |keyword: &'static str| {
            format!(
                "{keyword}: &[{}]",
                list(op.clauses_of(keyword).map(|hook| format!("|verifier, op| {}(verifier, {view})", hook.first())))
            )
        };
        let query = |keyword: &'static str| {
            format!("{keyword}: {}", option(op.setting(keyword).map(|hook| format!("|ir, op| {hook}(ir, {view})"))))
        };
        let names = op.clause("names").map(|clause| match clause.is_quoted {
            true => format!("|ir, op, namer| namer.name(op.results(ir)[0], {:?})", clause.first()),
            false => format!("|ir, op, namer| {}(ir, {view}, namer)", clause.first()),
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

    fn syntax(&self, op: &Item) -> Result<String> {
        Ok(match (op.setting("syntax"), op.setting("parse"), op.setting("print")) {
            (None, None, None) => "smalti_ir::def::Syntax::Generic".to_owned(),
            (Some(format), None, None) => {
                format!("smalti_ir::def::Syntax::Format(&smalti_ir::def::Format {{ {} }})", self.op_format(op, format)?)
            }
            (None, Some(parse), Some(print)) => {
                format!(
                    "smalti_ir::def::Syntax::Hooks {{ parse: {parse}, print: |printer, op| {print}(printer, {}(op).into()) }}",
                    op.rust_name
                )
            }
            _ => return fail(&op.place, "an op has either `syntax`, or both `parse` and `print`"),
        })
    }

    fn op_format(&self, op: &Item, format: &str) -> Result<String> {
        let elements = format::parse(format, op)?;
        let bound = bound_args(&elements, op);
        let (all_operands, all_results) =
            (bound.contains(&Arg::Operands(Group::Operands)), bound.contains(&Arg::Types(Group::Results)));
        if !bound.contains(&Arg::Dict) {
            return fail(&op.place, format!("the syntax of {} needs `attr-dict`", op.name));
        }
        if !all_operands && groups_of(op, Role::Operand).into_iter().any(|group| !bound.contains(&Arg::Operands(group)))
        {
            return fail(&op.place, format!("the syntax of {} must show every operand", op.name));
        }
        let implied = [
            slot_of(op, "operandSegmentSizes").filter(|_| !all_operands),
            slot_of(op, "resultSegmentSizes").filter(|_| !all_results),
        ];
        let shown = bound.iter().filter_map(|arg| if let Arg::Attr(slot) = arg { Some(*slot) } else { None });
        let shown_attrs = shown.chain(implied.into_iter().flatten()).fold(0u64, |mask, slot| mask | 1 << slot);
        let (steps, infers_results) = self.type_plan(op, &bound)?;
        let has_prop_dict = elements.iter().any(|element| matches!(element, Element::PropDict));
        let (elements, plan) = (self.elements(&elements, op, true)?, relations(&steps));
        Ok(format!(
            "elements: {elements}, shown_attrs: {shown_attrs}, has_prop_dict: {has_prop_dict}, plan: {plan}, infers_results: {infers_results}"
        ))
    }

    /// How the types that a format leaves out follow from it, and whether the results' come from `infer`.
    fn type_plan(&self, op: &Item, bound: &[Arg]) -> Result<(Vec<Relation>, bool)> {
        let known: Vec<Group> =
            bound.iter().filter_map(|arg| if let Arg::Types(group) = arg { Some(*group) } else { None }).collect();
        let unknown = |role, whole| {
            groups_of(op, role)
                .into_iter()
                .filter(|group| !known.contains(group) && !known.contains(&whole))
                .collect::<Vec<_>>()
        };
        let (mut wanted, results) = (unknown(Role::Operand, Group::Operands), unknown(Role::Result, Group::Results));
        if bound.contains(&Arg::Operands(Group::Operands))
            && (op.has("SameOperandsAndResultType") || op.has("SameTypeOperands"))
            && !wanted.is_empty()
            && wanted.len() == op.members_of(Role::Operand).count()
        {
            wanted = vec![Group::Operands];
        }
        let infers_results = op.setting("infer").is_some() && results.len() == op.members_of(Role::Result).count();
        wanted.extend(results.into_iter().filter(|_| !infers_results));
        match plan::solve(op, &known, &wanted, |member| self.fixed_type(&member.rule))? {
            (steps, missing) if missing.is_empty() => Ok((steps, infers_results)),
            (_, missing) => {
                let name = plan::groups(op)
                    .find(|(group, _)| *group == missing[0])
                    .map_or("operands", |(_, member)| &member.name);
                fail(&op.place, format!("the syntax of {} neither shows nor implies the type of `{name}`", op.name))
            }
        }
    }
}
