//! Writing the records and tables of a 64-bit little-endian ELF file.

use object::elf;

pub const FILE_HEADER_BYTES: u64 = 64;
pub const SEGMENT_BYTES: u64 = 56;
pub const SYMBOL_BYTES: u64 = 24;

/// The bytes of fields, each a size and a value.
pub fn record(fields: &[(usize, u64)]) -> Vec<u8> {
    fields.iter().flat_map(|&(size, value)| value.to_le_bytes().into_iter().take(size)).collect()
}

fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[derive(Clone, Default)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub kind: u32,
    pub flags: u64,
    pub data: Vec<u8>,
    pub alignment: u64,
    pub entry_size: u64,
    pub link: usize,
    pub info: usize,
    pub address: u64,
    pub offset: u64,
    /// The size in memory, where that is not the size of `data`.
    pub zeros: u64,
}

impl<'a> Section<'a> {
    pub fn new(name: &'a str, kind: u32, flags: u32, alignment: u64, entry_size: u64, link: usize) -> Self {
        Self { name: name.as_bytes(), kind, flags: flags.into(), alignment, entry_size, link, ..Self::default() }
    }

    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.zeros
    }

    pub fn header(&self, name: u64) -> Vec<u8> {
        let start = record(&[(4, name), (4, self.kind.into()), (8, self.flags), (8, self.address), (8, self.offset)]);
        let links = record(&[(8, self.size()), (4, self.link as u64), (4, self.info as u64)]);
        [start, links, record(&[(8, self.alignment), (8, self.entry_size)])].concat()
    }
}

/// A program header. Its start and its sizes are each in the file, and then in memory.
pub fn segment(kind: u32, flags: u32, (offset, address): (u64, u64), sizes: [u64; 2], alignment: u64) -> Vec<u8> {
    let place = record(&[(4, kind.into()), (4, flags.into()), (8, offset), (8, address), (8, address)]);
    [place, record(&[(8, sizes[0]), (8, sizes[1]), (8, alignment)])].concat()
}

/// A table of `names`, and where each starts in it.
pub fn string_table<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> (Vec<u8>, Vec<u64>) {
    let mut table = vec![0];
    let mut starts = Vec::new();
    for name in names {
        starts.push(table.len() as u64);
        table.extend(name.iter().chain(&[0]));
    }
    (table, starts)
}

/// The System V hash table of the symbols with these names, which follow the null symbol.
pub fn hash_table(names: &[&[u8]]) -> Vec<u8> {
    let count = names.len() as u32 + 1;
    let mut buckets = vec![0; count as usize];
    let mut chains = vec![0];
    for (index, name) in (1..).zip(names) {
        chains.push(std::mem::replace(&mut buckets[(elf::hash(name) % count) as usize], index));
    }
    words([count, count].into_iter().chain(buckets).chain(chains))
}

/// The GNU hash table of so few symbols that it has one bucket and one word of its filter.
pub fn gnu_hash_table(names: &[&[u8]]) -> Vec<u8> {
    const SHIFT: u32 = 26;
    let hashes = names.iter().map(|name| elf::gnu_hash(name));
    let filter = hashes.clone().fold(0u64, |filter, hash| filter | 1 << (hash % 64) | 1 << ((hash >> SHIFT) % 64));
    let chain = (1..).zip(hashes).map(|(count, hash)| hash & !1 | u32::from(count == names.len()));
    words([1, 1, 1, SHIFT, filter as u32, (filter >> 32) as u32, 1].into_iter().chain(chain))
}
