//! Where the elements of a memref lie, and how views change that.

use smalti_ir::affine::{AffineExpr, AffineOp};
use smalti_ir::{Attr, AttrKind, Context, DYNAMIC, Result, Type, TypeKind};

use crate::slices::{Extents, Grouping, dynamic_count, plus, times};

/// The parts of a memref type.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Buffer<'a> {
    cx: &'a Context,
    /// Whether it has a shape.
    pub is_ranked: bool,
    /// The shape; empty without one.
    pub shape: &'a [i64],
    /// The type of its elements.
    pub element: Type,
    /// The layout, unless it is the default.
    pub layout: Option<Attr>,
    /// The memory space, unless it is the default.
    pub space: Option<Attr>,
}

impl<'a> Buffer<'a> {
    /// Takes `ty` apart. A type that is no memref reads as an unranked one.
    pub fn of(cx: &'a Context, ty: Type) -> Self {
        let unranked = Self { cx, is_ranked: false, shape: &[], element: ty.element(cx), layout: None, space: None };
        match ty.kind(cx) {
            TypeKind::MemRef { shape, layout, space, .. } => Self { is_ranked: true, shape, layout, space, ..unranked },
            TypeKind::UnrankedMemRef { space, .. } => Self { space, ..unranked },
            _ => unranked,
        }
    }

    /// Whether the layout is the default, or `strided<[1]>`, which MLIR takes for it.
    pub fn has_identity_layout(self) -> bool {
        self.layout.is_none_or(|layout| matches!(layout.kind(self.cx), AttrKind::Strided { offset: 0, strides: [1] }))
    }

    /// The layout as strides, if it is linear.
    pub fn strides(self) -> Option<Strides> {
        let Some(layout) = self.layout else { return self.is_ranked.then(|| Strides::row_major(self.shape)) };
        if let AttrKind::Strided { offset, strides } = layout.kind(self.cx) {
            return Some(Strides { offset, steps: strides.into() });
        }
        let [address] = layout.as_affine_map(self.cx)?.results() else { return None };
        let mut strides = Strides { offset: 0, steps: smallvec::smallvec![0; self.shape.len()] };
        strides.add_terms(address, 1).map(|()| strides)
    }

    /// How many values the layout leaves open.
    pub fn symbol_count(self) -> usize {
        match self.layout.map(|layout| (layout.kind(self.cx), layout.as_affine_map(self.cx))) {
            Some((AttrKind::Strided { offset, strides }, _)) => dynamic_count(strides) + dynamic_count(&[offset]),
            Some((_, Some(map))) => map.symbol_count() as usize,
            _ => 0,
        }
    }
}

/// A linear layout: the element at `[i, j]` lies at `offset + i * steps[0] + j * steps[1]`. Any of them may be dynamic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Strides {
    /// Where the first element is.
    pub offset: i64,
    /// The stride of each dimension.
    pub steps: Extents,
}

impl Strides {
    /// The default layout of `shape`.
    pub fn row_major(shape: &[i64]) -> Self {
        let mut steps: Extents = shape.into();
        let mut run = 1;
        for step in steps.iter_mut().rev() {
            let size = std::mem::replace(step, run);
            run = if size > 0 { times(run, size) } else { DYNAMIC };
        }
        Self { offset: 0, steps }
    }

    fn add_terms(&mut self, sum: &AffineExpr, factor: i64) -> Option<()> {
        let extent = |expr: &AffineExpr| expr.as_constant().unwrap_or(DYNAMIC);
        if let Some((left, right)) = sum.sides(AffineOp::Add) {
            self.add_terms(left, factor)?;
            self.add_terms(right, factor)?;
        } else if let Some((left, right)) = sum.sides(AffineOp::Mul) {
            let (varying, fixed) = if right.has_dims() { (right, left) } else { (left, right) };
            self.add_terms(varying, times(factor, extent(fixed)))?;
        } else if let Some(dim) = sum.as_dim() {
            let step = self.steps.get_mut(dim as usize)?;
            *step = plus(*step, factor);
        } else if sum.depth() > AffineExpr::from(0).depth() {
            return None;
        } else {
            self.offset = plus(self.offset, times(factor, extent(sum)));
        }
        Some(())
    }

    /// The memref with this layout and `shape` whose elements and memory space are those of `like`.
    pub fn memref(&self, cx: &Context, shape: &[i64], like: Type) -> Result<Type> {
        let Buffer { element, space, .. } = Buffer::of(cx, like);
        cx.memref(shape, element, Some(cx.strided(self.offset, &self.steps)), space)
    }

    /// The layout of the part that begins at `offsets` and takes every so many elements.
    pub fn window(&self, offsets: &[i64], steps: &[i64]) -> Self {
        let scaled =
            |factors: &[i64]| self.steps.iter().zip(factors).map(|(&step, &factor)| times(step, factor)).collect();
        let (starts, steps): (Extents, _) = (scaled(offsets), scaled(steps));
        Self { offset: starts.into_iter().fold(self.offset, plus), steps }
    }

    /// The layout once the dimensions are split into the shape `expanded`.
    pub fn expanded(&self, grouping: &Grouping, expanded: &[i64]) -> Self {
        let mut steps = Extents::new();
        for (sizes, &step) in grouping.split(expanded).zip(&self.steps) {
            steps.extend((1..=sizes.len()).map(|inner| sizes[inner..].iter().copied().fold(step, times)));
        }
        steps.resize(expanded.len(), 1);
        Self { offset: self.offset, steps }
    }

    /// The layout once the dimensions of `shape` are merged, unless some have gaps between them. If `strictly`, that
    /// must be known.
    pub fn collapsed(&self, grouping: &Grouping, shape: &[i64], strictly: bool) -> Option<Self> {
        let steps = grouping.split(shape).zip(grouping.split(&self.steps)).map(|(sizes, steps)| {
            let innermost = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
            // A dynamic size may be 1, and then the stride of its dimension means nothing.
            let merged = if innermost > 0 && sizes[innermost] == DYNAMIC { DYNAMIC } else { *steps.get(innermost)? };
            let mut run = merged;
            for outer in (0..sizes.len() - 1).rev() {
                run = times(run, sizes[outer + 1]);
                let is_known = run != DYNAMIC && steps[outer] != DYNAMIC;
                if (strictly && !is_known) || (is_known && sizes[outer] != 1 && run != steps[outer]) {
                    return None;
                }
            }
            Some(merged)
        });
        Some(Self { offset: self.offset, steps: steps.collect::<Option<_>>()? })
    }

    /// The offset, and then the strides.
    pub(super) fn all(&self) -> Extents {
        [self.offset].into_iter().chain(self.steps.iter().copied()).collect()
    }
}

pub(super) fn is_strided(cx: &Context, ty: Type) -> bool {
    Buffer::of(cx, ty).strides().is_some()
}

pub(super) fn element_of(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.element(cx))
}

/// Whether two memrefs are the same but for how their layouts are spelled.
pub(super) fn are_alike(cx: &Context, first: Type, second: Type) -> bool {
    let parts = |buffer: Buffer<'_>| Some((buffer.element, buffer.space, buffer.strides()?));
    let same_parts = || parts(Buffer::of(cx, first)).is_some_and(|own| Some(own) == parts(Buffer::of(cx, second)));
    first == second || (first.shape(cx) == second.shape(cx) && same_parts())
}
