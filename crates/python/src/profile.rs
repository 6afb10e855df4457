//! The estimated time of a launch, for `smalti.amd.profile`.

use pyo3::prelude::*;
use smalti::sim;

/// The modelled time of a launch. `str` gives the report of `smalti run --profile`.
#[pyclass(frozen, module = "smalti.amd")]
pub struct Profile(pub sim::Profile);

#[pymethods]
impl Profile {
    /// The cycles of the launch.
    #[getter]
    fn cycles(&self) -> u64 {
        self.0.cycles
    }

    /// Its time at the peak clock, without the host's work for a launch.
    #[getter]
    fn seconds(&self) -> f64 {
        self.0.seconds
    }

    /// The cycles that a compute unit of a full GPU needs for each further workgroup.
    #[getter]
    fn cycles_per_workgroup(&self) -> f64 {
        self.0.cycles_per_workgroup
    }

    /// What limits the kernel, in words.
    #[getter]
    fn bound(&self) -> String {
        self.0.bound.to_string()
    }

    /// All of the profile, as `smalti run --profile --json` writes it.
    fn to_json(&self) -> String {
        format!("{:#}", serde_json::json!(self.0))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Profile: {} modelled cycles on {}, bound by {}>", self.0.cycles, self.0.product, self.0.bound)
    }
}
