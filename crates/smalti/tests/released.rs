//! What a release wrote stays readable. In each folder of `tests/released`, every `NAME.*.mlirbc` must hold the program
//! of `NAME.mlir`. Those files are never rewritten.

use std::fs;
use std::path::{Path, PathBuf};

use smalti::ir::ParseOptions;
use smalti::{Ir, mosaic_gpu};

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn program(path: &Path) -> String {
    let mut ir = Ir::new(&smalti::context());
    ir.allow_unregistered_dialects(true);
    let module = smalti::read(&mut ir, &fs::read(path).unwrap(), &ParseOptions::file(&path.display().to_string()));
    let module = module.unwrap();
    if module.attr(&ir, "stable_mosaic_gpu.version").is_some() {
        mosaic_gpu::deserialize(&mut ir, module).unwrap();
    }
    ir.display(module).to_string()
}

#[test]
fn every_binary_file_holds_the_program_of_its_text() {
    let releases = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released"));
    let binaries = releases.flat_map(|release| entries(&release)).filter(|path| path.extension().unwrap() == "mlirbc");
    let compared = binaries.inspect(|binary| {
        let name = binary.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
        assert_eq!(program(binary), program(&binary.with_file_name(format!("{name}.mlir"))), "{}", binary.display());
    });
    assert!(compared.count() >= 12);
}
