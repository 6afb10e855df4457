//! The types and shardings that values had before a pass began to change their shapes in place.

use hashbrown::HashMap;
use smalti_ir::{Function, Ir, Op, Result, SideTable, Type, Value, ensure};

use super::devices::Devices;
use crate::dialect::TensorShardingAttr;
use crate::model::TensorSharding;
use crate::model::axis::Axes;
use crate::shardings::{ShardingList, decode, decode_optional, sharding_of};

/// Far enough below 2^63 that offsets and padding need no checks of their own.
const MAX_ELEMENTS_LOG2: u32 = 56;

fn check_size(ir: &Ir, shape: &[i64], sharding: &TensorSharding) -> Result<()> {
    let elements = shape.iter().fold(1i64, |count, &size| count.saturating_mul(size.max(1)));
    ensure!(
        elements <= 1 << MAX_ELEMENTS_LOG2,
        "a per-device program takes tensors of up to 2^{MAX_ELEMENTS_LOG2} elements"
    );
    Devices::check_count(ir, sharding.mesh.attr).map(drop)
}

/// Works out the new type for each pair of a type and a sharding once.
struct Resizer<F> {
    resize: F,
    known: HashMap<(Type, TensorShardingAttr), Type>,
}

impl<F: Fn(i64, &Axes) -> Result<i64>> Resizer<F> {
    fn new_type(&mut self, ir: &Ir, op: Op, ty: Type, attr: Option<TensorShardingAttr>) -> Result<Type> {
        let (Some(attr), Some(shape)) = (attr, ty.shape(ir)) else { return Ok(ty) };
        // A sharding on a single device has no dimensions.
        if attr.rank(ir) != shape.len() {
            return Ok(ty);
        }
        if let Some(&known) = self.known.get(&(ty, attr)) {
            return Ok(known);
        }
        let new_shape = self.new_shape(ir, shape, &decode(ir, op, attr)?).map_err(|error| op.blame(ir, error))?;
        let new_type = ty.with_shape(ir, &new_shape);
        self.known.insert((ty, attr), new_type);
        Ok(new_type)
    }

    fn new_shape(&self, ir: &Ir, shape: &[i64], sharding: &TensorSharding) -> Result<Vec<i64>> {
        check_size(ir, shape, sharding)?;
        shape.iter().zip(&sharding.dims).map(|(&size, dim)| (self.resize)(size, &dim.axes)).collect()
    }

    fn new_types(&mut self, ir: &Ir, list: ShardingList) -> Result<Vec<Type>> {
        let pairs = list.types(ir).into_iter().zip(list.read(ir));
        pairs.map(|(ty, sharding)| self.new_type(ir, list.op(), ty, sharding)).collect()
    }
}

#[derive(Clone, Copy)]
struct Original {
    ty: Type,
    sharding: Option<TensorShardingAttr>,
}

#[derive(Default)]
pub(super) struct Originals(SideTable<Value, Option<Original>>);

impl Originals {
    /// Records all values in `root`, and gives each, and each function, the shapes that `resize` makes of a size and
    /// its axes.
    pub fn retype(ir: &mut Ir, root: Op, resize: impl Fn(i64, &Axes) -> Result<i64>) -> Result<Self> {
        let mut resizer = Resizer { resize, known: HashMap::new() };
        let mut originals = Self::default();
        let mut value_types = Vec::new();
        let mut function_types = Vec::new();
        for op in root.walk(ir) {
            let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
            for &value in op.results(ir).iter().chain(arguments) {
                let original = Original { ty: value.ty(ir), sharding: sharding_of(ir, value) };
                originals.0[value] = Some(original);
                let new_type = resizer.new_type(ir, op, original.ty, original.sharding)?;
                if new_type != original.ty {
                    value_types.push((value, new_type));
                }
            }
            if let Some(function) = Function::of(ir, op) {
                let inputs = resizer.new_types(ir, ShardingList::Arguments(op))?;
                let outputs = resizer.new_types(ir, ShardingList::FunctionResults(op))?;
                function_types.push((function, ir.function_type(&inputs, &outputs)));
            }
        }
        for (value, ty) in value_types {
            ir.set_type(value, ty);
        }
        for (function, ty) in function_types {
            function.set_type(ir, ty);
        }
        Ok(originals)
    }

    pub fn ty(&self, ir: &Ir, value: Value) -> Type {
        self.0[value].map_or_else(|| value.ty(ir), |original| original.ty)
    }

    pub fn shape(&self, ir: &Ir, value: Value) -> Vec<i64> {
        self.ty(ir, value).shape(ir).unwrap_or_default().to_vec()
    }

    pub fn is_changed(&self, ir: &Ir, value: Value) -> bool {
        self.ty(ir, value) != value.ty(ir)
    }

    /// Whether any operand or result of `op` has a new type.
    pub fn is_any_changed(&self, ir: &Ir, op: Op) -> bool {
        op.operands(ir).iter().chain(op.results(ir)).any(|&value| self.is_changed(ir, value))
    }

    pub fn sharding_attr(&self, value: Value) -> Option<TensorShardingAttr> {
        self.0[value]?.sharding
    }

    pub fn sharding(&self, ir: &Ir, op: Op, value: Value) -> Result<Option<TensorSharding>> {
        decode_optional(ir, op, self.sharding_attr(value))
    }

    pub fn sharding_if_sharded(&self, ir: &Ir, op: Op, value: Value) -> Result<Option<TensorSharding>> {
        Ok(self.sharding(ir, op, value)?.filter(|sharding| !sharding.is_unsharded()))
    }

    /// Lets `new` stand for `old`.
    pub fn inherit(&mut self, old: Value, new: Value) {
        self.0[new] = self.0[old];
    }
}
