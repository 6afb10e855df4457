//! What a device holds.

use serde::{Deserialize, Serialize};

/// The memory of one device. Tensors of unknown size do not count.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Memory {
    /// All arguments that are not on the host.
    pub arguments: u64,
    /// All results that are not on the host.
    pub results: u64,
    /// An estimate of the most that is alive at once, with arguments and results.
    pub peak: u64,
    /// The most that the device keeps in the memory of its host, which is no part of the peak.
    pub host: u64,
    /// The line that runs at the peak.
    pub peak_location: Option<String>,
    /// The peak by role, with every role once.
    pub roles: Vec<Share>,
    /// What is alive at the peak, the largest first.
    pub alive: Vec<Holding>,
    /// What is alive from the start of the program to its end, at a few hundred points that include the peak.
    #[serde(skip)]
    pub curve: Vec<Sample>,
}

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The arguments that are weights of the model.
    Parameters,
    /// The optimizer's state, and all other arguments.
    OtherArguments,
    /// The results that take the place of no donated argument.
    Results,
    /// What the forward pass makes and the backward pass needs.
    SavedActivations,
    /// Weights with fewer axes than they are stored with.
    GatheredWeights,
    /// Anything else.
    Temporaries,
}

impl Role {
    pub(crate) const ALL: [Self; 6] = [
        Self::Parameters,
        Self::OtherArguments,
        Self::Results,
        Self::SavedActivations,
        Self::GatheredWeights,
        Self::Temporaries,
    ];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Parameters => "parameters",
            Self::OtherArguments => "optimizer state, other arguments",
            Self::Results => "results",
            Self::SavedActivations => "saved for the backward pass",
            Self::GatheredWeights => "gathered weights",
            Self::Temporaries => "temporaries",
        }
    }
}

/// The part of the peak that has one role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Share {
    /// That role.
    pub role: Role,
    /// Its size.
    pub bytes: u64,
}

/// The tensors of one role that one line made, or the leaves of one argument.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Holding {
    /// That role.
    pub role: Role,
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
