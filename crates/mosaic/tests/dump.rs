//! The dump variables, and where dumps go.

use smalti_ir::{Context, Ir, Op};
use smalti_mosaic::DumpOptions;
use smalti_passes::Observer;

fn options(text: &str, variables: &[(&str, &str)]) -> (Ir, Op, DumpOptions) {
    let mut ir = Ir::new(&Context::new());
    ir.allow_unregistered_dialects(true);
    let module = ir.parse(text).unwrap();
    let variable = |name: &str| variables.iter().find(|entry| entry.0 == name).map(|entry| entry.1.into());
    let options = DumpOptions::from_variables(&mut ir, module, variable);
    (ir, module, options)
}

#[test]
fn a_variable_counts_whatever_its_value() {
    let (.., dump) = options("module {}", &[("MOSAIC_GPU_DUMP_SASS_CTRL", "0")]);
    assert!(dump.sass && dump.sass_ctrl && !dump.ptx && dump.pass_observer().is_none());
    assert!(dump.module_basename.starts_with("mosaic_gpu_module_"));
}

#[test]
fn a_target_turns_on_everything() {
    let (.., dump) = options("module {}", &[("MOSAIC_GPU_DUMP_TO", "sponge"), ("TEST_UNDECLARED_OUTPUTS_DIR", "out")]);
    assert!(dump.constraint_system && dump.mlir_passes && dump.ptx && dump.ptxas && dump.resources && dump.sass_ctrl);
    assert_eq!(dump.dump_path.to_str(), Some("out"));
    assert_eq!(options("module {}", &[("MOSAIC_GPU_DUMP_TO", "-")]).2.dump_path.to_str(), Some(""));
}

#[test]
fn the_base_name_is_kept_in_the_module() {
    let (mut ir, module, first) = options("module @kernel {}", &[]);
    assert!(first.module_basename.starts_with("kernel_"));
    assert_eq!(DumpOptions::from_variables(&mut ir, module, |_| None), first);
}

#[test]
fn a_name_cannot_lead_out_of_the_folder() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("dumps");
    let (ir, module, dump) = options(r#"module @"../outside" {}"#, &[("MOSAIC_GPU_DUMP_TO", folder.to_str().unwrap())]);
    dump.pass_observer().unwrap().after(&smalti_mosaic::SERDE, &ir, module).unwrap();
    assert_eq!([parent.path(), &folder].map(|path| path.read_dir().unwrap().count()), [1, 1]);
}
