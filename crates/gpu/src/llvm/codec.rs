//! The binary forms of debug information and loop hints. All other attributes, and the types, travel as text.

use smalti_bytecode::{Codec, Decoder, Encoder, Encoding, Params};
use smalti_ir::def::{AttrSlot, Form, ParamDef};
use smalti_ir::{Attr, Result, Type, error};

use super::DiSourceLanguageNameAttr;

macro_rules! encodings {
    ($($code:literal $view:ident),* $(,)?) => {
        &[$(Encoding::new($code, super::$view::def).custom(
                |decoder| read(decoder, super::$view::def()),
                |encoder, params| write(encoder, super::$view::def(), params),
            )),*]
    };
}

pub static CODEC: Codec = Codec {
    attrs: encodings![
        0 DiBasicTypeAttr, 1 DiCompileUnitAttr, 2 DiCompositeTypeAttr, 3 DiDerivedTypeAttr, 4 DiExpressionElemAttr,
        5 DiExpressionAttr, 6 DiFileAttr, 7 DiGlobalVariableAttr, 8 DiGlobalVariableExpressionAttr,
        9 DiImportedEntityAttr, 10 DiLabelAttr, 11 DiLexicalBlockAttr, 12 DiLexicalBlockFileAttr,
        13 DiLocalVariableAttr, 14 DiNamespaceAttr, 15 DiSubprogramAttr, 16 DiSubrangeAttr, 17 DiSubroutineTypeAttr,
        18 LoopAnnotationAttr,
    ],
    types: &[],
};

fn read(decoder: &mut Decoder<'_, '_>, def: &ParamDef) -> Result<Params> {
    def.params.iter().map(|slot| read_param(decoder, slot)).collect()
}

fn read_param(decoder: &mut Decoder<'_, '_>, slot: &AttrSlot) -> Result<Option<Attr>> {
    let cx = decoder.cx();
    Ok(Some(match slot.rule.form {
        Form::Int(Type::I1) if !slot.optional => (decoder.byte()? != 0).into(),
        Form::Int(Type::I64) if slot.optional => {
            let (value, is_present) = decoder.flagged()?;
            return Ok(is_present.then(|| cx.i64_attr(value as i64)));
        }
        Form::Int(Type::I64) => cx.i64_attr(decoder.varint()? as i64),
        Form::Enum(def) => cx.int(def.storage, decoder.varint()?)?,
        Form::Str if !slot.optional => decoder.string()?.into(),
        Form::Ints | Form::List(_) | Form::Array(_) if decoder.byte()? == 0 => return Ok(None),
        Form::Ints => {
            let numbers: Vec<i64> = decoder.list(|decoder| Ok(decoder.varint()? as i64))?;
            cx.int_array(Type::I64, &numbers)
        }
        Form::List(_) | Form::Array(_) => {
            let item =
                |decoder: &mut Decoder<'_, '_>| decoder.optional_attr()?.ok_or_else(|| error!("an item is missing"));
            let items: Vec<Attr> = decoder.list(item)?;
            cx.array(&items)
        }
        Form::Keyword => {
            let Some(attr) = decoder.optional_attr()? else { return Ok(None) };
            let language = DiSourceLanguageNameAttr::cast(cx, attr).and_then(|name| name.language(cx));
            cx.string(language.ok_or_else(|| error!("a source language must be given by its DW_LANG name"))?)
        }
        _ if slot.optional => return decoder.optional_attr(),
        _ => decoder.attr()?,
    }))
}

fn write(encoder: &mut Encoder<'_>, def: &ParamDef, params: &[Option<Attr>]) -> Result<()> {
    def.params.iter().zip(params).try_for_each(|(slot, &value)| {
        write_param(encoder, slot, value).ok_or_else(|| error!("'{}' of {def} cannot be written", slot.name))
    })
}

fn write_param(encoder: &mut Encoder<'_>, slot: &AttrSlot, value: Option<Attr>) -> Option<()> {
    let cx = encoder.cx();
    let number = value.and_then(|value| value.as_int(cx)).map(|number| number as u64);
    match slot.rule.form {
        Form::Int(Type::I1) if !slot.optional => encoder.byte(value?.as_bool()?.into()),
        Form::Int(Type::I64) if slot.optional => encoder.flagged(number.unwrap_or(0), number.is_some()),
        Form::Int(Type::I64) | Form::Enum(_) => encoder.varint(number?),
        Form::Str if !slot.optional => encoder.string(value?.as_name(cx)?),
        Form::Ints | Form::List(_) | Form::Array(_) if value.is_none() => encoder.byte(0),
        Form::Ints => {
            encoder.byte(1);
            encoder.list(value?.as_int_array(cx, Type::I64)?, |encoder, &number| encoder.varint(number as u64));
        }
        Form::List(_) | Form::Array(_) => {
            encoder.byte(1);
            encoder.list(value?.as_array(cx)?, |encoder, &item| encoder.optional_attr(Some(item)));
        }
        Form::Keyword => {
            let name =
                |language: Attr| DiSourceLanguageNameAttr::new_unchecked(cx, language.as_str(cx), None, None, None);
            encoder.optional_attr(value.map(name).map(Attr::from));
        }
        _ if slot.optional => encoder.optional_attr(value),
        _ => encoder.attr(value?),
    }
    Some(())
}
