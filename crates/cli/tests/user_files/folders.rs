//! A folder in place of a file.

use crate::{Folder, PROGRAM, SCALE};

#[test]
fn a_dump_of_xla_names_its_programs() {
    let folder = Folder::new();
    folder.write("dump/module_0002.jit_step.before_optimizations.txt", "HloModule jit_step");
    folder.refuses("smalti shard dump", "dump is a folder, and has no .mlir or .mlirbc file");
    folder.refuses("smalti shard dump", "JAX_DUMP_IR_TO");

    folder.write("dump/shardy/module_0002.jit_step/00.input_module.mlir", PROGRAM);
    folder.write("dump/module_0002.jit_step/module.mlir", PROGRAM);
    folder.refuses("smalti shard dump", "dump is a folder: give the file dump/module_0002.jit_step/module.mlir\n");

    folder.write("dump/module_0000.jit_add/module.mlir", "module {}");
    let largest_first = "\n  dump/module_0002.jit_step/module.mlir\n  dump/module_0000.jit_add/module.mlir\n";
    folder.refuses("smalti opt dump/", largest_first);
}

#[test]
fn a_cache_of_triton_names_the_stage_that_the_command_takes() {
    let folder = Folder::new();
    for extension in ["ttir", "ttgir", "llir", "amdgcn", "hsaco", "json"] {
        folder.write(&format!("cache/HASH/scale.{extension}"), SCALE);
    }
    folder.refuses("smalti compile cache --arch gfx942", "give the file cache/HASH/scale.ttir");
    folder.refuses("smalti run cache/HASH --arch gfx942 --launch l.json", "give the file cache/HASH/scale.ttir");
    folder.refuses("smalti asm cache --arch gfx942 -o k.o", "give the file cache/HASH/scale.amdgcn");
}
