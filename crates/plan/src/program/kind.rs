//! What a node computes, in as much detail as sharding and memory depend on.

use smallvec::SmallVec;
use smalti_ir::{Attr, OpName};
use smalti_shardy::pure::{Direction, RuleId};

use crate::collective::CollectiveKind;
use crate::mesh::AxisRef;

/// Sizes, or the numbers of dimensions.
pub type Dims = SmallVec<[i64; 5]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Argument {
        is_donated: bool,
        is_on_host: bool,
    },
    Result {
        is_on_host: bool,
    },
    Constant(Constant),
    Iota(usize),
    /// An operand of rank 0 stands for a tensor that is full of it.
    Elementwise(Function),
    /// Where each dimension of the operand goes.
    Broadcast(Dims),
    Reshape,
    Transpose(Dims),
    Reverse(Dims),
    /// Moves elements to lower indices, and those that fall off to the end.
    Rotate {
        dim: usize,
        amount: i64,
    },
    Slice {
        starts: Dims,
        strides: Dims,
    },
    Pad {
        low: Dims,
        high: Dims,
        interior: Dims,
    },
    Concatenate(usize),
    DynamicSlice,
    DynamicUpdateSlice,
    Dot(Dot),
    Reduce {
        dims: Dims,
        combiner: Option<OpName>,
    },
    /// An op that no rewrite makes, so that it keeps the sharding rule which Shardy gave it.
    Ruled(Box<Ruled>),
    /// A result of its operand, an op that has several.
    Project(usize),
    /// Its operand with another sharding, which propagation may pass on to that operand.
    Constraint,
    /// Its operand with another sharding, which says nothing about that operand.
    Reshard,
    PropagationBarrier(Direction),
    /// Copies its operand between a device and its host.
    Transfer {
        to_host: bool,
    },
    /// A device's piece of its operand, as the body of a `shard_map` sees it.
    EnterManual,
    /// The tensor that the pieces from the body of a `shard_map` make up.
    LeaveManual,
    /// A value that a loop carries. Its operands are the first value and the next.
    Carried,
    /// What comes out of a loop, a conditional or an optimization barrier. It is one of its operands.
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Integer(i64),
    /// The bits of an `f64`.
    Float(u64),
    Other(Attr),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Select,
    Convert,
    /// The op and its attributes.
    Other(OpName, SmallVec<[Option<Attr>; 2]>),
}

/// The dimensions of a `dot_general`, for the left operand and the right.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dot {
    pub batch: [Dims; 2],
    pub contracting: [Dims; 2],
    /// Whether it asks for all the precision of its type.
    pub is_exact: bool,
}

impl Dot {
    /// The dimensions of the operand on `side`, of `rank`, that only the result shares.
    pub fn free_dims(&self, side: usize, rank: usize) -> Dims {
        (0..rank as i64)
            .filter(|dim| !self.batch[side].contains(dim) && !self.contracting[side].contains(dim))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ruled {
    pub op: Operation,
    pub rule: Option<RuleId>,
    /// The op and its attributes, by which equal ops are known.
    pub name: OpName,
    pub attributes: SmallVec<[Option<Attr>; 2]>,
    pub has_effects: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    RaggedDot,
    Convolution(Convolution),
    /// A `reduce_window` or `select_and_scatter`.
    Window(Vec<Window>),
    Gather(Lookup),
    Scatter(Lookup),
    Sort(usize),
    TopK,
    RandomBits,
    /// One that the program has in a `shard_map`. If `is_ragged`, it may send only a part of its buffers.
    Collective {
        kind: CollectiveKind,
        axes: Vec<AxisRef>,
        is_ragged: bool,
    },
    CustomCall(CustomCall),
    Other,
}

/// How a window slides along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// From its first element to its last, with dilation.
    pub span: i64,
    pub stride: i64,
    pub padding_low: i64,
    /// The distance between two elements of the input, once that is dilated.
    pub input_dilation: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    /// The dimensions in the input and the result.
    pub batch: [usize; 2],
    /// The dimensions in the input and the kernel.
    pub input_feature: [usize; 2],
    /// The dimensions in the kernel and the result.
    pub output_feature: [usize; 2],
    /// The dimensions in the input, the kernel and the result.
    pub spatial: Vec<([usize; 3], Window)>,
    pub feature_groups: i64,
    pub batch_groups: i64,
}

/// How the indices of a gather or scatter select windows of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// The dimensions of the table that an index has a component for.
    pub indexed: Dims,
    /// Whether a scatter only replaces elements.
    pub overwrites: bool,
    /// For a lookup of one window, the size of that window in each dimension of the table.
    pub single_window: Option<Dims>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CustomCall {
    pub target: String,
    pub kernel: Kernel,
    /// The name of a Pallas kernel, and the FLOPs and bytes of its `cost_estimate`.
    pub kernel_name: Option<String>,
    pub estimate: Option<[u64; 2]>,
    /// Each result that takes the buffer of an operand, with that operand.
    pub aliases: Vec<(usize, usize)>,
}

impl CustomCall {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.kernel_name.iter().chain([&self.target]).map(String::as_str)
    }
}

/// What is known about the code behind a custom call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// JAX's `custom_partitioning`, whose Python says what each device does.
    CustomPartitioning,
    /// cuDNN's attention, which JAX calls through `custom_partitioning`.
    CudnnAttention,
    /// A Pallas kernel that sends data to other devices.
    Communicating,
    /// Works on each member of a batch of that many leading dimensions, as JAX's linear algebra does.
    Batched(usize),
    /// Gives memory that holds nothing yet.
    Allocation,
    Other,
}

impl Kind {
    pub fn operation(&self) -> Option<&Operation> {
        if let Self::Ruled(ruled) = self { Some(&ruled.op) } else { None }
    }

    pub fn custom_call(&self) -> Option<&CustomCall> {
        if let Some(Operation::CustomCall(call)) = self.operation() { Some(call) } else { None }
    }

    /// Whether it multiplies matrices.
    pub fn is_product(&self) -> bool {
        matches!(self, Self::Dot(_))
            || matches!(self.operation(), Some(Operation::RaggedDot | Operation::Convolution(_)))
    }

    /// Whether its result is its first operand, at most with another shape, sharding or place.
    pub fn keeps_elements(&self) -> bool {
        matches!(
            self,
            Self::Reshape
                | Self::Transpose(_)
                | Self::Constraint
                | Self::Reshard
                | Self::PropagationBarrier(_)
                | Self::Transfer { .. }
                | Self::EnterManual
                | Self::LeaveManual
        )
    }
}
