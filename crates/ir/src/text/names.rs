//! Naming values and blocks for printing, by MLIR's rules.

use hashbrown::HashSet;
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
            taken: HashSet::new(),
            taken_order: Vec::new(),
        };
        // A region is numbered whole before the regions in it, and the last of those comes first.
        let mut pending: Vec<(Region, Counters, usize)> =
            root.regions(ir).iter().map(|&region| (region, Counters::default(), 0)).collect();
        numbering.results(root);
        while let Some((region, counters, visible_names)) = pending.pop() {
            if !is_generic {
                numbering.next = counters;
                numbering.forget_names_after(visible_names);
            }
            let mut inner = Vec::new();
            numbering.region(region, &mut inner);
            pending.extend(inner.into_iter().map(|region| (region, numbering.next, numbering.taken_order.len())));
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
        for (index, label) in
            results.iter().map(|&result| self.labels[result]).filter(|label| label.group_size > 0).enumerate()
        {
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

    #[inline]
    fn label_group(&mut self, values: &[Value], stem: &[u8]) {
        for (index, &value) in values.iter().enumerate() {
            let start = self.text.len();
            self.text.push(b'%');
            self.text.extend_from_slice(stem);
            if values.len() > 1 {
                self.text.push(b'#');
                push_number(&mut self.text, index as u32);
            }
            let (length, stem_length) = ((self.text.len() - start) as u32, stem.len() as u32 + 1);
            self.labels[value] =
                Label { start, length, stem_length, group_size: if index == 0 { values.len() as u32 } else { 0 } };
        }
    }
}

/// An op with several groups of results and no say in names has them named after its definition.
#[inline]
fn result_namer(def: &OpDef) -> Option<fn(&Ir, Op, &mut Namer)> {
    fn by_definition(ir: &Ir, op: Op, namer: &mut Namer) {
        for (index, group) in (0..).zip(op.def(ir).results) {
            op.group(ir, Group::Result(index)).iter().take(1).for_each(|&first| namer.name(first, group.name));
        }
    }
    let has_a_say =
        || def.argument_names.is_some() || !def.default_dialect.is_empty() || def.note("numbered_results").is_some();
    def.names.or((def.results.len() > 1 && !has_a_say()).then_some(by_definition))
}

/// The first name in the location of `value`.
fn name_in_location(ir: &Ir, value: Value) -> Option<&str> {
    let (mut pending, mut seen) = (vec![value.loc(ir)], HashSet::new());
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
fn push_number(out: &mut impl Extend<u8>, number: u32) {
    out.extend(itoa::Buffer::new().format(number).bytes());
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
    taken: HashSet<Text>,
    taken_order: Vec<Text>,
}

impl Numbering<'_> {
    fn forget_names_after(&mut self, count: usize) {
        for name in self.taken_order.drain(count.min(self.taken_order.len())..) {
            self.taken.remove(&name);
        }
    }

    fn region(&mut self, region: Region, inner: &mut Vec<Region>) {
        let ir = self.ir;
        if let Some(op) = region.parent_op(ir).filter(|_| !self.is_generic)
            && let Some(hook) = op.def(ir).argument_names
        {
            let mut namer = Namer::default();
            hook(ir, op, region, &mut namer);
            namer.suggestions.into_iter().for_each(|(argument, name)| self.group(&[argument], name));
        }
        for (number, block) in (0..).zip(region.blocks(ir)) {
            self.names.blocks[block] = Some(number);
            for &argument in block.arguments(ir) {
                if self.names.labels[argument].length == 0 {
                    let mut name = Text::new();
                    if number == 0 {
                        name.extend_from_slice(b"arg");
                        push_number(&mut name, take(&mut self.next.argument));
                    }
                    self.group(&[argument], name);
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
        let (ir, results) = (self.ir, op.results(self.ir));
        let mut unnamed = results;
        if let Some(hook) = result_namer(op.def(ir)).filter(|_| !self.is_generic && !results.is_empty()) {
            let mut namer = Namer::default();
            hook(ir, op, &mut namer);
            namer.suggestions.retain(|(value, _)| value.defining_op(ir) == Some(op));
            let mut starts: SmallVec<[usize; 4]> =
                namer.suggestions.iter().map(|(value, _)| value.position(ir)).collect();
            starts.sort_unstable();
            for (value, name) in namer.suggestions {
                let start = value.position(ir);
                let end = starts.get(starts.partition_point(|&other| other <= start)).copied().unwrap_or(results.len());
                self.group(&results[start..end], name);
            }
            unnamed = &results[..starts.first().copied().unwrap_or(results.len())];
        }
        if !unnamed.is_empty() {
            self.group(unnamed, Text::new());
        }
    }

    #[inline]
    fn group(&mut self, values: &[Value], mut name: Text) {
        if self.uses_locations
            && let Some(found) = values.first().and_then(|&first| name_in_location(self.ir, first))
        {
            name = Namer::valid(found);
        }
        if name.is_empty() {
            return self.names.label_group(values, itoa::Buffer::new().format(take(&mut self.next.value)).as_bytes());
        }
        let stem_length = name.len();
        while (!self.is_generic || self.uses_locations) && !self.taken.insert(name.clone()) {
            name.truncate(stem_length);
            name.push(b'_');
            push_number(&mut name, take(&mut self.next.conflict));
        }
        self.names.label_group(values, &name);
        self.taken_order.push(name);
    }
}
