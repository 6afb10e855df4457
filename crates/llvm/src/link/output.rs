//! The layout of a code object, which is that of lld, and writing it with the `object` crate.
//!
//! | Segment | Sections |
//! |---|---|
//! | Read-only | The headers, `.note`, the loader's symbols with their hash tables and names, and `.rodata` |
//! | Executable | `.text` |
//! | Writable | `.dynamic`, and padding to the end of its page |
//! | Not loaded | Line tables and the like, and the symbols for disassemblers and profilers |

use object::read::elf::{FileHeader as _, Sym as _};
use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, SectionIndex, Sym, Writer};
use object::{LittleEndian as LE, U16, U32, U64, elf, pod};

pub const PAGE: u64 = 0x1000;
const SEGMENT_COUNT: usize = 8;
const DYNAMIC_ENTRY_COUNT: usize = 7;
const SYMBOL_BYTES: usize = size_of::<elf::Sym64<LE>>();
/// By so many bits lld shifts a GNU hash for the second bit of its filter.
const FILTER_SHIFT: u32 = 26;

/// The sections that are loaded, by their index.
pub const NOTE: usize = 1;
const DYNAMIC_SYMBOLS: usize = 2;
const GNU_HASH: usize = 3;
const HASH: usize = 4;
const DYNAMIC_NAMES: usize = 5;
pub const CONSTANTS: usize = 6;
pub const CODE: usize = 7;
const DYNAMIC: usize = 8;
const PADDING: usize = 9;
pub const LAST_LOADED: usize = PADDING;

#[derive(Default)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub kind: u32,
    pub flags: u64,
    pub alignment: u64,
    pub entry_size: u64,
    /// Empty for the tables that are made as they are written.
    pub data: Vec<u8>,
    /// [`Output::lay_out`] sets these.
    pub name_id: Option<StringId>,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
}

impl<'a> Section<'a> {
    fn new(name: &'a str, kind: u32, flags: u32, alignment: u64, entry_size: u64) -> Self {
        Self { name: name.as_bytes(), kind, flags: flags.into(), alignment, entry_size, ..Self::default() }
    }

    fn segment(&self, kind: u32, flags: u32, alignment: u64) -> ProgramHeader {
        ProgramHeader {
            p_type: kind,
            p_flags: flags,
            p_offset: self.offset,
            p_vaddr: self.address,
            p_paddr: self.address,
            p_filesz: self.size,
            p_memsz: self.size,
            p_align: alignment,
        }
    }
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// `None` for an absolute one.
    pub section: Option<usize>,
    /// Its entry in the input.
    pub original: elf::Sym64<LE>,
}

pub struct Output<'a> {
    /// From the null section on. The writer adds the tables of symbols and of names.
    pub sections: Vec<Section<'a>>,
    /// Without the null symbol, and the local ones first.
    pub symbols: Vec<Symbol<'a>>,
    symbol_names: Vec<Option<StringId>>,
}

impl<'a> Output<'a> {
    pub fn new() -> Self {
        let read = elf::SHF_ALLOC;
        let write = elf::SHF_ALLOC | elf::SHF_WRITE;
        let sections = vec![
            Section::default(),
            Section::new(".note", elf::SHT_NOTE, read, 0, 0),
            Section::new(".dynsym", elf::SHT_DYNSYM, read, 8, SYMBOL_BYTES as u64),
            Section::new(".gnu.hash", elf::SHT_GNU_HASH, read, 8, 0),
            Section::new(".hash", elf::SHT_HASH, read, 4, 4),
            Section::new(".dynstr", elf::SHT_STRTAB, read, 1, 0),
            Section::new(".rodata", elf::SHT_PROGBITS, read, 0, 0),
            Section::new(".text", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR, 0, 0),
            Section::new(".dynamic", elf::SHT_DYNAMIC, write, 8, 16),
            Section::new(".relro_padding", elf::SHT_NOBITS, write, 1, 0),
        ];
        Self { sections, symbols: Vec::new(), symbol_names: Vec::new() }
    }

    /// The symbols that the loader sees.
    pub fn exports(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.symbols.iter().filter(|symbol| !symbol.original.is_local())
    }

