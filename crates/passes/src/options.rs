//! The options of a pass, and their text: `name=value flag list={a,b}`.
//!
//! An option is a field of the pass, with that field's type, so a pass cannot read one that it does not declare.
//! Text is parsed once, when the pass is added to a pipeline.

use smalti_ir::{Result, bail, ensure, error};

use crate::brackets::{split_outside, unwrapped, wrapped};

/// A type that an option can have. [`option_choices!`](crate::option_choices) defines an enum that is one.
pub trait OptionValue: Sized {
    /// Reads the text after the `=`, which is empty if there is none. An error goes on from "the option 'name'".
    fn parse(text: &str) -> Result<Self>;

    /// The text that [`parse`](Self::parse) reads as this value.
    fn text(&self) -> String;
}

/// The name alone means `true`.
impl OptionValue for bool {
    fn parse(text: &str) -> Result<Self> {
        match text {
            "" | "true" | "True" | "TRUE" | "1" => Ok(true),
            "false" | "False" | "FALSE" | "0" => Ok(false),
            _ => bail!("must be true or false, not '{text}'"),
        }
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl OptionValue for i64 {
    fn parse(text: &str) -> Result<Self> {
        text.parse().map_err(|_| error!("must be an integer, not '{text}'"))
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl OptionValue for String {
    fn parse(text: &str) -> Result<Self> {
        Ok(text.to_owned())
    }

    fn text(&self) -> String {
        self.clone()
    }
}

/// Empty text is `None`.
impl<T: OptionValue> OptionValue for Option<T> {
    fn parse(text: &str) -> Result<Self> {
        if text.is_empty() { Ok(None) } else { T::parse(text).map(Some) }
    }

    fn text(&self) -> String {
        self.as_ref().map(T::text).unwrap_or_default()
    }
}

/// Commas stand between the items.
impl<T: OptionValue> OptionValue for Vec<T> {
    fn parse(text: &str) -> Result<Self> {
        let items = split_outside(text, is_comma).map_err(|error| error.about("must be a list"))?;
        items.into_iter().map(|item| T::parse(unwrapped(item))).collect()
    }

    fn text(&self) -> String {
        let items: Vec<String> = self.iter().map(|item| wrapped(&item.text(), is_comma)).collect();
        items.join(",")
    }
}

fn is_comma(character: char) -> bool {
    character == ','
}

/// A field of any type that an option can have.
trait Field {
    fn set(&mut self, text: &str) -> Result<()>;
    fn get(&self) -> String;
}

impl<T: OptionValue> Field for T {
    fn set(&mut self, text: &str) -> Result<()> {
        *self = T::parse(text)?;
        Ok(())
    }

    fn get(&self) -> String {
        self.text()
    }
}

/// A field of a pass, under the name by which text sets it.
pub struct PassOption<'a> {
    name: &'static str,
    summary: &'static str,
    field: &'a mut dyn Field,
}

impl<'a> PassOption<'a> {
    /// Lets `name=value` set `field`. The summary is one line for `smalti opt --list-passes`.
    pub fn new(name: &'static str, field: &'a mut impl OptionValue, summary: &'static str) -> Self {
        Self { name, summary: summary.trim(), field }
    }
}

/// A pass whose fields text can set. [`pass_options!`](crate::pass_options) defines such a struct.
pub trait PassOptions {
    /// The fields that are options. By default none is.
    fn options(&mut self) -> Vec<PassOption<'_>> {
        Vec::new()
    }
}

/// An option, as a list of passes shows it.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct OptionHelp {
    /// Its name.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Its default, as text.
    pub default: String,
}

/// The options of a pass that has its defaults.
pub(crate) fn help(pass: &mut dyn PassOptions) -> Vec<OptionHelp> {
    let describe =
        |PassOption { name, summary, field }: PassOption<'_>| OptionHelp { name, summary, default: field.get() };
    pass.options().into_iter().map(describe).collect()
}

/// Sets the fields of `pass` that `text` names.
pub(crate) fn set_from_text(pass: &mut dyn PassOptions, text: &str) -> Result<()> {
    let mut options = pass.options();
    for setting in split_outside(text, char::is_whitespace)? {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let Some(option) = options.iter_mut().find(|option| option.name == name) else {
            ensure!(!options.is_empty(), "there is no option '{name}': it takes none");
            let names: Vec<&str> = options.iter().map(|option| option.name).collect();
            bail!("there is no option '{name}': it takes {}", names.join(", "));
        };
        option.field.set(unwrapped(value)).map_err(|error| error!("the option '{name}' {}", error.message()))?;
    }
    Ok(())
}

/// The text from which [`set_from_text`] gives a pass with `defaults` the options of `pass`.
pub(crate) fn changes_as_text(pass: &mut dyn PassOptions, defaults: &[OptionHelp]) -> String {
    let mut settings = Vec::new();
    for option in pass.options() {
        let value = option.field.get();
        let is_default = defaults.iter().any(|known| known.name == option.name && known.default == value);
        if !is_default {
            settings.push(format!("{}={}", option.name, wrapped(&value, char::is_whitespace)));
        }
    }
    settings.join(" ")
}

/// Defines a struct whose fields are the options of a pass, with its `Default` and its [`PassOptions`].
///
/// Each field has one line of documentation, which is also its summary, and the name by which text sets it.
/// [`Pass`](crate::Pass) has an example.
#[macro_export]
macro_rules! pass_options {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $pass:ident {
            $(#[doc = $summary:literal] $name:literal => $field:ident: $type:ty = $default:expr,)+
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        $visibility struct $pass {
            $(#[doc = $summary] pub $field: $type,)+
        }

        impl Default for $pass {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        impl $crate::PassOptions for $pass {
            fn options(&mut self) -> Vec<$crate::PassOption<'_>> {
                vec![$($crate::PassOption::new($name, &mut self.$field, $summary),)+]
            }
        }
    };
}

/// Defines an enum for an option that is one of some words.
#[macro_export]
macro_rules! option_choices {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $choice:ident {
            $($(#[$variant_attribute:meta])* $word:literal => $variant:ident,)+
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        $visibility enum $choice {
            $($(#[$variant_attribute])* $variant,)+
        }

        impl $crate::OptionValue for $choice {
            fn parse(text: &str) -> $crate::ChoiceResult<Self> {
                $crate::choose(text, &[$(($word, Self::$variant),)+])
            }

            fn text(&self) -> String {
                match self {
                    $(Self::$variant => $word.to_owned(),)+
                }
            }
        }
    };
}

/// The name under which [`option_choices!`] finds this type from any crate.
#[doc(hidden)]
pub type ChoiceResult<T> = Result<T>;

/// The choice whose word is `text`.
#[doc(hidden)]
pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T> {
    if let Some(&(_, choice)) = choices.iter().find(|(word, _)| *word == text) {
        return Ok(choice);
    }
    let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
    bail!("must be one of {}, not '{text}'", words.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    option_choices! {
        enum Speed {
            "slow" => Slow,
            "fast" => Fast,
        }
    }

    pass_options! {
        struct Sample {
            /// A flag
            "flag" => flag: bool = false,
            /// A count
            "count" => count: i64 = 3,
            /// A choice
            "speed" => speed: Speed = Speed::Slow,
            /// A list
            "names" => names: Vec<String> = Vec::new(),
        }
    }

    fn parse(text: &str) -> Result<Sample> {
        let mut sample = Sample::default();
        set_from_text(&mut sample, text)?;
        Ok(sample)
    }

    #[test]
    fn text_sets_the_fields_that_it_names() {
        let sample = parse("flag speed=fast names={a,'b c',{d,e}}").unwrap();
        assert!(sample.flag);
        assert_eq!(sample.count, 3);
        assert_eq!(sample.speed, Speed::Fast);
        assert_eq!(sample.names, ["a", "b c", "d,e"]);
    }

    #[test]
    fn a_mistake_names_the_option() {
        let message = |text| parse(text).unwrap_err().message().to_owned();
        assert_eq!(message("flag=yes"), "the option 'flag' must be true or false, not 'yes'");
        assert_eq!(message("count"), "the option 'count' must be an integer, not ''");
        assert_eq!(message("speed=1"), "the option 'speed' must be one of slow, fast, not '1'");
        assert_eq!(message("size=1"), "there is no option 'size': it takes flag, count, speed, names");
    }

    #[test]
    fn changed_options_read_back() {
        let defaults = help(&mut Sample::default());
        assert_eq!(changes_as_text(&mut Sample::default(), &defaults), "");

        let names = ["a b", "c,d", "{e}"].map(str::to_owned).to_vec();
        let mut sample = Sample { count: -1, names, ..Sample::default() };
        let read = parse(&changes_as_text(&mut sample, &defaults)).unwrap();
        assert_eq!(read.count, sample.count);
        assert_eq!(read.names, sample.names);
    }
}
