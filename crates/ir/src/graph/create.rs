//! Making ops, blocks and regions. Nothing here checks an op against its definition; builders do.

use smallvec::{SmallVec, smallvec};

use super::{Block, BlockData, Ir, NIL, Op, OpData, OpView, Origin, Region, RegionData, Span, Value, ValueData};
use crate::def::{Arity, OpDef};
use crate::{Attr, Context, Dict, Loc, Name, NamedAttr, Result, Type, Types, ensure};

/// What kind of op to make.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum OpName {
    /// One that has a definition.
    Registered(&'static OpDef),
    /// One of an unknown dialect, by its full name.
    Unregistered(Name),
}

impl OpName {
    /// The definition, which is empty for an unregistered op.
    #[inline]
    pub fn def(self) -> &'static OpDef {
        match self {
            Self::Registered(def) => def,
            Self::Unregistered(_) => OpDef::unregistered(),
        }
    }

    /// The full name.
    pub fn as_str(self, cx: &Context) -> &str {
        match self {
            Self::Registered(def) => def.name,
            Self::Unregistered(name) => name.as_str(cx),
        }
    }

    /// The full name, with any bytes that are not UTF-8.
    pub fn bytes(self, cx: &Context) -> &[u8] {
        self.unregistered().map_or(self.def().name.as_bytes(), |name| name.bytes(cx))
    }

    pub(super) fn unregistered(self) -> Option<Name> {
        match self {
            Self::Registered(_) => None,
            Self::Unregistered(name) => Some(name),
        }
    }
}

impl From<&'static OpDef> for OpName {
    fn from(def: &'static OpDef) -> Self {
        Self::Registered(def)
    }
}

/// The parts of an op that is about to be made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpState {
    /// Its kind.
    pub name: OpName,
    /// Its location.
    pub loc: Loc,
    /// Its operands.
    pub operands: SmallVec<[Value; 4]>,
    /// The types of its results.
    pub result_types: Types,
    /// Its inherent attributes, as [`Op::properties`] has them.
    pub properties: SmallVec<[Option<Attr>; 8]>,
    /// Its other attributes, in any order. One that the definition names becomes a property.
    pub attributes: SmallVec<[NamedAttr; 2]>,
    /// Its regions, which no op holds yet.
    pub regions: SmallVec<[Region; 2]>,
    /// Its successors.
    pub successors: SmallVec<[Block; 2]>,
}

/// The parts of an op that has no regions or successors yet, as an existing op of its kind has them: each inherent
/// attribute is in its slot, and defaults are filled in.
#[doc(hidden)]
pub struct OpParts<'a> {
    pub name: OpName,
    pub loc: Loc,
    pub operands: &'a [Value],
    pub result_types: &'a [Type],
    pub properties: &'a [Option<Attr>],
    pub attributes: Dict,
}

#[inline]
fn empty_properties(count: usize) -> SmallVec<[Option<Attr>; 8]> {
    if count <= 8 { SmallVec::from_buf_and_len([None; 8], count) } else { smallvec![None; count] }
}

impl OpState {
    /// An op with nothing but a kind and a location.
    #[inline]
    pub fn new(name: impl Into<OpName>, loc: Loc) -> Self {
        let name = name.into();
        Self {
            name,
            loc,
            operands: SmallVec::new(),
            result_types: SmallVec::new(),
            properties: empty_properties(name.def().attrs.len()),
            attributes: SmallVec::new(),
            regions: SmallVec::new(),
            successors: SmallVec::new(),
        }
    }

    /// An op of the kind `V`.
    pub fn of<V: OpView>(loc: Loc) -> Self {
        Self::new(V::def(), loc)
    }

    /// The kind, location, operands, result types, attributes and successors of `op`, but not its regions.
    pub fn like(ir: &Ir, op: Op) -> Self {
        Self {
            name: op.op_name(ir),
            loc: op.loc(ir),
            operands: op.operands(ir).into(),
            result_types: op.result_types(ir).collect(),
            properties: op.properties(ir).into(),
            attributes: op.discardable_attrs(ir).entries(ir).into(),
            regions: SmallVec::new(),
            successors: op.successors(ir).into(),
        }
    }

    /// Sets an attribute, inherent or discardable.
    pub fn set_attr(&mut self, cx: &Context, name: &str, value: impl Into<Attr>) {
        match self.name.def().slot(name).and_then(|slot| self.properties.get_mut(slot)) {
            Some(property) => *property = Some(value.into()),
            None => self.attributes.push(cx.named(name, value)),
        }
    }

