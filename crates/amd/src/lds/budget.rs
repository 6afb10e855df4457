//! How many workgroups can run at once, which is what shared memory is traded against.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_triton::ttg;

use crate::Arch;
use crate::target::Workgroup;
use crate::tensors::{element, is_dot_operand, is_tensor, words_per_thread};

pub struct Budget {
    pub arch: Arch,
    /// An upper bound, from the registers of the largest tensor and half as many for what it is made from.
    pub workgroups_by_registers: u32,
}

impl Budget {
    pub fn of(ir: &Ir, module: Op) -> Result<Self> {
        let arch = Arch::around(ir, module)?;
        let warps = Workgroup::around(ir, module)?.warps as u32;
        let is_held_whole = |&value: &Value| {
            // The operands of a dot are read from a buffer piece by piece.
            let is_streamed = is_dot_operand(ir, value) && value.producer::<ttg::ConvertLayoutOp>(ir).is_none();
            is_tensor(ir, value) && element(ir, value).as_float(ir).is_some() && !is_streamed
        };
        let values = module.walk(ir).flat_map(|op| op.results(ir)).copied().filter(is_held_whole);
        let one_of_each_type: HashMap<Type, Value> = values.map(|value| (value.ty(ir), value)).collect();
        let largest = one_of_each_type.into_values().map(|value| words_per_thread(ir, value)).max().unwrap_or(0);
        let waves = arch.waves_by_registers(largest * 3 / 2);
        Ok(Self { arch, workgroups_by_registers: arch.workgroups_by_waves(waves, warps) })
    }

    /// The workgroups that fit if each has so many `bytes`.
    pub fn workgroups(&self, bytes: u64) -> u32 {
        self.arch.workgroups_by_lds(bytes.try_into().unwrap_or(u32::MAX)).min(self.workgroups_by_registers)
    }
}
