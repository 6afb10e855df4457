//! Which device holds which piece: the arithmetic between positions in a mesh and indices along its axes.

use smalti_ir::{Attr, Context, Result, Type, ensure};

use crate::dialect::MeshAttr;
use crate::model::axis::{self, Axes, Axis};

/// The per-device program has tables with an entry for each device.
const MAX_DEVICES: i64 = 1 << 20;

/// The devices of a mesh. A *position* counts them in row-major order; an *id* is what the runtime calls one.
pub(crate) struct Devices {
    axes: Axes,
    ids: Vec<i64>,
}

impl Devices {
    pub fn check_count(cx: &Context, mesh: MeshAttr) -> Result<i64> {
        let count = mesh.device_count(cx);
        ensure!(count <= MAX_DEVICES, "a per-device program can have {MAX_DEVICES} devices at most, not {count}");
        Ok(count)
    }

    pub fn of(cx: &Context, mesh: MeshAttr) -> Result<Self> {
        let count = Self::check_count(cx, mesh)?;
        let axes: Axes = (0..).zip(mesh.axes(cx)).map(|(index, axis)| Axis::whole(index, axis.size(cx))).collect();
        let listed = mesh.device_ids(cx);
        let ids = if listed.is_empty() || axes.is_empty() { (0..count).collect() } else { listed.to_vec() };
        Ok(Self { axes, ids })
    }

    pub fn count(&self) -> i64 {
        self.ids.len() as i64
    }

    pub fn is_in_order(&self) -> bool {
        self.ids.is_sorted()
    }

    /// How many positions apart two neighbours along `axis` are.
    pub fn stride(&self, axis: Axis) -> i64 {
        axis::piece_count(&self.axes[axis.index as usize + 1..]) * axis.post_size()
    }

    /// The parts of the mesh that `axes` leave, in its order.
    pub fn others(&self, axes: &[Axis]) -> Axes {
        axis::difference(&self.axes, axes)
    }

    /// Which piece of a dimension that `axes` cut is at `position`.
    fn piece_at(&self, position: i64, axes: &[Axis]) -> i64 {
        axes.iter().fold(0, |piece, &axis| piece * axis.size() + position / self.stride(axis) % axis.size())
    }

    /// The id of the device that has `piece` along `axes`, and is like the one at `position` along all others.
    fn peer(&self, mut position: i64, axes: &[Axis], mut piece: i64) -> i64 {
        for &axis in axes.iter().rev() {
            position += (piece % axis.size() - self.piece_at(position, &[axis])) * self.stride(axis);
            piece /= axis.size();
        }
        self.ids[position as usize]
    }

    /// The piece that each device holds, by id.
    pub fn pieces(&self, axes: &[Axis]) -> Vec<i64> {
        let mut pieces = vec![0; self.ids.len()];
        for (position, &id) in (0..).zip(&self.ids) {
            pieces[id as usize] = self.piece_at(position, axes);
        }
        pieces
    }

    /// The ids of the devices that differ only along `axes`, group after group.
    pub fn groups(&self, axes: &[Axis]) -> Vec<i64> {
        let leaders = (0..self.count()).filter(|&position| self.piece_at(position, axes) == 0);
        leaders
            .flat_map(|leader| (0..axis::piece_count(axes)).map(move |piece| self.peer(leader, axes, piece)))
            .collect()
    }

    /// Those groups as the `replica_groups` of a collective.
    pub fn group_table(&self, cx: &Context, axes: &[Axis]) -> Result<Attr> {
        let size = axis::piece_count(axes);
        cx.dense_ints(cx.tensor(&[self.count() / size, size], Type::I64), &self.groups(axes))
    }

    /// The sender and the receiver of each piece along `axes` that `destination` sends somewhere.
    pub fn pairs(&self, axes: &[Axis], destination: impl Fn(i64) -> Option<i64>) -> Vec<[i64; 2]> {
        let pieces = 0..axis::piece_count(axes);
        let pair = |(position, &id)| {
            let piece = destination(self.piece_at(position, axes)).filter(|piece| pieces.contains(piece))?;
            Some([id, self.peer(position, axes, piece)])
        };
        (0..).zip(&self.ids).filter_map(pair).collect()
    }

    /// The ids of a mesh in which the pieces along `axes` come in the opposite order.
    pub fn mirrored(&self, axes: &[Axis]) -> Vec<i64> {
        let last = axis::piece_count(axes) - 1;
        self.pairs(axes, |piece| Some(last - piece)).into_iter().map(|[_, id]| id).collect()
    }
}
