//! Libraries of shape functions, and the attribute `shape.lib` that names those in use.

use smalti_ir::text::{Parser, Printer, RegionStyle};
use smalti_ir::{NamedAttr, Op, OpState, Result, Traits, Verifier, ensure, error, symbols};

use super::FunctionLibraryOp;

pub fn parse_func(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    p.function(state)
}

pub fn print_func(p: &mut Printer<'_>, op: Op) {
    p.function(op);
}

pub fn parse_library(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    p.optional_visibility(state);
    state.set_attr(p.cx(), "sym_name", p.symbol_name()?);
    p.attr_dict_with_keyword(state)?;
    state.regions.push(p.region(&[])?);
    p.expect_keyword("mapping")?;
    state.set_attr(p.cx(), "mapping", p.dict()?);
    Ok(())
}

pub fn print_library(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    let Some(library) = op.cast::<FunctionLibraryOp>(ir) else { return };
    p.write(" ");
    if let Some(visibility) = library.sym_visibility(ir) {
        write!(p, "{visibility} ");
    }
    p.symbol_name(library.sym_name(ir));
    p.attr_dict_with_keyword(op, &["sym_name", "sym_visibility", "mapping"]);
    p.write(" ");
    p.region(library.body(ir), RegionStyle { empty_block: true, ..RegionStyle::BODY });
    p.write(" mapping ");
    p.attr(library.mapping(ir));
}

pub fn verify_attr(verifier: &Verifier<'_>, op: Op, attr: NamedAttr) -> Result<()> {
    let ir = verifier.ir();
    if attr.name.as_str(ir) != "shape.lib" {
        return Ok(());
    }
    ensure!(op.has(ir, Traits::SYMBOL_TABLE), "only a symbol table may have `shape.lib`");
    let mut mapped = std::collections::HashSet::new();
    for &reference in attr.value.as_array(ir).unwrap_or(std::slice::from_ref(&attr.value)) {
        let library = symbols::lookup_ref(ir, op, reference).and_then(|found| found.cast::<FunctionLibraryOp>(ir));
        let library = library.ok_or_else(|| error!("{} is no library of shape functions", reference.display(ir)))?;
        let mapping = library.get(ir, FunctionLibraryOp::MAPPING).and_then(|mapping| mapping.as_dict(ir));
        for entry in mapping.iter().flat_map(|mapping| mapping.entries(ir)) {
            ensure!(mapped.insert(entry.name), "two libraries have a function for '{}'", entry.name.as_str(ir));
        }
    }
    Ok(())
}
