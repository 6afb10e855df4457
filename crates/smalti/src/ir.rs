//! The core: types, attributes, locations, ops, the verifier and MLIR's text.
//!
//! A [`Context`] owns types and attributes. An [`Ir`] holds ops, which are read through handles such as [`Op`] and changed
//! through the `Ir`.
//!
//! ```
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! let add = module.walk(&ir).find(|op| op.name(&ir) == "stablehlo.add").unwrap();
//! let x = add.operands(&ir)[0];
//! ir.replace(add, &[x])?;
//! ir.verify(module)?;
//! assert!(ir.display(module).to_string().contains("return %arg0"));
//! # Ok::<(), smalti::Error>(())
//! ```

// The program
pub use smalti_ir::{
    Block, Blocks, Builder, Definition, Function, Handle, Ir, Mapping, Op, OpBuilder, OpName, OpState, OpView, Ops,
    Place, PostOrder, PreOrder, Region, SideTable, Subject, Traits, Use, Uses, Value, Verifier,
};

// Types, attributes and locations
pub use smalti_ir::{
    Attr, AttrKind, Blob, Bytes, Context, DYNAMIC, Dense, DenseElement, Dict, FileRange, FloatFormat, IntoName, Loc,
    LocKind, MAX_INTEGER_WIDTH, MultiThreadedExecution, Name, NamedAttr, Replacer, Scalar, Shape, Signedness,
    TensorEncoding, Type, TypeKind, Types, affine, builtin, float,
};

// Errors
pub use smalti_ir::{
    Error, ErrorKind, GpuResource, Position, Result, Shortage, bail, ensure, error, interrupt, limits, printable,
};

// Text, analyses, and what a dialect is made of
pub use smalti_ir::{ParseOptions, PrintOptions, def, dominance, effects, function, interfaces, kinds, symbols, text};

// What only generated code uses
#[doc(hidden)]
pub use smalti_ir::{enum_kind, flag_set, keyword_enum, op_view, param_view, rules};