    pub fn address_of(&self, symbol: &Symbol<'_>) -> u64 {
        symbol.section.map_or(0, |index| self.sections[index].address).wrapping_add(symbol.original.st_value(LE))
    }

    /// Reserves room for everything, and so gives each section its offset and its address.
    pub fn lay_out<'w>(&mut self, writer: &mut Writer<'w>)
    where
        'a: 'w,
    {
        // The writer would sort these names. In the order of their symbols, the loaded bytes are those of lld.
        let names = self.exports().flat_map(|symbol| [symbol.name, &[0]].concat());
        self.sections[DYNAMIC_NAMES].data = std::iter::once(0).chain(names).collect();
        let export_count = self.exports().count() as u32;

        writer.reserve_file_header();
        writer.reserve_program_headers(SEGMENT_COUNT as u32);
        writer.reserve_null_section_index();
        let mut address = writer.reserved_len() as u64;
        for (index, section) in self.sections.iter_mut().enumerate().skip(1) {
            writer.reserve_section_index();
            section.name_id = (!section.name.is_empty()).then(|| writer.add_section_name(section.name));
            section.offset = match index {
                DYNAMIC_SYMBOLS => writer.reserve((1 + export_count as usize) * SYMBOL_BYTES, 8),
                GNU_HASH => writer.reserve_gnu_hash(1, 1, export_count),
                HASH => writer.reserve_hash(1 + export_count, 1 + export_count),
                DYNAMIC => writer.reserve_dynamic(DYNAMIC_ENTRY_COUNT),
                _ => writer.reserve(section.data.len(), section.alignment as usize),
            } as u64;
            section.size = match index {
                PADDING => address.next_multiple_of(PAGE) - address,
                _ => writer.reserved_len() as u64 - section.offset,
            };
            // A segment starts on a page of its own in memory, but shares one in the file.
            if matches!(index, CODE | DYNAMIC) {
                address = address.next_multiple_of(PAGE) + address % PAGE;
            }
            if index <= LAST_LOADED {
                section.address = address.next_multiple_of(section.alignment);
                address = section.address + section.size;
            }
        }

        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        for symbol in &self.symbols {
            writer.reserve_symbol_index(None);
            self.symbol_names.push((!symbol.name.is_empty()).then(|| writer.add_string(symbol.name)));
        }
        writer.reserve_symtab();
        writer.reserve_strtab();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
    }

    /// Writes all in the order in which it was reserved. The `input` says which GPU and ABI the code is for.
    pub fn write(&self, writer: &mut Writer<'_>, input: &elf::FileHeader64<LE>) -> object::write::Result<()> {
        writer.write_file_header(&FileHeader {
            os_abi: input.e_ident.os_abi,
            abi_version: input.e_ident.abi_version,
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: input.e_flags(LE),
        })?;
        for segment in self.segments() {
            writer.write_program_header(&segment);
        }

        let exports: Vec<&Symbol<'_>> = self.exports().collect();
        let count = exports.len() as u32;
        for (index, section) in self.sections.iter().enumerate().skip(1) {
            writer.pad_until(section.offset as usize);
            match index {
                DYNAMIC_SYMBOLS => writer.write(pod::bytes_of_slice(&self.dynamic_symbols())),
                GNU_HASH => {
                    let hash = |export: u32| elf::gnu_hash(exports[export as usize].name);
                    writer.write_gnu_hash(1, FILTER_SHIFT, 1, 1, count, hash);
                }
                HASH => {
                    let hash = |symbol: u32| Some(elf::hash(exports[symbol.checked_sub(1)? as usize].name));
                    writer.write_hash(1 + count, 1 + count, hash);
                }
                DYNAMIC => {
                    for (tag, value) in self.dynamic_entries() {
                        writer.write_dynamic(tag, value)?;
                    }
                }
                _ => writer.write(&section.data),
            }
        }

        self.write_symbols(writer);
        writer.write_strtab();
        writer.write_shstrtab();
        self.write_section_headers(writer);
        Ok(())
    }

    fn segments(&self) -> [ProgramHeader; SEGMENT_COUNT] {
        let read = elf::PF_R;
        let write = elf::PF_R | elf::PF_W;
        let span = |start: u64, size: u64| Section { offset: start, address: start, size, ..Section::default() };
        let headers_start = size_of::<elf::FileHeader64<LE>>() as u64;
        let headers_size = (SEGMENT_COUNT * size_of::<elf::ProgramHeader64<LE>>()) as u64;
        let [note, constants, code, dynamic, padding] =
            [NOTE, CONSTANTS, CODE, DYNAMIC, PADDING].map(|index| &self.sections[index]);
        let padded = |segment: ProgramHeader| ProgramHeader { p_memsz: dynamic.size + padding.size, ..segment };
        [
            span(headers_start, headers_size).segment(elf::PT_PHDR, read, 8),
            span(0, constants.offset + constants.size).segment(elf::PT_LOAD, read, PAGE),
            code.segment(elf::PT_LOAD, read | elf::PF_X, PAGE),
            padded(dynamic.segment(elf::PT_LOAD, write, PAGE)),
            dynamic.segment(elf::PT_DYNAMIC, write, 8),
            padded(dynamic.segment(elf::PT_GNU_RELRO, read, 1)),
            span(0, 0).segment(elf::PT_GNU_STACK, write, 0),
            note.segment(elf::PT_NOTE, read, note.alignment),
        ]
    }

    fn dynamic_symbols(&self) -> Vec<elf::Sym64<LE>> {
        let mut table = vec![elf::Sym64::default()];
        let mut name_offset = 1;
        for symbol in self.exports() {
            table.push(elf::Sym64 {
                st_name: U32::new(LE, name_offset),
                st_shndx: U16::new(LE, symbol.section.map_or(elf::SHN_ABS, |index| index as u16)),
                st_value: U64::new(LE, self.address_of(symbol)),
                ..symbol.original
            });
            name_offset += symbol.name.len() as u32 + 1;
        }
        table
    }

    /// What tells the loader where the symbols are: each tag with its value.
    fn dynamic_entries(&self) -> [(i64, u64); DYNAMIC_ENTRY_COUNT] {
        [
            (elf::DT_SYMTAB, self.sections[DYNAMIC_SYMBOLS].address),
            (elf::DT_SYMENT, SYMBOL_BYTES as u64),
            (elf::DT_STRTAB, self.sections[DYNAMIC_NAMES].address),
            (elf::DT_STRSZ, self.sections[DYNAMIC_NAMES].size),
            (elf::DT_GNU_HASH, self.sections[GNU_HASH].address),
            (elf::DT_HASH, self.sections[HASH].address),
            (elf::DT_NULL, 0),
        ]
    }

    fn write_symbols(&self, writer: &mut Writer<'_>) {
        writer.write_null_symbol();
        for (symbol, &name) in self.symbols.iter().zip(&self.symbol_names) {
            writer.write_symbol(&Sym {
                name,
                section: symbol.section.map(|index| SectionIndex(index as u32)),
                st_info: symbol.original.st_info,
                st_other: symbol.original.st_other,
                // This counts only without a section.
                st_shndx: elf::SHN_ABS,
                st_value: self.address_of(symbol),
                st_size: symbol.original.st_size(LE),
            });
        }
    }

    fn write_section_headers(&self, writer: &mut Writer<'_>) {
        writer.write_null_section_header();
        for (index, section) in self.sections.iter().enumerate().skip(1) {
            let link = match index {
                DYNAMIC_SYMBOLS | DYNAMIC => DYNAMIC_NAMES,
                GNU_HASH | HASH => DYNAMIC_SYMBOLS,
                _ => 0,
            };
            writer.write_section_header(&SectionHeader {
                name: section.name_id,
                sh_type: section.kind,
                sh_flags: section.flags,
                sh_addr: section.address,
                sh_offset: section.offset,
                sh_size: section.size,
                sh_link: link as u32,
                // A table of symbols counts its local ones here, the null symbol among them.
                sh_info: u32::from(index == DYNAMIC_SYMBOLS),
                sh_addralign: section.alignment,
                sh_entsize: section.entry_size,
            });
        }
        let local_count = 1 + self.symbols.len() - self.exports().count();
        writer.write_symtab_section_header(local_count as u32);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}
