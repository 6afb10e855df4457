//! Outputs that are inputs, other outputs, links, descriptors or protected files.

use crate::{Folder, PROGRAM, SCALE};

#[test]
fn no_command_overwrites_its_input() {
    let folder = Folder::new();
    folder.write("k.s", "s_endpgm\n");
    folder.succeeds("mkdir sub; ln -s m.mlir soft; ln m.mlir hard; ln -s . here");
    for line in [
        "smalti opt m.mlir -o m.mlir",
        "smalti opt m.mlir -o sub/../m.mlir",
        "smalti opt m.mlir -o \"$PWD/here/m.mlir\"",
        "smalti opt m.mlir -o soft",
        "smalti opt soft -o hard",
        "smalti opt -o m.mlir < m.mlir",
        "smalti opt m.mlir >> m.mlir",
        "smalti opt m.mlir --snapshot-op-locations=filename=m.mlir",
        "smalti shard m.mlir --html m.mlir",
        "smalti shard m.mlir --per-device -o m.mlir",
        "smalti compile k.ttir --arch gfx942 --emit ttgir -o k.ttir",
        "smalti asm k.s --arch gfx942 -o k.s",
    ] {
        folder.refuses(line, "would overwrite the input");
    }
    assert_eq!(["m.mlir", "k.ttir", "k.s"].map(|name| folder.text(name)), [PROGRAM, SCALE, "s_endpgm\n"]);
}

#[test]
fn a_name_that_the_command_chooses_does_not_overwrite_an_input() {
    let folder = Folder::new();
    folder.write("scale.gfx950.ttgir", SCALE);
    folder.refuses(
        "smalti compile scale.gfx950.ttgir --arch gfx942,gfx950 --emit ttgir -o .",
        "the output ./scale.gfx950.ttgir would overwrite the input scale.gfx950.ttgir",
    );
    folder.succeeds("test ! -e scale.gfx942.ttgir");

    folder.write("add.mlir", "module @add attributes {mosaic_gpu.arch_major = 9 : i32} {}");
    folder.succeeds("MOSAIC_GPU_DUMP_TO=. smalti opt --cse add.mlir");
    folder.refuses("MOSAIC_GPU_DUMP_TO=. smalti opt --cse add_0.000.cse.mlir", "would overwrite the input");
}

#[test]
fn two_outputs_are_not_one_file() {
    let folder = Folder::new();
    folder.succeeds("ln -s new dangling");
    for line in [
        "smalti shard m.mlir --html new -o new",
        "smalti shard m.mlir --html ./new -o dangling",
        "smalti shard m.mlir --html report > report",
        "smalti opt m.mlir --snapshot-op-locations=filename=new -o new",
        "smalti compile k.ttir --arch gfx942 --emit ttgir --json -o report > report",
        "smalti layout '[]' --shape 2x2 --json --svg report > report",
    ] {
        folder.refuses(line, "are the same file");
    }
    folder.succeeds("test ! -e new && smalti shard m.mlir --html /dev/null -o /dev/null > /dev/null");
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    let folder = Folder::new();
    let module = folder.succeeds("smalti opt m.mlir");
    for output in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log"] {
        folder.write("log", "before\n");
        folder.succeeds(&format!("smalti opt m.mlir -o {output}"));
        assert_eq!(folder.text("log"), format!("before\n{module}"), "{output}");
    }
    folder.succeeds("{ echo before; smalti opt m.mlir -o /dev/stdout; echo after; } > log");
    assert_eq!(folder.text("log"), format!("before\n{module}after\n"));
}

#[test]
fn a_read_only_file_stays() {
    let folder = Folder::new();
    folder.write("kept", "precious");
    folder.refuses("chmod a-w kept; smalti opt m.mlir -o kept", "cannot write kept: Permission denied");
    assert_eq!(folder.text("kept"), "precious");
}

#[test]
fn a_link_is_written_through() {
    let folder = Folder::new();
    folder.succeeds("mkdir sub; ln -s target sub/dangling; ln -s sub/dangling link; ln -s loop loop");
    folder.succeeds("smalti opt m.mlir -o link && test -L link && test -L sub/dangling");
    assert_eq!(folder.text("sub/target"), folder.succeeds("smalti opt m.mlir"));

    folder.refuses("smalti opt m.mlir -o loop", "cannot write loop: Too many levels of symbolic links");
}

#[test]
fn a_name_cannot_control_the_terminal() {
    let folder = Folder::new();
    folder.write("k.ttir", SCALE.replace("@scale", r#"@"red\1B[31m""#));
    folder.write("op.mlir", r#""func.red\1B[31m"() : () -> ()"#);
    folder.write("named.mlir", format!("module @\"red\\1B[31m\" {{\n{PROGRAM}}}"));
    folder.write("red\x1B[31m.bad", "}");
    for (line, status) in [
        ("smalti compile k.ttir --arch gfx942 --emit ttgir -o /dev/null", 0),
        ("smalti opt op.mlir", 1),
        ("smalti opt named.mlir --cse --mlir-print-ir-after-all", 0),
        ("smalti opt *.bad", 1),
    ] {
        let text = folder.run(line, status);
        assert!(text.contains(r"red\u001b[31m") && !text.contains('\x1B'), "{line}\n{text:?}");
    }
}
