//! The definition of an op.

use std::any::Any;

use super::{AttrSlot, CompatibleHook, Dialect, Interfaces, NO_DIALECT, Syntax, find_interface, find_note};
use crate::text::Namer;
use crate::{Context, Ir, Op, Region, Result, Type, Types, Verifier};

/// Checks one op.
#[doc(hidden)]
pub type VerifyHook = fn(&Verifier<'_>, Op) -> Result<()>;

/// Everything that is known about one kind of op. `docs/op-definitions.md` explains each part.
pub struct OpDef {
    /// The full name, such as `func.call`.
    pub name: &'static str,
    /// One line of documentation.
    pub summary: &'static str,
    /// The dialect that holds it.
    pub dialect: &'static Dialect,
    /// Its place in the dialect's list.
    #[doc(hidden)]
    pub index: u16,
    /// Its traits.
    pub traits: Traits,
    /// The families that it belongs to.
    #[doc(hidden)]
    pub families: &'static [&'static str],
    /// Its groups of operands.
    pub operands: &'static [ValueDef],
    /// Its groups of results.
    pub results: &'static [ValueDef],
    /// Its inherent attributes. An op stores one property for each.
    pub attrs: &'static [AttrSlot],
    /// Indices into `attrs`, sorted by name.
    #[doc(hidden)]
    pub attrs_by_name: &'static [u8],
    /// The property that holds `operandSegmentSizes`.
    #[doc(hidden)]
    pub operand_segments: Option<u8>,
    /// The property that holds `resultSegmentSizes`.
    #[doc(hidden)]
    pub result_segments: Option<u8>,
    /// Its regions.
    pub regions: &'static [RegionDef],
    /// Its successors.
    pub successors: &'static [SuccessorDef],
    /// The `same` and `derive` clauses.
    #[doc(hidden)]
    pub relations: &'static [Relation],
    /// Steps that give every result type from operands and attributes, where `relations` suffice.
    #[doc(hidden)]
    pub result_plan: Option<&'static [Relation]>,
    /// The ops that may hold it; empty for any.
    #[doc(hidden)]
    pub parents: &'static [&'static str],
    /// The terminator that its custom form leaves out.
    #[doc(hidden)]
    pub terminator: Option<&'static str>,
    /// The dialect whose prefix is dropped inside it, or nothing.
    #[doc(hidden)]
    pub default_dialect: &'static str,
    /// Its custom form.
    #[doc(hidden)]
    pub syntax: Syntax,
    /// Tells where the custom form would lose something.
    #[doc(hidden)]
    pub generic_if: Option<fn(&Ir, Op) -> bool>,
    /// Computes its result types.
    #[doc(hidden)]
    pub infer: Option<fn(&Ir, Op) -> Result<Types>>,
    /// Compares computed and actual result types; equality if absent.
    #[doc(hidden)]
    pub compatible: Option<CompatibleHook>,
    /// Checks that run before nested ops are checked.
    #[doc(hidden)]
    pub verify: &'static [VerifyHook],
    /// Checks that run after nested ops are checked.
    #[doc(hidden)]
    pub verify_regions: &'static [VerifyHook],
    /// Checks that run after the enclosing symbol table is checked.
    #[doc(hidden)]
    pub verify_symbols: &'static [VerifyHook],
    /// Suggests names for its results.
    #[doc(hidden)]
    pub names: Option<fn(&Ir, Op, &mut Namer)>,
    /// Suggests names for a region's arguments.
    #[doc(hidden)]
    pub argument_names: Option<fn(&Ir, Op, Region, &mut Namer)>,
    /// What it implements.
    #[doc(hidden)]
    pub interfaces: Interfaces,
    /// Free data.
    #[doc(hidden)]
    pub notes: &'static [(&'static str, &'static str)],
}

/// Stands for every op that has no definition. Its one property is the attribute in `<...>`.
static UNREGISTERED: OpDef = OpDef::DEFAULT;

impl OpDef {
    /// The values of the fields that a definition does not mention.
    #[doc(hidden)]
    pub const DEFAULT: OpDef = OpDef {
        name: "",
        summary: "",
        dialect: &NO_DIALECT,
        index: 0,
        traits: Traits::NONE,
        families: &[],
        operands: &[],
        results: &[],
        attrs: &[],
        attrs_by_name: &[],
        operand_segments: None,
        result_segments: None,
        regions: &[],
        successors: &[],
        relations: &[],
        result_plan: None,
        parents: &[],
        terminator: None,
        default_dialect: "",
        syntax: Syntax::Generic,
        generic_if: None,
        infer: None,
        compatible: None,
        verify: &[],
        verify_regions: &[],
        verify_symbols: &[],
        names: None,
        argument_names: None,
        interfaces: &[],
        notes: &[],
    };

    pub(crate) fn unregistered() -> &'static OpDef {
        &UNREGISTERED
    }

    /// False for the empty definition that all unregistered ops share.
    #[inline]
    pub fn is_registered(&self) -> bool {
        self != &UNREGISTERED
    }

    /// Whether the op belongs to this family.
    pub fn is_in(&self, family: &str) -> bool {
        self.families.contains(&family)
    }

    /// The index of the inherent attribute of this name.
    #[inline]
    pub fn slot(&self, name: &str) -> Option<usize> {
        self.attrs.iter().position(|slot| slot.name == name)
    }

    /// The attached static of type `T`.
    #[inline]
    pub fn interface<T: Any>(&self) -> Option<&'static T> {
        find_interface(self.interfaces)
    }

    /// The value of a `note` clause.
    pub fn note(&self, key: &str) -> Option<&'static str> {
        find_note(self.notes, key)
    }

    /// Whether result types follow from operands, attributes and regions.
    pub fn infers_results(&self) -> bool {
        self.infer.is_some() || self.result_plan.is_some()
    }
}

