//! How the inherent attributes of an op are stored, from version 5 on.

use smallvec::{SmallVec, smallvec};
use smalti_ir::def::{AttrSlot, Dialect, OpDef};
use smalti_ir::{Attr, Context, Result, Type, ensure, error};

use crate::format::since;
use crate::write::Output;
use crate::{Cursor, Decoder};

/// The attribute that modules and functions gained in version 1 of their dialects.
const APPENDED: &str = "dlti";

/// The version of `dialect` that its definitions describe.
pub(crate) fn dialect_version(dialect: &Dialect) -> u64 {
    dialect.ops.iter().any(|op| op.slot(APPENDED).is_some()).into()
}

/// Properties are stored in this order, and then by name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Attributes,
    Numbers,
    Sizes,
    Appended,
}

/// The names that segment sizes had when version 5 fixed their place.
pub(crate) fn segment_slots(def: &OpDef) -> impl Iterator<Item = (usize, &'static str, usize)> {
    let operands = def.operand_segments.map(|slot| (slot.into(), "operand_segment_sizes", def.operands.len()));
    operands.into_iter().chain(def.result_segments.map(|slot| (slot.into(), "result_segment_sizes", def.results.len())))
}

/// How one property is stored.
#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Required,
    Optional,
    /// This many segment sizes, as numbers.
    Sizes(usize),
    /// An integer of this type, as a number.
    Number(Type),
}

/// The slots of an op's properties, in the order of the file.
pub(crate) struct Layout(SmallVec<[(usize, Storage); 4]>);

impl Layout {
    /// The layout for a version of the format, and one of the op's dialect.
    pub fn new(def: &OpDef, version: u64, dialect_version: u64) -> Self {
        let is_native = version >= since::NATIVE_SEGMENT_SIZES;
        let field = |(slot, attr): (usize, &AttrSlot)| match segment_slots(def).find(|segments| segments.0 == slot) {
            Some((_, name, count)) if is_native => ((Group::Sizes, name), slot, Storage::Sizes(count)),
            Some((_, name, _)) => ((Group::Attributes, name), slot, Storage::Required),
            None if def.note("native") == Some(attr.name) => {
                ((Group::Numbers, attr.name), slot, Storage::Number(crate::codec::int_type(attr.rule.form)))
            }
            None if attr.name == APPENDED => ((Group::Appended, attr.name), slot, Storage::Optional),
            None if attr.optional || attr.default.is_some() => {
                ((Group::Attributes, attr.name), slot, Storage::Optional)
            }
            None => ((Group::Attributes, attr.name), slot, Storage::Required),
        };
        let mut fields: SmallVec<[_; 8]> = def.attrs.iter().enumerate().map(field).collect();
        fields.retain(|((group, _), ..)| dialect_version > 0 || *group != Group::Appended);
        fields.sort_by_key(|field| field.0);
        Self(fields.into_iter().map(|(_, slot, storage)| (slot, storage)).collect())
    }

    /// Whether it has a place for each of `properties` that is present.
    fn covers(&self, properties: &[Option<Attr>]) -> bool {
        self.0.len() == properties.len()
            || self.0.iter().filter(|field| properties[field.0].is_some()).count()
                == properties.iter().flatten().count()
    }

    pub fn read(&self, decoder: &mut Decoder<'_, '_>, properties: &mut [Option<Attr>]) -> Result<()> {
        for &(slot, storage) in &self.0 {
            properties[slot] = match storage {
                Storage::Required => Some(decoder.attr()?),
                Storage::Optional => decoder.optional_attr()?,
                Storage::Number(ty) => Some(decoder.cx().int(ty, decoder.varint()?)?),
                Storage::Sizes(count) => Some(decoder.cx().int_array(Type::I32, &read_sizes(decoder, count)?)),
            };
        }
        Ok(())
    }

    /// The attributes that [`write`](Self::write) refers to, in order.
    pub fn references(&self, properties: &[Option<Attr>]) -> impl Iterator<Item = Attr> {
        self.0
            .iter()
            .filter(|field| matches!(field.1, Storage::Required | Storage::Optional))
            .filter_map(|field| properties[field.0])
    }

    pub fn write(
        &self,
        cx: &Context,
        properties: &[Option<Attr>],
        number: impl Fn(Attr) -> u64,
        out: &mut Output,
    ) -> Result<()> {
        ensure!(self.covers(properties), "older readers do not know '{APPENDED}'");
        for &(slot, storage) in &self.0 {
            let value = properties[slot];
            let missing = || error!("a required attribute is missing");
            match storage {
                Storage::Required => out.varint(number(value.ok_or_else(missing)?)),
                Storage::Optional => out.flagged(value.map_or(0, &number), value.is_some()),
                Storage::Number(_) => out.varint(value.and_then(|value| value.as_int(cx)).unwrap_or(0) as u64),
                Storage::Sizes(_) => {
                    write_sizes(value.and_then(|sizes| sizes.as_int_array(cx, Type::I32)).ok_or_else(missing)?, out)
                }
            }
        }
        Ok(())
    }
}

/// The most bits that an index takes in the sparse form.
const MOST_INDEX_BITS: u64 = 8;

/// Sizes are listed in full, or, if most are zero, as the others with their indices in their low bits.
fn read_sizes(cursor: &mut Cursor<'_>, count: usize) -> Result<SmallVec<[i64; 8]>> {
    let mut sizes = smallvec![0; count];
    let (stored, is_sparse) = cursor.flagged()?;
    let index_bits = if is_sparse && stored > 0 { cursor.varint()? } else { 0 };
    ensure!(stored <= count as u64 && index_bits <= MOST_INDEX_BITS, "the op has only {count} segment sizes");
    for position in 0..stored {
        let packed = cursor.varint()?;
        let index = if is_sparse { packed & ((1 << index_bits) - 1) } else { position };
        let size = sizes.get_mut(index as usize).ok_or_else(|| error!("the op has no segment {index}"))?;
        *size = i32::try_from(packed >> index_bits).map_err(|_| error!("a segment size is too large"))?.into();
    }
    Ok(sizes)
}

fn write_sizes(sizes: &[i64], out: &mut Output) {
    let nonzero = (0u64..).zip(sizes).filter(|&(_, &size)| size != 0);
    let count = nonzero.clone().count();
    let last = nonzero.clone().last();
    if count > sizes.len() / 2 {
        out.flagged(sizes.len() as u64, false);
        return sizes.iter().for_each(|&size| out.varint(size as u64));
    }
    out.flagged(count as u64, true);
    if let Some((last_index, _)) = last {
        let index_bits = u64::BITS - last_index.leading_zeros();
        out.varint(index_bits.into());
        for (index, &size) in nonzero {
            out.varint((size as u64) << index_bits | index);
        }
    }
}
