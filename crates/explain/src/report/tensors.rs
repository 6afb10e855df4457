//! Meshes, the tensors on them, and why those are sharded as they are.

use serde::{Deserialize, Serialize, Serializer};

/// A device mesh.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mesh {
    /// Its name.
    pub name: String,
    /// Its axes, from major to minor.
    pub axes: Vec<Axis>,
    /// The number of its devices.
    pub devices: i64,
}

/// An axis of a mesh, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Axis {
    /// The name of the whole axis.
    pub name: String,
    /// Into how many pieces it cuts.
    pub size: i64,
    /// For a part, the size of what comes before it in the whole axis.
    #[serde(skip)]
    pub pre_size: Option<i64>,
}

impl Axis {
    /// `data`, or `data:(2)4` for a part. That is how the JSON has an axis that cuts a tensor.
    fn label(&self) -> String {
        self.pre_size.map_or_else(|| self.name.clone(), |pre_size| format!("{}:({pre_size}){}", self.name, self.size))
    }
}

impl std::fmt::Display for Axis {
    /// `"data"`, or `"data":(2)4` for a part, as sdy writes it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.name)?;
        self.pre_size.map_or(Ok(()), |pre_size| write!(f, ":({pre_size}){}", self.size))
    }
}

fn as_label<S: Serializer>(axis: &Axis, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&axis.label())
}

fn as_labels<S: Serializer>(axes: &[Axis], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(axes.iter().map(Axis::label))
}

fn as_lists_of_labels<S: Serializer>(dims: &[Vec<Axis>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(dims.iter().map(|axes| axes.iter().map(Axis::label).collect::<Vec<_>>()))
}

/// A tensor and its sharding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tensor {
    /// Its name in JAX, such as `params['embed']`; else `%arg0`, `result[0]`, or the op that makes it.
    pub name: String,
    /// Its element type, or its whole type if it has no shape.
    pub dtype: String,
    /// Its whole shape, with `None` for a dynamic size.
    pub shape: Vec<Option<i64>>,
    /// The shape of each device's piece. A size that its axes do not divide is rounded up.
    pub local_shape: Vec<Option<i64>>,
    /// The name of its mesh, if it has a sharding.
    pub mesh: Option<String>,
    /// Its sharding as JAX writes it: `P(None, 'data')`.
    pub spec: String,
    pub(crate) sharding: String,
    /// The axes that cut each dimension, from major to minor.
    #[serde(serialize_with = "as_lists_of_labels")]
    pub dims: Vec<Vec<Axis>>,
    /// The axes along which devices hold partial sums.
    #[serde(serialize_with = "as_labels")]
    pub unreduced: Vec<Axis>,
    /// Where JAX keeps it, such as `pinned_host`, if the program says.
    pub memory_kind: Option<String>,
    /// The whole tensor, if its size is known.
    pub bytes: Option<u64>,
    /// Each device's piece, if its size is known.
    pub bytes_per_device: Option<u64>,
}

impl Tensor {
    /// `[{}, {"data"}]`, as sdy writes it.
    pub fn sharding(&self) -> String {
        self.sharding.clone()
    }
}

/// Why a tensor is sharded as it is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The tensor.
    pub tensor: Tensor,
    /// The line that makes it.
    pub location: Option<String>,
    /// One for each axis that cuts it.
    pub causes: Vec<Cause>,
}

/// Why one axis cuts a tensor.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The axis.
    #[serde(serialize_with = "as_label")]
    pub axis: Axis,
    /// The dimension that it cuts.
    pub dim: usize,
    /// The annotation that it comes from, in words.
    pub annotation: String,
    /// The ops that passed it on, from the annotation to the tensor.
    pub chain: Vec<Link>,
}

/// An op that passed an axis on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Link {
    /// Its name without its dialect.
    pub op: String,
    /// Its line.
    pub location: Option<String>,
}
