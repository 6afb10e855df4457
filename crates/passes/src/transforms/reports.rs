//! Passes that only show the IR: `print-ir`, `print-op-stats` and `view-op-graph`.

use std::collections::BTreeMap;
use std::fmt::Write;

use hashbrown::HashMap;
use smalti_ir::{Definition, Ir, Op, Result, Value, limits};

use crate::{Pass, PassDef, PassRun, pass_options};

/// Shows the IR.
pub static PRINT_IR: PassDef = PassDef::of::<PrintIr>("print-ir", "Show the IR");

/// Shows how many ops there are of each kind.
pub static PRINT_OP_STATS: PassDef =
    PassDef::of::<PrintOpStats>("print-op-stats", "Show how many ops there are of each kind");

/// Shows the ops and their operands as a Graphviz graph.
pub static VIEW_OP_GRAPH: PassDef = PassDef::of::<ViewOpGraph>("view-op-graph", "Show the ops as a Graphviz graph");

pass_options! {
    struct PrintIr {
        /// Text for the header line
        "label" => label: String = String::new(),
    }
}

impl Pass for PrintIr {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let header = format!("// -----// IR Dump {}", self.label);
        let body = pass.display(root).to_string();
        pass.show(&format!("{} //----- //\n{}\n", header.trim_end(), body.trim_end()));
        Ok(())
    }
}

pass_options! {
    struct PrintOpStats {
        /// Write JSON
        "json" => json: bool = false,
    }
}

impl Pass for PrintOpStats {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for op in root.walk(pass) {
            *counts.entry(op.name(pass)).or_default() += 1;
        }
        let text = if self.json { counts_as_json(&counts) } else { counts_as_list(&counts) };
        pass.show(&text);
        Ok(())
    }
}

fn counts_as_json(counts: &BTreeMap<&str, usize>) -> String {
    let entries: Vec<String> = counts.iter().map(|(name, count)| format!("  {} : {count}", quoted(name))).collect();
    format!("{{\n{}\n}}\n", entries.join(",\n"))
}

/// MLIR's format, in which the names are aligned at their first dot.
fn counts_as_list(counts: &BTreeMap<&str, usize>) -> String {
    fn split(name: &str) -> (&str, &str) {
        name.split_at(name.find('.').map_or(0, |dot| dot + 1))
    }
    let dialect_width = counts.keys().map(|name| split(name).0.len()).fold(1, usize::max) + 2;
    let op_width = counts.keys().map(|name| split(name).1.len()).fold(0, usize::max);

    let mut text = "Operations encountered:\n-----------------------\n".to_owned();
    for (name, count) in counts {
        let (dialect, op) = split(name);
        let _ = writeln!(text, "{dialect:>dialect_width$}{op:<op_width$} , {count}");
    }
    text
}

/// `text` in quotes, as both JSON and Graphviz read it.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}

pass_options! {
    struct ViewOpGraph {
        /// Cut attributes and types to this many characters
        "max-label-len" => max_label_length: i64 = 20,
        /// Show attributes
        "print-attrs" => attrs: bool = true,
        /// Show result types
        "print-result-types" => result_types: bool = true,
        /// Draw an edge for each operand
        "print-data-flow-edges" => data_flow: bool = true,
        /// Draw a dashed edge from each op to the next
        "print-control-flow-edges" => control_flow: bool = false,
    }
}

impl Pass for ViewOpGraph {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let mut graph =
            Graph { ir: pass, shown: self, text: String::new(), ops: HashMap::new(), arguments: HashMap::new() };
        graph.op(root);
        for op in root.walk(pass) {
            graph.edges_to(op);
        }
        let text = format!("digraph G {{\n{}}}\n", graph.text);
        pass.show(&text);
        Ok(())
    }
}

/// An op with regions is a cluster that holds its own node, its blocks' arguments and its ops.
struct Graph<'a> {
    ir: &'a Ir,
    shown: &'a ViewOpGraph,
    text: String,
    /// The number of the node of each op, and of each block argument.
    ops: HashMap<Op, usize>,
    arguments: HashMap<Value, usize>,
}

impl Graph<'_> {
    fn shortened(&self, text: String) -> String {
        let limit = usize::try_from(self.shown.max_label_length).unwrap_or(usize::MAX);
        match text.char_indices().nth(limit) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    fn node(&mut self, label: &str, shape: &str) -> usize {
        let number = self.ops.len() + self.arguments.len();
        let _ = writeln!(self.text, "  v{number} [label = {}, shape = {shape}];", quoted(label));
        number
    }

    fn label(&self, op: Op) -> String {
        let ir = self.ir;
        let mut label = op.name(ir).to_owned();
        if self.shown.result_types && !op.results(ir).is_empty() {
            let types: Vec<String> = op.result_types(ir).map(|ty| self.shortened(ty.brief(ir))).collect();
            label += &format!(" : {}", types.join(", "));
        }
        if self.shown.attrs {
            for entry in op.attrs(ir).entries(ir) {
                label += &format!("\n{}: {}", entry.name.as_str(ir), self.shortened(entry.value.brief(ir)));
            }
        }
        label
    }

    fn op(&mut self, op: Op) {
        let ir = self.ir;
        let is_cluster = !op.regions(ir).is_empty();
        if is_cluster {
            let _ = writeln!(self.text, "  subgraph cluster_{} {{", self.ops.len());
        }
        let number = self.node(&self.label(op), "box");
        self.ops.insert(op, number);
        for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
            for (index, &argument) in block.arguments(ir).iter().enumerate() {
                let label = format!("argument {index} : {}", self.shortened(argument.ty(ir).brief(ir)));
                let number = self.node(&label, "ellipse");
                self.arguments.insert(argument, number);
            }
            for inner in block.ops(ir) {
                limits::with_stack(|| self.op(inner));
            }
        }
        if is_cluster {
            self.text += "  }\n";
        }
    }

    fn edges_to(&mut self, op: Op) {
        let ir = self.ir;
        if self.shown.data_flow {
            for operand in op.operands(ir) {
                let source = match operand.definition(ir) {
                    Definition::Result(producer, _) => self.ops.get(&producer),
                    Definition::Argument(..) => self.arguments.get(operand),
                };
                self.edge(source.copied(), op, "solid");
            }
        }
        if self.shown.control_flow
            && let Some(previous) = op.previous(ir)
        {
            self.edge(self.ops.get(&previous).copied(), op, "dashed");
        }
    }

    /// What lies outside the root has no node, and gets no edge.
    fn edge(&mut self, from: Option<usize>, to: Op, style: &str) {
        if let Some(from) = from {
            let _ = writeln!(self.text, "  v{from} -> v{} [style = {style}];", self.ops[&to]);
        }
    }
}
