//! Going between the axes that attributes name and the axes that we compute with.

use smallvec::SmallVec;
use smalti_ir::{Attr, Context, Name, Result, bail, ensure, error};

use super::axis::{Axes, Axis};
use crate::dialect::{AxisRefAttr, AxisRefListAttr, ListOfAxisRefListsAttr, MeshAttr, SubAxisInfoAttr};

/// A mesh, and how a sharding refers to it: by a symbol, or as the mesh itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MeshRef {
    pub reference: Attr,
    pub attr: MeshAttr,
}

impl MeshRef {
    pub fn inline(attr: MeshAttr) -> Self {
        Self { reference: attr.into(), attr }
    }

    /// The one mesh of all `meshes`, which a mesh that is yet to be chosen always agrees with.
    pub fn common(cx: &Context, meshes: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut meshes = meshes.into_iter();
        let mut common = meshes.next()?;
        for mesh in meshes {
            if common.attr.is_empty(cx) {
                common = mesh;
            } else if mesh.attr != common.attr && !mesh.attr.is_empty(cx) {
                return None;
            }
        }
        Some(common)
    }

    /// Whether the two differ at most in the order of their devices.
    pub fn has_axes_of(self, cx: &Context, other: Self) -> bool {
        self.attr.axes(cx).iter().eq(other.attr.axes(cx))
    }

    pub fn resolve(self, cx: &Context, refs: impl IntoIterator<Item = AxisRefAttr>) -> Result<Axes> {
        refs.into_iter().map(|axis| self.axis(cx, axis)).collect()
    }

    fn axis(self, cx: &Context, axis: AxisRefAttr) -> Result<Axis> {
        let name = axis.name(cx);
        let Some((index, found)) = (0..).zip(self.attr.axes(cx)).find(|(_, known)| known.name(cx) == name) else {
            bail!("the mesh has no axis \"{}\"", name.as_str(cx));
        };
        let whole = Axis::whole(index, found.size(cx));
        let Some(part) = axis.sub_axis_info(cx) else { return Ok(whole) };
        let part = whole.checked_part(part.pre_size(cx), part.size(cx)).filter(|part| part.is_proper_part());
        part.ok_or_else(|| error!("{} is no proper part of an axis of size {}", axis.text(cx), whole.size()))
    }

    pub fn name(self, cx: &Context, axis: Axis) -> Name {
        self.attr.axes(cx).get(axis.index as usize).map_or_else(|| cx.intern(""), |known| known.name(cx))
    }

    pub fn axis_ref(self, cx: &Context, axis: Axis) -> AxisRefAttr {
        let part = (!axis.is_whole()).then(|| SubAxisInfoAttr::new_unchecked(cx, axis.pre_size(), axis.size()));
        AxisRefAttr::new_unchecked(cx, self.name(cx, axis), part)
    }

    pub fn axis_refs(self, cx: &Context, axes: &[Axis]) -> SmallVec<[AxisRefAttr; 4]> {
        axes.iter().map(|&axis| self.axis_ref(cx, axis)).collect()
    }

    pub fn list_attr(self, cx: &Context, axes: &[Axis]) -> AxisRefListAttr {
        AxisRefListAttr::new_unchecked(cx, &self.axis_refs(cx, axes))
    }

    pub fn lists_attr(self, cx: &Context, lists: &[Axes]) -> ListOfAxisRefListsAttr {
        ListOfAxisRefListsAttr::new_unchecked(
            cx,
            &lists.iter().map(|axes| self.list_attr(cx, axes)).collect::<Vec<_>>(),
        )
    }

    pub fn resolve_lists(self, cx: &Context, lists: ListOfAxisRefListsAttr) -> Result<Vec<Axes>> {
        lists.lists(cx).iter().map(|list| self.resolve(cx, list.axes(cx))).collect()
    }

    /// Axes as they are written, for messages.
    pub fn text(self, cx: &Context, axes: &[Axis]) -> String {
        let texts: Vec<String> = axes.iter().map(|&axis| self.axis_ref(cx, axis).text(cx)).collect();
        format!("{{{}}}", texts.join(", "))
    }

    /// Checks that no two axes of `lists` overlap, and that no list spells one axis as two.
    pub fn check_lists<'a>(self, cx: &Context, lists: impl IntoIterator<Item = &'a [Axis]>) -> Result<()> {
        let mut all: SmallVec<[Axis; 8]> = SmallVec::new();
        for list in lists {
            for pair in list.windows(2) {
                ensure!(
                    pair[0].joined(pair[1]).is_none(),
                    "the sub-axes {} must be written as one",
                    self.text(cx, pair)
                );
            }
            all.extend_from_slice(list);
        }
        all.sort_unstable();
        for pair in all.windows(2) {
            ensure!(pair[0] != pair[1], "axis {} is used twice", self.axis_ref(cx, pair[0]).text(cx));
            ensure!(!pair[0].overlaps(pair[1]), "the axes {} overlap", self.text(cx, pair));
        }
        Ok(())
    }
}
