//! The attributes in which an op stores the shardings of its results or arguments.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Attr, Definition, Dict, Function, Ir, Op, Result, Type, Value};

use super::{SHARDING, ShardingAttrs, decode, is_single_device, rank};
use crate::dataflow;
use crate::dialect::{ManualComputationOp, OpKind, ShardingPerValueAttr, TensorShardingAttr};
use crate::manual::ManualAxes;

/// Shardings that are stored together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ShardingList {
    Results(Op),
    /// Of a function, or of the body of a computation.
    Arguments(Op),
    FunctionResults(Op),
}

/// The form in which a list is stored.
enum Storage {
    /// The discardable attribute [`SHARDING`], with a sharding for every value.
    Discardable,
    /// An inherent attribute with a sharding for every value.
    PerValue(&'static str),
    /// An inherent attribute with the only sharding.
    Single(&'static str),
    /// The entry [`SHARDING`] in a dictionary for each value.
    Signature(Function),
    Nowhere,
}

impl ShardingList {
    /// The list that has a place for `value`, and that place.
    #[inline]
    pub fn containing(ir: &Ir, value: Value) -> Option<(Self, usize)> {
        match value.definition(ir) {
            Definition::Result(op, index) => Some((Self::Results(op), index)),
            Definition::Argument(block, index) => {
                let list = Self::Arguments(block.parent_op(ir)?);
                let has_place = block.is_entry(ir) && !matches!(list.storage(ir), Storage::Nowhere);
                has_place.then_some((list, index))
            }
        }
    }

    /// The arguments and the results of a function.
    pub fn signature(function: Op) -> [Self; 2] {
        [Self::Arguments(function), Self::FunctionResults(function)]
    }

    pub fn op(self) -> Op {
        let (Self::Results(op) | Self::Arguments(op) | Self::FunctionResults(op)) = self;
        op
    }

    #[inline]
    fn storage(self, ir: &Ir) -> Storage {
        use OpKind::{DataFlowEdge, ManualComputation, NamedComputation, Reshard, ShardingConstraint};
        let op = self.op();
        match (self, OpKind::of(ir, op)) {
            (Self::Results(_), None) => Storage::Discardable,
            (Self::Results(_), Some(ManualComputation | NamedComputation)) => Storage::PerValue("out_shardings"),
            (Self::Results(_), Some(ShardingConstraint | Reshard | DataFlowEdge)) => Storage::Single("sharding"),
            (Self::Results(_), Some(kind)) if kind.is_collective() => Storage::Single("out_sharding"),
            (Self::Results(_), Some(_)) => Storage::Discardable,
            (Self::Arguments(_), Some(ManualComputation | NamedComputation)) => Storage::PerValue("in_shardings"),
            _ => Function::of(ir, op).map_or(Storage::Nowhere, Storage::Signature),
        }
    }

    /// Whether one value of the list can have a sharding only if all do.
    pub fn is_all_or_none(self, ir: &Ir) -> bool {
        matches!(self.storage(ir), Storage::Discardable | Storage::PerValue(_))
    }

    pub fn types(self, ir: &Ir) -> SmallVec<[Type; 2]> {
        match (self, self.storage(ir)) {
            (Self::Results(op), _) => op.result_types(ir).collect(),
            (Self::Arguments(_), Storage::Signature(function)) => SmallVec::from_slice(function.inputs(ir)),
            (Self::FunctionResults(_), Storage::Signature(function)) => SmallVec::from_slice(function.outputs(ir)),
            (Self::Arguments(op), _) => ir.types_of(dataflow::body_arguments(ir, op)).collect(),
            (Self::FunctionResults(_), _) => SmallVec::new(),
        }
    }

    pub fn len(self, ir: &Ir) -> usize {
        self.types(ir).len()
    }

    fn dict(self, ir: &Ir, function: Function, index: usize) -> Dict {
        match self {
            Self::Arguments(_) => function.argument_attrs(ir, index),
            _ => function.result_attrs(ir, index),
        }
    }

    /// The dictionary of each argument or each result of a function.
    pub fn dicts(self, ir: &Ir) -> Vec<Dict> {
        let Storage::Signature(function) = self.storage(ir) else { return Vec::new() };
        (0..self.len(ir)).map(|index| self.dict(ir, function, index)).collect()
    }

    /// Changes each of [`Self::dicts`], and stores them all at once.
    pub fn edit_dicts(self, ir: &mut Ir, mut edit: impl FnMut(&Ir, usize, Dict) -> Result<Dict>) -> Result<()> {
        let Storage::Signature(function) = self.storage(ir) else { return Ok(()) };
        let old = self.dicts(ir);
        let new = old.iter().enumerate().map(|(index, &dict)| edit(ir, index, dict)).collect::<Result<Vec<_>>>()?;
        if new == old {
            return Ok(());
        }
        match self {
            Self::Arguments(_) => function.set_argument_attrs(ir, &new),
            _ => function.set_result_attrs(ir, &new),
        }
        Ok(())
    }

    /// The manual computation whose body has these values as its arguments. It stores their shardings with its manual
    /// axes, which the values themselves do not have.
    fn enclosing_manual_computation(self, ir: &Ir) -> Option<ManualComputationOp> {
        if let Self::Arguments(op) = self { op.cast(ir) } else { None }
    }

    #[inline]
    pub fn get(self, ir: &Ir, index: usize) -> Option<TensorShardingAttr> {
        let op = self.op();
        let item = |list: Attr| ShardingPerValueAttr::cast(ir, list)?.shardings(ir).get(index);
        match self.storage(ir) {
            Storage::Discardable => item(op.discardable_attrs(ir).get(ir, SHARDING)?),
            Storage::PerValue(name) => self.without_manual_axes(ir, item(op.attr(ir, name)?)?),
            Storage::Single(name) => TensorShardingAttr::cast(ir, op.attr(ir, name)?),
            Storage::Signature(function) => {
                TensorShardingAttr::cast(ir, self.dict(ir, function, index).get(ir, SHARDING)?)
            }
            Storage::Nowhere => None,
        }
    }

    fn without_manual_axes(self, ir: &Ir, stored: TensorShardingAttr) -> Option<TensorShardingAttr> {
        let Some(computation) = self.enclosing_manual_computation(ir) else { return Some(stored) };
        let manual = ManualAxes::of(ir, computation).ok()?;
        Some(decode(ir, self.op(), stored).ok()?.without_manual_axes(&manual.axes).encode(ir))
    }

    pub fn read(self, ir: &Ir) -> ShardingAttrs {
        (0..self.len(ir)).map(|index| self.get(ir, index)).collect()
    }

    /// A sharding for each value, where gaps are filled with open ones, if any of them lies on a real mesh.
    pub fn read_completed(self, ir: &Ir) -> Option<SmallVec<[TensorShardingAttr; 2]>> {
        let shardings = self.read(ir);
        let &example = shardings.iter().flatten().find(|&&sharding| !is_single_device(ir, self.op(), sharding))?;
        Some(self.completed(ir, &shardings, example))
    }

    /// Fills the gaps in `shardings` with open ones on the mesh of `example`.
    fn completed(
        self,
        ir: &Ir,
        shardings: &[Option<TensorShardingAttr>],
        example: TensorShardingAttr,
    ) -> SmallVec<[TensorShardingAttr; 2]> {
        let pairs = shardings.iter().zip(self.types(ir));
        pairs.map(|(sharding, ty)| sharding.unwrap_or_else(|| example.fully_open(ir, rank(ir, ty)))).collect()
    }

    pub fn update(self, ir: &mut Ir, changes: impl IntoIterator<Item = (usize, TensorShardingAttr)>) -> Result<()> {
        let mut shardings = self.read(ir);
        for (index, sharding) in changes {
            match shardings.get_mut(index) {
                Some(place) => *place = Some(sharding),
                None => return Err(self.op().error(ir, format!("there is no value {index}"))),
            }
        }
        self.write(ir, &shardings)
    }

    /// Replaces the whole list. Where all values need a sharding if one has it, gaps are filled with open ones.
    pub fn write(self, ir: &mut Ir, shardings: &[Option<TensorShardingAttr>]) -> Result<()> {
        let first = shardings.iter().flatten().next().copied();
        match (self.storage(ir), first) {
            (Storage::Signature(_), _) => self.write_signature(ir, shardings),
            (Storage::Discardable, Some(example)) => self.write_per_value(ir, SHARDING, shardings, example),
            (Storage::PerValue(name), Some(example)) => self.write_per_value(ir, name, shardings, example),
            (Storage::Single(name), Some(only)) => {
                ir.set_attr(self.op(), name, only);
                Ok(())
            }
            (Storage::Nowhere, _) | (_, None) => Ok(()),
        }
    }

    fn write_signature(self, ir: &mut Ir, shardings: &[Option<TensorShardingAttr>]) -> Result<()> {
        self.edit_dicts(ir, |ir, index, dict| Ok(dict.with(ir, SHARDING, shardings[index].map(Attr::from))))
    }

    fn write_per_value(
        self,
        ir: &mut Ir,
        name: &str,
        shardings: &[Option<TensorShardingAttr>],
        example: TensorShardingAttr,
    ) -> Result<()> {
        let op = self.op();
        let mut all = self.completed(ir, shardings, example);
        if let Some(computation) = self.enclosing_manual_computation(ir) {
            let manual = ManualAxes::of(ir, computation)?;
            for (new, old) in all.iter_mut().zip(computation.in_shardings(ir).shardings(ir)) {
                *new = decode(ir, op, *new)?.with_manual_axes_of(&decode(ir, op, old)?, &manual.axes).encode(ir);
            }
        }
        ir.set_attr(op, name, ShardingPerValueAttr::new_unchecked(ir, &all));
        Ok(())
    }
}

/// Changes to many lists, each of which is then written once. A function can have thousands of arguments.
#[derive(Default)]
pub(crate) struct ShardingUpdates {
    /// In the order of their first change.
    lists: Vec<ShardingList>,
    changes: HashMap<ShardingList, Vec<(usize, TensorShardingAttr)>>,
}

impl ShardingUpdates {
    pub fn set(&mut self, list: ShardingList, index: usize, sharding: TensorShardingAttr) {
        let changes = self.changes.entry(list).or_default();
        if changes.is_empty() {
            self.lists.push(list);
        }
        changes.push((index, sharding));
    }

    pub fn apply(self, ir: &mut Ir) -> Result<()> {
        for list in self.lists {
            list.update(ir, self.changes[&list].iter().copied())?;
        }
        Ok(())
    }
}
