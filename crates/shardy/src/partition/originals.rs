//! The types and shardings that values had before a pass began to change their shapes in place.

use smalti_ir::{Function, Ir, Op, Result, SideTable, Type, Value, ensure};

use super::devices::Devices;
use crate::dialect::TensorShardingAttr;
use crate::model::Layout;
use crate::model::axis::Axes;
use crate::shardings::{decode, result_sharding, sharding_of};

/// Far enough below 2^63 that offsets and padding need no checks of their own.
const MAX_ELEMENTS_LOG2: u32 = 56;

fn check_size(ir: &Ir, shape: &[i64], layout: &Layout) -> Result<()> {
    let elements = shape.iter().fold(1i64, |count, &size| count.saturating_mul(size.max(1)));
    ensure!(
        elements <= 1 << MAX_ELEMENTS_LOG2,
        "a per-device program takes tensors of up to 2^{MAX_ELEMENTS_LOG2} elements"
    );
    Devices::check_count(ir, layout.mesh.attr).map(drop)
}

#[derive(Default)]
pub(super) struct Originals(SideTable<Value, Option<(Type, Option<TensorShardingAttr>)>>);

impl Originals {
    /// Records all values in `root`, and gives each, and each function, the shapes that `resize` makes of a size and
    /// its axes.
    pub fn retype(ir: &mut Ir, root: Op, resize: impl Fn(i64, &Axes) -> Result<i64>) -> Result<Self> {
        let mut known = hashbrown::HashMap::new();
        let mut new_type = |ir: &Ir, op: Op, ty: Type, sharding: Option<TensorShardingAttr>| -> Result<Type> {
            let Some((sharding, shape)) = sharding.zip(ty.shape(ir)).filter(|(it, shape)| it.rank(ir) == shape.len())
            else {
                return Ok(ty);
            };
            if !known.contains_key(&(ty, sharding)) {
                let layout = decode(ir, op, sharding)?;
                let sizes = shape.iter().zip(&layout.dims).map(|(&size, dim)| resize(size, &dim.axes));
                let shape = check_size(ir, shape, &layout).and_then(|()| sizes.collect::<Result<Vec<_>>>());
                let shape = shape.map_err(|error| op.blame(ir, error))?;
                known.insert((ty, sharding), ty.with_shape(ir, &shape));
            }
            Ok(known[&(ty, sharding)])
        };
        let (mut originals, mut changes, mut signatures) = (Self::default(), Vec::new(), Vec::new());
        for op in root.walk(ir) {
            let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
            for &value in op.results(ir).iter().chain(arguments) {
                let (ty, sharding) = (value.ty(ir), sharding_of(ir, value));
                originals.0[value] = Some((ty, sharding));
                changes.extend(Some((value, new_type(ir, op, ty, sharding)?)).filter(|&(_, new)| new != ty));
            }
            if let Some(function) = Function::of(ir, op) {
                let arguments = crate::shardings::List::Arguments(op);
                let inputs = function.inputs(ir).iter().enumerate().map(|(index, &ty)| (ty, arguments.get(ir, index)));
                let outputs =
                    function.outputs(ir).iter().enumerate().map(|(index, &ty)| (ty, result_sharding(ir, op, index)));
                let types = inputs.chain(outputs).map(|(ty, sharding)| new_type(ir, op, ty, sharding));
                let types = types.collect::<Result<Vec<_>>>()?;
                let (inputs, outputs) = types.split_at(function.inputs(ir).len());
                signatures.push((function, ir.function_type(inputs, outputs)));
            }
        }
        changes.into_iter().for_each(|(value, ty)| ir.set_type(value, ty));
        signatures.into_iter().for_each(|(function, ty)| function.set_type(ir, ty));
        Ok(originals)
    }

    pub fn ty(&self, ir: &Ir, value: Value) -> Type {
        self.0[value].map_or_else(|| value.ty(ir), |(ty, _)| ty)
    }

    pub fn shape(&self, ir: &Ir, value: Value) -> Vec<i64> {
        self.ty(ir, value).shape(ir).unwrap_or_default().to_vec()
    }

    pub fn is_changed(&self, ir: &Ir, value: Value) -> bool {
        self.ty(ir, value) != value.ty(ir)
    }

    pub fn sharding(&self, value: Value) -> Option<TensorShardingAttr> {
        self.0[value]?.1
    }

    pub fn layout(&self, ir: &Ir, op: Op, value: Value) -> Result<Option<Layout>> {
        self.sharding(value).map(|sharding| decode(ir, op, sharding)).transpose()
    }

    /// The layout of `value`, if that cuts it.
    pub fn cut(&self, ir: &Ir, op: Op, value: Value) -> Result<Option<Layout>> {
        Ok(self.layout(ir, op, value)?.filter(|layout| !layout.is_unsharded()))
    }

    /// Lets `new` stand for `old`.
    pub fn inherit(&mut self, old: Value, new: Value) {
        self.0[new] = self.0[old];
    }
}
