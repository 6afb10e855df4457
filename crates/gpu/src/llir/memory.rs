//! The text of addresses, of accesses to memory, and of atomics.

use crate::llvm::NoWrap;
use smalti_ir::{Op, Result, Type};

use super::Writer;
use super::attributes::Attributes;
use super::lines::{EMPTY_NODE, ONLY_LDS_NODE};
use super::marks::{IN_DEVICE_MEMORY, ONLY_LDS};
use super::promises::range_parts;
use super::text::quoted;

/// An index of `getelementptr`.
pub enum Index {
    Fixed(i64),
    /// The operand at this position.
    Operand(usize),
}

pub fn indices<'a>(attributes: &mut Attributes<'a>) -> impl Iterator<Item = Index> + use<'a> {
    let mut last_operand = 0;
    attributes.ints("rawConstantIndices").iter().map(move |&index| {
        if index != i64::from(i32::MIN) {
            return Index::Fixed(index);
        }
        last_operand += 1;
        Index::Operand(last_operand)
    })
}

/// The flags of `getelementptr`, each before a space.
pub fn address_flags(attributes: &mut Attributes<'_>) -> String {
    let flags = attributes.int("noWrapFlags").and_then(NoWrap::from_value).unwrap_or(NoWrap::NONE);
    let words = [(NoWrap::INBOUNDS_FLAG, "inbounds "), (NoWrap::NUSW, "nusw "), (NoWrap::NUW, "nuw ")];
    words.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, word)| word).collect()
}

impl Writer<'_> {
    /// Without an alignment, LLVM takes that of the type.
    pub fn alignment(&mut self, attributes: &mut Attributes<'_>) -> &mut Self {
        if let Some(alignment) = attributes.int("alignment").filter(|&alignment| alignment != 0) {
            write!(self, ", align {alignment}");
        }
        self
    }

    /// Writes the scope of an atomic op, and then these orderings.
    fn orderings(&mut self, attributes: &mut Attributes<'_>, orderings: &[Option<&str>]) -> &mut Self {
        if let Some(scope) = attributes.string("syncscope") {
            write!(self, " syncscope({})", quoted(scope));
        }
        for ordering in orderings.iter().flatten() {
            self.text(" ").text(ordering);
        }
        self
    }

    pub fn allocation(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        self.text("alloca ").text(attributes.text_if("inalloca", "inalloca "));
        self.ty(attributes.ty("elem_type").unwrap_or(Type::NONE))?.text(", ").typed(op.operands(ir))?;
        self.alignment(attributes);
        let pointer = crate::llvm::PointerType::cast(ir, op.results(ir)[0].ty(ir));
        write!(self, ", addrspace({})", pointer.map_or(0, |pointer| pointer.address_space(ir)));
        Ok(())
    }

    pub fn address(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let operands = op.operands(self.ir);
        self.text("getelementptr ").text(&address_flags(attributes));
        self.ty(attributes.ty("elem_type").unwrap_or(Type::NONE))?.text(", ").typed(&operands[..1])?;
        for index in indices(attributes) {
            match index {
                Index::Fixed(number) => write!(self, ", i32 {number}"),
                Index::Operand(at) => _ = self.text(", ").typed(&operands[at..=at])?,
            }
        }
        Ok(())
    }

    /// A load or a store.
    pub fn access(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let loaded = op.result_types(ir).next();
        let ordering = attributes.keyword("ordering").filter(|&ordering| ordering != "not_atomic");
        self.text(if loaded.is_some() { "load " } else { "store " }).word(ordering.and(Some("atomic")));
        self.text(attributes.text_if("volatile_", "volatile "));
        if let Some(ty) = loaded {
            self.ty(ty)?.text(", ");
        }
        self.typed(op.operands(ir))?.orderings(attributes, &[ordering]).alignment(attributes);

        self.text(attributes.text_if("nontemporal", ", !nontemporal !{i32 1}"));
        for (name, kind) in
            [("invariant", "invariant.load"), ("invariantGroup", "invariant.group"), ("noundef", "noundef")]
        {
            if attributes.flag(name) {
                write!(self, ", !{kind} {EMPTY_NODE}");
            }
        }
        if let Some([ty, lower, upper]) = attributes.take_as("range", |range| range_parts(ir, range)) {
            write!(self, ", !range !{{{ty} {lower}, {ty} {upper}}}");
        }
        Ok(())
    }

    pub fn atomic_update(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let operands = op.operands(self.ir);
        let ordering = attributes.keyword("ordering");
        self.text("atomicrmw ").text(attributes.text_if("volatile_", "volatile ")).word(attributes.keyword("bin_op"));
        self.typed(operands)?.orderings(attributes, &[ordering]).alignment(attributes);
        if attributes.flag(IN_DEVICE_MEMORY) {
            write!(self, ", !amdgpu.no.fine.grained.memory {EMPTY_NODE}, !amdgpu.ignore.denormal.mode {EMPTY_NODE}");
        }
        Ok(())
    }

    pub fn compare_exchange(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let operands = op.operands(self.ir);
        let orderings = ["success_ordering", "failure_ordering"].map(|name| attributes.keyword(name));
        self.text("cmpxchg ")
            .text(attributes.text_if("weak", "weak "))
            .text(attributes.text_if("volatile_", "volatile "));
        self.typed(operands)?.orderings(attributes, &orderings).alignment(attributes);
        Ok(())
    }

    pub fn fence(&mut self, attributes: &mut Attributes<'_>) {
        let ordering = attributes.keyword("ordering");
        self.text("fence").orderings(attributes, &[ordering]);
        if attributes.flag(ONLY_LDS) {
            write!(self, ", !mmra {ONLY_LDS_NODE}");
        }
    }
}
