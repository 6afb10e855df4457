//! The typed view and the builders of an op.

use heck::ToShoutySnakeCase;

use super::{Accessor, Emitter, Parameter, QUIET, doc, emit, identifier, list};
use crate::Result;
use crate::model::{Arity, Item, Member, Role};

const BUILDER: &str = "builder";

fn is_segment_sizes(member: &Member) -> bool {
    matches!(member.name.as_str(), "operandSegmentSizes" | "resultSegmentSizes")
}

/// The parameter `name` for a group of `item`s, whose argument is a slice.
fn group_parameter(item: &str, arity: Arity, name: &str) -> Parameter {
    match arity {
        Arity::One => Parameter { ty: item.to_owned(), argument: format!("&[{name}]") },
        Arity::Optional => Parameter { ty: format!("Option<{item}>"), argument: format!("{name}.as_slice()") },
        Arity::Many => Parameter { ty: format!("&[{item}]"), argument: name.to_owned() },
    }
}

/// The accessor of a member that is some `item`s, given Rust for a slice that starts with them.
fn group_accessor(item: &str, arity: Arity, slice: &str) -> Accessor {
    match arity {
        Arity::One => Accessor { output: item.to_owned(), body: format!("{slice}[0]") },
        Arity::Optional => Accessor { output: format!("Option<{item}>"), body: format!("{slice}.first().copied()") },
        Arity::Many => Accessor { output: format!("&[{item}]"), body: format!("&{slice}") },
    }
}

/// Rust for a slice that starts with the values of an operand or result, and that ends with them unless it is one
/// value.
fn value_group(op: &Item, role: Role, index: usize) -> String {
    let has_fixed_position = op.members_of(role).take(index + 1).all(|member| member.arity == Arity::One);
    if !has_fixed_position {
        format!("self.0.group(ir, smalti_ir::def::Group::{role:?}({index}))[..]")
    } else if role == Role::Operand {
        format!("self.0.operands(ir)[{index}..]")
    } else {
        format!("self.0.results(ir)[{index}..]")
    }
}

/// The parameters of a builder, and what it does with them.
#[derive(Default)]
struct Parameters {
    /// Both have a comma before each parameter.
    declarations: String,
    names: String,
    operands: Vec<String>,
    attrs: Vec<String>,
    successors: Vec<String>,
}

