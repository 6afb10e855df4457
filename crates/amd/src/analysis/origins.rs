//! Tracing values back to where they come from, in time that is linear for a whole chain.
//!
//! A [`Step`] says what one value is made from. A value with one source has the origins of that source, so a search
//! leaves its answer with all such values on its way:
//!
//! ```text
//! %b = tt.addptr %a, …
//! %c = tt.addptr %b, …        The search from %c answers for %b too,
//! %d = tt.addptr %c, …        and that from %d ends at %c.
//! ```

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Value};

#[cfg(test)]
thread_local! {
    /// The work that has been done, for the test that it grows linearly.
    pub static STEP_COUNT: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// One step back from a value.
pub struct Step {
    /// Whether the value itself belongs in the answer.
    pub is_origin: bool,
    pub sources: Vec<Value>,
}

impl Step {
    pub const ORIGIN: Self = Self { is_origin: true, sources: Vec::new() };

    pub fn through(sources: impl IntoIterator<Item = Value>) -> Self {
        Self { is_origin: false, sources: sources.into_iter().collect() }
    }
}

/// Remembers its answers, so no value that it has seen may get other sources.
pub struct Origins {
    step: fn(&Ir, Value) -> Step,
    known: HashMap<Value, Rc<[Value]>>,
}

impl Origins {
    pub fn new(step: fn(&Ir, Value) -> Step) -> Self {
        Self { step, known: HashMap::new() }
    }

    /// Each origin of `value` once, in no particular order.
    pub fn of(&mut self, ir: &Ir, mut value: Value) -> Rc<[Value]> {
        let mut chain = Vec::new();
        let origins = loop {
            if let Some(known) = self.known.get(&value) {
                break known.clone();
            }
            chain.push(value);
            let step = self.step_back(ir, value);
            match step.sources[..] {
                // In a block that never runs, a chain may close on itself.
                [only] if !step.is_origin && chain.len() <= ir.op_count() => value = only,
                _ => break self.search(ir, value),
            }
        };
        self.known.extend(chain.into_iter().map(|value| (value, origins.clone())));
        origins
    }

    fn step_back(&self, ir: &Ir, value: Value) -> Step {
        #[cfg(test)]
        STEP_COUNT.set(STEP_COUNT.get() + 1);
        (self.step)(ir, value)
    }

    fn search(&self, ir: &Ir, start: Value) -> Rc<[Value]> {
        let mut origins = HashSet::new();
        let mut seen = HashSet::new();
        let mut pending = vec![start];
        while let Some(value) = pending.pop() {
            if let Some(known) = self.known.get(&value) {
                origins.extend(known.iter().copied());
            } else if seen.insert(value) {
                let step = self.step_back(ir, value);
                if step.is_origin {
                    origins.insert(value);
                }
                pending.extend(step.sources);
            }
        }
        origins.into_iter().collect()
    }
}
