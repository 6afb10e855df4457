//! The mosaic_gpu dialect, the inference of its layouts, and the payloads in which JAX carries its kernels.
//!
//! ```
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     r#"func.func @copy(%from: memref<256xf32>, %to: memref<256xf32>) {
//!          %x = "mosaic_gpu.vector_load"(%from) <{optimized = false}> : (memref<256xf32>) -> vector<256xf32>
//!          "mosaic_gpu.vector_store"(%x, %to) <{optimized = false}> : (vector<256xf32>, memref<256xf32>) -> ()
//!          return
//!        }"#,
//! )?;
//! smalti::mosaic_gpu::infer_layouts(&mut ir, module)?;
//! assert!(ir.display(module).to_string().contains("WGStridedFragLayout<[256], 2>"));
//! # Ok::<(), smalti::Error>(())
//! ```

// The ops, types and attributes, with their builders
pub use smalti_mosaic::dialect::*;

// Layouts
pub use smalti_mosaic::{
    Access, Choice, INFER_LAYOUTS, LayoutReport, Line, Relayout, infer_layouts, layout, layout_report,
};

// Kernels and payloads
pub use smalti_mosaic::{
    DumpOptions, PASSES, SERDE, SERIALIZED_DIALECT, VERSION, architecture, deserialize, is_kernel, kernels, payload,
    serialize, shared_memory_bytes,
};
