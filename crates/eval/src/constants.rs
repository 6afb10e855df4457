//! Tensors to and from the attributes that hold constant elements.

use smalti_ir::{Attr, AttrKind, Context, Result, Type, bail, ensure, error};

use crate::element::Element;
use crate::limits::element_count;
use crate::offsets::{strides, unsigned};
use crate::tensor::Tensor;

impl Tensor {
    /// The elements of a dense, sparse or resource attribute.
    pub fn from_attr(cx: &Context, attr: Attr) -> Result<Self> {
        let ty = attr.ty(cx).ok_or_else(|| error!("{} holds no tensor", attr.brief(cx)))?;
        Self::from_attr_as(cx, attr, Element::of(cx, ty)?)
    }

    /// The bits of `attr`, read as `element`. A quantized constant's attribute does not tell the signedness.
    pub(crate) fn from_attr_as(cx: &Context, attr: Attr, element: Element) -> Result<Self> {
        let shape_of = |ty: Type| unsigned(ty.shape(cx).unwrap_or_default());
        match attr.kind(cx) {
            AttrKind::Dense { ty, data } => {
                let shape = shape_of(ty);
                let count = element_count(&shape)?;
                let copies = if data.len() == element.size() { count } else { 1 };
                Self::from_bytes(element, &shape, data.repeat(copies))
            }
            AttrKind::Resource { ty, name } => {
                let Some(blob) = cx.resource(name) else {
                    bail!("the file does not have the data of dense_resource<{}>", name.as_str(cx).escape_debug());
                };
                element_count(&shape_of(ty))?;
                Self::from_bytes(element, &shape_of(ty), blob.data().to_vec())
            }
            AttrKind::Sparse { ty, indices, values } => {
                let indices = Self::from_attr(cx, indices)?;
                from_sparse(&shape_of(ty), &indices, &Self::from_attr_as(cx, values, element)?)
            }
            _ => bail!("{} holds no tensor of numbers", attr.brief(cx)),
        }
    }

    /// This tensor as `dense<...>`.
    pub fn to_attr(&self, cx: &Context) -> Result<Attr> {
        cx.dense_from_bytes(self.to_type(cx), self.bytes())
    }
}

/// Zeros, but for one of `values` at each row of `indices`.
fn from_sparse(shape: &[usize], indices: &Tensor, values: &Tensor) -> Result<Tensor> {
    let mut tensor = Tensor::filled(values.element(), shape, Element::ZERO)?;
    let strides = strides(shape);
    ensure!(indices.len() == values.len() * shape.len(), "a sparse constant needs an index for each value");
    // Of two values with one index, the first counts.
    for row in (0..values.len()).rev() {
        let index = |dim: usize| indices.int(row * shape.len() + dim) as usize;
        ensure!((0..shape.len()).all(|dim| index(dim) < shape[dim]), "an index of a sparse constant is out of range");
        tensor.set_bits((0..shape.len()).map(|dim| index(dim) * strides[dim]).sum(), values.bits(row));
    }
    Ok(tensor)
}
