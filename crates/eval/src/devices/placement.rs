//! Cuts a tensor into the pieces that a sharding gives to devices, and joins such pieces again.

use std::collections::BTreeMap;

use smalti_ir::{Context, Ir, Name, Op, Result, Type, bail, ensure, error};
use smalti_shardy::{AxisRefAttr, Reduction, TensorShardingAttr};
use smalti_stablehlo::stablehlo::OpKind;

use super::mesh::{Axis, Mesh, index_along};
use crate::element::{Element, Number};
use crate::offsets::{self, Shape};
use crate::ops::shapes::{Padding, pad};
use crate::quantized;
use crate::scalar::plain_kernel;
use crate::tensor::{Tensor, require_same_shape};

/// How a tensor lies on a mesh. Devices are known by their ids in the mesh.
pub struct Placement {
    mesh: Mesh,
    /// The axes that cut each dimension.
    dims: Vec<Vec<Axis>>,
    /// Along these axes, devices hold partial results.
    unreduced: Vec<Axis>,
    reduction: Reduction,
    /// The tensor's type, which says what its elements stand for if they are quantized.
    ty: Type,
    cx: Context,
}

impl Placement {
    /// What `sharding` says about the axes that `counts` chooses. `op` is where its mesh is looked up.
    pub fn new(ir: &Ir, op: Op, ty: Type, sharding: TensorShardingAttr, counts: impl Fn(Name) -> bool) -> Result<Self> {
        let mesh = Mesh::resolve(ir, op, sharding.mesh_or_ref(ir))?;
        let resolve = |axes: Vec<AxisRefAttr>| -> Result<Vec<Axis>> {
            let chosen = axes.into_iter().filter(|axis| counts(axis.name(ir)));
            let part = |axis: AxisRefAttr| axis.sub_axis_info(ir).map(|part| [part.pre_size(ir), part.size(ir)]);
            chosen.map(|axis| mesh.axis(axis.name(ir), part(axis))).collect()
        };
        let dims = sharding.dim_shardings(ir).iter().map(|dim| resolve(dim.axes(ir).iter().collect()));
        let dims = dims.collect::<Result<_>>()?;
        let unreduced = resolve(sharding.unreduced_axes(ir).iter().collect())?;
        Ok(Self { mesh, dims, unreduced, reduction: sharding.reduction_op(ir), ty, cx: ir.context().clone() })
    }

    /// The devices of the mesh.
    pub fn devices(&self) -> &[usize] {
        &self.mesh.devices
    }

    /// For each device, the devices that differ from it only along the axes `names`, itself among them.
    pub fn neighbourhoods(&self, names: &[Name]) -> Result<Vec<Vec<usize>>> {
        let axes = names.iter().map(|&name| self.mesh.axis(name, None)).collect::<Result<Vec<_>>>()?;
        let devices = |group: Vec<usize>| group.into_iter().map(|position| self.mesh.devices[position]).collect();
        Ok(self.mesh.groups(&axes)?.into_iter().map(devices).collect())
    }

    /// Into how many pieces `dim` is cut.
    pub fn piece_count(&self, dim: usize) -> usize {
        self.dims.get(dim).map_or(1, |axes| axes.iter().map(|axis| axis.size).product())
    }

    fn position(&self, device: usize) -> Result<usize> {
        let position = self.mesh.devices.iter().position(|&id| id == device);
        match position {
            Some(position) => Ok(position),
            // Any device may hold a copy of what is not cut.
            None if !self.mesh.has_axes() => Ok(0),
            None => bail!("device {device} is not in the mesh"),
        }
    }

    /// Where in the whole tensor the piece of `sizes` at `position` begins.
    fn corner(&self, position: usize, sizes: &[usize]) -> Shape {
        let index = |dim: usize| self.dims.get(dim).map_or(0, |axes| index_along(position, axes));
        sizes.iter().enumerate().map(|(dim, size)| index(dim) * size).collect()
    }

    /// Where in the whole tensor the piece of `sizes` begins that `device` holds.
    pub fn corner_of(&self, device: usize, sizes: &[usize]) -> Result<Vec<usize>> {
        Ok(self.corner(self.position(device)?, sizes).into_vec())
    }

    /// Whether devices hold partial results.
    pub fn is_partial(&self) -> bool {
        !self.unreduced.is_empty()
    }

    /// How partial results are combined, and for each device of the mesh, which of them it holds.
    pub fn partial_indices(&self) -> (Reduction, BTreeMap<usize, usize>) {
        let indices = (0..).map(|position| index_along(position, &self.unreduced));
        (self.reduction, self.mesh.devices.iter().copied().zip(indices).collect())
    }

