//! Memrefs: their views, their descriptors, and the addresses of their elements.

use smalti_gpu::gpu::{self, AddressSpace};
use smalti_gpu::llvm::{self, ArrayType, Linkage, OpKind as Llvm, PointerType};
use smalti_ir::{Attr, DYNAMIC, Op, Result, Type, Value, bail, ensure, error};
use smalti_std::memref::{self, Buffer, OpKind, Strides};
use smalti_std::slices::Mixed;

use super::{GENERIC, GLOBAL, LOCAL, Lowered, Lowering, SHARED, is_memref, unsupported};

/// Swizzles repeat after this many bytes, and JAX lays its buffers out from such a boundary.
const SHARED_MEMORY_ALIGNMENT: i64 = 1024;

/// The element at some indices is `offset + sum(index * stride)` elements after `base`.
#[derive(Clone)]
pub struct View {
    pub base: Value,
    pub offset: Value,
    pub sizes: Vec<Value>,
    pub strides: Vec<Value>,
}

impl View {
    /// The part at a position of the descriptor. Its first two fields are the start of the allocation, and `base`.
    pub fn field(&self, position: &[i64]) -> Option<Value> {
        match *position {
            [0 | 1] => Some(self.base),
            [2] => Some(self.offset),
            [3, dim] => self.sizes.get(dim as usize).copied(),
            [4, dim] => self.strides.get(dim as usize).copied(),
            _ => None,
        }
    }
}

