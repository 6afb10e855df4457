//! A mesh of devices, whether Shardy or StableHLO describes it.

use smalti_ir::{Attr, Ir, Name, Op, Result, bail, ensure, error, symbols};
use smalti_shardy as sdy;
use smalti_stablehlo::stablehlo as hlo;

use super::check_device_count;
use crate::offsets::{sums, table};
use crate::tensor::Tensor;

/// Devices on a grid of named axes. A *position* counts the points of the grid in row-major order.
#[derive(Clone)]
pub(super) struct Mesh {
    axes: Vec<(Name, usize)>,
    /// The device at each position.
    pub devices: Vec<usize>,
}

/// An axis of a mesh, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: usize,
    /// How many positions apart two neighbours along it are.
    stride: usize,
}

impl Mesh {
    /// The mesh that `attr` is, or that it names near `op`.
    pub fn resolve(ir: &Ir, op: Op, attr: Attr) -> Result<Self> {
        let named = attr.as_flat_symbol(ir).and_then(|name| symbols::lookup(ir, op, name));
        let attr = named.and_then(|definition| definition.attr(ir, "mesh")).unwrap_or(attr);
        if let Some(mesh) = sdy::MeshAttr::cast(ir, attr) {
            let axes = mesh.axes(ir).iter().map(|axis| (axis.name(ir), axis.size(ir) as usize)).collect();
            return Self::new(axes, mesh.device_ids(ir).iter().map(|&id| id as usize).collect());
        }
        let Some(mesh) = hlo::MeshAttr::cast(ir, attr) else { bail!("{} is no mesh", attr.brief(ir)) };
        let axes = mesh.axes(ir).iter().map(|axis| (axis.name(ir), axis.size(ir) as usize)).collect();
        let devices = mesh.device_ids(ir).map(|ids| Tensor::from_attr(ir, ids)?.sizes()).transpose()?;
        Self::new(axes, devices.unwrap_or_default().into_vec())
    }

    fn new(axes: Vec<(Name, usize)>, mut devices: Vec<usize>) -> Result<Self> {
        let count = axes.iter().fold(1usize, |count, &(_, size)| count.saturating_mul(size));
        check_device_count(count)?;
        if devices.is_empty() {
            devices.extend(0..count);
        }
        ensure!(count > 0 && devices.len() == count, "a mesh of {count} devices lists {}", devices.len());
        Ok(Self { axes, devices })
    }

    pub fn has_axes(&self) -> bool {
        !self.axes.is_empty()
    }

    /// The axis `name`, or the part of it with this pre-size and size.
    pub fn axis(&self, name: Name, part: Option<[i64; 2]>) -> Result<Axis> {
        let index = self.axes.iter().position(|&(known, _)| known == name);
        let index = index.ok_or_else(|| error!("the mesh lacks an axis that is used"))?;
        let whole = self.axes[index].1;
        let [pre_size, size] = part.map_or([1, whole], |part| part.map(|size| size as usize));
        let major = pre_size.saturating_mul(size);
        ensure!(major > 0 && whole.is_multiple_of(major), "an axis of size {whole} has no part ({pre_size}){size}");
        let minor_axes: usize = self.axes[index + 1..].iter().map(|&(_, size)| size).product();
        Ok(Axis { size, stride: whole / major * minor_axes })
    }

    /// The positions that differ only along `axes`, group by group, each in the order of [`index_along`].
    pub fn groups(&self, axes: &[Axis]) -> Result<Vec<Vec<usize>>> {
        let positions = self.devices.len();
        let overlap = || error!("the axes of a group overlap");
        ensure!(
            axes.iter().fold(1, |count: usize, axis| count.saturating_mul(axis.size)) <= positions,
            "{}",
            overlap()
        );
        let members = sums(axes.iter().map(|axis| table(axis.size, axis.stride)));
        let firsts = (0..positions).filter(|&position| index_along(position, axes) == 0);
        let groups: Vec<Vec<usize>> =
            firsts.map(|first| members.iter().map(|member| first + member).collect()).collect();
        let mut covered = groups.concat();
        covered.sort_unstable();
        if covered.into_iter().eq(0..positions) { Ok(groups) } else { Err(overlap()) }
    }
}

/// The number whose digits, from major to minor, are the coordinates of `position` along `axes`.
pub(super) fn index_along(position: usize, axes: &[Axis]) -> usize {
    axes.iter().fold(0, |index, axis| index * axis.size + position / axis.stride % axis.size)
}
