//! The disassembler, against the assembler.

use object::{Object, ObjectSection};
use smalti_llvm::{assemble_amdgcn, disassemble};

fn code_of(lines: &[&str], arch: &str, features: &str) -> Vec<u8> {
    let object = assemble_amdgcn(&lines.join("\n"), arch, features).unwrap();
    object::File::parse(&*object).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
}

fn texts(code: &[u8], arch: &str) -> Vec<String> {
    disassemble(code, 0, arch).unwrap().into_iter().map(|instruction| instruction.text).collect()
}

#[test]
fn each_instruction_has_its_address_size_and_text() {
    for (arch, mask) in
        [("gfx90a", "vcc"), ("gfx942", "vcc"), ("gfx950", "vcc"), ("gfx1100", "vcc_lo"), ("gfx1201", "vcc_lo")]
    {
        let compare = format!("v_cmp_eq_u32_e32 {mask}, v0, v1");
        let lines = ["v_mov_b32_e32 v0, 0x12345", &compare, "s_branch 65533", "s_endpgm"];
        let code = code_of(&lines, arch, "");
        assert_eq!(texts(&code, arch), lines, "{arch}");

        let instructions = disassemble(&code, 0x1000, arch).unwrap();
        let places: Vec<_> = instructions.iter().map(|it| (it.address, it.size)).collect();
        assert_eq!(places, [(0x1000, 8), (0x1008, 4), (0x100c, 4), (0x1010, 4)], "{arch}");
    }
}

#[test]
fn halves_of_registers_are_named() {
    for arch in ["gfx1100", "gfx1201"] {
        let lines = ["v_add_f16_e32 v0.h, v1.l, v2.h", "v_cvt_f16_f32_e32 v3.l, v4"];
        assert_eq!(texts(&code_of(&lines, arch, "+real-true16"), arch), lines, "{arch}");
    }
}

#[test]
fn decoding_goes_on_after_a_word_that_is_no_instruction() {
    // The last word asks for a literal that is not there.
    let lines = [".long 0xffffffff", "s_endpgm", ".long 0x7e0002ff"];
    assert_eq!(texts(&code_of(&lines, "gfx942", ""), "gfx942"), lines);
}

#[test]
fn bad_input_is_an_error() {
    let failure = |code: &[u8], address, arch| disassemble(code, address, arch).unwrap_err().to_string();
    assert!(failure(&[0; 4], 0, "gfx999").contains("no architecture 'gfx999'"));
    assert!(failure(&[0; 6], 0, "gfx942").contains("6 bytes"));
    assert!(failure(&[0; 8], u64::MAX - 3, "gfx942").contains("do not fit"));
    assert_eq!(disassemble(&[], 0, "gfx942"), Ok(Vec::new()));
}
