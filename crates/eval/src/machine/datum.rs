//! What a value holds while a program runs.

use smalti_ir::{Context, Result, Type, bail};

use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) enum Datum {
    Tensor(Tensor),
    /// A tuple. A token is the empty one, since all ops run in order anyway.
    Tuple(Vec<Datum>),
}

impl Datum {
    pub const TOKEN: Self = Self::Tuple(Vec::new());

    pub fn tensor(&self) -> Result<&Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            Self::Tuple(_) => bail!("cannot be evaluated on a tuple or a token"),
        }
    }

    /// Appends the tensors in this datum, from left to right.
    pub fn flatten_into(self, tensors: &mut Vec<Tensor>) {
        match self {
            Self::Tensor(tensor) => tensors.push(tensor),
            Self::Tuple(members) => {
                for member in members {
                    member.flatten_into(tensors);
                }
            }
        }
    }

    /// A datum of type `ty`, for each of whose tensors `next` is given the type.
    pub fn assemble(cx: &Context, ty: Type, next: &mut impl FnMut(Type) -> Result<Tensor>) -> Result<Self> {
        if ty.is_tensor(cx) {
            return next(ty).map(Self::Tensor);
        }
        let members = ty.as_tuple(cx).unwrap_or_default();
        members.iter().map(|&member| Self::assemble(cx, member, next)).collect::<Result<_>>().map(Self::Tuple)
    }
}

pub(crate) fn tensors(data: &[Datum]) -> Result<Vec<Tensor>> {
    data.iter().map(|datum| datum.tensor().cloned()).collect()
}

pub(crate) fn data(tensors: Vec<Tensor>) -> Vec<Datum> {
    tensors.into_iter().map(Datum::Tensor).collect()
}

/// The types of the tensors in values of `types`, with tuples taken apart and tokens left out.
pub(crate) fn tensor_types(cx: &Context, types: &[Type]) -> Vec<Type> {
    let leaves = |&ty: &Type| match ty.as_tuple(cx) {
        Some(members) => tensor_types(cx, members),
        None if ty.is_tensor(cx) => vec![ty],
        None => Vec::new(),
    };
    types.iter().flat_map(leaves).collect()
}
