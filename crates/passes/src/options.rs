//! The options of a pass, and their text: `name=value flag list={a,b}`.

use std::fmt;

use smalti_ir::{Result, bail, ensure};

#[derive(Clone, Copy, Debug)]
enum Kind {
    Flag(bool),
    Int(i64),
    Text(&'static str),
    /// The first is the default.
    Choice(&'static [&'static str]),
}

/// An option that a pass takes, with its default.
#[derive(Clone, Copy, Debug)]
pub struct PassOption {
    name: &'static str,
    summary: &'static str,
    kind: Kind,
}

impl PassOption {
    /// `true` or `false`; the name alone means `true`.
    pub const fn flag(name: &'static str, default: bool, summary: &'static str) -> Self {
        Self { name, summary, kind: Kind::Flag(default) }
    }

    /// An integer.
    pub const fn int(name: &'static str, default: i64, summary: &'static str) -> Self {
        Self { name, summary, kind: Kind::Int(default) }
    }

    /// Any text, or a list with commas.
    pub const fn text(name: &'static str, default: &'static str, summary: &'static str) -> Self {
        Self { name, summary, kind: Kind::Text(default) }
    }

    /// One of some words, the first by default.
    pub const fn choice(name: &'static str, choices: &'static [&'static str], summary: &'static str) -> Self {
        Self { name, summary, kind: Kind::Choice(choices) }
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The default, as text.
    pub fn default_text(&self) -> String {
        match self.kind {
            Kind::Flag(value) => value.to_string(),
            Kind::Int(value) => value.to_string(),
            Kind::Text(value) => value.to_owned(),
            Kind::Choice(choices) => choices.first().copied().unwrap_or_default().to_owned(),
        }
    }

    /// The value that `written` stands for, in its one spelling.
    fn read(&self, written: Option<&str>) -> Result<String> {
        let value = written.unwrap_or_default();
        let wanted = match (self.kind, value) {
            (Kind::Flag(_), "" | "true" | "True" | "TRUE" | "1") => return Ok("true".to_owned()),
            (Kind::Flag(_), "false" | "False" | "FALSE" | "0") => return Ok("false".to_owned()),
            (Kind::Flag(_), _) => "true or false".to_owned(),
            (Kind::Int(_), _) if value.parse::<i64>().is_err() => "an integer".to_owned(),
            (Kind::Choice(choices), _) if !choices.contains(&value) => format!("one of {}", choices.join(", ")),
            _ => return Ok(value.to_owned()),
        };
        bail!("the option '{}' must be {wanted}, not '{value}'", self.name)
    }
}

/// The values of a pass's options.
#[derive(Clone, Debug)]
pub struct Options {
    known: &'static [PassOption],
    values: Vec<String>,
}

/// Splits `text` at each separator that is outside all brackets and quotes.
pub(crate) fn split_outside_brackets(text: &str, is_separator: impl Fn(char) -> bool) -> Result<Vec<&str>> {
    let (mut parts, mut start, mut closers) = (Vec::new(), 0, Vec::new());
    for (at, c) in text.char_indices() {
        match (closers.last(), c) {
            (Some(&closer), _) if closer == c => _ = closers.pop(),
            (Some('"' | '\''), _) => {}
            (_, '"' | '\'') => closers.push(c),
            (_, '{') => closers.push('}'),
            (_, '(') => closers.push(')'),
            (_, '}' | ')') => bail!("the '{c}' in '{text}' closes nothing"),
            (None, _) if is_separator(c) => parts.push(&text[std::mem::replace(&mut start, at + c.len_utf8())..at]),
            _ => {}
        }
    }
    if let Some(closer) = closers.last() {
        bail!("a {closer} is missing in '{text}'");
    }
    parts.push(&text[start..]);
    Ok(parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).collect())
}

fn unwrapped(value: &str) -> &str {
    let inside = |(open, close)| value.strip_prefix(open)?.strip_suffix(close);
    [('{', '}'), ('"', '"'), ('\'', '\'')].into_iter().find_map(inside).unwrap_or(value)
}

impl Options {
    pub(crate) fn parse(known: &'static [PassOption], text: &str) -> Result<Self> {
        let mut values: Vec<String> = known.iter().map(PassOption::default_text).collect();
        for setting in split_outside_brackets(text, char::is_whitespace)? {
            let (name, value) =
                setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(unwrapped(value))));
            let Some(index) = known.iter().position(|option| option.name == name) else {
                ensure!(!known.is_empty(), "there is no option '{name}': it takes none");
                bail!(
                    "there is no option '{name}': it takes {}",
                    known.iter().map(PassOption::name).collect::<Vec<_>>().join(", ")
                );
            };
            values[index] = known[index].read(value)?;
        }
        Ok(Self { known, values })
    }

    /// The value of an option, as text. One that the pass does not declare is empty.
    pub fn text(&self, name: &str) -> &str {
        self.known.iter().position(|option| option.name == name).map_or("", |index| &self.values[index])
    }

    /// The value of a flag.
    pub fn flag(&self, name: &str) -> bool {
        self.text(name) == "true"
    }

    /// The value of an integer option.
    pub fn int(&self, name: &str) -> i64 {
        self.text(name).parse().unwrap_or_default()
    }

    /// The items of a text option that is a list.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = split_outside_brackets(self.text(name), |c| c == ',').unwrap_or_default();
        items.into_iter().map(unwrapped).collect()
    }
}

/// `{name=value}` for the options that are not at their defaults.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changed = self.known.iter().zip(&self.values).filter(|(option, value)| option.default_text() != **value);
        let setting = |(option, value): (&PassOption, &String)| match value.contains(char::is_whitespace)
            || unwrapped(value) != value
        {
            true => format!("{}={{{value}}}", option.name),
            false => format!("{}={value}", option.name),
        };
        let settings: Vec<String> = changed.map(setting).collect();
        if settings.is_empty() { Ok(()) } else { write!(f, "{{{}}}", settings.join(" ")) }
    }
}
