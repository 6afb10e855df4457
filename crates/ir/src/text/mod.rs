//! MLIR's text, both ways, and what the syntax hooks of a dialect need.

mod aliases;
mod custom_form;
mod display;
mod extents;
mod function;
mod lexer;
mod name_table;
mod names;
mod opaque;
mod parse_builtin;
mod parse_dialect;
mod parse_file;
mod parse_format;
mod parse_op;
mod parse_region;
mod parse_repeated;
mod parse_value;
mod parser;
mod print_builtin;
mod print_dialect;
mod print_format;
mod print_op;
mod print_repeated;
mod print_value;
mod printer;
mod scopes;

pub use display::{DisplayOp, PrintOptions};
#[doc(hidden)]
pub use extents::Extents;
pub use function::Signature;
pub use lexer::Tok;
pub use names::Namer;
pub(crate) use opaque::check_opaque;
pub use parse_file::ParseOptions;
pub use parse_format::ParseArgs;
pub use parse_region::{Argument, LocRef};
pub use parser::{Delimiter, Parser};
pub use print_format::PrintArgs;
pub use print_op::RegionStyle;
pub use printer::Printer;
pub use scopes::Operand;
