//! The types, attributes and locations of ops: each must be one that can exist, and belong to this context.
//!
//! Constructors such as [`Context::tensor`] cannot fail, so they leave this check to the verifier. Interned values
//! never change, so an `Ir` remembers those that passed, and each is checked once however many ops hold it.

use std::sync::PoisonError;

use smallvec::SmallVec;

use crate::attrs::StoredAttr;
use crate::def::ParamDef;
use crate::{Attr, AttrKind, Context, Ir, Loc, LocKind, Op, OpName, Result, Type, TypeKind, bail, ensure, limits};

/// A set of indices.
#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    #[inline]
    fn contains(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    #[inline]
    fn insert(&mut self, index: usize) {
        if self.0.len() <= index / 64 {
            self.0.resize(index / 64 + 1, 0);
        }
        self.0[index / 64] |= 1 << (index % 64);
    }
}

/// The types and attributes that are known to be valid.
#[derive(Default)]
pub(crate) struct Valid {
    types: Bits,
    attrs: Bits,
}

impl Ir {
    /// Checks the types, attributes and locations in `root`, but not whether its ops are valid.
    #[doc(hidden)]
    pub fn check_contents(&self, root: Op) -> Result<()> {
        if self.is_verified(root) {
            return Ok(());
        }
        let verifier = super::Verifier::for_one_op(self);
        root.walk(self).try_for_each(|op| verifier.check_contents(op).map_err(|error| op.blame(self, error)))
    }

    /// Lends what is known to one run of the verifier. A run beside it starts with nothing, and so takes no lock.
    pub(super) fn swap_valid(&self, valid: Valid) -> Valid {
        std::mem::replace(&mut self.valid.lock().unwrap_or_else(PoisonError::into_inner), valid)
    }
}

impl Valid {
    #[inline]
    pub fn knows_attr(&self, cx: &Context, attr: Attr) -> bool {
        cx.0.attrs.may_own(attr.0) && self.attrs.contains(attr.index())
    }

