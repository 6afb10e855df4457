//! Reads a program in a dialect of its own, simplifies it with smalti's passes, and lowers it with its own.
//!
//!     cargo run -p custom-dialect

pub mod demo;
mod lower;

use smalti::passes::{PassManager, Pipeline};
use smalti::{Ir, Registry, Result};

const PROGRAM: &str = "
func.func private @double(%x: tensor<2x6xf32>) -> tensor<2x12xf32> {
  %0 = demo.repeat %x along 1 : tensor<2x6xf32>
  return %0 : tensor<2x12xf32>
}
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x12xf32> {
  %0 = demo.repeat %x along 0 times 1 : tensor<2x3xf32>
  %1 = demo.repeat %0 along 1 : tensor<2x3xf32>
  %2 = call @double(%1) : (tensor<2x6xf32>) -> tensor<2x12xf32>
  return %2 : tensor<2x12xf32>
}";

fn compile(program: &str, passes: &str) -> Result<String> {
    let mut registry = Registry::with_everything();
    registry.add_dialect(&demo::DIALECT);
    registry.add_passes(&[&lower::LOWER]);

    let mut ir = Ir::new(&registry.context()?);
    let module = ir.parse(program)?;
    PassManager::new(Pipeline::parse(registry.passes(), passes)?).run(&mut ir, module)?;
    Ok(ir.display(module).to_string())
}

fn main() -> Result<()> {
    println!("{}", compile(PROGRAM, "inline,canonicalize")?);
    println!("{}", compile(PROGRAM, "inline,canonicalize,demo-lower")?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_passes_work_on_the_dialect() {
        let text = compile(PROGRAM, "inline,canonicalize").unwrap();
        assert_eq!(text.matches("demo.repeat").count(), 1);
        assert!(text.contains("%0 = demo.repeat %arg0 along 1 times 4 : tensor<2x3xf32>"), "{text}");
    }

    #[test]
    fn the_pass_lowers_it() {
        let text = compile(PROGRAM, "inline,canonicalize,demo-lower").unwrap();
        assert!(text.contains("stablehlo.concatenate %arg0, %arg0, %arg0, %arg0, dim = 1"), "{text}");
    }

    #[test]
    fn a_wrong_op_is_refused_with_its_place() {
        let error = compile(&PROGRAM.replace("along 0", "along 2"), "").unwrap_err();
        assert_eq!(error.to_string(), "-:7:8: 'demo.repeat': tensor<2x3xf32> has no axis 2");
    }
}
