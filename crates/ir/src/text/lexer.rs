//! Splits MLIR text into tokens.

/// The kind of a token.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Tok {
    /// The end of the input.
    End,
    /// A byte that starts no token, or a string that does not end.
    Invalid,
    /// A bare identifier: `tensor`, `i32`, `stablehlo.add`.
    Word,
    /// `%name`
    Value,
    /// `^name`
    Block,
    /// `@name` or `@"name"`
    Symbol,
    /// `#name`
    Hash,
    /// `!name`
    Bang,
    /// Decimal or hexadecimal digits, with no sign.
    Integer,
    /// Digits with a point, with no sign.
    Float,
    /// `"text"`
    String,
    /// `->`
    Arrow,
    /// `:`
    Colon,
    /// `,`
    Comma,
    /// `...`
    Ellipsis,
    /// `=`
    Equal,
    /// `>`
    Greater,
    /// `<`
    Less,
    /// `{`
    LBrace,
    /// `}`
    RBrace,
    /// `(`
    LParen,
    /// `)`
    RParen,
    /// `[`
    LSquare,
    /// `]`
    RSquare,
    /// `-`
    Minus,
    /// `+`
    Plus,
    /// `?`
    Question,
    /// `/`
    Slash,
    /// `*`
    Star,
    /// `|`
    Bar,
    /// `{-#`
    MetadataBegin,
    /// `#-}`
    MetadataEnd,
}

impl Tok {
    /// How a message names this kind of token.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::End => "the end of the input",
            Self::Invalid => "an invalid token",
            Self::Word => "a keyword",
            Self::Value => "a value such as %0",
            Self::Block => "a block such as ^bb0",
            Self::Symbol => "a symbol such as @name",
            Self::Hash => "an attribute that starts with '#'",
            Self::Bang => "a type that starts with '!'",
            Self::Integer => "an integer",
            Self::Float => "a float",
            Self::String => "a string",
            Self::Arrow => "'->'",
            Self::Colon => "':'",
            Self::Comma => "','",
            Self::Ellipsis => "'...'",
            Self::Equal => "'='",
            Self::Greater => "'>'",
            Self::Less => "'<'",
            Self::LBrace => "'{'",
            Self::RBrace => "'}'",
            Self::LParen => "'('",
            Self::RParen => "')'",
            Self::LSquare => "'['",
            Self::RSquare => "']'",
            Self::Minus => "'-'",
            Self::Plus => "'+'",
            Self::Question => "'?'",
            Self::Slash => "'/'",
            Self::Star => "'*'",
            Self::Bar => "'|'",
            Self::MetadataBegin => "'{-#'",
            Self::MetadataEnd => "'#-}'",
        }
    }
}

/// A token: its kind and its bytes in the source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Tok,
    pub start: usize,
    pub end: usize,
}

const WORD: u8 = 1;
const SUFFIX: u8 = 2;
const DIGIT: u8 = 4;
const HEX: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'0'..=b'9' => WORD | SUFFIX | DIGIT | HEX,
            b'a'..=b'f' | b'A'..=b'F' => WORD | SUFFIX | HEX,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' | b'$' | b'.' => WORD | SUFFIX,
            b'-' => SUFFIX,
            _ => 0,
        };
        index += 1;
    }
    classes
};

#[inline]
fn is(source: &[u8], at: usize, class: u8) -> bool {
    source.get(at).is_some_and(|&byte| CLASSES[usize::from(byte)] & class != 0)
}

#[inline]
fn skip(source: &[u8], mut at: usize, class: u8) -> usize {
    while is(source, at, class) {
        at += 1;
    }
    at
}

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// Whether `text` lexes as one [`Tok::Word`], and so needs no quotes.
pub(crate) fn is_word(text: &[u8]) -> bool {
    text.first().is_some_and(|&first| starts_word(first)) && skip(text, 1, WORD) == text.len()
}

/// The token that each byte is by itself, where no other starts with it.
static SINGLES: [Option<Tok>; 256] = {
    use Tok::{
        Bar, Colon, Comma, Equal, Greater, LParen, LSquare, Less, Plus, Question, RBrace, RParen, RSquare, Star,
    };
    let bytes = b":,=><}()[]+?*|";
    let mut singles = [None; 256];
    let mut index = 0;
    let kinds =
        [Colon, Comma, Equal, Greater, Less, RBrace, LParen, RParen, LSquare, RSquare, Plus, Question, Star, Bar];
    while index < bytes.len() {
        singles[bytes[index] as usize] = Some(kinds[index]);
        index += 1;
    }
    singles
};

