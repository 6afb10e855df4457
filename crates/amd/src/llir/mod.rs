//! Writing a module of the llvm dialect, as the lowering leaves it, as LLVM IR.

mod instructions;
mod lines;
mod values;

use std::fmt::Write;

use hashbrown::HashMap;
use lines::Lines;
pub use lines::source_line;
use smalti_gpu::llvm;
use smalti_ir::{Block, Ir, Op, Result, SideTable, Value, symbols};
use values::{quoted, type_text};

struct Writer<'a> {
    ir: &'a Ir,
    out: String,
    lines: Option<Lines>,
    /// How each value is written, where that is not `%v` and a number.
    literals: HashMap<Value, String>,
    numbers: SideTable<Value, u32>,
    labels: SideTable<Block, usize>,
    types: HashMap<smalti_ir::Type, String>,
}

/// The text of `module`, with a table of source lines if `has_lines`.
pub fn to_text(ir: &Ir, module: Op, has_lines: bool) -> Result<String> {
    let (literals, numbers, labels, types) = Default::default();
    let mut writer =
        Writer { ir, out: String::new(), lines: has_lines.then(Lines::default), literals, numbers, labels, types };
    for op in module.children(ir) {
        let outcome = match (op.cast::<llvm::FuncOp>(ir), op.cast::<llvm::MlirGlobalOp>(ir)) {
            (Some(function), _) => writer.function(function),
            (_, Some(global)) => writer.global(global),
            _ => Err(smalti_ir::error!("cannot be written as LLVM IR")),
        };
        outcome.map_err(|error| op.blame(ir, error))?;
    }
    writer.out.push_str(lines::FIXED_NODES);
    writer.out.extend(writer.lines.map(Lines::finish));
    Ok(writer.out)
}

fn symbol_text(ir: &Ir, op: Op) -> String {
    format!("@{}", quoted(symbols::name(ir, op).map_or(&[][..], |name| name.bytes(ir))))
}

impl Writer<'_> {
    fn global(&mut self, global: llvm::MlirGlobalOp) -> Result<()> {
        let ir = self.ir;
        let (name, ty, space) =
            (symbol_text(ir, *global), type_text(ir, global.global_type(ir))?, global.addr_space(ir));
        let _ = match global.value(ir).and_then(|value| value.as_name(ir)) {
            Some(text) => {
                writeln!(self.out, "{name} = private addrspace({space}) constant {ty} c{}", quoted(text.bytes(ir)))
            }
            None => writeln!(
                self.out,
                "{name} = external addrspace({space}) global {ty}, align {}",
                global.alignment(ir).unwrap_or(1)
            ),
        };
        Ok(())
    }

    fn function(&mut self, function: llvm::FuncOp) -> Result<()> {
        let (ir, body) = (self.ir, function.body(self.ir));
        let signature = llvm::FunctionType::cast(ir, function.function_type(ir))
            .ok_or_else(|| smalti_ir::error!("has no signature"))?;
        let (name, output) = (symbol_text(ir, *function), type_text(ir, signature.result(ir))?);
        if body.is_empty(ir) {
            let inputs = signature.inputs(ir).iter().map(|ty| type_text(ir, ty)).collect::<Result<Vec<_>>>()?;
            let _ = writeln!(self.out, "declare {output} {name}({})", inputs.join(", "));
            return Ok(());
        }
        let values = body
            .blocks(ir)
            .flat_map(|block| block.arguments(ir).iter().chain(block.ops(ir).flat_map(|op| op.results(ir))));
        (0..).zip(values).for_each(|(number, &value)| self.numbers[value] = number);
        body.blocks(ir).enumerate().for_each(|(label, block)| self.labels[block] = label);
        for op in body.ops(ir) {
            self.literals.extend(values::literal(ir, op)?.map(|text| (op.results(ir)[0], text)));
        }

        let is_kernel = function.c_conv(ir) == llvm::CConv::AmdgpuKernelcc;
        let input = |&value: &Value| {
            Ok(format!(
                "{}{} %v{}",
                type_text(ir, value.ty(ir))?,
                if is_kernel { " inreg" } else { "" },
                self.numbers[value]
            ))
        };
        let inputs = body.arguments(ir).iter().map(input).collect::<Result<Vec<_>>>()?;
        let _ = write!(
            self.out,
            "\ndefine {}{output} {name}({}) nounwind",
            if is_kernel { "amdgpu_kernel " } else { "" },
            inputs.join(", ")
        );
        for pair in function.passthrough(ir).unwrap_or_default().iter().filter_map(|pair| pair.as_array(ir)) {
            let parts: Vec<String> =
                pair.iter().filter_map(|part| part.as_name(ir)).map(|part| quoted(part.bytes(ir))).collect();
            let _ = write!(self.out, " {}", parts.join("="));
        }
        if let Some(lines) = &mut self.lines {
            let _ = write!(self.out, " !dbg !{}", lines.start_function(ir, &name[1..], function.loc(ir)));
        }
        self.out.push_str(" {\n");

        let mut edges: HashMap<Block, Vec<(Block, &[Value])>> = HashMap::new();
        for (block, end) in body.blocks(ir).filter_map(|block| Some((block, block.last_op(ir)?))) {
            let passed = end.cast::<llvm::CondBrOp>(ir).map_or([end.operands(ir), &[]], |choice| {
                [choice.true_dest_operands(ir), choice.false_dest_operands(ir)]
            });
            end.successors(ir)
                .iter()
                .zip(passed)
                .for_each(|(&target, values)| edges.entry(target).or_default().push((block, values)));
        }
        body.blocks(ir).try_for_each(|block| self.block(block, edges.get(&block).map_or(&[], Vec::as_slice)))?;
        self.out.push_str("}\n");
        Ok(())
    }

    fn block(&mut self, block: Block, edges: &[(Block, &[Value])]) -> Result<()> {
        let ir = self.ir;
        let _ = writeln!(self.out, "b{}:", self.labels[block]);
        for (index, &argument) in block.arguments(ir).iter().enumerate().filter(|_| !edges.is_empty()) {
            self.text("  ").value(argument).text(" = phi ").ty(argument.ty(ir))?;
            for (position, &(from, values)) in edges.iter().enumerate() {
                self.text(if position == 0 { " [" } else { ", [" })
                    .value(values[index])
                    .text(", ")
                    .label(from)
                    .text("]");
            }
            self.text("\n");
        }
        for op in block.ops(ir) {
            if op.results(ir).first().is_some_and(|value| self.literals.contains_key(value)) {
                continue;
            }
            self.text("  ");
            op.results(ir).first().inspect(|&&value| _ = self.value(value).text(" = "));
            self.instruction(op).map_err(|error| op.blame(ir, error))?;
            if let Some(lines) = &mut self.lines {
                let _ = write!(self.out, ", !dbg !{}", lines.place(ir, op.loc(ir)));
            }
            self.text("\n");
        }
        Ok(())
    }
}
