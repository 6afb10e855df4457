//! From an address in machine code to the kernel's source, by DWARF. This is only read for an error or a profile.

use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian};
use addr2line::{Context, Location};
use object::{Object, ObjectSection};
use smalti_ir::Position;

use super::File;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

pub struct Lines {
    file: Vec<u8>,
}

impl Lines {
    pub fn new(file: &[u8]) -> Self {
        Self { file: file.to_vec() }
    }

    /// The places that `address` stands for: in the kernel, and then in what was inlined there.
    pub fn positions(&self, address: u64) -> Vec<Position> {
        self.context().and_then(|context| look_up(&context, address)).unwrap_or_default()
    }

    /// The place in the kernel of each of `addresses`.
    pub fn outermost(&self, addresses: impl Iterator<Item = u64>) -> Vec<Option<Position>> {
        let context = self.context();
        addresses.map(|address| look_up(context.as_ref()?, address)?.into_iter().next()).collect()
    }

    fn context(&self) -> Option<Context<Bytes<'_>>> {
        let file = File::parse(&self.file[..]).ok()?;
        let dwarf = Dwarf::load(|id| {
            let bytes = file.section_by_name(id.name()).and_then(|section| section.data().ok());
            Ok::<_, gimli::Error>(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
        });
        Context::from_dwarf(dwarf.ok()?).ok()
    }
}

fn look_up(context: &Context<Bytes<'_>>, address: u64) -> Option<Vec<Position>> {
    // What the compiler has merged or added has line 0. The code before it is the best guess.
    let mut nearby = (0..=address).rev().step_by(4).take(64);
    nearby.find_map(|address| {
        let mut frames = context.find_frames(address).skip_all_loads().ok()?;
        let mut positions = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            positions.extend(frame.location.and_then(position));
        }
        positions.reverse();
        (!positions.is_empty()).then_some(positions)
    })
}

fn position(location: Location<'_>) -> Option<Position> {
    let file = location.file?;
    Some(Position {
        file: file.strip_prefix("./").unwrap_or(file).to_owned(),
        line: location.line.filter(|&line| line > 0)?,
        column: location.column.unwrap_or(1).max(1),
    })
}
