//! StableHLO's portable artifacts, which other versions of XLA can read.
//!
//! ```
//! use smalti::portable::{self, Version};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! let target: Version = "1.9.0".parse()?;
//! let artifact = portable::serialize(&mut ir, module, target)?;
//! assert_eq!(portable::artifact_version(&artifact), Some(target));
//! let copy = portable::deserialize(&mut ir, &artifact)?;
//! assert!(ir.display(copy).to_string().contains("stablehlo.add"));
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_vhlo::{Version, artifact_version, deserialize, encode, from_vhlo, serialize, to_vhlo, vhlo};