    /// An attribute that was set, inherent or discardable.
    pub fn attr(&self, cx: &Context, name: &str) -> Option<Attr> {
        let listed = self.attributes.iter().rfind(|entry| entry.name.bytes(cx) == name.as_bytes());
        listed.map(|entry| entry.value).or_else(|| *self.properties.get(self.name.def().slot(name)?)?)
    }

    /// Adds an empty region for each one that the definition asks for and that is not given.
    pub fn fill_regions(&mut self, ir: &mut Ir) {
        let wanted = self.name.def().regions.iter().filter(|region| region.arity == Arity::One).count();
        while self.regions.len() < wanted {
            self.regions.push(ir.create_region());
        }
    }

    /// Moves attributes that the definition names to their slots, and fills in stored defaults.
    #[inline]
    #[doc(hidden)]
    pub fn sort_attributes(&mut self, cx: &Context) {
        let def = self.name.def();
        if def.attrs.is_empty() {
            return;
        }
        let properties = &mut self.properties;
        self.attributes.retain(|entry| {
            let Some(slot) = def.slot(entry.name.as_str(cx)) else { return true };
            properties[slot] = Some(entry.value);
            false
        });
        for (slot, value) in def.attrs.iter().zip(properties) {
            if let (None, false, Some(default)) = (*value, slot.optional, slot.default) {
                *value = Some(default(cx));
            }
        }
    }
}

impl Ir {
    /// Makes an op that is in no block yet.
    #[inline]
    pub fn create_op(&mut self, mut state: OpState) -> Result<Op> {
        self.create_op_from(&mut state)
    }

    /// Like [`create_op`](Self::create_op), without moving `state`, which is large.
    #[doc(hidden)]
    pub fn create_op_from(&mut self, state: &mut OpState) -> Result<Op> {
        self.check(&state.operands)?;
        self.check(&state.successors)?;
        self.check(&state.regions)?;
        for (index, region) in state.regions.iter().enumerate() {
            let is_free = region.parent_op(self).is_none() && !state.regions[..index].contains(region);
            ensure!(is_free, "a region can belong to only one op");
        }
        let def = state.name.def();
        let given = state.properties.len();
        ensure!(
            if def.is_registered() { given == def.attrs.len() } else { given <= 1 },
            "'{}' cannot have {given} properties",
            state.name.as_str(self)
        );
        state.sort_attributes(self);

        let op = self.alloc_op(state.name, state.loc, &state.properties, self.dict(&state.attributes));
        self.attach_operands(op, &state.operands);
        self.attach_results(op, &state.result_types);
        if !(state.regions.is_empty() && state.successors.is_empty()) {
            self.attach_regions(op, &state.regions);
            self.attach_successors(op, &state.successors);
        }
        Ok(self.op_at(op))
    }

    /// Makes an op in `block`, before `next` or at the end. This is the quick way for readers and copies, whose parts
    /// need no sorting and no checks.
    #[doc(hidden)]
    #[track_caller]
    pub fn insert_new(&mut self, parts: &OpParts<'_>, block: Block, next: Option<Op>) -> Op {
        let block = block.checked(self);
        assert!(next.is_none_or(|next| next.data(self).parent == block), "the next op is in another block");
        for operand in parts.operands {
            operand.checked(self);
        }
        let op = self.alloc_op(parts.name, parts.loc, parts.properties, parts.attributes);
        self.attach_operands(op, parts.operands);
        self.attach_results(op, parts.result_types);
        self.link_op(op, block, next.map_or(NIL, |next| next.index));
        self.op_at(op)
    }

    #[inline(always)]
    pub(super) fn alloc_op(&mut self, name: OpName, loc: Loc, properties: &[Option<Attr>], attributes: Dict) -> u32 {
        self.revision += 1;
        self.note_kind(name.def());
        let properties = self.properties.alloc(properties);
        self.ops.alloc(OpData {
            def: name.def(),
            order: 0,
            unregistered_name: name.unregistered(),
            loc,
            attributes,
            parent: NIL,
            prev: NIL,
            next: NIL,
            operands: Span::default(),
            results: Span::default(),
            properties,
            regions: Span::default(),
            successors: Span::default(),
        })
    }

    #[inline(always)]
    pub(super) fn alloc_value(&mut self, ty: Type, owner: u32, position: usize, argument_loc: Option<Loc>) -> Value {
        let index = self.values.alloc(ValueData { ty, first_use: NIL, owner, position: position as u32, argument_loc });
        self.value_at(index)
    }

