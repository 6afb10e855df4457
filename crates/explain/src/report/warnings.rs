//! What may be a mistake.

use serde::{Serialize, Serializer};

/// What may be a mistake.
#[derive(Clone, Debug, Serialize)]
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
    /// `traffic` or `memory`.
    pub(crate) cost: &'static str,
    /// The annotations involved, and then what to do.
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
    /// The activations lose an axis that cuts the batch of the input.
    BatchLost,
    /// A loop goes over a sharded dimension, and gathers all of it in every iteration.
    ScannedDimension,
    /// A tensor is gathered, and only then converted to a smaller type.
    GatherBeforeCast,
    /// A result is an update of an argument that is not donated.
    MissingDonation,
    /// No result can take the buffer of a donated argument.
    UnusableDonation,
    /// Nothing is cut or exchanged along an axis.
    UnusedAxis,
}

impl WarningKind {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::Replicated => "replicated",
            Self::Uneven => "uneven",
            Self::MissingRule => "missing_rule",
            Self::BatchLost => "batch_lost",
            Self::ScannedDimension => "scanned_dimension",
            Self::GatherBeforeCast => "gather_before_cast",
            Self::MissingDonation => "missing_donation",
            Self::UnusableDonation => "unusable_donation",
            Self::UnusedAxis => "unused_axis",
        }
    }

    /// If not, it costs memory.
    pub fn costs_traffic(self) -> bool {
        matches!(
            self,
            Self::Conflict | Self::MissingRule | Self::BatchLost | Self::ScannedDimension | Self::GatherBeforeCast
        )
    }
}

impl Serialize for WarningKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
