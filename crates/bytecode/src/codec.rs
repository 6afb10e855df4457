//! How a dialect describes the binary form of its attributes and types.

use smallvec::SmallVec;
use smalti_ir::def::{AttrSlot, Form, ParamDef};
use smalti_ir::{Attr, Context, Result, Shape, Type, error};

use crate::{Decoder, Encoder};

/// The parameters of a dialect attribute or type.
pub type Params = SmallVec<[Option<Attr>; 10]>;

/// The binary forms of a dialect's attributes and types. Attach it to the dialect with `implements`.
///
/// The writer takes the first encoding that applies, and text if there is none.
pub struct Codec {
    /// The encodings of its attributes.
    pub attrs: &'static [Encoding],
    /// The encodings of its types.
    pub types: &'static [Encoding],
}

/// One binary form: a code, and then the parameters of a definition.
#[derive(Clone, Copy)]
pub struct Encoding {
    code: u64,
    def: fn() -> &'static ParamDef,
    body: Body,
    applies: Option<Applies>,
}

type Applies = fn(&Context, &[Option<Attr>]) -> bool;
type ReadParams = fn(&mut Decoder<'_, '_>) -> Result<Params>;
type WriteParams = fn(&mut Encoder<'_>, &[Option<Attr>]) -> Result<()>;

#[derive(Clone, Copy)]
enum Body {
    Wires(&'static [Wire]),
    Custom(ReadParams, WriteParams),
}

/// How one parameter is stored.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Wire {
    /// As its kind suggests: a boolean as a byte, an integer signed, an enum unsigned, a float as its bits, a string or
    /// a type by its number, a list as its length and items, and anything else as a reference to an attribute.
    /// An optional integer or attribute carries a flag for its presence.
    Natural,
    /// An integer or a boolean, as an unsigned number.
    Unsigned,
    /// An enum, as a signed number.
    Signed,
    /// A reference to the attribute that holds it, whatever its kind. It must be present.
    Reference,
    /// A byte for its presence, and then a reference if it is present.
    ReferenceAfterByte,
    /// A number for its presence, and then a reference if it is present.
    ReferenceAfterNumber,
    /// Not at all. It reads as this value, and the encoding applies only where it has this value.
    Implied(Option<Attr>),
    /// As [`Implied`](Self::Implied), for an enum or an integer.
    ImpliedInt(i64),
}

impl Encoding {
    /// `code`, and then each parameter of `def` in order, as [`Wire::Natural`].
    pub const fn new(code: u64, def: fn() -> &'static ParamDef) -> Self {
        Self { code, def, body: Body::Wires(&[]), applies: None }
    }

    /// Stores the first parameters as `wires` say.
    pub const fn wires(self, wires: &'static [Wire]) -> Self {
        Self { body: Body::Wires(wires), ..self }
    }

    /// Leaves all that follows the code to two functions.
    pub const fn custom(self, read: ReadParams, write: WriteParams) -> Self {
        Self { body: Body::Custom(read, write), ..self }
    }

    /// Is written only for parameters that pass `test`.
    pub const fn only_if(self, test: fn(&Context, &[Option<Attr>]) -> bool) -> Self {
        Self { applies: Some(test), ..self }
    }

    fn applies_to(&self, cx: &Context, def: &ParamDef, params: &[Option<Attr>]) -> bool {
        let wires = if let Body::Wires(wires) = self.body { wires } else { &[] };
        let is_implied = |(wire, &value): (&Wire, &Option<Attr>)| match *wire {
            Wire::Implied(implied) => value == implied,
            Wire::ImpliedInt(implied) => value.and_then(|value| value.as_int(cx)) == Some(implied),
            _ => true,
        };
        (self.def)() == def
            && wires.iter().zip(params).all(is_implied)
            && self.applies.is_none_or(|test| test(cx, params))
    }
}

fn with_slots(wires: &[Wire], def: &ParamDef) -> impl Iterator<Item = (Wire, &'static AttrSlot)> {
    wires.iter().copied().chain(std::iter::repeat(Wire::Natural)).zip(def.params)
}

/// Reads a code and what follows it. A type comes back as a type attribute.
pub(crate) fn read(decoder: &mut Decoder<'_, '_>, encodings: &[Encoding]) -> Result<Attr> {
    let code = decoder.varint()?;
    let encoding = encodings.iter().find(|encoding| encoding.code == code);
    let encoding =
        encoding.ok_or_else(|| error!("the code {code} is unknown; the file may come from a newer version"))?;
    let def = (encoding.def)();
    let mut params = match encoding.body {
        Body::Wires(wires) => with_slots(wires, def).map(|(wire, slot)| wire.read(decoder, slot)).collect(),
        Body::Custom(read, _) => read(decoder),
    }?;
    def.make_attr(decoder.cx(), &mut params)
}

/// Writes a dialect attribute or type, and tells whether it has a binary form.
pub(crate) fn write(encoder: &mut Encoder<'_>, def: &ParamDef, params: &[Option<Attr>]) -> Result<bool> {
    let Some(codec) = def.dialect.interface::<Codec>() else { return Ok(false) };
    let encodings = if def.is_type { codec.types } else { codec.attrs };
    let Some(encoding) = encodings.iter().find(|encoding| encoding.applies_to(encoder.cx(), def, params)) else {
        return Ok(false);
    };
    encoder.varint(encoding.code);
    match encoding.body {
        Body::Wires(wires) => with_slots(wires, def).zip(params).try_for_each(|((wire, slot), &value)| {
            wire.write(encoder, slot, value).ok_or_else(|| error!("'{}' of {def} cannot be written", slot.name))
        }),
        Body::Custom(_, write) => write(encoder, params),
    }?;
    Ok(true)
}

pub(crate) fn int_type(form: Form) -> Type {
    match form {
        Form::Int(ty) => ty,
        Form::Enum(def) => def.storage,
        _ => Type::I64,
    }
}

impl Wire {
    fn read(self, decoder: &mut Decoder<'_, '_>, slot: &AttrSlot) -> Result<Option<Attr>> {
        let cx = decoder.cx();
        let form = slot.rule.form;
        let is_present = match (self, form) {
            (Self::Implied(value), _) => return Ok(value),
            (Self::ImpliedInt(value), _) => return Ok(Some(cx.wrapping_int(int_type(form), value))),
            (Self::Unsigned, _) => return cx.int(int_type(form), decoder.varint()?).map(Some),
            (Self::Signed, _) => return cx.int(int_type(form), decoder.signed()?).map(Some),
            (Self::Natural, _) if !slot.optional => return read_natural(decoder, form).map(Some),
            (Self::Natural, Form::Int(ty)) => {
                let (value, is_present) = decoder.flagged()?;
                return Ok(is_present.then(|| cx.wrapping_int(ty, value as i64)));
            }
            (Self::Natural, _) => return decoder.optional_attr(),
            (Self::Reference, _) => true,
            (Self::ReferenceAfterByte, _) => decoder.byte()? != 0,
            (Self::ReferenceAfterNumber, _) => decoder.varint()? != 0,
        };
        is_present.then(|| decoder.attr()).transpose()
    }

    /// Returns `None` if `value` does not fit the slot.
    fn write(self, encoder: &mut Encoder<'_>, slot: &AttrSlot, value: Option<Attr>) -> Option<()> {
        let int = value.and_then(|value| value.as_int(encoder.cx()));
        match (self, slot.rule.form) {
            (Self::Implied(_) | Self::ImpliedInt(_), _) => {}
            (Self::Unsigned, _) => encoder.varint(int? as u64),
            (Self::Signed, _) => encoder.signed(int?),
            (Self::Natural, form) if !slot.optional => write_natural(encoder, form, value?)?,
            (Self::Natural, Form::Int(_)) => encoder.flagged(int.unwrap_or(0) as u64, int.is_some()),
            (Self::Natural, _) => encoder.optional_attr(value),
            (Self::Reference, _) => encoder.attr(value?),
            (Self::ReferenceAfterByte, _) => {
                encoder.byte(value.is_some().into());
                if let Some(value) = value {
                    encoder.attr(value);
                }
            }
            (Self::ReferenceAfterNumber, _) => encoder.list(value, Encoder::attr),
        }
        Some(())
    }
}

fn read_natural(decoder: &mut Decoder<'_, '_>, form: Form) -> Result<Attr> {
    let cx = decoder.cx();
    Ok(match form {
        Form::Int(Type::I1) => (decoder.byte()? != 0).into(),
        Form::Int(ty) => cx.wrapping_int(ty, decoder.signed()?),
        Form::Enum(def) => cx.int(def.storage, decoder.varint()?)?,
        Form::Float(ty) => decoder.number(ty)?,
        Form::Str | Form::SymbolName => decoder.string()?.into(),
        Form::Type => cx.type_attr(decoder.ty()?),
        Form::Ints | Form::DenseArray(Type::I64) => {
            let values: Shape = decoder.signed_list()?;
            cx.int_array(Type::I64, &values)
        }
        Form::Array(&item) | Form::List(&item) => {
            let items: SmallVec<[Attr; 8]> = decoder.list(|decoder| read_natural(decoder, item))?;
            cx.array(&items)
        }
        _ => decoder.attr()?,
    })
}

fn write_natural(encoder: &mut Encoder<'_>, form: Form, value: Attr) -> Option<()> {
    let cx = encoder.cx();
    match form {
        Form::Int(Type::I1) => encoder.byte(value.as_bool()?.into()),
        Form::Int(_) => encoder.signed(value.as_int(cx)?),
        Form::Enum(_) => encoder.varint(value.as_int(cx)? as u64),
        Form::Float(_) => encoder.number(value).ok()?,
        Form::Str | Form::SymbolName => encoder.string(value.as_name(cx)?),
        Form::Type => encoder.ty(value.as_type(cx)?),
        Form::Ints | Form::DenseArray(Type::I64) => encoder.signed_list(value.as_int_array(cx, Type::I64)?),
        Form::Array(&form) | Form::List(&form) => {
            let items = value.as_array(cx)?;
            encoder.varint(items.len() as u64);
            items.iter().try_for_each(|&item| write_natural(encoder, form, item))?;
        }
        _ => encoder.attr(value),
    }
    Some(())
}
