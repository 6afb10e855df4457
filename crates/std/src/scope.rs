//! The text that ops share whose one region runs once.

use smalti_ir::Op;
use smalti_ir::text::{Printer, RegionStyle};

/// Prints ` -> (TYPES) { ... }`. Without results, the arrow and the terminator are left out.
pub(crate) fn print_results_and_body(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    let has_results = !op.results(ir).is_empty();
    if has_results {
        printer.write(" -> (");
        printer.types(op.result_types(ir));
        printer.write(")");
    }
    printer.write(" ");
    printer.region(op.regions(ir)[0], RegionStyle { terminators: has_results, ..RegionStyle::WITH_ARGUMENTS });
    printer.attr_dict(op, &[]);
}
