//! Shardy: the sdy dialect, the propagation of shardings, and the partitioner.
//!
//! ```
//! use smalti::sdy::Partitioner;
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     r#"sdy.mesh @mesh = <["x"=4]>
//!        func.func @main(%a: tensor<8x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>},
//!                        %b: tensor<64x8xf32>) -> tensor<8x8xf32> {
//!          %c = stablehlo.dot %a, %b : (tensor<8x64xf32>, tensor<64x8xf32>) -> tensor<8x8xf32>
//!          return %c : tensor<8x8xf32>
//!        }"#,
//! )?;
//! let (partitioner, _origins) = Partitioner::new(&mut ir, module)?;
//! partitioner.localize(&mut ir)?;
//!
//! // Each device multiplies a quarter of both matrices, and then the products are added up.
//! let per_device = ir.display(module).to_string();
//! assert!(per_device.contains("tensor<16x8xf32>") && per_device.contains("stablehlo.all_reduce"));
//! # Ok::<(), smalti::Error>(())
//! ```

// The ops and attributes, with their builders
pub use smalti_shardy::dialect::*;

// The shardings of values
pub use smalti_shardy::{
    SHARDING, local_type, mesh_of, result_sharding, set_result_sharding, set_sharding, sharding_of,
};

// Sharding rules
pub use smalti_shardy::{Factor, FactorKind, SHARDING_RULE, has_rule};

// Propagation and partitioning
pub use smalti_shardy::{
    Carrier, Hop, Origin, PASSES, Partitioner, Propagation, Site, Tensor, entry_functions, import_from_xla, propagate,
};
