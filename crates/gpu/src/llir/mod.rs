//! Writing a module of the llvm dialect as LLVM IR.
//!
//! All of the module is kept, or the translation fails and names what it cannot write. For ops and types that is the
//! last arm of a `match`; for attributes, see `attributes.rs`.

mod attributes;
mod calls;
mod constants;
mod functions;
mod globals;
mod instructions;
mod lines;
pub mod marks;
mod memory;
mod promises;
mod text;
mod types;

use crate::llvm;
use attributes::Attributes;
use hashbrown::HashMap;
use lines::Lines;
pub use lines::{LineTable, source_line};
use smalti_ir::{Block, Ir, Op, Result, SideTable, Value, bail};
use text::quoted;
use types::Types;

/// What these dialects say of a module, such as its warps and its shared memory, is for the lowering and the launcher.
const TRITON_DIALECTS: [&str; 4] = ["tt", "ttg", "ttng", "amdg"];

struct Writer<'a> {
    ir: &'a Ir,
    out: String,
    lines: Option<Lines>,
    /// How each value is written, where that is not `%v` and a number.
    literals: HashMap<Value, String>,
    numbers: SideTable<Value, u32>,
    labels: SideTable<Block, usize>,
    types: Types,
}

/// The text of `module`.
pub fn to_text(ir: &Ir, module: Op, line_table: LineTable) -> Result<String> {
    let header = Attributes::of_op(ir, module, |attributes| Ok(header(attributes)))?;
    let mut writer = Writer {
        ir,
        out: String::new(),
        lines: Lines::new(line_table),
        literals: HashMap::new(),
        numbers: SideTable::default(),
        labels: SideTable::default(),
        types: Types::default(),
    };
    for op in module.children(ir) {
        Attributes::of_op(ir, op, |attributes| {
            match (op.cast::<llvm::FuncOp>(ir), op.cast::<llvm::MlirGlobalOp>(ir)) {
                (Some(function), _) => writer.function(function, attributes),
                (_, Some(global)) => writer.global(global, attributes),
                _ => bail!("cannot be written as LLVM IR"),
            }
        })?;
    }
    // LLVM needs the fields of a struct before its first use.
    writer.out.insert_str(0, &(header + &writer.types.definitions));
    writer.out.push_str(lines::FIXED_NODES);
    writer.out.extend(writer.lines.map(Lines::finish));
    Ok(writer.out)
}

fn header(attributes: &mut Attributes<'_>) -> String {
    attributes.take_all_of(&TRITON_DIALECTS);
    let settings = [
        ("sym_name", "source_filename"),
        ("llvm.data_layout", "target datalayout"),
        ("llvm.target_triple", "target triple"),
    ];
    let line = |(name, setting)| Some(format!("{setting} = {}\n", quoted(attributes.string(name)?)));
    settings.into_iter().filter_map(line).collect()
}
