//! A pass with an option.

use smalti::passes::{Pass, PassDef, PassRun, pass_options};
use smalti::{Op, Result};

use crate::demo::RepeatOp;

pass_options! {
    pub struct Limit {
        /// The most copies that one op may make
        "most" => most: i64 = 64,
    }
}

impl Pass for Limit {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        let mut repeats = root.walk(pass).filter_map(|op| op.cast::<RepeatOp>(pass));
        match repeats.find(|repeat| repeat.count(pass) > self.most) {
            Some(repeat) => Err(repeat.error(pass, format!("makes more than {} copies", self.most))),
            None => Ok(()),
        }
    }
}

pub static LIMIT: PassDef = PassDef::of::<Limit>("demo-limit", "Refuse a repeat with too many copies");
