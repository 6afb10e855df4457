//! Naming values and blocks for printing, by MLIR's rules.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashSet, HashTable};
use smallvec::SmallVec;

use crate::def::{Group, OpDef};
use crate::{Block, Ir, LocKind, Op, PrintOptions, Region, SideTable, Value};

type Text = SmallVec<[u8; 16]>;

/// Takes the names that an op's hook suggests for its results or its regions' arguments.
#[derive(Default)]
pub struct Namer {
    suggestions: SmallVec<[(Value, Text); 2]>,
}

impl Namer {
    /// Suggests `name`, which is made valid and unique. An empty name asks for a number. A result that is not
    /// named joins the one before it, as in `%name#1`.
    pub fn name(&mut self, value: Value, name: &str) {
        self.suggestions.push((value, Self::valid(name)));
    }

    fn valid(name: &str) -> Text {
        let mut text = Text::new();
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            text.push(b'_');
        }
        for byte in name.bytes() {
            match byte {
                b'$' | b'.' | b'_' | b'-' => text.push(byte),
                _ if byte.is_ascii_alphanumeric() => text.push(byte),
                b' ' => text.push(b'_'),
                _ => text.extend(format!("{byte:X}").bytes()),
            }
        }
        text
    }
}

/// Where a value's name lies in [`Names::text`]: `%x#1` is `%x` and then its suffix.
#[derive(Clone, Copy, Default)]
struct Label {
    start: usize,
    length: u32,
    stem_length: u32,
    /// For the first value of a group, the size of the group; else zero.
    group_size: u32,
}

#[derive(Default)]
pub(super) struct Names {
    text: Vec<u8>,
    labels: SideTable<Value, Label>,
    blocks: SideTable<Block, Option<u32>>,
    are_assigned: bool,
}

impl Names {
    /// Names everything in `root`. The generic form asks no hooks and reuses no number.
    pub fn of(ir: &Ir, root: Op, options: PrintOptions) -> Self {
        let is_generic = options.generic;
        let names = Names { are_assigned: true, ..Names::default() };
        let mut numbering = Numbering {
            ir,
            is_generic,
            uses_locations: options.names_from_locations,
            names,
            next: Counters::default(),
            taken: Taken::default(),
        };
        // A region is numbered whole before the regions in it, and the last of those comes first.
        let mut pending: Vec<(Region, Counters, usize)> =
            root.regions(ir).iter().map(|&region| (region, Counters::default(), 0)).collect();
        numbering.results(root);
        while let Some((region, counters, visible_names)) = pending.pop() {
            if !is_generic {
                numbering.next = counters;
                numbering.taken.forget_after(visible_names);
            }
            let mut inner = Vec::new();
            numbering.region(region, &mut inner);
            pending.extend(inner.into_iter().map(|region| (region, numbering.next, numbering.taken.order.len())));
        }
        numbering.names
    }

    pub fn are_assigned(&self) -> bool {
        self.are_assigned
    }

    #[inline]
    pub fn of_use(&self, value: Value) -> &[u8] {
        match self.labels[value] {
            Label { length: 0, .. } if self.are_assigned => b"<<UNKNOWN SSA VALUE>>",
            Label { start, length, .. } => &self.text[start..start + length as usize],
        }
    }

    pub fn of_block(&self, block: Block) -> Option<u32> {
        self.blocks[block]
    }

    /// Writes `%a, %b:2`.
    #[inline]
    pub fn write_definitions(&self, results: &[Value], out: &mut Vec<u8>) {
        if let [only] = *results {
            return out.extend_from_slice(self.of_use(only));
        }
        let groups = results.iter().map(|&result| self.labels[result]).filter(|label| label.group_size > 0);
        for (index, label) in groups.enumerate() {
            if index > 0 {
                out.extend_from_slice(b", ");
            }
            out.extend_from_slice(&self.text[label.start..label.start + label.stem_length as usize]);
            if label.group_size > 1 {
                out.push(b':');
                push_number(out, label.group_size);
            }
        }
    }

    /// Names `values` after the `%stem` that the text ends with from `start` on.
    #[inline]
    fn label_group(&mut self, values: &[Value], start: usize) {
        let stem = start..self.text.len();
        let stem_length = stem.len() as u32;
        if let [only] = *values {
            self.labels[only] = Label { start, length: stem_length, stem_length, group_size: 1 };
            return;
        }
        for (index, &value) in (0..).zip(values) {
            let start = self.text.len();
            self.text.extend_from_within(stem.clone());
            self.text.push(b'#');
            push_number(&mut self.text, index);
            let length = (self.text.len() - start) as u32;
            let group_size = if index == 0 { values.len() as u32 } else { 0 };
            self.labels[value] = Label { start, length, stem_length, group_size };
        }
    }
}

/// An op with several groups of results and no say in names has them named after its definition.
#[inline]
fn result_namer(def: &OpDef) -> Option<fn(&Ir, Op, &mut Namer)> {
    fn by_definition(ir: &Ir, op: Op, namer: &mut Namer) {
        for (index, group) in (0..).zip(op.def(ir).results) {
            if let Some(&first) = op.group(ir, Group::Result(index)).first() {
                namer.name(first, group.name);
            }
        }
    }
    let has_a_say =
        || def.argument_names.is_some() || !def.default_dialect.is_empty() || def.note("numbered_results").is_some();
    def.names.or((def.results.len() > 1 && !has_a_say()).then_some(by_definition))
}

