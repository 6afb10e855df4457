//! Computes the results of a StableHLO program on the CPU, whole or on simulated devices.
//!
//! ```
//! use smalti::eval::{Tensor, evaluate};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! let results = evaluate(&mut ir, module, &[Tensor::new(&[2], &[1f32, 2.0])?])?;
//! assert_eq!(results[0].to_vec::<f32>()?, [2.0, 4.0]);
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_eval::{
    Element, Evaluation, MAX_DEVICES, MAX_ELEMENTS, MAX_STEPS, Number, Parameter, Tensor, check_argument,
    check_argument_count, evaluate, evaluate_with_infeed, parameters,
};
