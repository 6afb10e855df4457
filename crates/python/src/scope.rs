//! The context, location and insertion point that `with` blocks set for their thread.

use std::cell::RefCell;

use pyo3::prelude::*;

use crate::context::Context;
use crate::errors::runtime_error;
use crate::graph::InsertionPoint;
use crate::location::Location;

struct Frame {
    entered: Py<PyAny>,
    context: Py<Context>,
    location: Option<Py<Location>>,
    insertion_point: Option<Py<InsertionPoint>>,
}

thread_local! {
    static FRAMES: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

#[inline]
fn innermost<T>(read: impl FnOnce(&Frame) -> Option<T>) -> Option<T> {
    FRAMES.try_with(|frames| frames.borrow().last().and_then(read)).ok().flatten()
}

/// Starts a `with` block. What it does not set is kept from the block around it, if that has the same context.
pub fn enter<'py>(
    entered: &Bound<'py, PyAny>,
    context: &Bound<'py, Context>,
    location: Option<&Bound<'py, Location>>,
    insertion_point: Option<&Bound<'py, InsertionPoint>>,
) {
    let py = entered.py();
    let inherits = current_context(py).is_some_and(|outer| outer.is(context));
    let frame = Frame {
        entered: entered.clone().unbind(),
        context: context.clone().unbind(),
        location: location.cloned().or_else(|| current_location(py).filter(|_| inherits)).map(Bound::unbind),
        insertion_point: (insertion_point.cloned())
            .or_else(|| current_insertion_point(py).filter(|_| inherits))
            .map(Bound::unbind),
    };
    FRAMES.with_borrow_mut(|frames| frames.push(frame));
}

pub fn exit(entered: &Bound<'_, PyAny>) -> PyResult<()> {
    // The frame is dropped after the borrow ends, since that can run Python code.
    let left = FRAMES.with_borrow_mut(|frames| frames.pop_if(|frame| frame.entered.is(entered)));
    left.map(drop).ok_or_else(|| runtime_error("unbalanced exit: this is not what the thread entered last"))
}

pub fn current_context(py: Python<'_>) -> Option<Bound<'_, Context>> {
    innermost(|frame| Some(frame.context.bind(py).clone()))
}

#[inline]
pub fn current_location(py: Python<'_>) -> Option<Bound<'_, Location>> {
    innermost(|frame| Some(frame.location.as_ref()?.bind(py).clone()))
}

#[inline]
pub fn current_insertion_point(py: Python<'_>) -> Option<Bound<'_, InsertionPoint>> {
    innermost(|frame| Some(frame.insertion_point.as_ref()?.bind(py).clone()))
}

/// The insertion point and the location, for calls that are too short to look up each.
#[inline]
pub fn current_point_and_location(py: Python<'_>) -> (Option<Bound<'_, InsertionPoint>>, MaybeLocation<'_>) {
    let both = innermost(|frame| {
        let point = frame.insertion_point.as_ref().map(|point| point.bind(py).clone());
        Some((point, frame.location.as_ref().map(|location| location.bind(py).clone())))
    });
    both.unwrap_or_default()
}

/// A context argument that may be left out.
pub type MaybeContext<'py> = Option<Bound<'py, Context>>;

/// A location argument that may be left out.
pub type MaybeLocation<'py> = Option<Bound<'py, Location>>;

pub fn context_or_current<'py>(py: Python<'py>, given: MaybeContext<'py>) -> PyResult<Bound<'py, Context>> {
    given.or_else(|| current_context(py)).ok_or_else(|| {
        runtime_error("this call requires a Context: pass `context=`, or make the call inside `with Context():`")
    })
}

#[inline]
pub fn location_or_current<'py>(py: Python<'py>, given: MaybeLocation<'py>) -> PyResult<Bound<'py, Location>> {
    given.or_else(|| current_location(py)).ok_or_else(|| {
        runtime_error("this call requires a Location: pass `loc=`, or make the call inside `with Location.unknown():`")
    })
}
