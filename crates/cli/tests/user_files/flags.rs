//! Flags as people type or paste them.

use crate::Folder;

/// The column `Target` of the table that `smalti compile` prints for `flags`.
fn targets(folder: &Folder, flags: &str) -> Vec<String> {
    let table = folder.succeeds(&format!("smalti compile k.ttir --emit ttgir {flags}"));
    table
        .lines()
        .skip(1)
        .map(|row| row.split("  ").filter(|cell| !cell.is_empty()).nth(1).unwrap().trim().to_owned())
        .collect()
}

#[test]
fn an_architecture_has_many_names() {
    let folder = Folder::new();
    for (name, arch) in [
        ("gfx942:sramecc+:xnack-", "gfx942"),
        ("amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a"),
        ("GFX942", "gfx942"),
        ("MI300X", "gfx942"),
        ("AMD Instinct MI355X", "gfx950"),
        ("Radeon RX 7900 XTX", "gfx1100"),
    ] {
        assert_eq!(targets(&folder, &format!("--arch '{name}' -o /dev/null")), [arch]);
    }
    folder.refuses("smalti compile k.ttir --arch gfx942:fast+", "'fast+' is none of sramecc+");
    folder.refuses("smalti compile k.ttir --arch H100", "Triton's kernels are compiled only for AMD's GPUs");
    folder.refuses("smalti compile k.ttir --arch A100", "the architecture 'A100' is not supported");
}

#[test]
fn lists_may_have_spaces() {
    let found = targets(&Folder::new(), "--arch 'gfx942, gfx950' --num-warps '4, 8'");
    assert_eq!(found, ["gfx942 warps4", "gfx942 warps8", "gfx950 warps4", "gfx950 warps8"]);

    let draw = |shape| Folder::new().succeeds(&format!("smalti layout '[]' --json --shape '{shape}'"));
    assert_eq!([draw("2 x 4"), draw("2, 4")], [draw("2x4"), draw("2x4")]);
}

#[test]
fn assembly_takes_a_target_id_whether_or_not_it_names_the_modes() {
    let folder = Folder::new();
    for target in ["gfx942", "gfx942:sramecc+:xnack-"] {
        folder.write("k.s", format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\ns_endpgm\n"));
        folder.succeeds("smalti asm k.s --arch gfx942:sramecc+:xnack- -o k.o");
    }
    folder.succeeds("smalti asm k.s --arch MI300X --features '+sramecc, -xnack' -o k.o");
    folder.refuses("smalti asm k.s --arch gfx942:sramecc+:xnack+ -o k.o", "k.s:1:");
}
