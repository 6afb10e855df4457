//! How long one step of LLVM, or a run of lld, may take.

use std::env;
use std::time::{Duration, Instant};

use smalti_ir::{Error, Result, error};

const VARIABLE: &str = "SMALTI_LLVM_TIMEOUT";
const DEFAULT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub struct TimeLimit {
    duration: Duration,
    /// Where the user can change it.
    setting: &'static str,
}

impl TimeLimit {
    /// The limit of a compile's options, else that of the environment, else the default.
    pub fn new(chosen: Option<Duration>) -> Result<Self> {
        if let Some(duration) = chosen {
            return Ok(Self { duration, setting: "the option time_limit" });
        }
        let duration = match env::var_os(VARIABLE) {
            Some(text) if !text.is_empty() => parse(&text.to_string_lossy())?,
            _ => DEFAULT,
        };
        Ok(Self { duration, setting: VARIABLE })
    }

    pub fn has_passed_since(self, start: Instant) -> bool {
        start.elapsed() > self.duration
    }

    pub fn error(self, program: &str) -> Error {
        let seconds = self.duration.as_secs_f64();
        error!("{program} did not finish within {seconds} s, and was stopped: to allow more, set {}", self.setting)
    }
}

fn parse(text: &str) -> Result<Duration> {
    match text.trim().parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        _ => Err(error!("{VARIABLE} is '{text}', but must be a number of seconds above 0, or inf for no limit")),
    }
}
