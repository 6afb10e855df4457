//! LLVM's and AMD's intrinsics, and inline assembly.

mod assembly;
mod bits;
mod buffers;
mod conversions;
mod lanes;
mod math;
mod matrices;
mod system;

use smalti_ir::{Result, bail, ensure, error};

use crate::arch::Arch;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::{Decoder, Leaf, Value};

/// A call of an intrinsic.
pub struct Call<'c> {
    /// The name without `llvm.`.
    name: &'c str,
    /// The same without the types at its end.
    stem: &'c str,
    /// The type of the result.
    ty: &'c Type,
    arguments: &'c [Value],
}

/// Whether an intrinsic only guides the compiler or the hardware's timing.
pub fn does_nothing(name: &str) -> bool {
    let prefixes = [
        "assume",
        "lifetime.",
        "dbg.",
        "experimental.noalias.",
        "sideeffect",
        "prefetch",
        "donothing",
        "amdgcn.sched.",
        "amdgcn.iglp.opt",
        "amdgcn.s.setprio",
        "amdgcn.s.nop",
        "amdgcn.wave.barrier",
        "amdgcn.s.sendmsg",
        "amdgcn.s.wait.",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether a part of a name stands for a type, as `f32`, `v4i16` and `p1` do.
fn is_type(part: &str) -> bool {
    let element = part.strip_prefix('v').map_or(part, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let width = ["bf", "f", "i", "p"].iter().find_map(|letters| element.strip_prefix(letters));
    width.is_some_and(|digits| digits.parse::<u32>().is_ok())
}

impl<'c> Call<'c> {
    fn new(name: &'c str, ty: &'c Type, arguments: &'c [Value]) -> Self {
        let mut stem = name;
        while let Some((shorter, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
            stem = shorter;
        }
        Self { name, stem, ty, arguments }
    }

    /// The first `N` arguments.
    fn values<const N: usize>(&self) -> Result<[&'c Value; N]> {
        let first = self.arguments.first_chunk().ok_or_else(|| error!("llvm.{} needs {N} arguments", self.name))?;
        Ok(first.each_ref())
    }

    fn argument(&self, index: usize) -> Result<&'c Value> {
        self.arguments.get(index).ok_or_else(|| error!("llvm.{} needs {} arguments", self.name, index + 1))
    }

    fn constant(&self, index: usize) -> Result<u64> {
        self.argument(index)?.constant()
    }

    fn result(&self, leaves: Vec<Leaf>) -> Value {
        Value { ty: self.ty.clone(), leaves }
    }

    /// Fails unless the architecture has this form of the intrinsic, which `is_there` says.
    fn require(&self, arch: Arch, is_there: bool) -> Result<()> {
        ensure!(is_there, "{} does not have this form of llvm.{}", arch.name(), self.name);
        Ok(())
    }
}

impl Decoder<'_> {
    pub fn intrinsic(&mut self, name: &str, ty: &Type, arguments: &[Value]) -> Result<Value> {
        type Family<'d> = fn(&mut Decoder<'d>, &Call<'_>) -> Result<Option<Value>>;
        let families: [Family<'_>; 8] = [
            Self::system_intrinsic,
            Self::buffer_intrinsic,
            Self::lane_intrinsic,
            Self::matrix_intrinsic,
            Self::conversion_intrinsic,
            Self::math_intrinsic,
            Self::gpu_math_intrinsic,
            Self::bit_intrinsic,
        ];
        let call = Call::new(name, ty, arguments);
        // A family gives `None` for a name that is not its own.
        for family in families {
            if let Some(value) = family(self, &call)? {
                return Ok(value);
            }
        }
        bail!("the simulator does not have the intrinsic llvm.{name}")
    }
}
