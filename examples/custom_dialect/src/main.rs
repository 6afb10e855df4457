//! Reads a program in a dialect of its own, simplifies it with smalti's passes, and lowers it with its own.
//!
//!     cargo run -p custom-dialect

pub mod demo;
mod limit;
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
    registry.add_passes(&[&lower::LOWER, &limit::LIMIT]);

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
    fn a_pipeline_sets_the_option_of_a_pass() {
        assert!(compile(PROGRAM, "inline,canonicalize,demo-limit").is_ok());
        let error = compile(PROGRAM, "inline,canonicalize,demo-limit{most=3}").unwrap_err();
        assert!(error.message().contains("more than 3 copies"), "{error}");
    }

    #[test]
    #[rustfmt::skip]
    fn generated_builders_and_views() -> Result<()> {
        use demo::RepeatOp;
        use smalti::{Attr, Builder, Type, Value, stablehlo};

        let cx = smalti::context();
        let (ir, axis) = (&mut Ir::new(&cx), 0);
        let b = &mut Builder::detached(ir);
        let input = stablehlo::iota(b, cx.tensor(&[5], Type::I32), 0)?;
        let output: Value = demo::repeat(b, input, axis)?;
        let op: RepeatOp = RepeatOp::builder(b, input, axis)
            .with(RepeatOp::COUNT, 3)
            .attr("demo.note", cx.string("discardable"))
            .build()?;
        assert_eq!([output, op.output(ir)].map(|value| value.ty(ir).shape(ir).unwrap()[0]), [10, 15]);

        let any_op = *op;
        let op = any_op.cast::<RepeatOp>(ir).unwrap();
        let (input, count): (Value, i64) = (op.input(ir), op.count(ir));
        op.set(ir, RepeatOp::COUNT, 4);
        let raw: Option<Attr> = op.get(ir, RepeatOp::COUNT);
        assert_eq!((input.ty(ir).rank(ir), count, raw.and_then(|raw| raw.as_int(ir))), (Some(1), 3, Some(4)));

        let is_repeat = demo::OpKind::of(ir, any_op) == Some(demo::OpKind::Repeat);
        assert!(is_repeat);
        Ok(())
    }

    #[test]
    fn a_wrong_op_is_refused_with_its_place() {
        let error = compile(&PROGRAM.replace("along 0", "along 2"), "").unwrap_err();
        assert_eq!(error.to_string(), "-:7:8: 'demo.repeat': tensor<2x3xf32> has no axis 2");
    }
}
