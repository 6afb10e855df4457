//! A code object, read as the HSA runtime reads it: by its segments, dynamic symbols, relocations and notes.

mod descriptor;
mod lines;
mod metadata;

use std::ops::Range;

pub use descriptor::{Descriptor, UserSgpr};
pub use lines::Lines;
pub use metadata::{ArgumentInfo, KernelInfo};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{
    LittleEndian, Object as _, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, elf,
};
use smalti_ir::{Error, Result, bail, ensure, error};

use super::IMAGE;
use crate::arch::Arch;

const MAX_IMAGE_BYTES: u64 = 1 << 28;

/// The kind of note that holds the metadata.
const METADATA_NOTE: u32 = 32;

type File<'a> = ElfFile64<'a, LittleEndian>;

/// An object with one of its kernels chosen. Addresses count from the start of the image.
pub struct Object {
    pub arch: Arch,
    /// The segments as they lie in memory, relocated.
    pub image: Vec<u8>,
    pub text_range: Range<u64>,
    pub kernel_range: Range<u64>,
    other_kernels: Vec<Range<u64>>,
    pub info: KernelInfo,
    pub descriptor: Descriptor,
}

fn damaged(cause: object::Error) -> Error {
    error!("the code object is damaged: {cause}")
}

impl Object {
    pub fn load(bytes: &[u8], kernel: Option<&str>) -> Result<Self> {
        let file = File::parse(bytes).map_err(|cause| error!("this is no code object: {cause}"))?;
        let header = file.elf_header();
        ensure!(header.e_machine(LittleEndian) == elf::EM_AMDGPU, "this ELF file is not for an AMD GPU");
        if header.e_type(LittleEndian) == elf::ET_REL {
            bail!("the code object has not been linked, so no runtime would load it");
        }
        let arch = Arch::of_machine(header.e_flags(LittleEndian) & 0xFF)?;
        let mut image = load_segments(&file)?;
        relocate(&file, &mut image)?;

        let mut kernels = metadata::kernels(metadata_note(&file)?)?;
        let info = kernels.swap_remove(choose(&kernels, kernel)?);
        let descriptor = Descriptor::read(&image, symbol(&file, &info.symbol)?.start, arch)?;
        let text = file.section_by_name(".text").ok_or_else(|| error!("the code object has no .text"))?;
        let text_range = text.address()..text.address().saturating_add(text.size());
        ensure!(text_range.end <= image.len() as u64, "the code object is damaged: no segment holds its code");
        let code_of = |info: &KernelInfo| symbol(&file, info.symbol.trim_end_matches(".kd")).unwrap_or_default();
        let other_kernels = kernels.iter().map(code_of).collect();
        Ok(Self { arch, image, text_range, kernel_range: code_of(&info), other_kernels, info, descriptor })
    }

    pub fn text(&self) -> &[u8] {
        &self.image[self.text_range.start as usize..self.text_range.end as usize]
    }

    pub fn is_in_other_kernel(&self, address: u64) -> bool {
        self.other_kernels.iter().any(|range| range.contains(&address))
    }
}

fn choose(kernels: &[KernelInfo], wanted: Option<&str>) -> Result<usize> {
    let names = kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
    match (kernels.len(), wanted) {
        (0, _) => bail!("the code object has no kernel"),
        (1, _) => Ok(0),
        (_, None) => bail!("the launch must name one of the kernels {names}"),
        (_, Some(wanted)) => {
            let index = kernels.iter().position(|kernel| kernel.name == wanted);
            index.ok_or_else(|| error!("there is no kernel {wanted}, only {names}"))
        }
    }
}

fn load_segments(file: &File<'_>) -> Result<Vec<u8>> {
    let mut image = Vec::new();
    for segment in file.elf_program_headers().iter().filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD) {
        let start = segment.p_vaddr(LittleEndian);
        let end = start.saturating_add(segment.p_memsz(LittleEndian).max(segment.p_filesz(LittleEndian)));
        ensure!(end <= MAX_IMAGE_BYTES, "the segments take more than {MAX_IMAGE_BYTES} bytes");
        let contents = segment.data(LittleEndian, file.data());
        let contents = contents.map_err(|()| error!("the code object is damaged: a segment lies outside the file"))?;
        image.resize(image.len().max(end as usize), 0);
        image[start as usize..][..contents.len()].copy_from_slice(contents);
    }
    Ok(image)
}

fn relocate(file: &File<'_>, image: &mut [u8]) -> Result<()> {
    const ABS32_LO: u32 = 1;
    const ABS32_HI: u32 = 2;
    const ABS64: u32 = 3;
    const RELATIVE64: u32 = 13;

    for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let mut value = IMAGE.wrapping_add_signed(relocation.addend());
        if let (RelocationTarget::Symbol(index), Some(table)) = (relocation.target(), file.dynamic_symbol_table()) {
            let symbol = table.symbol_by_index(index).map_err(damaged)?;
            ensure!(
                !symbol.is_undefined(),
                "the code object needs {}, which it does not define",
                symbol.name().map_err(damaged)?
            );
            value = value.wrapping_add(symbol.address());
        }
        let value = value.to_le_bytes();
        let bytes = match relocation.flags() {
            RelocationFlags::Elf { r_type: ABS32_LO } => &value[..4],
            RelocationFlags::Elf { r_type: ABS32_HI } => &value[4..],
            RelocationFlags::Elf { r_type: ABS64 | RELATIVE64 } => &value[..],
            other => bail!("the simulator does not have the relocation {other:?}"),
        };
        let place = image.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
        place
            .ok_or_else(|| error!("the code object is damaged: a relocation lies in no segment"))?
            .copy_from_slice(bytes);
    }
    Ok(())
}

fn metadata_note<'a>(file: &File<'a>) -> Result<&'a [u8]> {
    for segment in file.elf_program_headers() {
        for note in segment.notes(LittleEndian, file.data()).map_err(damaged)?.into_iter().flatten() {
            let note = note.map_err(damaged)?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA_NOTE {
                return Ok(note.desc());
            }
        }
    }
    bail!("the code object has no metadata, which says what arguments a kernel takes")
}

fn symbol(file: &File<'_>, name: &str) -> Result<Range<u64>> {
    let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name) && !symbol.is_undefined());
    let symbol = symbol.ok_or_else(|| error!("the code object does not export {name}"))?;
    Ok(symbol.address()..symbol.address().saturating_add(symbol.size()))
}