/// How many values, regions or successors a group holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arity {
    /// Exactly one.
    One,
    /// None or one.
    Optional,
    /// Any number.
    Many,
}

/// A constraint on a type.
#[doc(hidden)]
pub struct TypeRule {
    /// What the type must be, in words.
    pub summary: &'static str,
    /// Whether a type is that.
    pub test: fn(&Context, Type) -> bool,
    /// The only dialect type that passes, which a custom form writes without its prefix.
    pub dialect_type: Option<&'static super::ParamDef>,
}

/// A group of operands or results.
pub struct ValueDef {
    /// Its name.
    pub name: &'static str,
    /// How many values it holds.
    pub arity: Arity,
    /// What their types must be.
    #[doc(hidden)]
    pub rule: &'static TypeRule,
}

/// How many blocks a region may have.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[doc(hidden)]
pub enum RegionRule {
    /// Any number.
    Any,
    /// Exactly one.
    Single,
    /// At most one.
    Optional,
    /// At least one.
    NonEmpty,
}

/// A region, or a variadic group of them, which comes last.
pub struct RegionDef {
    /// Its name.
    pub name: &'static str,
    /// How many regions it stands for.
    pub arity: Arity,
    /// How many blocks each may have.
    #[doc(hidden)]
    pub rule: RegionRule,
}

/// A successor, or a variadic group of them, which comes last.
pub struct SuccessorDef {
    /// Its name.
    pub name: &'static str,
    /// How many blocks it stands for.
    pub arity: Arity,
}

/// Some of an op's operands or results.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Group {
    /// One group of operands, by its index in the definition.
    Operand(u8),
    /// One group of results.
    Result(u8),
    /// All operands.
    Operands,
    /// All results.
    Results,
}

/// Where a type comes from.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Source {
    /// The first value of a group.
    Group(Group),
    /// A typed attribute, by its index in the definition.
    Attr(u8),
    /// A constraint that only one type meets.
    Fixed(fn(&Context) -> Type),
}

/// Says that the values of `target` have the type of `source`, passed through `map`.
#[doc(hidden)]
pub struct Relation {
    /// The values whose type follows.
    pub target: Group,
    /// The type that it follows from.
    pub source: Source,
    /// How it follows; unchanged if absent.
    pub map: Option<fn(&Context, Type) -> Result<Type>>,
}

/// A set of properties that passes and the verifier know about.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Traits(u64);

macro_rules! traits {
    ($($(#[$doc:meta])* $name:ident = $bit:literal;)*) => {
        impl Traits {
            $($(#[$doc])* pub const $name: Traits = Traits(1 << $bit);)*
        }
    };
}

traits! {
    /// Neither reads nor writes anything but its operands and results.
    NO_EFFECT = 0;
    /// May run where the program would not have run it.
    SPECULATABLE = 1;
    /// Has the effects of the ops inside it, and no others.
    RECURSIVE_EFFECTS = 2;
    /// Is speculatable if the ops inside it are.
    RECURSIVELY_SPECULATABLE = 3;
    /// Ends a block.
    TERMINATOR = 4;
    /// Hands its operands to the enclosing op.
    RETURN_LIKE = 5;
    /// Its single blocks need no terminator.
    NO_TERMINATOR = 6;
    /// Its regions have at most one block.
    SINGLE_BLOCK = 7;
    /// In its regions a use may come before the definition.
    GRAPH_REGIONS = 8;
    /// Its regions take no arguments.
    NO_REGION_ARGUMENTS = 9;
    /// Its regions use no value from outside.
    ISOLATED = 10;
    /// The symbols directly inside it have distinct names, and references resolve there.
    SYMBOL_TABLE = 11;
    /// Is named by `sym_name`.
    SYMBOL = 12;
    /// Has `function_type`, `arg_attrs`, `res_attrs` and a body.
    FUNCTION = 13;
    /// Yields the constant in its attribute.
    CONSTANT_LIKE = 14;
    /// The order of its operands does not matter.
    COMMUTATIVE = 15;
    /// Applying it twice is applying it once.
    IDEMPOTENT = 16;
    /// Applying it twice changes nothing.
    INVOLUTION = 17;
    /// Works on each element of its vectors or tensors alone.
    ELEMENTWISE = 18;
    /// All operands and results have one type, up to unknown dimensions.
    SAME_OPERANDS_AND_RESULT_TYPE = 19;
    /// All operands have one type.
    SAME_TYPE_OPERANDS = 20;
    /// All operands and results have compatible shapes.
    SAME_OPERANDS_AND_RESULT_SHAPE = 21;
    /// All operands have compatible shapes.
    SAME_OPERANDS_SHAPE = 22;
    /// All operands and results have one element type.
    SAME_OPERANDS_AND_RESULT_ELEMENT_TYPE = 23;
    /// All operands have one element type.
    SAME_OPERANDS_ELEMENT_TYPE = 24;
    /// Its variadic operand groups are equally long.
    SAME_VARIADIC_OPERAND_SIZE = 25;
    /// Its variadic result groups are equally long.
    SAME_VARIADIC_RESULT_SIZE = 26;
}

impl Traits {
    /// The empty set.
    pub const NONE: Traits = Traits(0);
    /// No effect, and speculatable.
    pub const PURE: Traits = Self::NO_EFFECT.and(Self::SPECULATABLE);

    /// Both sets together.
    #[must_use]
    pub const fn and(self, other: Traits) -> Traits {
        Traits(self.0 | other.0)
    }

    /// Whether every trait of `other` is in this set.
    #[inline]
    pub const fn contains(self, other: Traits) -> bool {
        self.0 & other.0 == other.0
    }
}
