//! The assembler. LLVM's C API has none, so the text is compiled as the inline assembly of an empty module.

use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection};
use smalti_ir::{Error, Position, Result, error};

use crate::protocol::FileKind;
use crate::steps::with_module;
use crate::worker::Needs;
use crate::{Target, newer_assembly};

/// Marks where the given text ends in the sections to which the compiler then adds padding and a note of its own.
const END_MARK: &str = "smalti: end of the input";
const MARKED_SECTIONS: [(&str, &str); 2] = [(".note", ".section .note,\"a\",@note"), (".text", ".text")];

/// Assembles AMDGCN text into a relocatable object. A syntax error has its line and column.
pub fn assemble_amdgcn(assembly: &str, arch: &str, features: &str) -> Result<Vec<u8>> {
    assemble_file(assembly, "<assembly>", &Target::new(arch)?.with_features(features)?)
}

/// Like [`assemble_amdgcn`], for text that errors name `name`.
pub fn assemble_file(assembly: &str, name: &str, target: &Target) -> Result<Vec<u8>> {
    if let Some(older) = newer_assembly::downgrade(assembly) {
        // The newer LLVM names the halves of registers on all of RDNA.
        let halves = (target.wave_size() == 32).then_some("+real-true16");
        let features: Vec<&str> = target.features().split_terminator(',').chain(halves).collect();
        return assemble_file(&older, name, &target.clone().with_features(&features.join(","))?);
    }
    let marks = MARKED_SECTIONS.map(|(_, directive)| format!("\n{directive}\n.ascii \"{END_MARK}\"\n"));
    let answer = with_module("", name, Needs::NO_FLAGS, |mut module| {
        module.set_target(&target.machine())?;
        if let Some(version) = code_object_version(assembly) {
            module.set_code_object_version(u32::from(version) * 100)?;
        }
        module.set_assembly([assembly, &marks.concat()].concat())?;
        module.emit(&target.machine(), FileKind::Object)
    });
    let mut object = answer.map_err(|error| rename(&error, assembly, name))?;
    for (section, _) in MARKED_SECTIONS {
        let (field, size) =
            marked_size(&object, section).ok_or_else(|| error!("the assembly must not end with '.end'"))?;
        object[field..field + 8].copy_from_slice(&size.to_le_bytes());
    }
    Ok(object)
}

fn code_object_version(assembly: &str) -> Option<u8> {
    let rest = assembly.lines().find_map(|line| line.trim_start().strip_prefix(".amdhsa_code_object_version"))?;
    rest.split_whitespace().next()?.parse().ok()
}

/// `error` in the user's file. What goes wrong in our marks is due to something that the user left open.
fn rename(error: &Error, assembly: &str, name: &str) -> Error {
    let Some(at) = error.position() else { return error.clone() };
    let last_line = assembly.lines().count().max(1) as u32;
    let (line, column) = if at.line > last_line { (last_line, 1) } else { (at.line, at.column) };
    Error::new(error.message()).at(Position { file: name.to_owned(), line, column })
}

/// Where the size of a section is stored in `object`, and the size that ends it at the mark.
fn marked_size(object: &[u8], name: &str) -> Option<(usize, u64)> {
    const HEADER_BYTES: usize = 64;
    const SIZE_FIELD: usize = 32;
    let file = ElfFile64::<LittleEndian>::parse(object).ok()?;
    file.sections().filter(|section| section.name() == Ok(name)).find_map(|section| {
        let size = section.data().ok()?.windows(END_MARK.len()).rposition(|bytes| bytes == END_MARK.as_bytes())?;
        let headers = file.elf_header().e_shoff(LittleEndian) as usize;
        Some((headers + section.index().0 * HEADER_BYTES + SIZE_FIELD, size as u64))
    })
}
