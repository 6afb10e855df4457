//! The nvgpu dialect: the tensor cores, barriers and copy engines of NVIDIA GPUs, on memrefs and vectors.

mod verify;

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Result};
use smalti_std::memref::memory;

use crate::nvvm::{Rounding, RoundingAttr, Saturation, SaturationAttr};

include!(concat!(env!("OUT_DIR"), "/nvgpu.rs"));

fn unrounded(cx: &Context) -> Attr {
    RoundingAttr::new_unchecked(cx, Rounding::None).into()
}

fn to_nearest(cx: &Context) -> Attr {
    RoundingAttr::new_unchecked(cx, Rounding::Rn).into()
}

fn finite(cx: &Context) -> Attr {
    SaturationAttr::new_unchecked(cx, Saturation::Satfinite).into()
}

const SETTINGS: [&str; 3] = ["rnd", "sat", "relu"];

/// Reads `<rnd = rz, sat = none, relu = true>`, where `prop-dict` would want each enum in angle brackets.
fn parse_settings(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    if parser.peek() != Tok::Less {
        return Ok(());
    }
    parser.list(Delimiter::Angle, |parser| {
        let slot = SETTINGS
            .iter()
            .position(|name| parser.eat_keyword(name))
            .ok_or_else(|| parser.expected("'rnd', 'sat' or 'relu'"))?;
        parser.expect(Tok::Equal)?;
        let cx = parser.cx();
        let keyword = parser.peek_keyword().unwrap_or_default();
        let value = match slot {
            0 => Rounding::from_keyword(keyword).map(|mode| RoundingAttr::new_unchecked(cx, mode).into()),
            1 => Saturation::from_keyword(keyword).map(|mode| SaturationAttr::new_unchecked(cx, mode).into()),
            _ => keyword.parse().ok().map(|flag| if flag { Attr::TRUE } else { Attr::FALSE }),
        };
        attrs[slot] = Some(value.ok_or_else(|| parser.expected(format_args!("a value of '{}'", SETTINGS[slot])))?);
        parser.advance();
        Ok(())
    })
}

fn print_settings(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    let defaults = [to_nearest(printer), finite(printer), Attr::FALSE];
    let changed = |slot: usize| Some((SETTINGS[slot], attrs[slot].filter(|&value| value != defaults[slot])?));
    let changed: Vec<_> = (0..SETTINGS.len()).filter_map(changed).collect();
    if !changed.is_empty() {
        printer.write(" <");
        printer.list(changed, |printer, (name, value)| {
            write!(printer, "{name} = ");
            if value.as_bool().is_some() { printer.attr(value) } else { printer.bare_enum(value) }
        });
        printer.write(">");
    }
}
