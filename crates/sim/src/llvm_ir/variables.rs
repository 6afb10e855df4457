//! The variables of a module: their addresses and first contents.

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Leaf};
use crate::llvm_ir::text::{Cursor, Type, address_space};
use crate::machine::space;
use crate::machine::{Image, RUNTIME_REGIONS, address_of_region};

const MAX_BYTES: usize = 1 << 28;

impl<'a> Decoder<'a> {
    pub(super) fn place_variables(&mut self) -> Result<()> {
        // One variable may hold the address of another, so the contents wait until all have their addresses.
        let mut initial = Vec::new();
        let mut dynamic = Vec::new();
        let mut total = 0;
        for statement in &self.outline.variables {
            let mut cursor = statement.tokens;
            let name = cursor.take();
            if name.starts_with("@llvm.") {
                continue;
            }
            self.line = statement.line;
            cursor.expect("=")?;
            cursor.skip_words(|word| matches!(word, "addrspace" | "global" | "constant" | "alias"));
            let space = address_space(&mut cursor)?;
            cursor.eat("externally_initialized");
            let is_constant = cursor.eat("constant");
            ensure!(is_constant || cursor.eat("global"), "{name} must be a variable or a constant");
            let ty = self.ty(&mut cursor)?;
            total += ty.size() as usize;
            ensure!(total <= MAX_BYTES, "the variables are larger than the simulator's {MAX_BYTES} bytes");
            if space != space::LDS {
                self.variables.insert(name, address_of_region(RUNTIME_REGIONS + initial.len()));
                self.program.variables.push(Image {
                    name: name.to_owned(),
                    bytes: vec![0; ty.size() as usize],
                    is_constant,
                });
                initial.push((statement.line, ty, cursor));
            } else if ty.size() == 0 {
                dynamic.push((name, alignment(cursor, &ty)?));
            } else {
                self.place_in_lds(name, ty.size(), alignment(cursor, &ty)?);
            }
        }
        // What the launch adds lies behind all that has a size.
        for (name, alignment) in dynamic {
            self.place_in_lds(name, 0, alignment);
        }
        for (index, (line, ty, cursor)) in initial.into_iter().enumerate() {
            self.line = line;
            self.initialize(index, &ty, cursor)?;
        }
        Ok(())
    }

    fn place_in_lds(&mut self, name: &'a str, size: u64, alignment: u64) {
        let start = u64::from(self.program.static_lds).next_multiple_of(alignment);
        self.variables.insert(name, start);
        self.program.static_lds = u32::try_from(start + size).unwrap_or(u32::MAX);
    }

    fn initialize(&mut self, index: usize, ty: &Type, mut cursor: Cursor<'a>) -> Result<()> {
        if matches!(cursor.peek(), "" | "," | "zeroinitializer" | "undef" | "poison") {
            return Ok(());
        }
        for (layout, leaf) in ty.leaf_layouts()?.into_iter().zip(self.value(&mut cursor, ty)?.leaves) {
            let Leaf::Constant(bits) = leaf else { bail!("a variable must start as a constant") };
            let start = (layout.start / 8) as usize;
            let shifted = u128::from(bits) << (layout.start % 8);
            let bytes = &mut self.program.variables[index].bytes[start..];
            for (byte, part) in bytes.iter_mut().zip(shifted.to_le_bytes()) {
                *byte |= part;
            }
        }
        Ok(())
    }
}

/// The alignment that the rest of a statement gives, or else that of `ty`.
pub fn alignment(cursor: Cursor<'_>, ty: &Type) -> Result<u64> {
    let alignment = cursor.after("align").map_or(Ok(ty.alignment()), |mut rest| rest.number::<u32>().map(u64::from))?;
    ensure!(alignment.is_power_of_two(), "an alignment must be a power of two");
    Ok(alignment)
}