    #[inline]
    pub(super) fn check_op(&mut self, ir: &Ir, op: Op) -> Result<()> {
        if let OpName::Unregistered(name) = op.op_name(ir) {
            self.check_attr(ir, name).map_err(|error| error.about("its name"))?;
            let bytes = name.bytes(ir);
            ensure!(!bytes.is_empty() && !bytes.contains(&0), "the name of an op cannot be empty or hold a NUL byte");
        }
        self.check_loc(ir, op.loc(ir))?;
        for (index, ty) in op.operand_types(ir).enumerate() {
            self.check_type(ir, ty).map_err(|error| error.about(format_args!("operand #{index}")))?;
        }
        for (index, ty) in op.result_types(ir).enumerate() {
            self.check_type(ir, ty).map_err(|error| error.about(format_args!("result #{index}")))?;
        }
        for (slot, value) in op.properties(ir).iter().enumerate() {
            let Some(value) = *value else { continue };
            self.check_attr(ir, value).map_err(|error| match op.def(ir).attrs.get(slot) {
                Some(slot) => error.about(format_args!("the attribute '{}'", slot.name)),
                None => error.about("its properties"),
            })?;
        }
        self.check_attr(ir, op.discardable_attrs(ir)).map_err(|error| error.about("its attributes"))?;
        for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
            for (index, argument) in block.arguments(ir).iter().enumerate() {
                let outcome = self.check_type(ir, argument.ty(ir)).and_then(|()| self.check_loc(ir, argument.loc(ir)));
                outcome.map_err(|error| error.about(format_args!("block argument #{index}")))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_loc(&mut self, cx: &Context, loc: Loc) -> Result<()> {
        self.check_attr(cx, loc).map_err(|error| error.about("its location"))
    }

    #[inline]
    fn check_type(&mut self, cx: &Context, ty: Type) -> Result<()> {
        if cx.0.types.may_own(ty.0) && self.types.contains(ty.index()) {
            return Ok(());
        }
        limits::with_stack(|| self.check_new_type(cx, ty))
    }

    #[inline(always)]
    fn check_attr(&mut self, cx: &Context, attr: impl Into<Attr>) -> Result<()> {
        let attr: Attr = attr.into();
        if self.knows_attr(cx, attr) { Ok(()) } else { self.check_unknown_attr(cx, attr) }
    }

    /// Most are strings, and locations that add a name to a known one. Neither can be wrong in itself.
    fn check_unknown_attr(&mut self, cx: &Context, attr: Attr) -> Result<()> {
        match cx.0.attrs.get(attr.0) {
            Some(StoredAttr::Text(_)) => {}
            Some(&StoredAttr::NameLoc { name, child }) if self.knows_attr(cx, child.into()) => {
                self.check_attr(cx, name)?
            }
            _ => return limits::with_stack(|| self.check_new_attr(cx, attr)),
        }
        self.attrs.insert(attr.index());
        Ok(())
    }

    fn check_types<'t>(&mut self, cx: &Context, types: impl IntoIterator<Item = &'t Type>) -> Result<()> {
        types.into_iter().try_for_each(|&ty| self.check_type(cx, ty))
    }

    fn check_attrs(&mut self, cx: &Context, attrs: impl IntoIterator<Item = impl Into<Attr>>) -> Result<()> {
        attrs.into_iter().try_for_each(|attr| self.check_attr(cx, attr))
    }

    /// The parts come first, so that the rules for the whole may rely on them.
    fn check_new_type(&mut self, cx: &Context, ty: Type) -> Result<()> {
        let kind = ty.kind(cx);
        match kind {
            TypeKind::Foreign => bail!("a type belongs to another context"),
            TypeKind::Complex(element) | TypeKind::UnrankedTensor { element } | TypeKind::Vector { element, .. } => {
                self.check_type(cx, element)?;
            }
            TypeKind::Tensor { element, encoding: attr, .. } | TypeKind::UnrankedMemRef { element, space: attr } => {
                self.check_type(cx, element)?;
                self.check_attrs(cx, attr)?;
            }
            TypeKind::MemRef { element, layout, space, .. } => {
                self.check_type(cx, element)?;
                self.check_attrs(cx, layout.into_iter().chain(space))?;
            }
            TypeKind::Tuple(members) => self.check_types(cx, members)?,
            TypeKind::Function { inputs, results } => self.check_types(cx, inputs.iter().chain(results))?,
            TypeKind::Opaque { dialect, text } => self.check_attrs(cx, [dialect, text])?,
            TypeKind::Dialect { def, params } => {
                ensure!(def.is_type, "{def} is not a type");
                self.check_params(cx, def, params)?;
            }
            TypeKind::Integer { .. } | TypeKind::Index | TypeKind::Float(_) => {}
            TypeKind::None | TypeKind::Token | TypeKind::MxInt8 => {}
        }
        cx.checked_type(kind).map_err(|error| error.about(ty.brief(cx)))?;
        self.types.insert(ty.index());
        Ok(())
    }

    fn check_new_attr(&mut self, cx: &Context, attr: Attr) -> Result<()> {
        let kind = attr.kind(cx);
        match kind {
            AttrKind::Foreign => bail!("an attribute or location belongs to another context"),
            AttrKind::Integer { ty, .. }
            | AttrKind::WideInteger { ty, .. }
            | AttrKind::Float { ty, .. }
            | AttrKind::Type(ty)
            | AttrKind::DenseArray { element: ty, .. }
            | AttrKind::Dense { ty, .. } => self.check_type(cx, ty)?,
            AttrKind::TypedString { ty, text: name } | AttrKind::Resource { ty, name } => {
                self.check_type(cx, ty)?;
                self.check_attr(cx, name)?;
            }
            AttrKind::DenseStrings { ty, strings } => {
                self.check_type(cx, ty)?;
                self.check_attrs(cx, strings.iter().copied())?;
            }
            AttrKind::Sparse { ty, indices, values } => {
                self.check_type(cx, ty)?;
                self.check_attrs(cx, [indices, values])?;
            }
            AttrKind::Opaque { dialect, text, ty } => {
                self.check_type(cx, ty)?;
                self.check_attrs(cx, [dialect, text])?;
            }
            AttrKind::Array(items) => self.check_attrs(cx, items.iter().copied())?,
            AttrKind::Dict(entries) => {
                self.check_attrs(cx, entries.iter().flat_map(|entry| [entry.name.into(), entry.value]))?;
            }
            AttrKind::Symbol { root, nested } => self.check_attrs(cx, [root].iter().chain(nested).copied())?,
            AttrKind::Distinct { value, .. } => self.check_attr(cx, value)?,
            AttrKind::Loc(loc) => self.check_loc_parts(cx, loc)?,
            AttrKind::Dialect { def, params } => {
                ensure!(!def.is_type, "{def} is not an attribute");
                self.check_params(cx, def, params)?;
            }
            AttrKind::Unit | AttrKind::String(_) | AttrKind::Strided { .. } => {}
            AttrKind::AffineMap(_) | AttrKind::IntegerSet(_) => {}
        }
        cx.check_attr_kind(kind)?;
        self.attrs.insert(attr.index());
        Ok(())
    }

    fn check_loc_parts(&mut self, cx: &Context, loc: LocKind<'_>) -> Result<()> {
        match loc {
            LocKind::Unknown => Ok(()),
            LocKind::File(range) => self.check_attr(cx, range.file),
            LocKind::Name { name, child } => self.check_attrs(cx, [Attr::from(name), child.into()]),
            LocKind::CallSite { callee, caller } => self.check_attrs(cx, [callee, caller]),
            LocKind::Fused { locs, metadata } => self.check_attrs(cx, locs.iter().map(|&loc| loc.0).chain(metadata)),
        }
    }

    /// Checks what `new_unchecked` leaves out, as a reader would.
    fn check_params(&mut self, cx: &Context, def: &'static ParamDef, params: &[Option<Attr>]) -> Result<()> {
        self.check_attrs(cx, params.iter().flatten().copied())?;
        def.make_attr(cx, &mut SmallVec::<[_; 8]>::from_slice(params)).map(drop)
    }
}
