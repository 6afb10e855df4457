//! The printer's state, and writing words, numbers, strings and lists.

use std::fmt;
use std::ops::Deref;

use super::PrintOptions;
use super::aliases::Aliases;
use super::lexer::is_word;
use super::names::Names;
use super::print_builtin::BuiltinState;
use super::print_repeated::Templates;
use super::print_value::TextCache;
use crate::{Context, Ir, Name};

/// Writes MLIR text. Syntax hooks use it for their part. It dereferences to the [`Ir`] that it prints.
///
/// `write!(printer, ...)` works too, and cannot fail.
pub struct Printer<'a> {
    pub(super) ir: &'a Ir,
    pub(super) cx: &'a Context,
    pub(super) out: Vec<u8>,
    pub(super) options: PrintOptions,
    pub(super) indent: usize,
    pub(super) aliases: Aliases,
    pub(super) cache: TextCache,
    pub(super) templates: Templates,
    pub(super) names: Names,
    pub(super) builtin: BuiltinState,
    /// The dialect whose prefix ops drop here.
    pub(super) default_dialect: &'static str,
    /// Takes the text as it grows, so that a large module is never held whole.
    pub(super) sink: Option<super::print_op::Sink<'a>>,
    /// How often it has, which makes offsets into `out` stale.
    pub(super) flushes: u64,
    /// How many callers will look at their text again, so that it must stay in `out`.
    pub(super) unfinished: u32,
}

impl Deref for Printer<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl<'a> Printer<'a> {
    pub(super) fn new(ir: &'a Ir, options: PrintOptions) -> Self {
        Self {
            ir,
            cx: ir.context(),
            out: Vec::new(),
            options,
            indent: 0,
            aliases: Aliases::default(),
            cache: TextCache::default(),
            templates: Templates::default(),
            names: Names::default(),
            builtin: BuiltinState::default(),
            default_dialect: "builtin",
            sink: None,
            flushes: 0,
            unfinished: 0,
        }
    }

    /// The context, for longer than this borrow of the printer.
    #[inline]
    pub fn cx(&self) -> &'a Context {
        self.cx
    }

    /// The IR, for longer than this borrow of the printer.
    #[inline]
    pub fn ir(&self) -> &'a Ir {
        self.ir
    }

    /// Writes `text` as it is.
    #[inline]
    pub fn write(&mut self, text: &str) {
        match *text.as_bytes() {
            [byte] => self.out.push(byte),
            _ => self.out.extend_from_slice(text.as_bytes()),
        }
    }

    /// What `write!` calls.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        // Writing to a vector cannot fail.
        let _ = std::io::Write::write_fmt(&mut self.out, arguments);
    }

    /// Writes an integer in decimal.
    #[inline]
    pub fn int(&mut self, value: impl itoa::Integer) {
        self.write(itoa::Buffer::new().format(value));
    }

    /// Writes `true` or `false`.
    pub fn boolean(&mut self, value: bool) {
        self.write(if value { "true" } else { "false" });
    }

    /// Writes `text` in quotes, with escapes.
    pub fn string(&mut self, text: impl AsRef<[u8]>) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        let mut rest = text.as_ref();
        self.out.push(b'"');
        let needs_escape = |byte: &u8| !matches!(byte, b' '..=b'~') | (*byte == b'"') | (*byte == b'\\');
        // Without an early exit this first look is vectorized, and nearly all strings pass it.
        let is_plain = !rest.iter().fold(false, |found, byte| found | needs_escape(byte));
        while !is_plain && let Some(plain) = rest.iter().position(needs_escape) {
            self.out.extend_from_slice(&rest[..plain]);
            match rest[plain] {
                b'\\' => self.write("\\\\"),
                byte => self.out.extend([b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]),
            }
            rest = &rest[plain + 1..];
        }
        self.out.extend_from_slice(rest);
        self.out.push(b'"');
    }

    /// Writes an interned string in quotes.
    pub fn name(&mut self, name: Name) {
        self.string(name.bytes(self.cx));
    }

    /// Writes `text` bare if it is a word, else in quotes.
    pub fn keyword_or_string(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        if is_word(text) { self.out.extend_from_slice(text) } else { self.string(text) }
    }

    /// Writes `@name`.
    pub fn symbol_name(&mut self, name: Name) {
        self.write("@");
        self.keyword_or_string(name.bytes(self.cx));
    }

    /// Writes `items` with `, ` between them.
    #[inline]
    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, item: impl FnMut(&mut Self, T)) {
        self.join(", ", items, item);
    }

    /// Writes `items` with `separator` between them.
    #[inline]
    pub fn join<T>(&mut self, separator: &str, items: impl IntoIterator<Item = T>, mut item: impl FnMut(&mut Self, T)) {
        for (index, next) in items.into_iter().enumerate() {
            if index > 0 {
                self.write(separator);
            }
            item(self, next);
        }
    }

    /// Writes `[1, 2]`.
    pub fn ints(&mut self, values: &[i64]) {
        self.write("[");
        self.list(values, |printer, &value| printer.int(value));
        self.write("]");
    }

    /// Starts a new line at the current indentation.
    #[inline]
    pub fn newline(&mut self) {
        self.out.push(b'\n');
        self.out.resize(self.out.len() + self.indent, b' ');
    }

    /// Runs `print`, whose text is then still in `out`, and gives the offset at which it starts.
    #[inline]
    pub(super) fn held(&mut self, print: impl FnOnce(&mut Self)) -> usize {
        let start = self.out.len();
        self.unfinished += 1;
        print(self);
        self.unfinished -= 1;
        start
    }

    /// Runs `print` with lines indented one level more.
    pub fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.indent += 2;
        print(self);
        self.indent -= 2;
    }
}
