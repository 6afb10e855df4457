//! What a report says. It is plain data, which outlives the IR. All sizes are in bytes.

use crate::bytes;

/// How a program lies on its devices, and what that costs. `Display` gives the report as text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardReport {
    /// The name of the module, such as `jit_train_step`.
    pub name: String,
    /// The meshes that have axes.
    pub meshes: Vec<Mesh>,
    /// Shardy's plan, which XLA may still merge or rewrite. Those of a line are together, and costly lines come first.
    pub collectives: Vec<Collective>,
    /// What each device holds.
    pub memory: Memory,
    /// What may be a mistake, the most costly first.
    pub warnings: Vec<Warning>,
    /// Those of `main`, or else of each public function.
    pub arguments: Vec<Tensor>,
    /// Likewise.
    pub results: Vec<Tensor>,
    /// The answers to [`ShardOptions::why`](crate::ShardOptions::why).
    pub explanations: Vec<Explanation>,
    /// What the report lacks, and how to get it.
    pub notes: Vec<String>,
}

impl ShardReport {
    /// The bytes of all collectives on one device, in one run of the program.
    pub fn traffic(&self) -> u64 {
        bytes::sum(self.collectives.iter().map(Collective::total))
    }
}

/// A device mesh.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Axis {
    /// The name of the whole axis.
    pub name: String,
    /// Into how many pieces it cuts.
    pub size: i64,
    /// For a part, the size of what comes before it in the whole axis.
    pub pre_size: Option<i64>,
}

/// Collectives that are alike and serve the same line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Collective {
    /// The op's name without its dialect, such as `all_gather`.
    pub kind: String,
    /// The mesh axes along which data moves, in the order of the mesh.
    pub axes: Vec<String>,
    /// The larger of what one device puts in and gets out, each time.
    pub bytes: u64,
    /// How often it runs, with loops and calls counted.
    pub count: u64,
    /// False within a branch, or a loop whose length is not known. Either counts as one run.
    pub count_is_exact: bool,
    /// The line of the op that needs it, as `file.py:line`.
    pub location: Option<String>,
    /// Whether the user wrote it, in a `shard_map`.
    pub manual: bool,
    /// What JAX calls the op that needs it, such as `dot_general`.
    pub op: Option<String>,
    /// Whether that op is part of a backward pass.
    pub backward: bool,
    /// The tensor, such as `f32[16,32]`.
    pub shape: String,
}

impl Collective {
    /// The bytes of all its runs.
    pub fn total(&self) -> u64 {
        self.bytes.saturating_mul(self.count)
    }
}

/// The memory of one device. Tensors of unknown size do not count.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Memory {
    /// All arguments.
    pub arguments: u64,
    /// All results.
    pub results: u64,
    /// An estimate of the most that is alive at once, with arguments and results.
    pub peak: u64,
    /// The line that runs at the peak.
    pub peak_location: Option<String>,
    /// What is alive at the peak, the largest first.
    pub alive: Vec<Holding>,
    /// What is alive from the start of the program to its end, at a few hundred points that include the peak.
    pub curve: Vec<Sample>,
}

/// The tensors that one line made, or the leaves of one argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Holding {
    /// The line.
    pub location: Option<String>,
    /// The argument, such as `params`.
    pub argument: Option<String>,
    /// How many tensors.
    pub count: u64,
    /// All of them, on one device.
    pub bytes: u64,
    /// A device's piece of the largest, such as `f32[4,32]`.
    pub largest: String,
}

/// A point of [`Memory::curve`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// What is alive.
    pub bytes: u64,
    /// The line that runs.
    pub location: Option<String>,
}

/// What may be a mistake.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Warning {
    /// Of which kind.
    pub kind: WarningKind,
    /// One sentence.
    pub message: String,
    /// The line that it is about, if any, and then those of the annotations involved.
    pub locations: Vec<String>,
    /// What it costs each device; [`WarningKind::costs_traffic`] tells whether in traffic or in memory.
    pub bytes: u64,
    /// The annotations involved, or what to do.
    pub details: Vec<String>,
}

/// The kinds of [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// Annotations disagree, so data moves between devices.
    Conflict,
    /// Every device holds all of a large tensor.
    Replicated,
    /// The axes of an annotation do not divide a dimension.
    Uneven,
    /// A custom call has no sharding rule, so its operands are gathered.
    MissingRule,
}

impl WarningKind {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::Replicated => "replicated",
            Self::Uneven => "uneven",
            Self::MissingRule => "missing_rule",
        }
    }

    /// If not, it costs memory.
    pub fn costs_traffic(self) -> bool {
        matches!(self, Self::Conflict | Self::MissingRule)
    }
}

/// A tensor and its sharding.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// The axes that cut each dimension, from major to minor.
    pub dims: Vec<Vec<Axis>>,
    /// The axes along which devices hold partial sums.
    pub unreduced: Vec<Axis>,
    /// The whole tensor, if its shape is static.
    pub bytes: Option<u64>,
    /// Each device's piece, if its shape is static.
    pub bytes_per_device: Option<u64>,
}

/// Why a tensor is sharded as it is.
#[derive(Clone, Debug)]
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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// The axis.
    pub axis: Axis,
    /// The dimension that it cuts.
    pub dim: usize,
    /// The annotation that it comes from, in words.
    pub annotation: String,
    /// The ops that passed it on, from the annotation to the tensor.
    pub chain: Vec<Link>,
}

/// An op that passed an axis on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// Its name without its dialect.
    pub op: String,
    /// Its line.
    pub location: Option<String>,
}
