//! Versions of StableHLO.

use std::fmt;
use std::str::FromStr;

use smalti_ir::{Error, Result, ensure, error};

/// A version of StableHLO, such as 1.9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version([u32; 3]);

impl Version {
    /// The first version that has portable artifacts.
    pub const OLDEST: Version = Version::new(0, 9, 0);

    /// The newest version that is read and written.
    pub const CURRENT: Version = Version::new(1, 25, 3);

    /// `major.minor.patch`
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self([major, minor, patch])
    }

    /// The version in a definition's note `since`.
    pub(crate) fn since(note: Option<&str>) -> Self {
        note.map_or(Self::OLDEST, |text| text.parse().expect("the definitions hold well-formed versions"))
    }

    /// Fails if artifacts of this version come from the future. A patch changes nothing in them.
    pub fn check_readable(self) -> Result<()> {
        let current = Self::CURRENT;
        ensure!(
            self.0[..2] <= current.0[..2],
            "this artifact needs StableHLO {self}, but the newest known is {current}"
        );
        Ok(())
    }

    pub(crate) fn check_supported(self) -> Result<()> {
        let oldest = Self::OLDEST;
        let current = Self::CURRENT;
        ensure!((oldest..=current).contains(&self), "StableHLO {self} is not among the versions {oldest} to {current}");
        Ok(())
    }

    /// Fails if this target is older than `since`, which brought `feature`.
    pub(crate) fn require(self, since: Version, feature: impl fmt::Display) -> Result<()> {
        ensure!(since <= self, "{feature} needs StableHLO {since} or later, but the target is {self}");
        Ok(())
    }

    /// The version of MLIR bytecode that its artifacts use.
    pub(crate) fn bytecode_version(self) -> u64 {
        match self.0 {
            [0, ..10, _] => 0,
            [0, ..12, _] => 1,
            [0, ..14, _] => 3,
            [0, 14, _] => 4,
            _ => 6,
        }
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
        let numbers = text.split('.').map(number).collect::<Option<Vec<u32>>>();
        let version = numbers.and_then(|numbers| numbers.try_into().ok()).map(Self);
        version.ok_or_else(|| error!("'{text}' is not a version of StableHLO, such as {}", Self::CURRENT))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}