impl Lowering<'_> {
    fn index(&mut self, value: i64) -> Value {
        self.e.int(Type::I64, value)
    }

    /// The type of a pointer to an element of the memref `ty`.
    pub fn pointer_into(&self, ty: Type) -> Result<Type> {
        let ir = self.ir();
        let space = Buffer::of(ir, ty).space;
        let number = match gpu::address_space(ir, space) {
            _ if space.is_none() => Some(GENERIC),
            Some(AddressSpace::Global) => Some(GLOBAL),
            Some(AddressSpace::Workgroup) => Some(SHARED),
            Some(AddressSpace::Private) => Some(LOCAL),
            _ => space.and_then(|space| space.as_int(ir)?.try_into().ok()),
        };
        let number = number.ok_or_else(|| error!("the memory of {} has no address space", ty.brief(ir)))?;
        Ok(self.e.pointer_type(number))
    }

    /// The struct in which MLIR keeps a memref of `ty`.
    pub fn descriptor_type(&self, ty: Type) -> Result<Type> {
        let ir = self.ir();
        let rank = ty.shape(ir).ok_or_else(|| error!("{} has no rank", ty.brief(ir)))?.len();
        let pointer = self.pointer_into(ty)?;
        let per_dim: Type = ArrayType::new_unchecked(ir, rank as i64, Type::I64).into();
        let fields = [pointer, pointer, Type::I64, per_dim, per_dim];
        llvm::struct_of(ir, if rank == 0 { &fields[..3] } else { &fields })
    }

    pub fn descriptor(&mut self, view: &View, ty: Type) -> Value {
        let dims = 0..view.sizes.len() as i64;
        let positions = (0..3).map(|field| vec![field]).chain(dims.flat_map(|dim| [vec![3, dim], vec![4, dim]]));
        let empty = self.e.poison(ty);
        positions.fold(empty, |whole, position| {
            let part = view.field(&position).expect("the view has this field");
            self.e.insert_value(whole, part, &position)
        })
    }

    /// The view of the memref `old`. What its type says counts, as in MLIR, even if its descriptor says otherwise.
    fn view(&mut self, old: Value) -> Result<View> {
        let ty = old.ty(self.ir());
        let (shape, strides) = self.layout(ty)?;
        let view = match self.lowered[&old].clone() {
            Lowered::View(view) => view,
            Lowered::Value(descriptor) => {
                let dims = 0..shape.len() as i64;
                View {
                    base: self.e.extract_value(descriptor, &[1]),
                    offset: self.e.extract_value(descriptor, &[2]),
                    sizes: dims.clone().map(|dim| self.e.extract_value(descriptor, &[3, dim])).collect(),
                    strides: dims.map(|dim| self.e.extract_value(descriptor, &[4, dim])).collect(),
                }
            }
        };
        let mut prefer = |stated: i64, own: Value| if stated == DYNAMIC { own } else { self.index(stated) };
        Ok(View {
            base: view.base,
            offset: prefer(strides.offset, view.offset),
            sizes: shape.iter().zip(view.sizes).map(|(&stated, own)| prefer(stated, own)).collect(),
            strides: strides.steps.iter().zip(view.strides).map(|(&stated, own)| prefer(stated, own)).collect(),
        })
    }

    fn layout(&self, ty: Type) -> Result<(Vec<i64>, Strides)> {
        let buffer = Buffer::of(self.ir(), ty);
        let strides = buffer.strides().ok_or_else(|| error!("{} has no strides", ty.brief(self.ir())))?;
        Ok((buffer.shape.to_vec(), strides))
    }

    /// The view whose elements follow each other from `base`.
    fn dense_view(&mut self, base: Value, sizes: Vec<Value>) -> View {
        let innermost = self.index(1);
        View { base, offset: self.index(0), strides: self.strides_within(&sizes, innermost), sizes }
    }

    fn strides_within(&mut self, sizes: &[Value], innermost: Value) -> Vec<Value> {
        let mut strides = vec![innermost; sizes.len()];
        for dim in (1..sizes.len()).rev() {
            strides[dim - 1] = self.e.binary(Llvm::Mul, strides[dim], sizes[dim]);
        }
        strides
    }

    pub fn shared_memory(&mut self) -> View {
        let attributes =
            [self.e.linkage(Linkage::External), ("alignment", self.ir().i64_attr(SHARED_MEMORY_ALIGNMENT))];
        let base = self.e.global("dynamic_shared_memory", SHARED, 0, &attributes);
        let size = self.index(smalti_mosaic::shared_memory_bytes(self.ir(), self.source).unwrap_or(0));
        self.dense_view(base, vec![size])
    }

    fn dot(&mut self, start: Value, indices: &[Value], strides: &[Value]) -> Value {
        indices.iter().zip(strides).fold(start, |sum, (&index, &stride)| {
            let term = self.e.binary(Llvm::Mul, index, stride);
            self.e.binary(Llvm::Add, sum, term)
        })
    }

    /// The address of an element. `operands` are the memref and the indices.
    pub fn address(&mut self, operands: &[Value]) -> Result<Value> {
        let view = self.view(operands[0])?;
        let element = self.ty(operands[0].ty(self.ir()).element(self.ir()))?;
        let indices = self.values(&operands[1..])?;
        let start = self.e.address(view.base, element, view.offset);
        let zero = self.index(0);
        let distance = self.dot(zero, &indices, &view.strides);
        Ok(self.e.address(start, element, distance))
    }

    /// The attributes of the `llvm.load` or `llvm.store` for `op`, which accesses `memref`. Unless it states an
    /// alignment, it has only that of an element.
    pub fn access_attributes(&self, op: Op, memref: Value) -> Result<Vec<(&'static str, Attr)>> {
        let ir = self.ir();
        let element_bytes = self.e.bits_of(self.ty(memref.ty(ir).element(ir))?).div_ceil(8).next_power_of_two();
        let alignment = op.attr(ir, "alignment").unwrap_or_else(|| ir.i64_attr(element_bytes.into()));
        let is_set = |name: &&str| op.attr(ir, name).and_then(|flag| flag.as_bool()) == Some(true);
        let flags = ["nontemporal", "invariant"].into_iter().filter(is_set).map(|name| (name, Attr::UNIT));
        Ok(flags.chain([("alignment", alignment)]).collect())
    }

    /// The load of `op`, whose operands are the memref and the indices.
    pub fn load(&mut self, op: Op) -> Result<Value> {
        let operands = op.operands(self.ir()).to_vec();
        let address = self.address(&operands)?;
        let attributes = self.access_attributes(op, operands[0])?;
        Ok(self.e.effect_value(Llvm::Load, &[address], &attributes, self.result_type(op)?))
    }

    /// The store of `op`, whose operands are the value, the memref and the indices.
    pub fn store(&mut self, op: Op) -> Result<()> {
        let operands = op.operands(self.ir()).to_vec();
        let value = self.value(operands[0])?;
        let address = self.address(&operands[1..])?;
        let attributes = self.access_attributes(op, operands[1])?;
        self.e.effect(Llvm::Store, &[value, address], &attributes, None);
        Ok(())
    }

    pub fn memref_op(&mut self, op: Op, kind: OpKind) -> Result<Vec<Lowered>> {
        let operands = op.operands(self.ir()).to_vec();
        let view = match kind {
            OpKind::Load => return Ok(vec![Lowered::Value(self.load(op)?)]),
            OpKind::Store => return self.store(op).map(|()| Vec::new()),
            OpKind::ExtractStridedMetadata => {
                let View { base, offset, sizes, strides } = self.view(operands[0])?;
                let numbers = [offset].into_iter().chain(sizes).chain(strides).map(Lowered::Value);
                return Ok([Lowered::View(self.dense_view(base, Vec::new()))].into_iter().chain(numbers).collect());
            }
            OpKind::Alloca => self.allocate(op)?,
            OpKind::Cast => self.view(operands[0])?,
            OpKind::View => {
                let source = self.view(operands[0])?;
                let shift = self.value(operands[1])?;
                let base = self.e.address(source.base, Type::I8, shift);
                let shape = self.layout(op.results(self.ir())[0].ty(self.ir()))?.0;
                let sizes = self.mixed(&Mixed::join(&shape, &operands[2..]))?;
                self.dense_view(base, sizes)
            }
            OpKind::ReinterpretCast => {
                let [offsets, sizes, strides] = self.window(op)?;
                View { base: self.view(operands[0])?.base, offset: offsets[0], sizes, strides }
            }
            OpKind::Subview => self.subview(op)?,
            OpKind::Transpose => self.transpose(op)?,
            OpKind::ExpandShape => self.expand(op)?,
            OpKind::CollapseShape => self.collapse(op)?,
            _ => return Err(unsupported()),
        };
        Ok(vec![Lowered::View(view)])
    }

    fn mixed(&mut self, list: &[Mixed]) -> Result<Vec<Value>> {
        let lower = |entry: &Mixed| match entry.value() {
            Some(old) => self.value(old),
            None => Ok(self.index(entry.extent())),
        };
        list.iter().map(lower).collect()
    }

    /// The offsets, sizes and strides of a `subview` or a `reinterpret_cast`.
    fn window(&mut self, op: Op) -> Result<[Vec<Value>; 3]> {
        let [offsets, sizes, strides] =
            memref::window_parts(self.ir(), op).map(|(stated, dynamic)| Mixed::join(stated, dynamic));
        Ok([self.mixed(&offsets)?, self.mixed(&sizes)?, self.mixed(&strides)?])
    }

    fn allocate(&mut self, op: Op) -> Result<View> {
        let ty = op.results(self.ir())[0].ty(self.ir());
        let buffer = Buffer::of(self.ir(), ty);
        let is_plain = buffer.has_identity_layout() && buffer.space.is_none();
        let (true, Some(count)) = (is_plain, ty.element_count(self.ir())) else {
            bail!("only a plain memref of a known size is supported")
        };
        let shape = buffer.shape.to_vec();
        let element = self.ty(buffer.element)?;
        let base = self.e.stack_slot(element, count, op.attr(self.ir(), "alignment"));
        let sizes = shape.iter().map(|&size| self.index(size)).collect();
        Ok(self.dense_view(base, sizes))
    }

    fn subview(&mut self, op: Op) -> Result<View> {
        let source = self.view(op.operands(self.ir())[0])?;
        let [offsets, sizes, steps] = self.window(op)?;
        let offset = self.dot(source.offset, &offsets, &source.strides);
        let mut view = View { base: source.base, offset, sizes: Vec::new(), strides: Vec::new() };

        let dropped = op.cast(self.ir()).and_then(|op| memref::dropped_by(self.ir(), op)).ok_or_else(unsupported)?;
        for dim in (0..sizes.len()).filter(|&dim| !dropped[dim]) {
            view.sizes.push(sizes[dim]);
            view.strides.push(self.e.binary(Llvm::Mul, source.strides[dim], steps[dim]));
        }
        Ok(view)
    }

    fn transpose(&mut self, op: Op) -> Result<View> {
        let source = self.view(op.operands(self.ir())[0])?;
        let map = op.attr(self.ir(), "permutation").and_then(|map| map.as_affine_map(self.ir()));
        let order = map.and_then(|map| map.dim_positions()).ok_or_else(unsupported)?;
        let permuted = |values: &[Value]| order.iter().map(|&dim| values[dim as usize]).collect();
        Ok(View { sizes: permuted(&source.sizes), strides: permuted(&source.strides), ..source })
    }

    fn expand(&mut self, op: Op) -> Result<View> {
        let ir = self.ir();
        let expand: memref::ExpandShapeOp = op.cast(ir).expect("it is of this kind");
        let old = expand.src(ir);
        let shape = Mixed::join(expand.static_output_shape(ir), expand.output_shape(ir));
        let source = self.view(old)?;
        let sizes = self.mixed(&shape)?;
        let mut strides = Vec::new();
        for (group, &stride) in memref::grouping_of(self.ir(), op)?.split(&sizes).zip(&source.strides) {
            strides.extend(self.strides_within(group, stride));
        }
        // A memref of rank 0 has no groups.
        strides.resize(sizes.len(), self.index(1));
        Ok(View { sizes, strides, ..source })
    }

    /// A group's stride is that of its innermost dimension whose size is not 1.
    fn collapse(&mut self, op: Op) -> Result<View> {
        let source = self.view(op.operands(self.ir())[0])?;
        let grouping = memref::grouping_of(self.ir(), op)?;
        let mut view = View { sizes: Vec::new(), strides: Vec::new(), ..source };
        for (sizes, strides) in grouping.split(&source.sizes).zip(grouping.split(&source.strides)) {
            let one = self.index(1);
            view.sizes.push(sizes.iter().fold(one, |product, &size| self.e.binary(Llvm::Mul, product, size)));
            let innermost = sizes.iter().rposition(|&size| size != one).unwrap_or(sizes.len() - 1);
            view.strides.push(strides[innermost]);
        }
        Ok(view)
    }

    /// JAX casts between a memref and its descriptor or its address, and between types that LLVM does not tell apart.
    pub fn conversion(&mut self, op: Op) -> Result<Lowered> {
        let ir = self.ir();
        let (&[old], &[result]) = (op.operands(ir), op.results(ir)) else {
            bail!("a cast of several values that does not cancel out cannot be compiled");
        };
        let from = old.ty(ir);
        let to = result.ty(ir);
        let is_pointer = |ty: Type| PointerType::cast(ir, ty).is_some();
        if is_memref(ir, from) && is_pointer(to) && self.pointer_into(from)? == to {
            return Ok(Lowered::Value(self.address(&[old])?));
        }
        if is_memref(ir, to) && is_pointer(from) && self.pointer_into(to)? == from && to.element_count(ir) == Some(1) {
            let rank = self.layout(to)?.0.len();
            let base = self.value(old)?;
            let one = self.index(1);
            return Ok(Lowered::View(self.dense_view(base, vec![one; rank])));
        }
        let own = match self.lowered[&old] {
            Lowered::Value(value) => self.e.ty(value),
            Lowered::View(_) => self.ty(from)?,
        };
        ensure!(own == self.ty(to)?, "a cast from {} to {} cannot be compiled", from.brief(ir), to.brief(ir));
        Ok(if is_memref(ir, from) { Lowered::View(self.view(old)?) } else { self.lowered[&old].clone() })
    }
}
