//! Several processes that run one program together. They meet in a key-value store, and XLA does the rest.

use std::sync::Arc;
use std::time::Duration;

use smalti_ir::{Result, ensure, error};

use crate::coordinator::Coordinator;

/// The environment variable with the address at which the first process of a job listens, as in `10.0.0.1:7000`.
pub const COORDINATOR_VARIABLE: &str = "SMALTI_COORDINATOR";
/// The environment variable with the index of a process and the number of processes, as in `0/2`.
pub const PROCESS_VARIABLE: &str = "SMALTI_PROCESS";

/// Values that all processes of a job can read. The plugin calls it from several threads at once.
pub trait KeyValueStore: Send + Sync {
    /// Sets `key` for all processes.
    fn put(&self, key: &str, value: &[u8]) -> Result<()>;

    /// The value of `key`, or `None` if no process sets it within `timeout`.
    fn get(&self, key: &str, timeout: Duration) -> Result<Option<Vec<u8>>>;
}

/// The place of this process among those that share their devices.
#[derive(Clone)]
pub struct Job {
    pub(crate) index: usize,
    pub(crate) count: usize,
    pub(crate) store: Arc<dyn KeyValueStore>,
}

impl Job {
    /// The process `index` of `count`, which all have the same `store`.
    pub fn new(index: usize, count: usize, store: Arc<dyn KeyValueStore>) -> Result<Self> {
        check_place(index, count)?;
        Ok(Self { index, count, store })
    }

    /// Like [`new`](Self::new), with a store that process 0 serves at `address` and the others connect to.
    ///
    /// Whoever reaches that address can read and write the store, so it belongs on a private network.
    pub fn at(address: &str, index: usize, count: usize) -> Result<Self> {
        check_place(index, count)?;
        let coordinator =
            if index == 0 { Coordinator::serve(address, count - 1) } else { Coordinator::connect(address) };
        Self::new(index, count, Arc::new(coordinator?))
    }

    /// The job that [`COORDINATOR_VARIABLE`] and [`PROCESS_VARIABLE`] describe, if they are set.
    pub fn from_environment() -> Result<Option<Self>> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let (address, place) = match (variable(COORDINATOR_VARIABLE), variable(PROCESS_VARIABLE)) {
            (Some(address), Some(place)) => (address, place),
            (None, None) => return Ok(None),
            _ => return Err(error!("a job needs both {COORDINATOR_VARIABLE} and {PROCESS_VARIABLE}")),
        };
        let numbers =
            place.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let (index, count) = numbers
            .ok_or_else(|| error!("{PROCESS_VARIABLE} must be an index and a count, as in 0/2, and is {place:?}"))?;
        Self::at(address.trim(), index, count).map(Some)
    }
}

fn check_place(index: usize, count: usize) -> Result<()> {
    ensure!(index < count, "a job of {count} processes has no process {index}: they count from 0");
    Ok(())
}