/// The first token at or after `start`. Half of all are punctuation after one space or none, and need no call.
#[inline(always)]
pub(crate) fn lex(source: &[u8], start: usize) -> Token {
    let start = start + usize::from(source.get(start) == Some(&b' '));
    match source.get(start).and_then(|&byte| SINGLES[usize::from(byte)]) {
        Some(kind) => Token { kind, start, end: start + 1 },
        None => lex_any(source, start),
    }
}

fn lex_any(source: &[u8], mut start: usize) -> Token {
    loop {
        let Some(&byte) = source.get(start) else {
            return Token { kind: Tok::End, start: source.len(), end: source.len() };
        };
        let next = start + 1;
        let rest = &source[next..];
        let (kind, end) = match byte {
            b' ' | b'\n' | b'\t' | b'\r' | 0 => {
                start = next + rest.iter().take_while(|&&byte| byte == b' ').count();
                continue;
            }
            b'/' if rest.starts_with(b"/") => {
                start = memchr::memchr2(b'\n', b'\r', rest).map_or(source.len(), |length| next + length);
                continue;
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => (Tok::Word, skip(source, next, WORD)),
            b'0'..=b'9' => number(source, start),
            b'"' => quoted(source, next, Tok::String),
            b'%' => suffixed(source, next, Tok::Value),
            b'^' => suffixed(source, next, Tok::Block),
            b'!' => suffixed(source, next, Tok::Bang),
            b'#' if rest.starts_with(b"-}") => (Tok::MetadataEnd, next + 2),
            b'#' => suffixed(source, next, Tok::Hash),
            b'@' => match rest.first() {
                Some(b'"') => quoted(source, next + 1, Tok::Symbol),
                Some(&first) if starts_word(first) => (Tok::Symbol, skip(source, next, WORD)),
                _ => (Tok::Invalid, next),
            },
            b'{' if rest.starts_with(b"-#") => (Tok::MetadataBegin, next + 2),
            b'-' if rest.starts_with(b">") => (Tok::Arrow, next + 1),
            b'.' if rest.starts_with(b"..") => (Tok::Ellipsis, next + 2),
            b'{' => (Tok::LBrace, next),
            b'-' => (Tok::Minus, next),
            b'/' => (Tok::Slash, next),
            _ => (SINGLES[usize::from(byte)].unwrap_or(Tok::Invalid), next),
        };
        return Token { kind, start, end };
    }
}

/// The name after a sigil: all digits, or an identifier.
#[inline]
fn suffixed(source: &[u8], start: usize, kind: Tok) -> (Tok, usize) {
    let end = skip(source, start, if is(source, start, DIGIT) { DIGIT } else { SUFFIX });
    (if end == start { Tok::Invalid } else { kind }, end)
}

/// Where the [`Tok::Value`] ends whose `%` stands at `start`.
#[inline]
pub(crate) fn value_name_end(source: &[u8], start: usize) -> Option<usize> {
    let (kind, end) = suffixed(source, start + 1, Tok::Value);
    (kind == Tok::Value).then_some(end)
}

fn number(source: &[u8], start: usize) -> (Tok, usize) {
    if source[start..].starts_with(b"0x") && is(source, start + 2, HEX) {
        return (Tok::Integer, skip(source, start + 2, HEX));
    }
    let point = skip(source, start, DIGIT);
    if source.get(point) != Some(&b'.') {
        return (Tok::Integer, point);
    }
    let end = skip(source, point + 1, DIGIT);
    if matches!(source.get(end), Some(b'e' | b'E')) {
        let digits = end + 1 + usize::from(matches!(source.get(end + 1), Some(b'+' | b'-')));
        if is(source, digits, DIGIT) {
            return (Tok::Float, skip(source, digits, DIGIT));
        }
    }
    (Tok::Float, end)
}

/// The rest of a string whose text begins at `at`.
fn quoted(source: &[u8], mut at: usize, kind: Tok) -> (Tok, usize) {
    while let Some(length) = memchr::memchr3(b'"', b'\\', b'\n', &source[at..]) {
        at += length;
        match source[at..] {
            [b'"', ..] => return (kind, at + 1),
            [b'\\', b'"' | b'\\' | b'n' | b't', ..] => at += 2,
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => at += 3,
            _ => return (Tok::Invalid, at + 1),
        }
    }
    (Tok::Invalid, source.len())
}
