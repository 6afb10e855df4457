//! Which builtin types can exist, and their normal form.

use super::{DYNAMIC, MAX_INTEGER_WIDTH, Type, TypeKind};
use crate::affine::AffineMap;
use crate::text::check_opaque;
use crate::{Attr, AttrKind, Context, Result, bail, ensure};

/// Implemented by a dialect attribute that fits only some tensors as their encoding.
pub struct TensorEncoding {
    /// Checks the attribute against a tensor's shape and element type.
    pub verify: fn(&Context, Attr, &[i64], Type) -> Result<()>,
}

impl Context {
    /// The type of this kind in its normal form, or an error if there can be no such type.
    ///
    /// A dialect type is checked by [`ParamDef::make_type`](crate::def::ParamDef::make_type) instead.
    pub fn checked_type(&self, mut kind: TypeKind<'_>) -> Result<Type> {
        match &mut kind {
            TypeKind::Integer { width, .. } => {
                ensure!(*width <= MAX_INTEGER_WIDTH, "an integer type has at most {MAX_INTEGER_WIDTH} bits");
            }
            TypeKind::Complex(part) => self.check_element(*part, Container::Complex)?,
            TypeKind::Tensor { shape, element, encoding } => {
                check_shape(shape)?;
                self.check_element(*element, Container::Tensor)?;
                encoding.map_or(Ok(()), |encoding| self.check_encoding(encoding, shape, *element))?;
            }
            TypeKind::UnrankedTensor { element } => self.check_element(*element, Container::Tensor)?,
            TypeKind::Vector { shape, scalable, element } => {
                ensure!(shape.iter().all(|&size| size > 0), "each dimension of a vector must be a positive number");
                ensure!([0, shape.len()].contains(&scalable.len()), "a vector needs one scalable flag per dimension");
                self.check_element(*element, Container::Vector)?;
                if !scalable.contains(&true) {
                    *scalable = &[];
                }
            }
            TypeKind::MemRef { shape, element, layout, space } => {
                check_shape(shape)?;
                self.check_element(*element, Container::MemRef)?;
                self.check_memory_space(*space)?;
                layout.map_or(Ok(()), |layout| self.check_layout(layout, shape.len()))?;
                layout.take_if(|layout| layout.as_affine_map(self).is_some_and(AffineMap::is_identity));
                space.take_if(|space| space.as_int(self) == Some(0));
            }
            TypeKind::UnrankedMemRef { element, space } => {
                self.check_element(*element, Container::MemRef)?;
                self.check_memory_space(*space)?;
                space.take_if(|space| space.as_int(self) == Some(0));
            }
            TypeKind::Opaque { dialect, text } => check_opaque(dialect.as_str(self), text.bytes(self))?,
            TypeKind::Foreign => bail!("this type belongs to another context"),
            _ => {}
        }
        Ok(self.intern_type(kind))
    }

    fn check_element(&self, element: Type, container: Container) -> Result<()> {
        use Container::{Complex, MemRef, Tensor, Vector};
        let fits = match element.kind(self) {
            TypeKind::Integer { .. } | TypeKind::Float(_) => true,
            TypeKind::Index | TypeKind::MxInt8 => container != Complex,
            TypeKind::Complex(_) | TypeKind::Vector { .. } => matches!(container, Tensor | MemRef),
            TypeKind::MemRef { .. } | TypeKind::UnrankedMemRef { .. } => container == MemRef,
            TypeKind::Opaque { .. } => container == Tensor,
            TypeKind::Dialect { def, .. } => match container {
                Complex => false,
                Tensor => true,
                Vector => def.note("vector_element").is_some(),
                MemRef => def.note("memref_element").is_some(),
            },
            _ => false,
        };
        ensure!(fits, "{} cannot be the element type of a {}", element.brief(self), container.noun());
        Ok(())
    }

    fn check_encoding(&self, encoding: Attr, shape: &[i64], element: Type) -> Result<()> {
        let AttrKind::Dialect { def, .. } = encoding.kind(self) else { return Ok(()) };
        def.interface::<TensorEncoding>().map_or(Ok(()), |rules| (rules.verify)(self, encoding, shape, element))
    }

    /// Text tells a layout from a memory space only by its kind.
    fn check_memory_space(&self, space: Option<Attr>) -> Result<()> {
        match space.filter(|space| space.is_memref_layout(self)) {
            Some(layout) => bail!("the layout {} cannot be a memory space", layout.brief(self)),
            None => Ok(()),
        }
    }

    fn check_layout(&self, layout: Attr, rank: usize) -> Result<()> {
        let covered = match layout.kind(self) {
            AttrKind::AffineMap(map) => map.dim_count() as usize,
            AttrKind::Strided { strides, .. } => strides.len(),
            _ if layout.is_memref_layout(self) => rank,
            _ => bail!("{} is not a layout", layout.brief(self)),
        };
        ensure!(covered == rank, "the layout has {covered} dimensions, but the memref has {rank}");
        Ok(())
    }
}

impl Attr {
    /// Whether this can be the layout of a memref. A dialect attribute says so with the note `memref_layout`.
    pub fn is_memref_layout(self, cx: &Context) -> bool {
        match self.kind(cx) {
            AttrKind::AffineMap(_) | AttrKind::Strided { .. } => true,
            AttrKind::Dialect { def, .. } => def.note("memref_layout").is_some(),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    Complex,
    Tensor,
    Vector,
    MemRef,
}

impl Container {
    fn noun(self) -> &'static str {
        match self {
            Self::Complex => "complex number",
            Self::Tensor => "tensor",
            Self::Vector => "vector",
            Self::MemRef => "memref",
        }
    }
}

fn check_shape(shape: &[i64]) -> Result<()> {
    match shape.iter().find(|&&size| size < 0 && size != DYNAMIC) {
        Some(size) => bail!("a dimension cannot have the size {size}"),
        None => Ok(()),
    }
}
