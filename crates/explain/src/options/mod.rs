//! What if: changes to a program's meshes, shardings and rules.

mod meshes;
mod rules;
mod shardings;

use smalti_exports::Choices;
use smalti_ir::{Error, Ir, Op, Result};
use smalti_plan::{Choice, Cost, Hardware, Problem};

pub(crate) use self::meshes::has_axis;
pub(crate) use self::shardings::ports;
use crate::partition_spec::PartitionSpec;
use crate::{Baseline, GroupBy};

/// What to change in a program before the report, and what to ask about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShardOptions {
    /// New sizes of mesh axes. An axis that the mesh lacks is added if one of `shardings` uses it.
    pub mesh: Vec<(String, i64)>,
    /// The name of an argument or result, in which `*` stands for any text, and its sharding: `P('data', None)` as in
    /// JAX, or `[{"data"}, {}]` as in sdy.
    pub shardings: Vec<(String, String)>,
    /// The target of a custom call, and its rule: `batch _, _ -> batch _`, or a whole `#sdy.op_sharding_rule<...>`.
    ///
    /// Dimensions of one name are sharded alike. A dimension stays whole if it is `_`, or is named on one side only.
    pub rules: Vec<(String, String)>,
    /// Names of arguments or results, or places as `file.py:line`, whose shardings to explain.
    pub why: Vec<String>,
    /// The platform and the sizes that a program of `jax.export` has left open.
    pub export: Choices,
    /// The chips on which to predict the time.
    pub hardware: Option<Hardware>,
    /// The work of kernels that smalti does not know, by the target of their custom call or their name in Pallas.
    pub costs: Vec<(String, Cost)>,
    /// What the rows of the traffic stand for.
    pub by: GroupBy,
    /// An earlier report to compare with.
    pub before: Option<Baseline>,
}

/// Where the new sizes of the axes go.
#[derive(Clone, Copy, PartialEq)]
enum Resizing {
    /// Into the IR, which a `shard_map` forbids.
    InProgram,
    /// Into the choice for which the program is solved.
    InChoice,
}

impl ShardOptions {
    /// Makes the changes in `module`. If this fails, some of them may be made.
    pub fn apply(&self, ir: &mut Ir, module: impl Into<Op>) -> Result<()> {
        let module = module.into();
        self.specialize(ir, module)?;
        self.change(ir, module, Resizing::InProgram)
    }

    /// Whether `text` is meant as a sharding, in either form.
    pub fn is_sharding(text: &str) -> bool {
        text.trim_start().starts_with('[') || PartitionSpec::begins(text)
    }

    /// Makes the changes that a problem is to have. Gives the note that names the platform, if there are several.
    pub(crate) fn prepare(&self, ir: &mut Ir, module: Op) -> Result<Option<String>> {
        let note = self.specialize(ir, module)?;
        // A program on one device has a time too.
        if self.hardware.is_none() || meshes::has_older_shardings(ir, module) {
            meshes::expect_one(ir, module)?;
        }
        // A part of an axis, such as `"data":(2)4`, may only be valid for the new size.
        let has_part = self.shardings.iter().any(|(_, sharding)| sharding.contains(":("));
        self.change(ir, module, if has_part { Resizing::InProgram } else { Resizing::InChoice })?;
        Ok(note)
    }

    /// Like [`Self::prepare`], for a program that may have no mesh. Only the export and the rules count.
    pub(crate) fn prepare_for_search(&self, ir: &mut Ir, module: Op) -> Result<Option<String>> {
        let note = self.specialize(ir, module)?;
        ir.verify(module)?;
        self.rules.iter().try_for_each(|(target, rule)| rules::set(ir, module, target, rule))?;
        Ok(note)
    }

    /// The changes that [`Self::prepare`] has left.
    pub(crate) fn choice(&self, problem: &Problem) -> Result<Choice> {
        meshes::choose(problem, &self.mesh)
    }

    /// Makes an export an ordinary program.
    fn specialize(&self, ir: &mut Ir, module: Op) -> Result<Option<String>> {
        let Some(index) = smalti_exports::specialize(ir, module, &self.export)?.platform else { return Ok(None) };
        let names = &self.export.platforms;
        let chosen = match names.get(index) {
            Some(name) => format!("{}. This report is for {name}", names.join(", ")),
            None => format!("several platforms. This report is for number {index}, counted from 0"),
        };
        Ok(Some(format!("The program was exported for {chosen}; --platform chooses another.")))
    }

    fn change(&self, ir: &mut Ir, module: Op, resizing: Resizing) -> Result<()> {
        ir.verify(module)?;
        if self.mesh.is_empty() && self.shardings.is_empty() && self.rules.is_empty() {
            return Ok(());
        }
        meshes::expect_one(ir, module)?;
        let is_named = |axis: &str| self.shardings.iter().any(|(_, sharding)| shardings::names_axis(sharding, axis));
        let added = meshes::new_axes(ir, module, &self.mesh, is_named)?;
        let sizes: Vec<(&str, i64)> = match resizing {
            Resizing::InProgram => self.mesh.iter().map(|(name, size)| (&name[..], *size)).collect(),
            Resizing::InChoice => added.iter().map(|&name| (name, 1)).collect(),
        };
        meshes::resize(ir, module, &sizes, &added)?;
        for (name, sharding) in &self.shardings {
            shardings::set(ir, module, name, sharding)?;
        }
        for (target, rule) in &self.rules {
            rules::set(ir, module, target, rule)?;
        }
        ir.verify(module).map_err(|error| error.with_note(Error::new("the program is valid without the changes")))
    }
}
