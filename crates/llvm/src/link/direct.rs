//! Links the usual object, which loads nothing but a note, constants and code, as lld lays it out.
//!
//! There is one input and nothing is undefined, so linking comes down to giving the sections their addresses, resolving
//! the relocations between them, and listing the kernel's symbols for the loader. [`Output`] has the layout of the
//! file.
//!
//! Every function gives `None` for an object that is not usual.

use object::read::elf::{ElfFile64, FileHeader, SectionHeader, Sym};
use object::write::elf::Writer;
use object::{Endianness, LittleEndian as LE, SymbolIndex, elf};

use super::output::{CODE, CONSTANTS, LAST_LOADED, NOTE, Output, PAGE, Section, Symbol};

/// With more, lld's table of GNU hashes would have several buckets or words of its filter.
const MAX_EXPORTS: usize = 5;
const MAX_SECTIONS: usize = 64;

/// The kinds of relocation.
const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
const ABS32: u32 = 6;
const REL32_LO: u32 = 10;
const REL32_HI: u32 = 11;

struct Linker<'a> {
    file: ElfFile64<'a, LE>,
    output: Output<'a>,
    /// For each section of the input, its index in the output.
    places: Vec<Option<usize>>,
}

pub fn link(object: &[u8]) -> Option<Vec<u8>> {
    let file = ElfFile64::<LE>::parse(object).ok()?;
    let header = file.elf_header();
    require(header.e_type(LE) == elf::ET_REL && header.e_machine(LE) == elf::EM_AMDGPU)?;
    let mut linker = Linker { file, output: Output::new(), places: Vec::new() };
    linker.take_sections()?;
    linker.take_symbols()?;

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    linker.output.lay_out(&mut writer);
    linker.relocate()?;
    linker.output.write(&mut writer, header).ok()?;
    Some(bytes)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl<'a> Linker<'a> {
    fn take_sections(&mut self) -> Option<()> {
        let table = *self.file.elf_section_table();
        require(table.len() <= MAX_SECTIONS)?;
        let sections = &mut self.output.sections;
        for header in table.iter() {
            let name = table.section_name(LE, header).ok()?;
            let kind = header.sh_type(LE);
            let flags = header.sh_flags(LE);
            let alignment = header.sh_addralign(LE).max(1);
            require(alignment.is_power_of_two() && alignment <= PAGE && kind != elf::SHT_REL)?;
            let place = if flags & u64::from(elf::SHF_ALLOC) != 0 {
                // The three sections that come from the input have no alignment until they are filled.
                let is_free =
                    |own: &Section<'_>| (own.name, own.kind, own.flags, own.alignment) == (name, kind, flags, 0);
                Some(sections.iter().position(is_free)?)
            } else if kind == elf::SHT_PROGBITS && name != b".note.GNU-stack" {
                sections.push(Section { name, kind, flags, entry_size: header.sh_entsize(LE), ..Section::default() });
                Some(sections.len() - 1)
            } else {
                None
            };
            if let Some(place) = place {
                sections[place].data = header.data(LE, self.file.data()).ok()?.to_vec();
                sections[place].alignment = alignment;
            }
            self.places.push(place);
        }
        require([NOTE, CONSTANTS, CODE].iter().all(|&place| !sections[place].data.is_empty()))
    }

    fn symbol(&self, symbol: &elf::Sym64<LE>) -> Option<Symbol<'a>> {
        let section = match symbol.st_shndx(LE) {
            elf::SHN_ABS => None,
            index => Some((*self.places.get(usize::from(index))?)?),
        };
        let name = self.file.elf_symbol_table().symbol_name(LE, symbol).ok()?;
        Some(Symbol { name, section, original: *symbol })
    }

    fn take_symbols(&mut self) -> Option<()> {
        let symbols = self.file.elf_symbol_table().iter().skip(1).filter(|symbol| symbol.st_type() != elf::STT_SECTION);
        self.output.symbols = symbols.map(|symbol| self.symbol(symbol)).collect::<Option<_>>()?;
        let is_visible = |it: &Symbol<'_>| matches!(it.original.st_visibility(), elf::STV_DEFAULT | elf::STV_PROTECTED);
        require((1..=MAX_EXPORTS).contains(&self.output.exports().count()) && self.output.exports().all(is_visible))
    }

    fn relocate(&mut self) -> Option<()> {
        for header in self.file.elf_section_table().iter() {
            let Some((relocations, _)) = header.rela(LE, self.file.data()).ok()? else { continue };
            let place = (*self.places.get(header.sh_info(LE) as usize)?)?;
            for relocation in relocations {
                self.apply(place, relocation)?;
            }
        }
        Some(())
    }

    /// Fills in one `relocation` in the section at `place`.
    fn apply(&mut self, place: usize, relocation: &elf::Rela64<LE>) -> Option<()> {
        let index = SymbolIndex(relocation.r_sym(LE, false) as usize);
        let symbol = self.symbol(self.file.elf_symbol_table().symbol(index).ok()?)?;
        let offset = relocation.r_offset.get(LE);
        let target = self.output.address_of(&symbol).wrapping_add_signed(relocation.r_addend.get(LE));
        let distance = target.wrapping_sub(self.output.sections[place].address.wrapping_add(offset));

        // What is loaded can only hold distances, and only to what no other object may replace.
        let is_loaded = |section: usize| section <= LAST_LOADED;
        let is_replaceable = !symbol.original.is_local() && symbol.original.st_visibility() == elf::STV_DEFAULT;
        let is_fixed = symbol.section.is_some_and(is_loaded) && !is_replaceable;
        let (value, size) = match relocation.r_type(LE, false) {
            ABS32 if !is_loaded(place) => (target, 4),
            ABS64 if !is_loaded(place) => (target, 8),
            REL32 | REL32_LO if is_fixed => (distance, 4),
            REL32_HI if is_fixed => (distance >> 32, 4),
            REL64 if is_fixed => (distance, 8),
            _ => return None,
        };
        let field = self.output.sections[place].data.get_mut(offset as usize..)?.get_mut(..size)?;
        field.copy_from_slice(&value.to_le_bytes()[..size]);
        Some(())
    }
}
