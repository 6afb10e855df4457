//! The table of source lines, by which debuggers, profilers and the simulator name a place in a kernel.

use std::fmt::Write;

use hashbrown::HashMap;
use smalti_ir::{Context, FileRange, Loc, LocKind, Name};

use super::text::quoted;

pub const EMPTY_NODE: &str = "!0";
pub const ONLY_LDS_NODE: &str = "!1";
/// The scope of the loads straight to LDS.
pub const COPIES_NODE: &str = "!4";
pub const NO_HOISTING_NODE: &str = "!6";
pub const FIXED_NODES: &str = r#"
!0 = !{}
!1 = !{!"amdgpu-synchronize-as", !"local"}
!2 = !{!"LDS"}
!3 = !{!"copies", !2}
!4 = !{!3}
!5 = !{!"llvm.licm.disable"}
!6 = distinct !{!6, !5}
"#;
const LAST_FIXED_NODE: usize = 6;

/// The line of the op itself, not that of a call that it was inlined at.
pub fn source_line(cx: &Context, mut loc: Loc) -> Option<FileRange> {
    loop {
        loc = match loc.kind(cx) {
            LocKind::File(range) => return Some(range),
            LocKind::Name { child, .. } => child,
            LocKind::CallSite { callee, .. } => callee,
            LocKind::Fused { locs, .. } => *locs.first()?,
            _ => return None,
        }
    }
}

/// The call in the kernel itself from which an op was inlined, if it was.
fn call_site(cx: &Context, mut loc: Loc) -> Option<Loc> {
    let mut outermost = None;
    loop {
        loc = match loc.kind(cx) {
            LocKind::Name { child, .. } => child,
            LocKind::CallSite { caller, .. } => *outermost.insert(caller),
            LocKind::Fused { locs: &[first, ..], .. } => first,
            _ => return outermost,
        }
    }
}

/// How code names its source lines.
#[derive(Clone, Copy)]
pub enum LineTable {
    None,
    /// In sections of DWARF.
    Dwarf,
    /// In directives of the assembly alone. With DWARF, ptxas would not optimise.
    Directives,
}

#[derive(Default)]
pub struct Lines {
    /// LLVM's word for the kind of table.
    emission_kind: &'static str,
    text: String,
    count: usize,
    units: Vec<usize>,
    /// The node of the current function, and in it the scope of each file and the node of each location.
    function: usize,
    scopes: HashMap<Name, usize>,
    places: HashMap<Loc, usize>,
}

impl Lines {
    pub fn new(table: LineTable) -> Option<Self> {
        let emission_kind = match table {
            LineTable::None => return None,
            LineTable::Dwarf => "LineTablesOnly",
            LineTable::Directives => "DebugDirectivesOnly",
        };
        Some(Self { emission_kind, ..Self::default() })
    }

    fn node(&mut self, text: std::fmt::Arguments<'_>) -> usize {
        self.count += 1;
        let _ = writeln!(self.text, "!{} = {text}", LAST_FIXED_NODE + self.count);
        LAST_FIXED_NODE + self.count
    }

    fn file(&mut self, name: &[u8]) -> usize {
        self.node(format_args!("!DIFile(filename: {}, directory: \"\")", quoted(name)))
    }

    /// `name` is quoted.
    pub fn start_function(&mut self, cx: &Context, name: &str, loc: Loc) -> usize {
        let place = source_line(cx, loc);
        let file = self.file(place.map_or(b"kernel", |place| place.file.bytes(cx)));
        let line = place.map_or(0, |place| place.line);
        let emission_kind = self.emission_kind;
        let unit = self.node(format_args!(
            "distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, producer: \"smalti\", isOptimized: true, \
             emissionKind: {emission_kind})"
        ));
        self.function = self.node(format_args!(
            "distinct !DISubprogram(name: {name}, file: !{file}, line: {line}, type: !DISubroutineType(types: {EMPTY_NODE}), \
             spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !{unit})"
        ));
        self.units.push(unit);
        self.scopes = place.map(|place| (place.file, self.function)).into_iter().collect();
        self.places.clear();
        self.function
    }

    pub fn place(&mut self, cx: &Context, loc: Loc) -> usize {
        if let Some(&known) = self.places.get(&loc) {
            return known;
        }
        let inlined_at = call_site(cx, loc).map(|caller| format!(", inlinedAt: !{}", self.place(cx, caller)));
        let place = source_line(cx, loc);
        let function = self.function;
        if let Some(place) = place.filter(|place| !self.scopes.contains_key(&place.file)) {
            let file = self.file(place.file.bytes(cx));
            let scope =
                self.node(format_args!("!DILexicalBlockFile(scope: !{function}, file: !{file}, discriminator: 0)"));
            self.scopes.insert(place.file, scope);
        }
        let (line, column, scope) = place.map_or((0, 0, function), |place| {
            (place.line, place.column.min(u16::MAX.into()), self.scopes[&place.file])
        });
        let inlined_at = inlined_at.unwrap_or_default();
        let node = self.node(format_args!("!DILocation(line: {line}, column: {column}, scope: !{scope}{inlined_at})"));
        *self.places.entry(loc).or_insert(node)
    }

    pub fn finish(mut self) -> String {
        let version = self.node(format_args!("!{{i32 2, !\"Debug Info Version\", i32 3}}"));
        let units: Vec<String> = self.units.iter().map(|unit| format!("!{unit}")).collect();
        format!("{}!llvm.dbg.cu = !{{{}}}\n!llvm.module.flags = !{{!{version}}}\n", self.text, units.join(", "))
    }
}
