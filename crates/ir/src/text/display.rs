//! The entry points for printing.

use std::{fmt, io};

use super::aliases::Aliases;
use super::names::Names;
use super::print_op::Sink;
use super::printer::Printer;
use crate::def::Traits;
use crate::{Attr, Block, Context, Ir, Loc, Op, Type, Value};

/// How to write ops.
#[derive(Clone, Copy, Default, Debug)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Writes every op in the generic form.
    pub generic: bool,
    /// Writes locations.
    pub locations: bool,
    /// Uses no aliases, and numbers values from the nearest isolated op instead of the outermost.
    pub local_scope: bool,
    /// Leaves out constants of more elements than this. Such text cannot give their values back.
    pub elide_elements_above: Option<usize>,
    /// Leaves out the data of resources whose text is longer than this.
    pub elide_resources_above: Option<usize>,
    /// Writes `{...}` for each region. Such text cannot be read.
    pub skip_regions: bool,
    /// Writes locations without `loc(...)` and quotes. Such text cannot be read.
    pub pretty_locations: bool,
    /// Names each value after the name in its location, if there is one.
    pub names_from_locations: bool,
}

/// An op as text, by [`Display`](fmt::Display) or [`write_to`](Self::write_to).
///
/// An op that does not pass the verifier is written in the generic form, which can show anything. So is an op whose
/// custom form would lose something.
#[derive(Clone, Copy)]
pub struct DisplayOp<'a> {
    ir: &'a Ir,
    op: Op,
    options: PrintOptions,
}

impl Ir {
    /// `op` as text. An op that is in no block gets aliases, and a line break at the end.
    pub fn display(&self, op: impl Into<Op>) -> DisplayOp<'_> {
        DisplayOp { ir: self, op: op.into(), options: PrintOptions::default() }
    }
}

impl<'a> DisplayOp<'a> {
    /// With these options.
    #[must_use]
    pub fn with(self, options: PrintOptions) -> Self {
        Self { options, ..self }
    }

    /// In the generic form.
    #[must_use]
    pub fn generic(self) -> Self {
        self.with(PrintOptions { generic: true, ..self.options })
    }

    /// With locations.
    #[must_use]
    pub fn with_locations(self) -> Self {
        self.with(PrintOptions { locations: true, ..self.options })
    }

    /// Writes the text piece by piece, without holding all of it.
    ///
    /// A location of over 16 MiB is an error that holds an [`Error`](crate::Error). `Display` shows it as `...`.
    pub fn write_to(self, writer: &mut dyn io::Write) -> io::Result<()> {
        let mut printer = self.print(Some(Sink { writer, outcome: Ok(()) }));
        printer.flush();
        printer.sink.map_or(Ok(()), |sink| sink.outcome)
    }

    /// What the text calls `value`, such as `%0`. The value lies in or around the op.
    pub fn value_name(self, value: Value) -> String {
        self.part(|printer| printer.value(value))
    }

    /// The text of `block`, which lies in the op, with its label.
    pub fn block(self, block: Block) -> String {
        self.part(|printer| printer.lone_block(block))
    }

    fn part(self, print: impl FnOnce(&mut Printer<'_>)) -> String {
        let (root, options) = self.scope();
        let mut printer = Printer::new(self.ir, options);
        printer.names = Names::of(self.ir, root, options);
        print(&mut printer);
        String::from_utf8_lossy(&printer.out).trim_start().to_owned()
    }

    /// The op from which values are numbered, and the options that its validity allows.
    fn scope(self) -> (Op, PrintOptions) {
        let Self { ir, op, mut options } = self;
        let outward = || std::iter::once(op).chain(op.ancestors(ir));
        let local_root = outward().find(|op| options.local_scope && op.has(ir, Traits::ISOLATED));
        let root = local_root.or_else(|| outward().last()).unwrap_or(op);
        options.generic = options.generic || ir.verify(root).is_err();
        (root, options)
    }

    fn print<'p>(self, sink: Option<Sink<'p>>) -> Printer<'p>
    where
        'a: 'p,
    {
        let Self { ir, op, .. } = self;
        let (root, options) = self.scope();
        let mut printer = Printer::new(ir, options);
        printer.sink = sink;
        let is_file = op.parent_block(ir).is_none() && !options.local_scope;
        if is_file {
            printer.aliases = Aliases::collecting();
            printer.collect_aliases(op);
            printer.flush();
            printer.aliases.finish();
        }
        printer.names = Names::of(ir, root, options);
        printer.alias_definitions(false);
        printer.op(op);
        if is_file {
            printer.write("\n");
            printer.alias_definitions(true);
            printer.file_metadata();
        }
        printer
    }
}

impl fmt::Display for DisplayOp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.print(None).out))
    }
}

/// Something that a printer writes, with no op around it.
#[derive(Clone, Copy)]
struct Standalone<'a, F> {
    cx: &'a Context,
    options: PrintOptions,
    print: F,
}

impl<F: Fn(&mut Printer<'_>)> fmt::Display for Standalone<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ir = Ir::new(self.cx);
        let mut printer = Printer::new(&ir, self.options);
        (self.print)(&mut printer);
        f.pad(&String::from_utf8_lossy(&printer.out))
    }
}

impl Context {
    /// The text that `print` writes.
    pub fn display_with(&self, print: impl Fn(&mut Printer<'_>) + Copy) -> impl fmt::Display + Copy {
        Standalone { cx: self, options: PrintOptions::default(), print }
    }
}

impl Type {
    /// This type as text.
    pub fn display(self, cx: &Context) -> impl fmt::Display + Copy {
        cx.display_with(move |printer| printer.ty(self))
    }

    /// This type as text that is short enough for a message.
    pub fn brief(self, cx: &Context) -> String {
        brief(cx, |printer| printer.ty(self))
    }
}

fn brief(cx: &Context, print: impl Fn(&mut Printer<'_>)) -> String {
    const LONGEST: usize = 160;
    let options = PrintOptions { elide_elements_above: Some(16), ..PrintOptions::default() };
    let text = Standalone { cx, options, print }.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

impl Attr {
    /// This attribute as text.
    pub fn display(self, cx: &Context) -> impl fmt::Display + Copy {
        cx.display_with(move |printer| printer.attr(self))
    }

    /// This attribute as text that is short enough for a message.
    pub fn brief(self, cx: &Context) -> String {
        brief(cx, |printer| printer.attr(self))
    }
}

impl Loc {
    /// This location as text.
    pub fn display(self, cx: &Context) -> impl fmt::Display + Copy {
        Attr::from(self).display(cx)
    }
}
