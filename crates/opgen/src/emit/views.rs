//! The typed view and the builders of an op.

use heck::ToShoutySnakeCase;

use super::{Emitter, QUIET, doc, emit, identifier, list};
use crate::Result;
use crate::model::{Arity, Item, Member, Role};

const BUILDER: &str = "builder";

fn is_segment_sizes(member: &Member) -> bool {
    matches!(member.name.as_str(), "operandSegmentSizes" | "resultSegmentSizes")
}

/// The Rust type of a group of `item`s, and Rust that turns a variable of that type into a slice.
fn group_parameter(item: &str, arity: Arity, name: &str) -> (String, String) {
    match arity {
        Arity::One => (item.to_owned(), format!("&[{name}]")),
        Arity::Optional => (format!("Option<{item}>"), format!("{name}.as_slice()")),
        Arity::Many => (format!("&[{item}]"), name.to_owned()),
    }
}

/// The parameters of a builder, and what it does with them.
#[derive(Default)]
struct Parameters {
    declarations: String,
    names: String,
    operands: Vec<String>,
    attrs: Vec<String>,
    successors: Vec<String>,
}

impl Emitter<'_> {
    pub(super) fn op_view(&mut self, op: &Item, index: usize) -> Result<()> {
        let name = &op.rust_name;
        emit!(
            self,
            "smalti_ir::op_view! {{ {} {name} = &OPS[{index}] }}",
            doc(&format!("`{}`: {}", op.name, op.doc), name)
        );
        emit!(self, "{QUIET} impl {name} {{");
        op.members
            .iter()
            .filter(|member| !is_segment_sizes(member))
            .try_for_each(|member| self.op_accessor(op, member))?;
        let parameters = self.parameters(op)?;
        let Parameters { declarations, operands, attrs, successors, .. } = &parameters;
        emit!(
            self,
            "/// Starts one. Its optional attributes, regions and result types follow.\n#[inline] #[track_caller]"
        );
        emit!(
            self,
            "pub fn builder<'b, 'a>({BUILDER}: &'b mut smalti_ir::Builder<'a>{declarations}) -> smalti_ir::OpBuilder<'b, 'a, Self> {{"
        );
        emit!(self, "let stored_attrs: [(u8, Option<smalti_ir::Attr>); {}] = [{}];", attrs.len(), list(attrs));
        emit!(
            self,
            "smalti_ir::OpBuilder::new({BUILDER}, &[{}], &stored_attrs, &[{}]) }} }}",
            list(operands),
            list(successors)
        );
        self.builder_function(op, &parameters)
    }

    fn op_accessor(&mut self, op: &Item, member: &Member) -> Result<()> {
        let index = op.member(&member.name).map_or(0, |(_, index)| index);
        let documentation = doc(&member.doc, &member.name);
        let (item, all) = match member.role {
            Role::Attr => ("", String::new()),
            Role::Operand => ("Value", self.value_group(op, member, index, "Operand", "operands")),
            Role::Result => ("Value", self.value_group(op, member, index, "Result", "results")),
            Role::Region => ("Region", format!("self.0.regions(ir)[{index}..]")),
            Role::Successor => ("Block", format!("self.0.successors(ir)[{index}..]")),
        };
        let (output, body) = match (member.role, member.arity) {
            (Role::Attr, _) => {
                let key = format!("smalti_ir::kinds::Key<Self, {}>", self.kind(&member.rule, &op.place)?.marker);
                emit!(
                    self,
                    "{documentation} pub const {}: {key} = smalti_ir::kinds::Key::new({index});",
                    member.name.to_shouty_snake_case()
                );
                let (output, body) = self.accessor(member, &format!("self.0.properties(ir)[{index}]"), &op.place)?;
                (output, format!("let cx = ir.context(); {body}"))
            }
            (_, Arity::One) => (format!("smalti_ir::{item}"), format!("{all}[0]")),
            (_, Arity::Optional) => (format!("Option<smalti_ir::{item}>"), format!("{all}.first().copied()")),
            (_, Arity::Many) => (format!("&[smalti_ir::{item}]"), format!("&{all}")),
        };
        let accessor = identifier(&member.name, &[BUILDER]);
        emit!(self, "{documentation} #[inline] pub fn {accessor}(self, ir: &smalti_ir::Ir) -> {output} {{ {body} }}");
        Ok(())
    }

    /// Rust for a slice that starts with the member's values, and that ends with them unless it is one value.
    fn value_group(&self, op: &Item, member: &Member, index: usize, group: &str, all: &str) -> String {
        match op.members_of(member.role).take(index + 1).all(|member| member.arity == Arity::One) {
            true => format!("self.0.{all}(ir)[{index}..]"),
            false => format!("self.0.group(ir, smalti_ir::def::Group::{group}({index}))[..]"),
        }
    }

    fn parameters(&self, op: &Item) -> Result<Parameters> {
        let mut parameters = Parameters::default();
        for member in op.members.iter().filter(|member| !is_segment_sizes(member)) {
            let name = identifier(&member.name, &[BUILDER]);
            let ty = match member.role {
                Role::Operand | Role::Successor => {
                    let is_operand = member.role == Role::Operand;
                    let (ty, slice) = group_parameter(
                        if is_operand { "smalti_ir::Value" } else { "smalti_ir::Block" },
                        member.arity,
                        &name,
                    );
                    if is_operand { &mut parameters.operands } else { &mut parameters.successors }.push(slice);
                    ty
                }
                Role::Attr if member.arity == Arity::One && member.default.is_none() => {
                    let (kind, slot) =
                        (self.kind(&member.rule, &op.place)?, op.member(&member.name).map_or(0, |(_, slot)| slot));
                    let (ty, stored) = kind.parameter(BUILDER, &name);
                    parameters.attrs.push(format!("({slot}, {stored})"));
                    ty
                }
                _ => continue,
            };
            parameters.declarations += &format!(", {name}: {ty}");
            parameters.names += &format!(", {name}");
        }
        Ok(parameters)
    }

    fn builder_function(&mut self, op: &Item, parameters: &Parameters) -> Result<()> {
        if op.setting("builder") == Some("none") || op.members_of(Role::Region).any(|region| region.arity == Arity::One)
        {
            return Ok(());
        }
        let function = op.setting("builder").map_or_else(|| identifier(op.short_name(), &[]), str::to_owned);
        let results: Vec<&Member> = op.members_of(Role::Result).collect();
        let (mut type_declarations, mut groups) = (String::new(), Vec::new());
        if op.setting("infer").is_none() && self.result_plan(op)?.is_none() {
            for result in &results {
                let name = identifier(
                    &format!("{}_{}", result.name, if result.arity == Arity::Many { "types" } else { "type" }),
                    &[],
                );
                let name = if op.member(&name).is_some() { name + "_" } else { name };
                let (ty, slice) = group_parameter("smalti_ir::Type", result.arity, &name);
                type_declarations += &format!(", {name}: {ty}");
                groups.push(slice);
            }
        }
        let with_types = if groups.is_empty() { String::new() } else { format!(".result_groups(&[{}])", list(groups)) };
        let (output, finish) = match results[..] {
            [Member { arity: Arity::One, .. }] => ("smalti_ir::Value", "value"),
            _ => (op.rust_name.as_str(), "build"),
        };
        let Parameters { declarations, names, .. } = parameters;
        emit!(self, "{} {QUIET} #[inline] #[track_caller]", doc(&format!("Builds `{}`: {}", op.name, op.doc), ""));
        emit!(
            self,
            "pub fn {function}({BUILDER}: &mut smalti_ir::Builder<'_>{type_declarations}{declarations}) -> smalti_ir::Result<{output}> {{"
        );
        emit!(self, "{}::builder({BUILDER}{names}){with_types}.{finish}() }}", op.rust_name);
        Ok(())
    }
}
