//! Passes that only show the IR: `print-ir`, `print-op-stats` and `view-op-graph`.

use std::collections::BTreeMap;
use std::fmt::Write;

use hashbrown::HashMap;
use smalti_ir::{Definition, Ir, Op, Result, Value, limits};

use crate::{Options, PassDef, PassOption, PassRun};

/// Shows the IR.
pub static PRINT_IR: PassDef = PassDef::new("print-ir", "Show the IR", |pass, root| {
    let header = format!("// -----// IR Dump {}", pass.text("label"));
    let text = format!("{} //----- //\n{}\n", header.trim_end(), pass.display(root).to_string().trim_end());
    pass.show(&text);
    Ok(())
})
.with_options(&[PassOption::text("label", "", "Text for the header line")]);

/// Shows how many ops there are of each kind.
pub static PRINT_OP_STATS: PassDef = PassDef::new("print-op-stats", "Show how many ops there are of each kind", statistics)
    .with_options(&[PassOption::flag("json", false, "Write JSON")]);

/// Shows the ops and their operands as a Graphviz graph.
pub static VIEW_OP_GRAPH: PassDef = PassDef::new("view-op-graph", "Show the ops as a Graphviz graph", |pass, root| {
    let text = Graph::of(pass, root, pass.options());
    pass.show(&text);
    Ok(())
})
.with_options(&[
    PassOption::int("max-label-len", 20, "Cut attributes and types to this many characters"),
    PassOption::flag("print-attrs", true, "Show attributes"),
    PassOption::flag("print-result-types", true, "Show result types"),
    PassOption::flag("print-data-flow-edges", true, "Draw an edge for each operand"),
    PassOption::flag("print-control-flow-edges", false, "Draw a dashed edge from each op to the next"),
]);

/// `text` in quotes, as both JSON and Graphviz read it.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace(char::is_control, " "))
}

fn statistics(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    root.walk(pass).for_each(|op| *counts.entry(op.name(pass)).or_default() += 1);
    let text = if pass.flag("json") {
        format!("{{\n{}\n}}\n", counts.iter().map(|(name, count)| format!("  {} : {count}", quoted(name))).collect::<Vec<_>>().join(",\n"))
    } else {
        let parts = |name: &'_ str| name.split_once('.').map_or((0, name.len()), |(dialect, op)| (dialect.len(), op.len()));
        let (left, right) = counts.keys().map(|name| parts(name)).fold((0, 0), |widest, next| (widest.0.max(next.0), widest.1.max(next.1)));
        let row = |(name, count): (&&str, &usize)| {
            let (dialect, op) = name.split_once('.').map_or((String::new(), *name), |(dialect, op)| (format!("{dialect}."), op));
            format!("{dialect:>width$}{op:<right$} , {count}\n", width = left + 3)
        };
        format!("Operations encountered:\n-----------------------\n{}", counts.iter().map(row).collect::<String>())
    };
    pass.show(&text);
    Ok(())
}

/// An op with regions is a cluster that holds its own node, its blocks' arguments and its ops.
struct Graph<'a> {
    ir: &'a Ir,
    options: &'a Options,
    text: String,
    ops: HashMap<Op, usize>,
    arguments: HashMap<Value, usize>,
}

impl<'a> Graph<'a> {
    fn of(ir: &'a Ir, root: Op, options: &'a Options) -> String {
        let mut graph = Self { ir, options, text: "digraph G {\n".to_owned(), ops: HashMap::new(), arguments: HashMap::new() };
        graph.op(root);
        root.walk(ir).for_each(|op| graph.edges(op));
        graph.text + "}\n"
    }

    fn cut(&self, text: String) -> String {
        let end = usize::try_from(self.options.int("max-label-len")).ok().and_then(|length| text.char_indices().nth(length));
        end.map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
    }

    fn node(&mut self, label: &str, shape: &str) -> usize {
        let number = self.ops.len() + self.arguments.len();
        let _ = writeln!(self.text, "  v{number} [label = {}, shape = {shape}];", quoted(label));
        number
    }

    fn op(&mut self, op: Op) {
        let ir = self.ir;
        let mut label = op.name(ir).to_owned();
        if self.options.flag("print-result-types") && !op.results(ir).is_empty() {
            label += &format!(" : {}", op.result_types(ir).map(|ty| self.cut(ty.brief(ir))).collect::<Vec<_>>().join(", "));
        }
        for entry in op.attrs(ir).entries(ir).iter().filter(|_| self.options.flag("print-attrs")) {
            label += &format!("\n{}: {}", entry.name.as_str(ir), self.cut(entry.value.brief(ir)));
        }
        let is_cluster = !op.regions(ir).is_empty();
        if is_cluster {
            let _ = writeln!(self.text, "  subgraph cluster_{} {{", self.ops.len());
        }
        let number = self.node(&label, "box");
        self.ops.insert(op, number);
        for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
            for (index, &argument) in block.arguments(ir).iter().enumerate() {
                let number = self.node(&format!("argument {index} : {}", self.cut(argument.ty(ir).brief(ir))), "ellipse");
                self.arguments.insert(argument, number);
            }
            limits::with_stack(|| block.ops(ir).for_each(|inner| self.op(inner)));
        }
        if is_cluster {
            self.text += "  }\n";
        }
    }

    fn edges(&mut self, op: Op) {
        let (ir, to) = (self.ir, self.ops[&op]);
        let source = |operand: &Value| match operand.definition(ir) {
            Definition::Result(producer, _) => self.ops.get(&producer),
            Definition::Argument(..) => self.arguments.get(operand),
        };
        let data = op.operands(ir).iter().filter(|_| self.options.flag("print-data-flow-edges")).filter_map(source).map(|from| (from, "solid"));
        let control = op.previous(ir).filter(|_| self.options.flag("print-control-flow-edges")).and_then(|previous| self.ops.get(&previous));
        for (from, style) in data.chain(control.map(|from| (from, "dashed"))) {
            let _ = writeln!(self.text, "  v{from} -> v{to} [style = {style}];");
        }
    }
}
