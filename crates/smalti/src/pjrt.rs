//! Compiles and runs StableHLO programs with XLA, through a PJRT plugin.
//!
//! A [`Plugin`] is a shared library for one kind of device, and gives a [`Client`] for the devices of this machine. That
//! compiles a module to an [`Executable`], whose arguments and results are [`Array`]s. A [`Job`] joins the devices of
//! several processes, and a [`Topology`] compiles for devices that are absent. [`engine`](crate::engine) is the shorter
//! way, which also works without a plugin.
//!
//! ```
//! use smalti::eval::Tensor;
//! use smalti::pjrt::{Client, Plugin};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! // The variable SMALTI_PJRT names the plugin.
//! if let Some(plugin) = Plugin::from_environment()? {
//!     let double = Client::for_program(&plugin, &ir, module)?.compile(&mut ir, module)?;
//!     let x = double.upload(0, &Tensor::new(&[2], &[1f32, 2.0])?)?;
//!     assert_eq!(double.run(&[&x])?[0].to_tensor()?.to_vec::<f32>()?, [2.0, 4.0]);
//! }
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_pjrt::{
    Array, COORDINATOR_VARIABLE, Client, Device, Executable, Job, KeyValueStore, MemoryUse, PLUGIN_VARIABLE,
    PROCESS_VARIABLE, Piece, Plugin, Setting, Topology,
};
