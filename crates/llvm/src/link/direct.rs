//! Links the usual object, which loads nothing but a note, constants and code, as lld lays it out.
//!
//! Every function gives `None` for an object that is not usual.

use object::read::elf::{ElfFile64, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use super::elf::{
    FILE_HEADER_BYTES, SEGMENT_BYTES, SYMBOL_BYTES, Section, gnu_hash_table, hash_table, record, segment, string_table,
};

const PAGE: u64 = 0x1000;
const SEGMENTS: u64 = 8;
const MAX_EXPORTS: usize = 5;
const MAX_SECTIONS: usize = 64;

/// The sections that are loaded, by their index in the output.
const NOTE: usize = 1;
const DYNAMIC_SYMBOLS: usize = 2;
const GNU_HASH: usize = 3;
const HASH: usize = 4;
const DYNAMIC_NAMES: usize = 5;
const CONSTANTS: usize = 6;
const CODE: usize = 7;
const DYNAMIC: usize = 8;
const PADDING: usize = 9;

/// The kinds of relocation.
const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
const ABS32: u32 = 6;
const REL32_LO: u32 = 10;
const REL32_HI: u32 = 11;

type Symbol = elf::Sym64<LE>;

struct Linker<'a> {
    file: ElfFile64<'a, LE>,
    sections: Vec<Section<'a>>,
    /// For each section of the input, its index in the output.
    places: Vec<Option<usize>>,
}

