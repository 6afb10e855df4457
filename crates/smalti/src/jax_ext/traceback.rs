//! Turning call stacks into locations, each stack and each frame once.

use std::collections::HashMap;
use std::hash::Hash;

use smalti_ir::{Context, FileRange, Loc, Name};

/// A place in a running program.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Frame {
    /// The name of the function.
    pub function: String,
    /// The name of the file.
    pub file: String,
    /// The line and column where the expression starts.
    pub start: (u32, u32),
    /// The line and column where it ends.
    pub end: (u32, u32),
}

/// Something that stands for a frame and is cheap to compare, such as a code address.
pub trait StackFrame: Clone + Eq + Hash {
    /// The frame that it stands for. This is asked once.
    fn describe(&self) -> Frame;
}

impl StackFrame for Frame {
    fn describe(&self) -> Frame {
        self.clone()
    }
}

type FileFilter = Box<dyn FnMut(&str) -> Option<String> + Send>;

/// Gives the location of a call stack: `callsite("inner"(file) at callsite(... at "outer"(file)))`.
pub struct TracebackCache<F = Frame> {
    cx: Context,
    frame_limit: usize,
    filter: FileFilter,
    files: HashMap<String, Option<Name>>,
    frames: HashMap<F, Option<Loc>>,
    stacks: HashMap<Vec<F>, Loc>,
}

impl<F: StackFrame> TracebackCache<F> {
    /// A cache that keeps the innermost `frame_limit` frames that pass `filter`. The filter is asked once for each
    /// file, and returns the name to show, or `None` to leave out the file's frames.
    pub fn new(cx: &Context, frame_limit: usize, filter: impl FnMut(&str) -> Option<String> + Send + 'static) -> Self {
        Self {
            cx: cx.clone(),
            frame_limit,
            filter: Box::new(filter),
            files: HashMap::new(),
            frames: HashMap::new(),
            stacks: HashMap::new(),
        }
    }

    /// The location of `stack`, whose innermost frame comes first. It is unknown if no frame is left.
    pub fn get(&mut self, stack: &[F]) -> Loc {
        if let Some(&known) = self.stacks.get(stack) {
            return known;
        }
        let limit = self.frame_limit;
        let shown: Vec<Loc> = stack.iter().filter_map(|frame| self.frame_loc(frame)).take(limit).collect();
        let loc = shown
            .into_iter()
            .rev()
            .reduce(|caller, callee| self.cx.call_site_loc(callee, caller))
            .unwrap_or(Loc::UNKNOWN);
        self.stacks.insert(stack.to_vec(), loc);
        loc
    }

    fn frame_loc(&mut self, frame: &F) -> Option<Loc> {
        if let Some(&known) = self.frames.get(frame) {
            return known;
        }
        let cx = &self.cx;
        let Frame { function, file, start: (line, column), end: (end_line, end_column) } = frame.describe();
        let file = *self.files.entry(file).or_insert_with_key(|file| (self.filter)(file).map(|shown| cx.intern(shown)));
        let loc = file.map(|file| {
            cx.name_loc(cx.intern(function), cx.range_loc(FileRange { file, line, column, end_line, end_column }))
        });
        self.frames.insert(frame.clone(), loc);
        loc
    }
}