    /// Whether `device` gets the values of a whole tensor, and not zeros. The first device holds all of a sum, while a
    /// maximum or minimum is that of copies.
    pub fn has_share(&self, device: usize) -> Result<bool> {
        Ok(self.reduction != Reduction::Sum || index_along(self.position(device)?, &self.unreduced) == 0)
    }

    /// The piece of `whole` that `device` holds. Where the axes do not divide a size, the last pieces are padded.
    pub fn piece(&self, whole: &Tensor, device: usize) -> Result<Tensor> {
        let position = self.position(device)?;
        let sizes = whole.shape().iter().enumerate().map(|(dim, size)| size.div_ceil(self.piece_count(dim)));
        let sizes: Shape = sizes.collect();
        if !self.has_share(device)? {
            return quantized::zeros(&self.cx, self.ty, &sizes);
        }
        if sizes[..] == *whole.shape() && self.corner(position, &sizes).iter().all(|&start| start == 0) {
            return Ok(whole.clone());
        }
        let cut = |(dim, start): (usize, usize)| Padding {
            low: -(start as i128),
            high: (start + sizes[dim]) as i128 - whole.shape()[dim] as i128,
            interior: 0,
        };
        let cuts: Vec<Padding> = self.corner(position, &sizes).into_iter().enumerate().map(cut).collect();
        pad(whole, Element::ZERO, &cuts)
    }

    /// The whole tensor, from the `pieces` of enough devices to cover it. Of several copies of a piece the first
    /// counts, and `on_copy` is given it and each other, with their devices.
    pub fn join(
        &self,
        pieces: &[(usize, &Tensor)],
        mut on_copy: impl FnMut((usize, &Tensor), (usize, &Tensor)) -> Result<()>,
    ) -> Result<Tensor> {
        let (_, example) = pieces.first().ok_or_else(|| error!("no device has a piece"))?;
        require_same_shape(pieces.iter().map(|&(_, piece)| piece))?;
        let sizes = example.shape();
        let shape: Shape = sizes.iter().enumerate().map(|(dim, size)| size * self.piece_count(dim)).collect();
        let mut whole = Tensor::filled(example.element(), &shape, Element::ZERO)?;

        // For each corner, the partial results by their index along the unreduced axes.
        let mut blocks = BTreeMap::<Shape, BTreeMap<usize, _>>::new();
        for &(device, piece) in pieces {
            let position = self.position(device)?;
            let partials = blocks.entry(self.corner(position, sizes)).or_default();
            let first = *partials.entry(index_along(position, &self.unreduced)).or_insert((device, piece));
            if first.0 != device {
                on_copy(first, (device, piece))?;
            }
        }
        for (corner, partials) in blocks {
            let mut partials = partials.into_values().map(|(_, piece)| piece);
            let first = partials.next().unwrap_or(example).clone();
            let total = partials.try_fold(first, |total, partial| self.reduce(&total, partial))?;
            whole.put(&offsets::of_box(&shape, &corner, sizes), &total);
        }
        Ok(whole)
    }

    fn reduce(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let kind = match self.reduction {
            Reduction::Sum => OpKind::Add,
            Reduction::Max => OpKind::Max,
            Reduction::Min => OpKind::Min,
            other => bail!("the reduction {other:?} cannot be evaluated"),
        };
        let [a, b] = [a, b].map(|partial| quantized::dequantize(&self.cx, partial, self.ty));
        quantized::quantize(&self.cx, &combine(kind, &a?, &b?)?, self.ty)
    }
}

/// The elementwise op `kind` on two tensors of one type.
pub(super) fn combine(kind: OpKind, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let kernel =
        plain_kernel(kind, a.element(), a.element()).ok_or_else(|| error!("cannot combine {}", a.element()))?;
    Tensor::from_bits(a.element(), a.shape(), a.all_bits().zip(b.all_bits()).map(|(a, b)| kernel([a, b, 0])))
}

/// Fails unless two devices hold the same numbers.
pub(crate) fn require_equal_copies((first, a): (usize, &Tensor), (second, b): (usize, &Tensor)) -> Result<()> {
    let is_nan = |number: Number| number.to_complex().is_nan();
    let agree = a.numbers().zip(b.numbers()).all(|(a, b)| a == b || (is_nan(a) && is_nan(b)));
    ensure!(agree, "devices {first} and {second} should hold copies of one piece, but have\n{a}\nand\n{b}");
    Ok(())
}
