//! Global variables, and the constants that they start as.

use crate::llvm::{self, OpKind};
use hashbrown::HashMap;
use smalti_ir::{Op, Region, Result, Type, Value, bail, error};

use super::Writer;
use super::attributes::Attributes;
use super::constants::{Constant, part_count, part_type};
use super::memory::{Index, address_flags, indices};
use super::text::quoted;

/// The values that the ops of an initializer have computed so far.
type Known = HashMap<Value, Constant>;

impl Writer<'_> {
    pub fn global(&mut self, global: llvm::MlirGlobalOp, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let ty = attributes.ty("global_type").unwrap_or(Type::NONE);
        let linkage = attributes.keyword("linkage").unwrap_or("external");
        let initial = match attributes.take("value") {
            Some(value) => Some(self.constant(value, ty)?),
            None if !global.initializer(ir).is_empty(ir) => Some(self.initializer(global.initializer(ir))?),
            None if matches!(linkage, "external" | "extern_weak") => None,
            // Any other linkage defines the global, and so needs a value.
            None => Some(Constant::Uniform("undef")),
        };

        write!(self, "{} = ", symbol_name(attributes));
        // In LLVM's text the word `external` makes a declaration.
        self.word(Some(linkage).filter(|&linkage| linkage != "external" || initial.is_none()));
        self.text(attributes.text_if("dso_local", "dso_local ")).word(attributes.keyword("visibility_"));
        match attributes.keyword("tls_mode") {
            None | Some("") => {}
            Some("generaldynamic") => _ = self.text("thread_local "),
            Some(model) => write!(self, "thread_local({model}) "),
        }
        self.word(attributes.keyword("unnamed_addr"));
        write!(self, "addrspace({}) ", attributes.int("addr_space").unwrap_or(0));
        self.text(attributes.text_if("externally_initialized", "externally_initialized "));
        self.text(if attributes.flag("constant") { "constant " } else { "global " }).ty(ty)?;
        if let Some(initial) = initial {
            let text = self.constant_text(initial, ty)?;
            self.text(" ").text(&text);
        }
        if let Some(section) = attributes.string("section") {
            write!(self, ", section {}", quoted(section));
        }
        self.alignment(attributes).text("\n");
        Ok(())
    }

    /// The constant that the ops of `region` compute.
    fn initializer(&mut self, region: Region) -> Result<Constant> {
        let ir = self.ir;
        let mut known = Known::new();
        for op in region.ops(ir) {
            let constant = match self.constant_op(op)? {
                Some(constant) => constant,
                None => Attributes::of_op(ir, op, |attributes| self.expression(op, attributes, &mut known))?,
            };
            match op.results(ir) {
                &[result] => {
                    known.insert(result, constant);
                }
                _ => return Ok(constant),
            }
        }
        bail!("its region returns nothing")
    }

    /// The result of `op`, or what it returns.
    fn expression(&mut self, op: Op, attributes: &mut Attributes<'_>, known: &mut Known) -> Result<Constant> {
        let ir = self.ir;
        let operands = op.operands(ir);
        let mut operand = |index: usize| {
            let value = operands[index];
            // A copy for each `insertvalue` would make building an array take the square of its length.
            let constant =
                if value.single_use(ir).is_some() { known.remove(&value) } else { known.get(&value).cloned() };
            constant.ok_or_else(|| error!("operand #{index} is no constant"))
        };
        match OpKind::of(ir, op) {
            Some(OpKind::Return) => operand(0),
            Some(OpKind::Insertvalue) => {
                let mut whole = operand(0)?;
                *self.part_at(&mut whole, operands[0].ty(ir), attributes.ints("position"))? = operand(1)?;
                Ok(whole)
            }
            Some(OpKind::Addrspacecast | OpKind::Bitcast | OpKind::Inttoptr | OpKind::Ptrtoint) => {
                let input = self.typed_constant(operand(0)?, operands[0].ty(ir))?;
                let ty = self.type_text(op.results(ir)[0].ty(ir))?;
                Ok(Constant::Whole(format!("{} ({input} to {ty})", &op.name(ir)["llvm.".len()..])))
            }
            Some(OpKind::Getelementptr) => {
                let mut texts = vec![self.type_text(attributes.ty("elem_type").unwrap_or(Type::NONE))?];
                texts.push(self.typed_constant(operand(0)?, operands[0].ty(ir))?);
                for index in indices(attributes) {
                    texts.push(match index {
                        Index::Fixed(number) => format!("i32 {number}"),
                        Index::Operand(at) => self.typed_constant(operand(at)?, operands[at].ty(ir))?,
                    });
                }
                Ok(Constant::Whole(format!("getelementptr {}({})", address_flags(attributes), texts.join(", "))))
            }
            _ => bail!("cannot be written as LLVM IR in the initializer of a global"),
        }
    }

    fn part_at<'c>(&self, mut constant: &'c mut Constant, mut ty: Type, path: &[i64]) -> Result<&'c mut Constant> {
        for &index in path {
            if let Constant::Uniform(_) = constant {
                *constant = Constant::Parts(vec![constant.clone(); part_count(self.ir, ty)?]);
            }
            let Constant::Parts(parts) = constant else { bail!("cannot change a part of a string in an initializer") };
            constant = &mut parts[index as usize];
            ty = part_type(self.ir, ty, index as usize);
        }
        Ok(constant)
    }
}

/// `@name`, for a function or a global.
pub fn symbol_name(attributes: &mut Attributes<'_>) -> String {
    // This is for MLIR's symbol tables. Who sees the symbol in LLVM is a matter of its linkage.
    attributes.take("sym_visibility");
    format!("@{}", quoted(attributes.string("sym_name").unwrap_or_default()))
}
