//! JAX's `PartitionSpec` as text: `P('data', None, ('fsdp', 'tensor'))`.
//!
//! JAX has no words for a part of an axis, so that is written as sdy does it: `'data':(2)4`.

use std::fmt::{self, Formatter};

use smalti_ir::{Result, bail, ensure, error};

/// The names under which Python code knows the class.
const CLASS_NAMES: [&str; 5] = ["jax.sharding.PartitionSpec", "jax.P", "sharding.PartitionSpec", "PartitionSpec", "P"];

#[derive(Clone, Debug, PartialEq)]
pub struct AxisName {
    pub name: String,
    /// For a part, the size of what comes before it, and its own.
    pub part: Option<(i64, i64)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub axes: Vec<AxisName>,
    /// Whether propagation may add axes. JAX can say that only of an entry that has none.
    pub is_open: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionSpec {
    /// The dimensions after these are whole.
    pub entries: Vec<Entry>,
    pub unreduced: Vec<AxisName>,
}

impl fmt::Display for AxisName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "'{}'", self.name.replace('\\', r"\\").replace('\'', r"\'"))?;
        self.part.map_or(Ok(()), |(pre_size, size)| write!(f, ":({pre_size}){size}"))
    }
}

/// `'data', 'fsdp'`
pub fn listed(axes: &[AxisName]) -> String {
    axes.iter().map(AxisName::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for PartitionSpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let entry = |entry: &Entry| match &entry.axes[..] {
            [] if entry.is_open => "P.UNCONSTRAINED".to_owned(),
            [] => "None".to_owned(),
            [axis] => axis.to_string(),
            axes => format!("({})", listed(axes)),
        };
        let length = self.entries.iter().rposition(|entry| *entry != Entry::default()).map_or(0, |last| last + 1);
        let mut arguments: Vec<String> = self.entries[..length].iter().map(entry).collect();
        if !self.unreduced.is_empty() {
            arguments.push(format!("unreduced={{{}}}", listed(&self.unreduced)));
        }
        write!(f, "P({})", arguments.join(", "))
    }
}

impl PartitionSpec {
    /// Whether `text` is meant as one.
    pub fn begins(text: &str) -> bool {
        Reader { rest: text }.class_name()
    }

    /// A name needs no quotes, since a shell may have taken them.
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader { rest: text };
        ensure!(reader.class_name(), "expected P(");
        let mut spec = Self::default();
        reader.list(")", |reader| {
            if reader.take("unreduced=") {
                spec.unreduced = reader.set()?;
            } else {
                spec.entries.push(reader.entry()?);
            }
            Ok(())
        })?;
        ensure!(reader.rest.trim().is_empty(), "unexpected {} after it", reader.rest.trim());
        Ok(spec)
    }

    pub fn axes(&self) -> impl Iterator<Item = &AxisName> {
        self.entries.iter().flat_map(|entry| &entry.axes).chain(&self.unreduced)
    }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.take(token), "expected {token} {}", self.place());
        Ok(())
    }

    fn place(&self) -> String {
        if self.rest.trim().is_empty() { "at its end".to_owned() } else { format!("before {}", self.rest.trim()) }
    }

    /// Takes the name of the class and the parenthesis after it.
    fn class_name(&mut self) -> bool {
        CLASS_NAMES.iter().any(|name| self.take(name)) && self.take("(")
    }

    /// Reads items with commas between them, and `end`.
    fn list(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.take(end) {
            item(self)?;
            if !self.take(",") {
                return self.expect(end);
            }
        }
        Ok(())
    }

    fn axes(&mut self, end: &str) -> Result<Vec<AxisName>> {
        let mut axes = Vec::new();
        self.list(end, |reader| reader.axis().map(|axis| axes.push(axis)))?;
        Ok(axes)
    }

    /// `{'data'}`, which JAX prints within `frozenset(...)`.
    fn set(&mut self) -> Result<Vec<AxisName>> {
        let is_wrapped = self.take("frozenset(");
        self.expect("{")?;
        let axes = self.axes("}")?;
        if is_wrapped {
            self.expect(")")?;
        }
        Ok(axes)
    }

    fn entry(&mut self) -> Result<Entry> {
        let mut ahead = Reader { rest: self.rest };
        let word = ahead.word();
        let is_open = word.rsplit('.').next() == Some("UNCONSTRAINED");
        let axes = if word == "None" || is_open {
            self.rest = ahead.rest;
            Vec::new()
        } else if self.take("(") {
            self.axes(")")?
        } else if self.take("[") {
            self.axes("]")?
        } else {
            vec![self.axis()?]
        };
        Ok(Entry { axes, is_open })
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|next: char| !next.is_alphanumeric() && !"_.-".contains(next)).unwrap_or(text.len());
        self.rest = &text[end..];
        &text[..end]
    }

    fn number(&mut self) -> Result<i64> {
        let place = self.place();
        self.word().parse().map_err(|_| error!("expected a size {place}"))
    }

    fn axis(&mut self) -> Result<AxisName> {
        let name = match ["'", "\""].into_iter().find(|quote| self.take(quote)) {
            Some(quote) => self.quoted(quote)?,
            None => match self.word() {
                "" => bail!("expected the name of an axis {}", self.place()),
                word => word.to_owned(),
            },
        };
        if !self.take(":(") {
            return Ok(AxisName { name, part: None });
        }
        let pre_size = self.number()?;
        self.expect(")")?;
        Ok(AxisName { name, part: Some((pre_size, self.number()?)) })
    }

    /// Reads up to the closing `quote`.
    fn quoted(&mut self, quote: &str) -> Result<String> {
        let mut name = String::new();
        let mut characters = self.rest.chars();
        while let Some(character) = characters.next() {
            if quote.starts_with(character) {
                self.rest = characters.as_str();
                return Ok(name);
            }
            name.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
        bail!("expected {quote} at its end")
    }
}

#[cfg(test)]
mod tests {
    use super::PartitionSpec;

    fn reprinted(text: &str) -> String {
        PartitionSpec::parse(text).map_or_else(|error| error.message().to_owned(), |spec| spec.to_string())
    }

    #[test]
    fn what_is_printed_reads_back() {
        for text in ["P()", "P(None, ('a', 'b':(2)4))", r"P(P.UNCONSTRAINED, 'it\'s', unreduced={'a', 'None'})"] {
            assert_eq!(reprinted(text), text);
        }
    }

    #[test]
    fn python_spells_it_in_many_ways() {
        let spellings = [r#"P("a", None)"#, "PartitionSpec('a',)", " jax.P( a ) ", "P(('a',), ())", "P(['a'])"];
        assert_eq!(spellings.map(reprinted), ["P('a')"; 5]);
        assert_eq!(reprinted("P(unreduced=frozenset({'a'}))"), "P(unreduced={'a'})");
    }

    #[test]
    fn a_mistake_is_pointed_at() {
        assert_eq!(reprinted("P('a' 'b')"), "expected ) before 'b')");
        assert_eq!(reprinted("P('a"), "expected ' at its end");
        assert_eq!(reprinted("P(,)"), "expected the name of an axis before ,)");
        assert_eq!(reprinted("P() x"), "unexpected x after it");
    }
}
