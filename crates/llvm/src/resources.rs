//! What the kernel of a code object uses of the GPU.

use object::LittleEndian;
use object::read::elf::{ElfFile64, SectionHeader};
use rmpv::Value;
use smalti_ir::{Result, error};

use crate::Target;

/// What a kernel uses of the GPU, as its code object declares it.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// The kernel's name.
    pub name: String,
    /// The vector registers of a thread, with those for accumulation.
    pub vgprs: u32,
    /// How many of those are for accumulation.
    pub agprs: u32,
    /// The scalar registers of a wave.
    pub sgprs: u32,
    /// The vector registers that are spilled.
    pub vgpr_spills: u32,
    /// The scalar registers that are spilled.
    pub sgpr_spills: u32,
    /// The bytes of private memory of a thread.
    pub scratch_bytes: u32,
    /// The bytes of LDS that are fixed in the code object. A launch may add more.
    pub lds_bytes: u32,
    /// The threads of a wave.
    pub wave_size: u32,
    /// How many waves the registers of one SIMD can hold.
    pub occupancy: u32,
}

fn metadata(object: &[u8]) -> Option<Value> {
    const METADATA_NOTE: u32 = 32;
    let file = ElfFile64::<LittleEndian>::parse(object).ok()?;
    let notes = file.elf_section_table().iter().filter_map(|section| section.notes(LittleEndian, object).ok()?);
    let note = notes.flatten().map_while(Result::ok).find(|note| note.n_type(LittleEndian) == METADATA_NOTE)?;
    rmpv::decode::read_value_with_max_depth(&mut note.desc(), 64).ok()
}

impl Resources {
    /// Those of the first kernel of an object, linked or not.
    pub fn of(object: &[u8]) -> Result<Self> {
        let metadata = metadata(object).ok_or_else(|| error!("this is no code object for an AMD GPU"))?;
        let kernel = &metadata["amdhsa.kernels"][0];
        let name = kernel[".name"].as_str().ok_or_else(|| error!("the code object has no kernel"))?.to_owned();
        let target = metadata["amdhsa.target"].as_str().unwrap_or_default();
        let target = Target::new(target.split([':', '-']).find(|part| part.starts_with("gfx")).unwrap_or(target))?;
        let number = |key: &str| kernel[key].as_u64().and_then(|value| u32::try_from(value).ok()).unwrap_or(0);
        let vgprs = number(".vgpr_count");
        let sgprs = number(".sgpr_count");
        let wave_size = number(".wavefront_size");
        Ok(Self {
            name,
            vgprs,
            agprs: number(".agpr_count"),
            sgprs,
            vgpr_spills: number(".vgpr_spill_count"),
            sgpr_spills: number(".sgpr_spill_count"),
            scratch_bytes: number(".private_segment_fixed_size"),
            lds_bytes: number(".group_segment_fixed_size"),
            wave_size,
            occupancy: target.occupancy(vgprs, sgprs, wave_size),
        })
    }
}
