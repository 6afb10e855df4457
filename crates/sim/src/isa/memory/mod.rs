//! The instructions that reach memory: global, flat, private and buffer memory, and LDS.
//!
//! Each has an [`Address`] for every lane, and loads, stores or updates something there. A name such as
//! `global_load_ubyte_d16_hi` says which, and the [`Width`].

mod address;
mod atomics;
mod lds;
mod loads_and_stores;
mod scalar;
mod width;

use address::Address;
pub use address::SCRATCH_RESOURCE;
use loads_and_stores::Part;
use smalti_ir::Result;
use width::Width;

use super::counters::{Counter, Effect};
use super::decoder::{Decoder, Run, in_registers};
use super::hazards::Unit;
use super::registers::Span;

impl Decoder<'_> {
    pub(super) fn memory(&mut self, family: &str, name: &str) -> Result<Option<Run>> {
        if family == "ds" {
            self.unit = Unit::Lds;
            return self.lds(name);
        }
        if !matches!(family, "global" | "flat" | "scratch" | "buffer") {
            return Ok(None);
        }
        self.unit = Unit::Memory;
        let returns = self.take_cache_policy();
        let (verb, rest) = name.split_once('_').unwrap_or((name, ""));
        match (verb, Width::named(rest.trim_start_matches("lds_"))) {
            ("load", Some(width)) if rest.starts_with("lds_") || self.flag("lds") => {
                let address = self.address(family, 0, 1)?;
                Ok(Some(self.load_to_lds(address, width)))
            }
            ("load", Some(width)) => {
                let address = self.address(family, 1, 2)?;
                let part = Part { offset: 0, first: self.vectors(0, width.registers())?.start };
                Ok(Some(self.load(address, width, vec![part])))
            }
            ("store", Some(width)) => {
                // A buffer instruction names its data first, and the others their address.
                let data = usize::from(family != "buffer");
                let address = self.address(family, 1 - data, 2)?;
                let part = Part { offset: 0, first: self.vectors(data, width.registers())?.start };
                Ok(Some(self.store(address, width, vec![part])))
            }
            ("atomic", _) => self.memory_atomic(family, rest, returns),
            _ => Ok(self.cache_control(name)),
        }
    }

    /// Takes the modifiers for caches, which the simulator does not have. Gives whether they make an atomic return.
    fn take_cache_policy(&mut self) -> bool {
        let hint = self.take("th").unwrap_or_default();
        // Each modifier must be taken, so this does not short-circuit.
        let returns = self.flag("glc") | self.flag("sc0") | hint.contains("RETURN");
        for name in ["slc", "dlc", "scc", "sc1", "nt", "scope"] {
            self.take(name);
        }
        returns
    }

    fn cache_control(&mut self, name: &str) -> Option<Run> {
        let counted = |counter: Counter, effect: fn() -> Effect| -> Run {
            Box::new(move |wave, machine, _| {
                wave.counters.issue(counter, Span::default(), effect(), &wave.status, machine);
                Ok(())
            })
        };
        Some(match name {
            "wbl2" => counted(Counter::Load, || Effect::WritesBack),
            "wb" | "wbinv" => counted(Counter::Store, || Effect::WritesBack),
            "inv" if self.arch.is_rdna() => counted(Counter::Load, || Effect::None),
            "inv" | "invl2" | "wbinvl1" | "wbinvl1_vol" | "gl0_inv" | "gl1_inv" => in_registers(|_| {}),
            _ => return None,
        })
    }
}
