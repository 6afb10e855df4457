//! What a `.ops` file says.

/// A dialect, with all included files.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Dialect {
    /// The `dialect` item.
    pub header: Item,
    /// The ops, sorted by name, with their families merged in.
    pub ops: Vec<Item>,
    /// The families.
    pub families: Vec<Item>,
    /// The dialect's attributes.
    pub attrs: Vec<Item>,
    /// The dialect's types.
    pub types: Vec<Item>,
    /// Enums and sets of flags.
    pub enums: Vec<Enum>,
    /// Named type constraints.
    pub constraints: Vec<Named>,
    /// Named attribute kinds.
    pub kinds: Vec<Named>,
}

impl Dialect {
    /// The ops, attributes and types.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = &Item> {
        self.ops.iter().chain(&self.attrs).chain(&self.types)
    }
}

/// An op, family, attribute, type or dialect.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Item {
    /// The name as written, with its dialect.
    pub name: String,
    /// The name of its view in Rust.
    pub rust_name: String,
    /// Its documentation.
    pub doc: String,
    /// Where it is defined, as `file:line`.
    pub place: String,
    /// Its traits. Before merging, also its families.
    pub traits: Vec<String>,
    /// The families that it belongs to.
    pub families: Vec<String>,
    /// Its operands, attributes, results, regions and successors, or its parameters, in order.
    pub members: Vec<Member>,
    /// Its other clauses, in order.
    pub clauses: Vec<Clause>,
}

impl Item {
    /// The name without the dialect.
    pub fn short_name(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(_, rest)| rest)
    }

    /// The members of one role.
    pub fn members_of(&self, role: Role) -> impl Iterator<Item = &Member> + Clone {
        self.members.iter().filter(move |member| member.role == role)
    }

    /// The member of this name, and its index among those of its role.
    pub fn member(&self, name: &str) -> Option<(&Member, usize)> {
        let member = self.members.iter().find(|member| member.name == name)?;
        Some((member, self.members_of(member.role).position(|other| other.name == name)?))
    }

    /// The index of the member of this name among those of its role.
    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        self.member(name).map(|(_, index)| index)
    }

    /// The clauses that start with `keyword`.
    pub fn clauses_of<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a Clause> {
        self.clauses.iter().filter(move |clause| clause.keyword == keyword)
    }

    /// The last clause that starts with `keyword`.
    pub fn clause(&self, keyword: &str) -> Option<&Clause> {
        self.clauses.iter().rfind(|clause| clause.keyword == keyword)
    }

    /// The first argument of [`clause`](Self::clause).
    pub fn setting(&self, keyword: &str) -> Option<&str> {
        self.clause(keyword).map(Clause::first)
    }

    /// Whether it has this trait.
    pub fn has(&self, name: &str) -> bool {
        self.traits.iter().any(|own| own == name)
    }
}

/// What a member is to its item.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// A group of operands.
    Operand,
    /// A group of results.
    Result,
    /// An inherent attribute, or a parameter.
    Attr,
    /// A region.
    Region,
    /// A successor.
    Successor,
}

/// How many things a member stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arity {
    /// Exactly one.
    One,
    /// None or one.
    Optional,
    /// Any number.
    Many,
}

/// A named part of an item.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// What it is.
    pub role: Role,
    /// Its name.
    pub name: String,
    /// Its documentation, if it has any.
    pub doc: String,
    /// Its type constraint, attribute kind or region rule.
    pub rule: Expr,
    /// How many things it stands for.
    pub arity: Arity,
    /// An attribute's default.
    pub default: Option<Expr>,
}

impl Member {
    /// A required attribute that the generator adds by itself.
    pub(crate) fn implicit_attr(name: &str, rule: Expr) -> Self {
        Self { role: Role::Attr, name: name.to_owned(), doc: String::new(), rule, arity: Arity::One, default: None }
    }

    /// Whether an attribute may have no value: it is optional, and has no default.
    pub(crate) fn may_be_absent(&self) -> bool {
        self.arity == Arity::Optional && self.default.is_none()
    }
}

/// A clause that is no member: a keyword and its arguments.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub struct Clause {
    /// Its first word.
    pub keyword: String,
    /// The names and strings that follow, without the commas and filler words.
    pub arguments: Vec<String>,
    /// Whether the last argument was written as a string.
    pub is_quoted: bool,
}

impl Clause {
    /// The first argument.
    pub fn first(&self) -> &str {
        self.arguments.first().map_or("", String::as_str)
    }
}

/// A type constraint, an attribute kind or a default.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub enum Expr {
    /// `name` or `name(arguments)`
    Name(String, Vec<Expr>),
    /// `@path`
    Hook(String),
    /// A number, as written.
    Number(String),
    /// A string.
    String(String),
    /// `[items]`
    List(Vec<Expr>),
    /// `~a`
    Not(Box<Expr>),
    /// `a & b`
    All(Vec<Expr>),
    /// `a | b`
    Any(Vec<Expr>),
}

impl Expr {
    /// A name with no arguments.
    pub(crate) fn name(name: &str) -> Self {
        Self::Name(name.to_owned(), Vec::new())
    }
}

/// A constraint or kind with a name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Named {
    /// Its name.
    pub name: String,
    /// What an error says was expected.
    pub doc: String,
    /// Where it is defined.
    pub place: String,
    /// What it stands for.
    pub value: Expr,
}

/// An enum, or a set of flags.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Enum {
    /// Its name.
    pub name: String,
    /// Its documentation.
    pub doc: String,
    /// The integer type that stores it.
    pub storage: String,
    /// What stands between flags in text; `None` for an enum.
    pub separator: Option<String>,
    /// Its cases.
    pub cases: Vec<Case>,
}

/// A case of an enum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// Its text.
    pub keyword: String,
    /// Its name in Rust.
    pub rust_name: String,
    /// The number that stores it.
    pub value: i64,
}
