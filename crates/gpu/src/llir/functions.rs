//! Functions: their signatures, and their blocks, whose arguments become phi nodes.

use crate::llvm;
use hashbrown::HashMap;
use smalti_ir::interfaces::Branch;
use smalti_ir::{Block, Op, Region, Result, Value, error};

use super::Writer;
use super::attributes::Attributes;
use super::globals::symbol_name;
use super::promises::{calling_convention, dict_at};
use super::text::quoted;
use super::types::with_ellipsis;

/// One way into a block: a branch, and which of its successors the block is.
#[derive(Clone, Copy)]
struct Edge {
    branch: Op,
    successor: usize,
}

impl Writer<'_> {
    pub fn function(&mut self, function: llvm::FuncOp, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let body = function.body(ir);
        let name = symbol_name(attributes);
        self.name_values(body)?;

        self.text(if body.is_empty(ir) { "declare " } else { "\ndefine " });
        self.word(attributes.keyword("linkage").filter(|&linkage| linkage != "external"));
        self.text(attributes.text_if("dso_local", "dso_local ")).word(attributes.keyword("visibility_"));
        self.text(&calling_convention(attributes));
        self.signature(&name, body.arguments(ir), attributes)?;
        if let Some(keyword) = attributes.keyword("unnamed_addr").filter(|keyword| !keyword.is_empty()) {
            self.text(" ").text(keyword);
        }
        // A kernel has no caller to unwind to.
        if function.c_conv(ir) == llvm::CConv::AmdgpuKernelcc && !function.no_unwind(ir) {
            self.text(" nounwind");
        }
        self.function_attributes(attributes)?;
        if let Some(section) = attributes.string("section") {
            write!(self, " section {}", quoted(section));
        }
        if let Some(alignment) = attributes.int("alignment") {
            write!(self, " align {alignment}");
        }
        if body.is_empty(ir) {
            self.text("\n");
            return Ok(());
        }

        for name in ["reqd_work_group_size", "work_group_size_hint"] {
            let sizes: Vec<String> = attributes.ints(name).iter().map(|size| format!("i32 {size}")).collect();
            if !sizes.is_empty() {
                write!(self, " !{name} !{{{}}}", sizes.join(", "));
            }
        }
        if let Some(lines) = &mut self.lines {
            let node = lines.start_function(ir, &name[1..], function.loc(ir));
            write!(self, " !dbg !{node}");
        }
        self.text(" {\n").body(body)?;
        self.text("}\n");
        Ok(())
    }

    /// Writes the result, the name and the parameters. A declaration has no `arguments`.
    fn signature(&mut self, name: &str, arguments: &[Value], attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let signature = attributes.ty("function_type").and_then(|ty| llvm::FunctionType::cast(ir, ty));
        let signature = signature.ok_or_else(|| error!("has no signature"))?;
        let argument_dicts = attributes.array("arg_attrs").unwrap_or_default();
        let mut parameters = Vec::new();
        for (index, ty) in signature.inputs(ir).iter().enumerate() {
            let promises = self.parameter_attributes(dict_at(ir, argument_dicts, index));
            let promises = promises.map_err(|error| error.about(format_args!("argument #{index}")))?;
            let value = arguments.get(index).map(|&value| format!("%v{}", self.numbers[value])).unwrap_or_default();
            parameters.push(format!("{} {promises}{value}", self.type_text(ty)?).trim_end().to_owned());
        }
        self.result_attributes(attributes)?.ty(signature.result(ir))?;
        write!(self, " {name}({})", with_ellipsis(parameters.join(", "), signature.is_variadic(ir)));
        Ok(())
    }

    /// Writes the attributes of the result of a function or a call, each before a space.
    pub fn result_attributes(&mut self, attributes: &mut Attributes<'_>) -> Result<&mut Self> {
        let ir = self.ir;
        let dicts = attributes.take_as("res_attrs", |dicts| dicts.as_array(ir).filter(|dicts| dicts.len() <= 1));
        let promises = self.parameter_attributes(dict_at(ir, dicts.unwrap_or_default(), 0));
        Ok(self.text(&promises.map_err(|error| error.about("its result"))?))
    }

    /// Numbers the blocks and values of `body`, and finds the values that are written as constants.
    fn name_values(&mut self, body: Region) -> Result<()> {
        let ir = self.ir;
        let mut count = 0;
        for (label, block) in body.blocks(ir).enumerate() {
            self.labels[block] = label;
            for &value in block.arguments(ir).iter().chain(block.ops(ir).flat_map(|op| op.results(ir))) {
                self.numbers[value] = count;
                count += 1;
            }
            if !block.is_entry(ir) && block.predecessors(ir).next().is_none() {
                // Nothing gives these a value, and a phi node needs one.
                self.literals.extend(block.arguments(ir).iter().map(|&argument| (argument, "poison".to_owned())));
            }
        }
        for op in body.ops(ir) {
            let Some(constant) = self.constant_op(op)? else { continue };
            let result = op.results(ir)[0];
            let text = self.constant_text(constant, result.ty(ir)).map_err(|error| op.blame(ir, error))?;
            self.literals.insert(result, text);
        }
        Ok(())
    }

    fn body(&mut self, body: Region) -> Result<()> {
        let ir = self.ir;
        let mut edges: HashMap<Block, Vec<Edge>> = HashMap::new();
        for branch in body.blocks(ir).filter_map(|block| block.last_op(ir)) {
            if !branch.successors(ir).is_empty() && branch.interface::<Branch>(ir).is_none() {
                return Err(branch.error(ir, "cannot be written as LLVM IR"));
            }
            for (successor, &target) in branch.successors(ir).iter().enumerate() {
                edges.entry(target).or_default().push(Edge { branch, successor });
            }
        }
        for block in body.blocks(ir) {
            let label = self.labels[block];
            writeln!(self, "b{label}:");
            if let Some(edges) = edges.get(&block) {
                self.phi_nodes(block, edges)?;
            }
            for op in block.ops(ir) {
                self.line(op)?;
            }
            if let Some(branch) = block.last_op(ir) {
                self.detours(branch);
            }
        }
        Ok(())
    }

    fn line(&mut self, op: Op) -> Result<()> {
        let ir = self.ir;
        match op.results(ir).first() {
            Some(result) if self.literals.contains_key(result) => return Ok(()),
            Some(&result) => self.text("  ").value(result).text(" = "),
            None => self.text("  "),
        };
        Attributes::of_op(ir, op, |attributes| self.instruction(op, attributes))?;
        if let Some(lines) = &mut self.lines {
            let node = lines.place(ir, op.loc(ir));
            write!(self, ", !dbg !{node}");
        }
        self.text("\n");
        Ok(())
    }

    fn phi_nodes(&mut self, block: Block, edges: &[Edge]) -> Result<()> {
        let ir = self.ir;
        for (index, &argument) in block.arguments(ir).iter().enumerate() {
            self.text("  ").value(argument).text(" = phi ").ty(argument.ty(ir))?;
            for (position, &edge) in edges.iter().enumerate() {
                let passed =
                    edge.branch.interface::<Branch>(ir).map(|hooks| (hooks.operands)(ir, edge.branch, edge.successor));
                let value = edge.branch.operands(ir)[passed.unwrap_or_default()][index];
                self.text(if position == 0 { " [" } else { ", [" }).value(value).text(", %").source_label(edge);
                self.text("]");
            }
            self.text("\n");
        }
        Ok(())
    }

    /// A phi node has one value for each block before it. So where a branch goes to one block twice, perhaps with other
    /// arguments, the later edge takes a detour through a block of its own.
    fn takes_detour(&self, Edge { branch, successor }: Edge) -> bool {
        let targets = branch.successors(self.ir);
        !targets[successor].arguments(self.ir).is_empty() && targets[..successor].contains(&targets[successor])
    }

    /// Writes the name of the block from which `edge` arrives.
    fn source_label(&mut self, edge: Edge) {
        let label = edge.branch.parent_block(self.ir).map_or(0, |block| self.labels[block]);
        write!(self, "b{label}");
        if self.takes_detour(edge) {
            write!(self, ".{}", edge.successor);
        }
    }

    /// Writes `label %name` for a successor of `branch`.
    pub fn target(&mut self, branch: Op, successor: usize) -> &mut Self {
        let edge = Edge { branch, successor };
        self.text("label %");
        if self.takes_detour(edge) {
            self.source_label(edge);
        } else {
            let label = self.labels[branch.successors(self.ir)[successor]];
            write!(self, "b{label}");
        }
        self
    }

    fn detours(&mut self, branch: Op) {
        for (successor, &target) in branch.successors(self.ir).iter().enumerate() {
            let edge = Edge { branch, successor };
            if self.takes_detour(edge) {
                let label = self.labels[target];
                self.source_label(edge);
                writeln!(self, ":\n  br label %b{label}");
            }
        }
    }
}
