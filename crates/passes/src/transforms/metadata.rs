//! Passes that change what describes ops, and not what they do: `strip-debuginfo`, `snapshot-op-locations` and
//! `symbol-privatize`.

use std::io::Write;

use smalti_ir::{Ir, Loc, Op, ParseOptions, PrintOptions, Result, Traits, Value, error, symbols};

use crate::{Pass, PassDef, PassRun, pass_options};

/// Makes every location unknown.
pub static STRIP_DEBUGINFO: PassDef = PassDef::new("strip-debuginfo", "Make every location unknown", |pass, root| {
    let ops: Vec<Op> = root.walk(pass).collect();
    let blocks = ops.iter().flat_map(|op| op.regions(pass)).flat_map(|region| region.blocks(pass));
    let arguments: Vec<Value> = blocks.flat_map(|block| block.arguments(pass)).copied().collect();
    for op in ops {
        pass.set_loc(op, Loc::UNKNOWN);
    }
    for argument in arguments {
        pass.set_value_loc(argument, Loc::UNKNOWN);
    }
    Ok(())
});

/// Makes the symbols directly in a table private.
pub static SYMBOL_PRIVATIZE: PassDef = PassDef::of::<Privatize>("symbol-privatize", "Make symbols private");

pass_options! {
    struct Privatize {
        /// The names of symbols to leave as they are
        "exclude" => excluded: Vec<String> = Vec::new(),
    }
}

impl Pass for Privatize {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let private = pass.string("private");
        let symbols: Vec<Op> = root.children(pass).filter(|op| op.has(pass, Traits::SYMBOL)).collect();
        for symbol in symbols {
            let Some(name) = symbols::name(pass, symbol) else { continue };
            if !self.excluded.iter().any(|excluded| excluded == name.as_str(pass)) {
                pass.set_attr(symbol, symbols::VISIBILITY, private);
            }
        }
        Ok(())
    }
}

/// Writes the IR to a file, and gives each op the location of its line there.
pub static SNAPSHOT_OP_LOCATIONS: PassDef =
    PassDef::of::<Snapshot>("snapshot-op-locations", "Write the IR to a file and point each op's location there");

pass_options! {
    /// The pass [`SNAPSHOT_OP_LOCATIONS`].
    pub struct Snapshot {
        /// The file to write; a new temporary one by default
        "filename" => file: Option<String> = None,
        /// Keep the old locations, and add the new ones under this name
        "tag" => tag: Option<String> = None,
        /// Write locations to the file
        "print-debuginfo" => locations: bool = false,
        /// Write the generic form
        "print-op-generic" => generic: bool = false,
        /// Write no aliases
        "print-local-scope" => local_scope: bool = false,
    }
}

impl Snapshot {
    /// Gives the name of the file.
    fn write(&self, text: &str) -> std::io::Result<String> {
        if let Some(name) = &self.file {
            std::fs::write(name, text)?;
            return Ok(name.clone());
        }
        let (mut file, path) = tempfile::Builder::new().prefix("snapshot-").suffix(".mlir").tempfile()?.keep()?;
        file.write_all(text.as_bytes())?;
        Ok(path.display().to_string())
    }
}

impl Pass for Snapshot {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let mut options = PrintOptions::default();
        options.locations = self.locations;
        options.generic = self.generic;
        options.local_scope = self.local_scope;
        let text = pass.display(root).with(options).to_string();
        let lines = line_of_each_op(pass, root, &text)?;

        let name = self.file.as_deref().unwrap_or_default();
        let written = self.write(&text).map_err(|fault| error!("cannot write the snapshot '{name}': {fault}"))?;
        let file = pass.intern(written);

        let indents: Vec<usize> = text.lines().map(|line| line.len() - line.trim_start().len()).collect();
        for (op, line) in lines {
            let column = indents.get(line as usize - 1).map_or(0, |&indent| indent as u32);
            let mut loc = pass.file_loc(file, line, column);
            if let Some(tag) = &self.tag {
                loc = pass.fused_loc(&[op.loc(pass), pass.name_loc(pass.intern(tag), loc)], None);
            }
            pass.set_loc(op, loc);
        }
        Ok(())
    }
}

/// Where each op of `root` stands in `text`, which it was printed as. Reading the text back tells.
fn line_of_each_op(ir: &Ir, root: Op, text: &str) -> Result<Vec<(Op, u32)>> {
    let mut options = ParseOptions::default();
    options.verify = false;
    let mut scratch = Ir::new(ir);
    let module = scratch.parse_with(text.as_bytes(), &options)?;

    let was_wrapped = module.name(&scratch) != root.name(ir);
    let copies = module.walk(&scratch).skip(usize::from(was_wrapped));
    Ok(root.walk(ir).zip(copies).filter_map(|(op, copy)| Some((op, copy.text_position(&scratch)?.line))).collect())
}