pub fn link(object: &[u8]) -> Option<Vec<u8>> {
    let file = ElfFile64::<LE>::parse(object).ok()?;
    let header = file.elf_header();
    require(header.e_type(LE) == elf::ET_REL && header.e_machine(LE) == elf::EM_AMDGPU)?;
    let mut linker = Linker { file, sections: loaded_sections(), places: Vec::new() };
    linker.take_sections()?;
    // The tables are made twice: for their sizes, and then with the addresses that those lead to.
    linker.export()?;
    linker.assign_addresses();
    linker.export()?;
    linker.relocate()?;
    linker.add_symbols()?;
    Some(linker.write())
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn loaded_sections<'a>() -> Vec<Section<'a>> {
    let read = elf::SHF_ALLOC;
    let write = elf::SHF_ALLOC | elf::SHF_WRITE;
    vec![
        Section::default(),
        Section::new(".note", elf::SHT_NOTE, read, 0, 0, 0),
        Section { info: 1, ..Section::new(".dynsym", elf::SHT_DYNSYM, read, 8, SYMBOL_BYTES, DYNAMIC_NAMES) },
        Section::new(".gnu.hash", elf::SHT_GNU_HASH, read, 8, 0, DYNAMIC_SYMBOLS),
        Section::new(".hash", elf::SHT_HASH, read, 4, 4, DYNAMIC_SYMBOLS),
        Section::new(".dynstr", elf::SHT_STRTAB, read, 1, 0, 0),
        Section::new(".rodata", elf::SHT_PROGBITS, read, 0, 0, 0),
        Section::new(".text", elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR, 0, 0, 0),
        Section::new(".dynamic", elf::SHT_DYNAMIC, write, 8, 16, DYNAMIC_NAMES),
        Section::new(".relro_padding", elf::SHT_NOBITS, write, 1, 0, 0),
    ]
}

impl<'a> Linker<'a> {
    fn take_sections(&mut self) -> Option<()> {
        let table = *self.file.elf_section_table();
        require(table.len() <= MAX_SECTIONS)?;
        for header in table.iter() {
            let name = table.section_name(LE, header).ok()?;
            let kind = header.sh_type(LE);
            let flags = header.sh_flags(LE);
            let alignment = header.sh_addralign(LE).max(1);
            let entry_size = header.sh_entsize(LE);
            require(alignment.is_power_of_two() && alignment <= PAGE && kind != elf::SHT_REL)?;
            let place = if flags & u64::from(elf::SHF_ALLOC) != 0 {
                let is_free =
                    |own: &Section<'_>| (own.name, own.kind, own.flags, own.alignment) == (name, kind, flags, 0);
                Some(self.sections.iter().position(is_free)?)
            } else if kind == elf::SHT_PROGBITS && name != b".note.GNU-stack" {
                self.sections.push(Section { name, kind, flags, entry_size, ..Section::default() });
                Some(self.sections.len() - 1)
            } else {
                None
            };
            if let Some(place) = place {
                self.sections[place].data = header.data(LE, self.file.data()).ok()?.to_vec();
                self.sections[place].alignment = alignment;
            }
            self.places.push(place);
        }
        require([NOTE, CONSTANTS, CODE].iter().all(|&place| !self.sections[place].data.is_empty()))
    }

    fn assign_addresses(&mut self) {
        let mut offset = FILE_HEADER_BYTES + SEGMENTS * SEGMENT_BYTES;
        let mut address = offset;
        for (index, section) in self.sections[..=PADDING].iter_mut().enumerate().skip(1) {
            // A segment starts on a page of its own in memory, but shares one in the file.
            if matches!(index, CODE | DYNAMIC) {
                address = address.next_multiple_of(PAGE) + address % PAGE;
            }
            (section.address, section.offset) =
                (address.next_multiple_of(section.alignment), offset.next_multiple_of(section.alignment));
            (address, offset) = (section.address + section.size(), section.offset + section.size());
        }
        self.sections[PADDING].zeros = address.next_multiple_of(PAGE) - address;
    }

    /// The index of a symbol's section in the output, and its address.
    fn resolve(&self, symbol: &Symbol) -> Option<(usize, u64)> {
        match symbol.st_shndx(LE) {
            elf::SHN_ABS => Some((elf::SHN_ABS.into(), symbol.st_value(LE))),
            index => {
                let place = (*self.places.get(usize::from(index))?)?;
                Some((place, self.sections[place].address.wrapping_add(symbol.st_value(LE))))
            }
        }
    }

    /// The symbols that are `chosen`, with their names.
    fn symbols(&self, chosen: impl Fn(&Symbol) -> bool) -> Option<(Vec<&'a Symbol>, Vec<&'a [u8]>)> {
        let table = self.file.elf_symbol_table();
        let named = |symbol: &'a Symbol| Some((symbol, table.symbol_name(LE, symbol).ok()?));
        table.iter().skip(1).filter(|symbol| chosen(symbol)).map(named).collect()
    }

    /// A table of symbols and one of their names.
    fn tables(&self, symbols: &[&Symbol], names: &[&[u8]]) -> Option<(Vec<u8>, Vec<u8>)> {
        let (strings, starts) = string_table(names.iter().copied());
        let mut table = vec![0; SYMBOL_BYTES as usize];
        for (symbol, name) in symbols.iter().zip(starts) {
            let (section, address) = self.resolve(symbol)?;
            let kind = u16::from_le_bytes([symbol.st_info, symbol.st_other]);
            table.extend(record(&[
                (4, name),
                (2, kind.into()),
                (2, section as u64),
                (8, address),
                (8, symbol.st_size(LE)),
            ]));
        }
        Some((table, strings))
    }

    /// Fills in the sections through which the loader finds the kernel.
    fn export(&mut self) -> Option<()> {
        let (symbols, names) = self.symbols(|symbol| !symbol.is_local())?;
        let is_visible = |symbol: &&Symbol| matches!(symbol.st_visibility(), elf::STV_DEFAULT | elf::STV_PROTECTED);
        require((1..=MAX_EXPORTS).contains(&symbols.len()) && symbols.iter().all(is_visible))?;
        (self.sections[DYNAMIC_SYMBOLS].data, self.sections[DYNAMIC_NAMES].data) = self.tables(&symbols, &names)?;
        (self.sections[GNU_HASH].data, self.sections[HASH].data) = (gnu_hash_table(&names), hash_table(&names));
        let entries = [
            (elf::DT_SYMTAB, self.sections[DYNAMIC_SYMBOLS].address),
            (elf::DT_SYMENT, SYMBOL_BYTES),
            (elf::DT_STRTAB, self.sections[DYNAMIC_NAMES].address),
            (elf::DT_STRSZ, self.sections[DYNAMIC_NAMES].size()),
            (elf::DT_GNU_HASH, self.sections[GNU_HASH].address),
            (elf::DT_HASH, self.sections[HASH].address),
            (elf::DT_NULL, 0),
        ];
        self.sections[DYNAMIC].data = entries.map(|(tag, value)| record(&[(8, tag as u64), (8, value)])).concat();
        Some(())
    }

    fn relocate(&mut self) -> Option<()> {
        for header in self.file.elf_section_table().iter() {
            let Some((relocations, _)) = header.rela(LE, self.file.data()).ok()? else { continue };
            let place = (*self.places.get(header.sh_info(LE) as usize)?)?;
            for relocation in relocations.iter() {
                self.apply(place, relocation)?;
            }
        }
        Some(())
    }

    fn apply(&mut self, place: usize, relocation: &elf::Rela64<LE>) -> Option<()> {
        let symbol = self.file.elf_symbol_table().symbol(SymbolIndex(relocation.r_sym(LE, false) as usize)).ok()?;
        let (home, address) = self.resolve(symbol)?;
        let offset = relocation.r_offset.get(LE);
        let target = address.wrapping_add_signed(relocation.r_addend.get(LE));
        let distance = target.wrapping_sub(self.sections[place].address.wrapping_add(offset));
        // What is loaded can only hold distances, and only to what no other object may replace.
        let is_fixed = home <= PADDING && (symbol.is_local() || symbol.st_visibility() != elf::STV_DEFAULT);
        let bytes = record(&[match relocation.r_type(LE, false) {
            ABS32 if place > PADDING => (4, target),
            ABS64 if place > PADDING => (8, target),
            REL32 | REL32_LO if is_fixed => (4, distance),
            REL32_HI if is_fixed => (4, distance >> 32),
            REL64 if is_fixed => (8, distance),
            _ => return None,
        }]);
        self.sections[place].data.get_mut(offset as usize..)?.get_mut(..bytes.len())?.copy_from_slice(&bytes);
        Some(())
    }

    /// Adds the symbols for disassemblers and profilers.
    fn add_symbols(&mut self) -> Option<()> {
        let (symbols, names) = self.symbols(|symbol| symbol.st_type() != elf::STT_SECTION)?;
        let (table, strings) = self.tables(&symbols, &names)?;
        let info = 1 + symbols.iter().filter(|symbol| symbol.is_local()).count();
        let link = self.sections.len() + 1;
        self.sections.push(Section {
            data: table,
            info,
            ..Section::new(".symtab", elf::SHT_SYMTAB, 0, 8, SYMBOL_BYTES, link)
        });
        self.sections.push(Section { data: strings, ..Section::new(".strtab", elf::SHT_STRTAB, 0, 1, 0, 0) });
        Some(())
    }

    fn segments(&self) -> Vec<u8> {
        let read = elf::PF_R;
        let write = elf::PF_R | elf::PF_W;
        let execute = elf::PF_R | elf::PF_X;
        let of = |index: usize, more: u64, kind: u32, flags: u32, alignment: u64| {
            let section = &self.sections[index];
            segment(kind, flags, (section.offset, section.address), [section.size(), section.size() + more], alignment)
        };
        let constants = &self.sections[CONSTANTS];
        let padding = self.sections[PADDING].zeros;
        let segments: [_; SEGMENTS as usize] = [
            segment(elf::PT_PHDR, read, (FILE_HEADER_BYTES, FILE_HEADER_BYTES), [SEGMENTS * SEGMENT_BYTES; 2], 8),
            segment(elf::PT_LOAD, read, (0, 0), [constants.offset + constants.size(); 2], PAGE),
            of(CODE, 0, elf::PT_LOAD, execute, PAGE),
            of(DYNAMIC, padding, elf::PT_LOAD, write, PAGE),
            of(DYNAMIC, 0, elf::PT_DYNAMIC, write, 8),
            of(DYNAMIC, padding, elf::PT_GNU_RELRO, read, 1),
            segment(elf::PT_GNU_STACK, write, (0, 0), [0; 2], 0),
            of(NOTE, 0, elf::PT_NOTE, read, self.sections[NOTE].alignment),
        ];
        segments.concat()
    }

    fn write(mut self) -> Vec<u8> {
        self.sections.push(Section::new(".shstrtab", elf::SHT_STRTAB, 0, 1, 0, 0));
        let (names, starts) = string_table(self.sections[1..].iter().map(|section| section.name));
        let last = self.sections.len() - 1;
        self.sections[last].data = names;
        let mut bytes = [vec![0; FILE_HEADER_BYTES as usize], self.segments()].concat();
        for section in &mut self.sections[1..] {
            section.offset = (bytes.len() as u64).next_multiple_of(section.alignment);
            bytes.resize(section.offset as usize, 0);
            bytes.extend(&section.data);
        }
        let table = bytes.len().next_multiple_of(8);
        bytes.resize(table, 0);
        bytes.extend(
            self.sections.iter().zip([0].into_iter().chain(starts)).flat_map(|(section, name)| section.header(name)),
        );

        let kind = record(&[(2, elf::ET_DYN.into()), (2, elf::EM_AMDGPU.into()), (4, elf::EV_CURRENT.into()), (8, 0)]);
        let places =
            record(&[(8, FILE_HEADER_BYTES), (8, table as u64), (4, self.file.elf_header().e_flags(LE).into())]);
        let sizes = record(
            &[FILE_HEADER_BYTES, SEGMENT_BYTES, SEGMENTS, 64, last as u64 + 1, last as u64].map(|size| (2, size)),
        );
        bytes[..FILE_HEADER_BYTES as usize]
            .copy_from_slice(&[&self.file.data()[..16], &kind, &places, &sizes].concat());
        bytes
    }
}
