//! Changing an op or a value in place.

use super::{Block, Change, Ir, Op, OpData, OpName, OpState, Value};
use crate::def::Group;
use crate::{Attr, Dict, Loc, Result, Shape, Type, error};

impl Ir {
    #[inline]
    #[track_caller]
    fn modify(&mut self, op: Op) -> &mut OpData {
        let index = op.checked(self);
        self.record(|_| Change::Modified(op));
        &mut self.ops[index]
    }

    /// Sets an attribute, inherent or discardable.
    #[track_caller]
    pub fn set_attr(&mut self, op: impl Into<Op>, name: &str, value: impl Into<Attr>) {
        self.update_attr(op.into(), name, Some(value.into()));
    }

    /// Removes an attribute, inherent or discardable, and returns what it was.
    #[track_caller]
    pub fn remove_attr(&mut self, op: impl Into<Op>, name: &str) -> Option<Attr> {
        let op: Op = op.into();
        let old = op.attr(self, name)?;
        self.update_attr(op, name, None);
        Some(old)
    }

    #[track_caller]
    fn update_attr(&mut self, op: Op, name: &str, value: Option<Attr>) {
        match op.def(self).slot(name) {
            Some(slot) => self.set_property(op, slot, value),
            None => self.set_discardable_attrs(op, op.discardable_attrs(self).with(self, name, value)),
        }
    }

    /// Sets or clears the entry of [`Op::properties`] at `slot`.
    ///
    /// # Panics
    /// If the op has no such property.
    #[track_caller]
    pub fn set_property(&mut self, op: impl Into<Op>, slot: usize, value: Option<Attr>) {
        let op: Op = op.into();
        if op.properties(self)[slot] != value {
            let span = self.modify(op).properties;
            self.properties[span][slot] = value;
        }
    }

    /// Replaces all discardable attributes.
    #[track_caller]
    pub fn set_discardable_attrs(&mut self, op: impl Into<Op>, attributes: Dict) {
        let op: Op = op.into();
        if op.discardable_attrs(self) != attributes {
            self.modify(op).attributes = attributes;
        }
    }

    /// Sets the location of an op.
    #[track_caller]
    pub fn set_loc(&mut self, op: impl Into<Op>, loc: Loc) {
        let index = op.into().checked(self);
        self.note_loc(loc);
        self.ops[index].loc = loc;
    }

    /// Sets the location of a block argument, or of the op whose result `value` is.
    #[track_caller]
    pub fn set_value_loc(&mut self, value: Value, loc: Loc) {
        match value.defining_op(self) {
            Some(op) => self.set_loc(op, loc),
            None => {
                self.note_loc(loc);
                self.values[value.index].argument_loc = Some(loc);
            }
        }
    }

    /// Sets the type of a value.
    #[track_caller]
    pub fn set_type(&mut self, value: Value, ty: Type) {
        if value.ty(self) != ty {
            self.values[value.index].ty = ty;
            self.revision += 1;
        }
    }

    /// Replaces all successors.
    #[track_caller]
    pub fn set_successors(&mut self, op: impl Into<Op>, successors: &[Block]) {
        let op: Op = op.into();
        for block in successors.iter() {
            block.checked(self);
        }
        self.modify(op);
        self.detach_successors(op.index);
        self.attach_successors(op.index, successors);
    }

    /// Replaces the operands of the definition's group at `index`, and keeps the segment sizes right.
    pub fn set_group(&mut self, op: impl Into<Op>, index: u8, values: &[Value]) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        self.check(values)?;
        let mut operands = op.operands(self).to_vec();
        let range = op.group_range(self, Group::Operand(index)).filter(|range| range.end <= operands.len());
        let range = range.ok_or_else(|| op.blame(self, error!("has no group of operands at index {index}")))?;
        operands.splice(range, values.iter().copied());
        self.set_operands(op, &operands);
        if let Some(slot) = op.def(self).operand_segments.map(usize::from)
            && let Some(sizes) = op.properties(self)[slot].and_then(|sizes| sizes.as_int_array(self, Type::I32))
        {
            let mut sizes = Shape::from_slice(sizes);
            sizes[usize::from(index)] = values.len() as i64;
            self.set_property(op, slot, Some(self.int_array(Type::I32, &sizes)));
        }
        Ok(())
    }

    /// Erases the operands for whose position `chosen` is true, and keeps the segment sizes right.
    pub fn erase_operands(&mut self, op: impl Into<Op>, chosen: impl Fn(usize) -> bool) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        let all = op.operands(self);
        let kept: Vec<Value> = (0..all.len()).filter(|&index| !chosen(index)).map(|index| all[index]).collect();
        if kept.len() == all.len() {
            return Ok(());
        }
        if let Some(slot) = op.def(self).operand_segments {
            let groups =
                (0..op.def(self).operands.len() as u8).filter_map(|index| op.group_range(self, Group::Operand(index)));
            let sizes =
                crate::builder::segment_sizes(self, groups.map(|range| range.filter(|&index| !chosen(index)).count()));
            self.set_property(op, slot.into(), Some(sizes));
        }
        self.set_operands(op, &kept);
        Ok(())
    }

    /// Turns `op` into another kind of op in place, so that handles to it and its results stay good.
    /// Attributes keep their names, and become inherent or discardable as the new definition has it.
    #[track_caller]
    pub fn rename_op(&mut self, op: impl Into<Op>, name: impl Into<OpName>) {
        let op: Op = op.into();
        let mut state = OpState::new(name, op.loc(self));
        for (name, value) in op.inherent_attrs(self) {
            state.set_attr(self, name, value);
        }
        state.attributes.extend_from_slice(op.discardable_attrs(self).entries(self));
        state.sort_attributes(self);

        self.note_kind(state.name.def());
        self.properties.free(self.ops[op.index].properties);
        let properties = self.properties.alloc(&state.properties);
        let attributes = self.dict(&state.attributes);
        let data = self.modify(op);
        (data.def, data.unregistered_name) = (state.name.def(), state.name.unregistered());
        (data.properties, data.attributes) = (properties, attributes);
    }
}