    /// Adds results after those that the op has.
    #[inline(always)]
    pub(super) fn attach_results(&mut self, op: u32, types: &[Type]) {
        match *types {
            [] => {}
            [only] if self.ops[op].results.len == 0 => {
                let result = self.alloc_value(only, op, 0, None);
                self.ops[op].results = self.results.alloc(&[result]);
            }
            _ => self.attach_more_results(op, types),
        }
    }

    fn attach_more_results(&mut self, op: u32, types: &[Type]) {
        let old = self.ops[op].results;
        let mut results: SmallVec<[Value; 4]> = self.results[old].into();
        for &ty in types {
            results.push(self.alloc_value(ty, op, results.len(), None));
        }
        self.results.free(old);
        self.ops[op].results = self.results.alloc(&results);
    }

    #[inline]
    pub(super) fn attach_regions(&mut self, op: u32, regions: &[Region]) {
        for region in regions {
            self.regions[region.index].parent = op;
        }
        self.ops[op].regions = self.region_lists.alloc(regions);
    }

    #[inline]
    pub(super) fn attach_successors(&mut self, op: u32, successors: &[Block]) {
        for block in successors {
            self.blocks[block.index].branch_count += 1;
        }
        self.ops[op].successors = self.successors.alloc(successors);
    }

    pub(super) fn detach_successors(&mut self, op: u32) {
        let span = std::mem::take(&mut self.ops[op].successors);
        for block in &self.successors[span] {
            self.blocks[block.index].branch_count -= 1;
        }
        self.successors.free(span);
    }

    /// Adds results of these types after those that `op` has.
    #[track_caller]
    pub fn add_results(&mut self, op: impl Into<Op>, types: &[Type]) {
        self.revision += 1;
        self.attach_results(op.into().checked(self), types);
    }

    /// Adds an empty region after those that `op` has.
    #[track_caller]
    pub fn add_region(&mut self, op: impl Into<Op>) -> Region {
        let op: Op = op.into();
        let mut regions = op.regions(self).to_vec();
        let region = self.create_region();
        regions.push(region);
        self.region_lists.free(self.ops[op.index].regions);
        self.attach_regions(op.index, &regions);
        region
    }

    /// Makes an empty region that no op holds yet.
    pub fn create_region(&mut self) -> Region {
        self.revision += 1;
        let index = self.regions.alloc(RegionData { parent: NIL, first_block: NIL, last_block: NIL });
        self.region_at(index)
    }

    /// Makes an empty block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        let index = self.blocks.alloc(BlockData {
            parent: NIL,
            prev: NIL,
            next: NIL,
            first_op: NIL,
            last_op: NIL,
            branch_count: 0,
            arguments: Vec::new(),
        });
        self.block_at(index)
    }

    /// Makes a block at the end of `region`, with arguments of these types at `loc`.
    #[track_caller]
    pub fn add_block(&mut self, region: Region, argument_types: &[Type], loc: Loc) -> Block {
        let region = region.checked(self);
        let block = self.create_block();
        self.link_block(block.index, region, NIL);
        for &ty in argument_types {
            self.add_argument(block, ty, loc);
        }
        block
    }

    /// Adds an argument after those that `block` has.
    #[track_caller]
    pub fn add_argument(&mut self, block: Block, ty: Type, loc: Loc) -> Value {
        self.insert_argument(block, block.arguments(self).len(), ty, loc)
    }

    /// Adds an argument at `index`.
    ///
    /// # Panics
    /// If `index` is past the end of the arguments.
    #[track_caller]
    pub fn insert_argument(&mut self, block: Block, index: usize, ty: Type, loc: Loc) -> Value {
        assert!(index <= block.arguments(self).len(), "the block has fewer than {index} arguments");
        self.revision += 1;
        let value = self.alloc_value(ty, block.index, index, Some(loc));
        self.blocks[block.index].arguments.insert(index, value);
        self.renumber_arguments(block.index, index);
        value
    }

    pub(super) fn renumber_arguments(&mut self, block: u32, from: usize) {
        for (position, argument) in self.blocks[block].arguments.iter().enumerate().skip(from) {
            self.values[argument.index].position = position as u32;
        }
    }

    #[inline]
    pub(crate) fn set_origin(&mut self, op: Op, origin: Origin) {
        let index = op.checked(self) as usize;
        if index >= self.origins.len() {
            self.origins.resize(index + 1024, None);
        }
        self.origins[index] = Some(origin);
    }
}