/// The first name in the location of `value`.
fn name_in_location(ir: &Ir, value: Value) -> Option<&str> {
    let mut pending = vec![value.loc(ir)];
    let mut seen = HashSet::new();
    while let Some(loc) = pending.pop() {
        match loc.kind(ir) {
            _ if !seen.insert(loc) => {}
            LocKind::Name { name, .. } => return Some(name.as_str(ir)),
            LocKind::CallSite { callee, caller } => pending.extend([caller, callee]),
            LocKind::Fused { locs, .. } => pending.extend(locs.iter().rev()),
            _ => {}
        }
    }
    None
}

#[inline]
fn push_number(out: &mut Vec<u8>, number: u32) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[derive(Clone, Copy, Default)]
struct Counters {
    value: u32,
    argument: u32,
    conflict: u32,
}

fn take(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}

struct Numbering<'a> {
    ir: &'a Ir,
    is_generic: bool,
    uses_locations: bool,
    names: Names,
    next: Counters,
    /// The names in the regions around the current one.
    taken: Taken,
}

/// A set of names, each a range of [`Names::text`], of which the latest can be forgotten.
#[derive(Default)]
struct Taken {
    table: HashTable<usize>,
    /// Each name with its hash. The table holds indices into this.
    order: Vec<(Range<usize>, u64)>,
    hasher: DefaultHashBuilder,
}

impl Taken {
    /// Tells whether the name is new.
    #[inline]
    fn insert(&mut self, text: &[u8], name: Range<usize>) -> bool {
        let wanted = &text[name.clone()];
        let hash = self.hasher.hash_one(wanted);
        let order = &mut self.order;
        if self.table.find(hash, |&index| text[order[index].0.clone()] == *wanted).is_some() {
            return false;
        }
        order.push((name, hash));
        self.table.insert_unique(hash, order.len() - 1, |&index| order[index].1);
        true
    }

    fn forget_after(&mut self, count: usize) {
        while self.order.len() > count
            && let Some((_, hash)) = self.order.pop()
        {
            if let Ok(entry) = self.table.find_entry(hash, |&index| index == self.order.len()) {
                entry.remove();
            }
        }
    }
}

impl Numbering<'_> {
    fn region(&mut self, region: Region, inner: &mut Vec<Region>) {
        let ir = self.ir;
        if let Some(op) = region.parent_op(ir).filter(|_| !self.is_generic)
            && let Some(hook) = op.def(ir).argument_names
        {
            let mut namer = Namer::default();
            hook(ir, op, region, &mut namer);
            for (argument, name) in &namer.suggestions {
                self.group(&[*argument], name);
            }
        }
        for (number, block) in (0..).zip(region.blocks(ir)) {
            self.names.blocks[block] = Some(number);
            for &argument in block.arguments(ir) {
                if self.names.labels[argument].length == 0 {
                    let mut name = Text::new();
                    if number == 0 {
                        name.extend_from_slice(b"arg");
                        name.extend_from_slice(itoa::Buffer::new().format(take(&mut self.next.argument)).as_bytes());
                    }
                    self.group(&[argument], &name);
                }
            }
            for op in block.ops(ir) {
                self.results(op);
                inner.extend_from_slice(op.regions(ir));
            }
        }
    }

    #[inline]
    fn results(&mut self, op: Op) {
        let results = op.results(self.ir);
        match result_namer(op.def(self.ir)) {
            _ if results.is_empty() => {}
            Some(hook) if !self.is_generic => self.results_by_hook(op, hook),
            _ => self.group(results, b""),
        }
    }

    /// Each result that the hook names starts a group, and those before the first get a number.
    fn results_by_hook(&mut self, op: Op, hook: fn(&Ir, Op, &mut Namer)) {
        let ir = self.ir;
        let results = op.results(ir);
        let mut namer = Namer::default();
        hook(ir, op, &mut namer);
        if let ([only], [(value, name)]) = (results, &namer.suggestions[..])
            && only == value
        {
            return self.group(results, name);
        }
        namer.suggestions.retain(|(value, _)| value.defining_op(ir) == Some(op));
        let mut starts: Vec<usize> = namer.suggestions.iter().map(|(value, _)| value.position(ir)).collect();
        starts.sort_unstable();
        for (value, name) in &namer.suggestions {
            let start = value.position(ir);
            let end = starts.get(starts.partition_point(|&other| other <= start)).copied().unwrap_or(results.len());
            self.group(&results[start..end], name);
        }
        let unnamed = &results[..starts.first().copied().unwrap_or(results.len())];
        if !unnamed.is_empty() {
            self.group(unnamed, b"");
        }
    }

    /// Gives `values` one name: `suggested`, with a suffix if that is taken, or else the next number.
    #[inline]
    fn group(&mut self, values: &[Value], suggested: &[u8]) {
        let text = &mut self.names.text;
        let start = text.len();
        text.push(b'%');
        if self.uses_locations
            && let Some(found) = values.first().and_then(|&first| name_in_location(self.ir, first))
        {
            text.extend_from_slice(&Namer::valid(found));
        } else if !suggested.is_empty() {
            text.extend_from_slice(suggested);
        }

        let stem_end = text.len();
        if stem_end == start + 1 {
            push_number(text, take(&mut self.next.value));
        } else if !self.is_generic || self.uses_locations {
            while !self.taken.insert(text, start..text.len()) {
                text.truncate(stem_end);
                text.push(b'_');
                push_number(text, take(&mut self.next.conflict));
            }
        }
        self.names.label_group(values, start);
    }
}