impl Emitter<'_> {
    pub(super) fn op_view(&mut self, op: &Item, index: usize) -> Result<()> {
        let name = &op.rust_name;
        let documentation = doc(&format!("`{}`: {}", op.name, op.doc), name);
        emit!(self, "smalti_ir::op_view! {{ {documentation} {name} = &OPS[{index}] }}");
        emit!(self, "{QUIET} impl {name} {{");
        for member in op.members.iter().filter(|member| !is_segment_sizes(member)) {
            self.op_accessor(op, member)?;
        }

        let parameters = self.parameters(op)?;
        let Parameters { declarations, operands, attrs, successors, .. } = &parameters;
        let inputs = format!("{BUILDER}: &'b mut smalti_ir::Builder<'a>{declarations}");
        let operands = list(operands);
        let successors = list(successors);
        emit!(self, "/// Starts one. Its optional attributes, regions and result types follow.");
        emit!(self, "#[inline] #[track_caller]");
        emit!(self, "pub fn builder<'b, 'a>({inputs}) -> smalti_ir::OpBuilder<'b, 'a, Self> {{");
        emit!(self, "let stored_attrs: [(u8, Option<smalti_ir::Attr>); {}] = [{}];", attrs.len(), list(attrs));
        emit!(self, "smalti_ir::OpBuilder::new({BUILDER}, &[{operands}], &stored_attrs, &[{successors}]) }} }}");
        self.builder_function(op, &parameters)
    }

    fn op_accessor(&mut self, op: &Item, member: &Member) -> Result<()> {
        let index = op.index_of(&member.name).unwrap_or_default();
        let documentation = doc(&member.doc, &member.name);
        let Accessor { output, body } = match member.role {
            Role::Operand | Role::Result => {
                group_accessor("smalti_ir::Value", member.arity, &value_group(op, member.role, index))
            }
            Role::Region => {
                group_accessor("smalti_ir::Region", member.arity, &format!("self.0.regions(ir)[{index}..]"))
            }
            Role::Successor => {
                group_accessor("smalti_ir::Block", member.arity, &format!("self.0.successors(ir)[{index}..]"))
            }
            Role::Attr => {
                // An attribute also has a key, by which it is set.
                let key = member.name.to_shouty_snake_case();
                let key_type = format!("smalti_ir::kinds::Key<Self, {}>", self.kind(&member.rule, &op.place)?.marker);
                emit!(self, "{documentation} pub const {key}: {key_type} = smalti_ir::kinds::Key::new({index});");
                let accessor = self.accessor(member, &format!("self.0.properties(ir)[{index}]"), &op.place)?;
                Accessor { body: format!("let cx = ir.context(); {}", accessor.body), ..accessor }
            }
        };
        let accessor = identifier(&member.name, &[BUILDER]);
        emit!(self, "{documentation} #[inline] pub fn {accessor}(self, ir: &smalti_ir::Ir) -> {output} {{ {body} }}");
        Ok(())
    }

    /// What an op cannot be made without: its operands, its successors, and its attributes that have no default.
    fn parameters(&self, op: &Item) -> Result<Parameters> {
        let mut parameters = Parameters::default();
        for member in op.members.iter().filter(|member| !is_segment_sizes(member)) {
            let name = identifier(&member.name, &[BUILDER]);
            let ty = match member.role {
                Role::Operand => {
                    let Parameter { ty, argument } = group_parameter("smalti_ir::Value", member.arity, &name);
                    parameters.operands.push(argument);
                    ty
                }
                Role::Successor => {
                    let Parameter { ty, argument } = group_parameter("smalti_ir::Block", member.arity, &name);
                    parameters.successors.push(argument);
                    ty
                }
                Role::Attr if member.arity == Arity::One && member.default.is_none() => {
                    let slot = op.index_of(&member.name).unwrap_or_default();
                    let Parameter { ty, argument } = self.kind(&member.rule, &op.place)?.parameter(BUILDER, &name);
                    parameters.attrs.push(format!("({slot}, {argument})"));
                    ty
                }
                _ => continue,
            };
            parameters.declarations += &format!(", {name}: {ty}");
            parameters.names += &format!(", {name}");
        }
        Ok(parameters)
    }

    /// The free function that makes an op in one call. An op that needs a region has none.
    fn builder_function(&mut self, op: &Item, parameters: &Parameters) -> Result<()> {
        if op.setting("builder") == Some("none") || op.members_of(Role::Region).any(|region| region.arity == Arity::One)
        {
            return Ok(());
        }
        let function = op.setting("builder").map_or_else(|| identifier(op.short_name(), &[]), str::to_owned);
        let results: Vec<&Member> = op.members_of(Role::Result).collect();
        let mut type_declarations = String::new();
        let mut groups = Vec::new();
        if op.setting("infer").is_none() && self.result_plan(op)?.is_none() {
            for result in &results {
                let suffix = if result.arity == Arity::Many { "types" } else { "type" };
                let mut name = identifier(&format!("{}_{suffix}", result.name), &[]);
                if op.member(&name).is_some() {
                    name.push('_');
                }
                let Parameter { ty, argument } = group_parameter("smalti_ir::Type", result.arity, &name);
                type_declarations += &format!(", {name}: {ty}");
                groups.push(argument);
            }
        }
        let with_types = if groups.is_empty() { String::new() } else { format!(".result_groups(&[{}])", list(groups)) };
        let (output, finish) = match results[..] {
            [Member { arity: Arity::One, .. }] => ("smalti_ir::Value", "value"),
            _ => (op.rust_name.as_str(), "build"),
        };
        let Parameters { declarations, names, .. } = parameters;
        emit!(self, "{} {QUIET} #[inline] #[track_caller]", doc(&format!("Builds `{}`: {}", op.name, op.doc), ""));
        let inputs = format!("{BUILDER}: &mut smalti_ir::Builder<'_>{type_declarations}{declarations}");
        emit!(self, "pub fn {function}({inputs}) -> smalti_ir::Result<{output}> {{");
        emit!(self, "{}::builder({BUILDER}{names}){with_types}.{finish}() }}", op.rust_name);
        Ok(())
    }
}
