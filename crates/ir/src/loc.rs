//! Locations: where an op came from. A location is an attribute.

use hashbrown::HashSet;

use crate::attrs::StoredAttr;
use crate::{Attr, Context, Name, Position};

/// A location.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Loc(pub(crate) Attr);

/// A point or a range in a file. A point ends where it starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FileRange {
    /// The file's name.
    pub file: Name,
    /// The first line.
    pub line: u32,
    /// The first column.
    pub column: u32,
    /// The last line.
    pub end_line: u32,
    /// The last column.
    pub end_column: u32,
}

/// What a [`Loc`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum LocKind<'a> {
    /// `unknown`
    Unknown,
    /// `"file":1:2 to :9`
    File(FileRange),
    /// `"name"(child)`
    Name { name: Name, child: Loc },
    /// `callsite(callee at caller)`
    CallSite { callee: Loc, caller: Loc },
    /// `fused<metadata>[locs]`
    Fused { locs: &'a [Loc], metadata: Option<Attr> },
}

impl Loc {
    /// `loc(unknown)`, in every context.
    pub const UNKNOWN: Loc = Loc(Attr::UNKNOWN_LOC);

    /// What this location is. One of another context reads as unknown, and the verifier refuses it.
    #[inline]
    pub fn kind(self, cx: &Context) -> LocKind<'_> {
        cx.0.attrs.get(self.0.0).and_then(StoredAttr::loc).unwrap_or(LocKind::Unknown)
    }

    /// The innermost place in a file: a callee comes before its caller.
    pub fn file_range(self, cx: &Context) -> Option<FileRange> {
        let mut pending = vec![self];
        let mut seen = HashSet::new();
        while let Some(loc) = pending.pop() {
            match loc.kind(cx) {
                LocKind::File(range) => return Some(range),
                _ if !seen.insert(loc) => {}
                LocKind::Unknown => {}
                LocKind::Name { child, .. } => pending.push(child),
                LocKind::CallSite { callee, caller } => pending.extend([caller, callee]),
                LocKind::Fused { locs, .. } => pending.extend(locs.iter().rev()),
            }
        }
        None
    }

    /// The start of [`file_range`](Self::file_range), for a message.
    pub fn position(self, cx: &Context) -> Option<Position> {
        let range = self.file_range(cx)?;
        Some(Position { file: range.file.as_str(cx).to_owned(), line: range.line, column: range.column })
    }
}

impl From<Loc> for Attr {
    fn from(loc: Loc) -> Self {
        loc.0
    }
}

impl Context {
    /// `"file":line:column`
    pub fn file_loc(&self, file: Name, line: u32, column: u32) -> Loc {
        self.range_loc(FileRange { file, line, column, end_line: line, end_column: column })
    }

    /// A range in a file.
    pub fn range_loc(&self, range: FileRange) -> Loc {
        self.intern_loc(LocKind::File(range))
    }

    /// `"name"(child)`
    pub fn name_loc(&self, name: impl crate::IntoName, child: Loc) -> Loc {
        self.intern_loc(LocKind::Name { name: name.into_name(self), child })
    }

    /// The line of Rust that calls this.
    #[track_caller]
    pub fn caller_loc(&self) -> Loc {
        let caller = std::panic::Location::caller();
        self.file_loc(self.intern(caller.file()), caller.line(), caller.column())
    }

    /// `callsite(callee at caller)`
    pub fn call_site_loc(&self, callee: Loc, caller: Loc) -> Loc {
        self.intern_loc(LocKind::CallSite { callee, caller })
    }

    /// Several locations as one. Unknown and repeated ones are dropped, and nested fusions of the same
    /// metadata are flattened.
    pub fn fused_loc(&self, locs: &[Loc], metadata: Option<Attr>) -> Loc {
        let mut parts = Vec::with_capacity(locs.len());
        for &loc in locs {
            match loc.kind(self) {
                LocKind::Fused { locs, metadata: inner } if inner == metadata => parts.extend(locs),
                _ if loc == Loc::UNKNOWN => {}
                _ => parts.push(loc),
            }
        }
        let mut seen = HashSet::new();
        parts.retain(|&loc| seen.insert(loc));
        match (&parts[..], metadata) {
            ([], None) => Loc::UNKNOWN,
            (&[only], None) => only,
            ([], Some(_)) => self.intern_loc(LocKind::Fused { locs: &[Loc::UNKNOWN], metadata }),
            (locs, _) => self.intern_loc(LocKind::Fused { locs, metadata }),
        }
    }
}
