//! What the ops on tensors and on memrefs share: lists of partly constant indices, slices, and regrouped dimensions.

use smallvec::SmallVec;
use smalti_ir::text::{Delimiter, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Context, DYNAMIC, Ir, Result, Type, Value, ensure};
use smalti_passes::rewrite::constant_value;

/// Sizes, strides or offsets, each of which may be [`DYNAMIC`].
pub type Extents = SmallVec<[i64; 6]>;

/// An index that an op holds either in an attribute or as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mixed {
    /// It is in an attribute.
    Static(i64),
    /// It is an operand.
    Dynamic(Value),
}

/// A short list of [`Mixed`] indices.
pub type MixedList = SmallVec<[Mixed; 6]>;

impl Mixed {
    /// Puts `values` in the places where `statics` has [`DYNAMIC`].
    pub fn join(statics: &[i64], values: &[Value]) -> MixedList {
        let mut values = values.iter().copied();
        let item = |&known| {
            if known == DYNAMIC { values.next().map(Self::Dynamic) } else { None }.unwrap_or(Self::Static(known))
        };
        statics.iter().map(item).collect()
    }

    /// The opposite of [`join`](Self::join).
    pub fn split(list: &[Self]) -> (Extents, SmallVec<[Value; 4]>) {
        (list.iter().map(|item| item.extent()).collect(), list.iter().filter_map(|item| item.value()).collect())
    }

    /// The number, or [`DYNAMIC`].
    pub fn extent(self) -> i64 {
        if let Self::Static(known) = self { known } else { DYNAMIC }
    }

    /// The operand, if it is one.
    pub fn value(self) -> Option<Value> {
        if let Self::Dynamic(value) = self { Some(value) } else { None }
    }

    /// The same index, static if it is a constant that `allowed` accepts.
    pub fn folded(self, ir: &Ir, allowed: impl Fn(i64) -> bool) -> Self {
        let constant = self.value().and_then(|value| constant_value(ir, value)?.as_int(ir));
        constant.filter(|&known| known != DYNAMIC && allowed(known)).map_or(self, Self::Static)
    }
}

/// `custom<index_list>($values, $statics)` reads `[%i, 4]`.
pub fn parse_index_list(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let statics: Extents = parser.collect(Delimiter::Square, |parser| {
        if parser.peek() != Tok::Value {
            return parser.integer();
        }
        args.push_operand(0, parser.operand()?);
        Ok(DYNAMIC)
    })?;
    args.set_attr(1, parser.int_array(Type::I64, &statics));
    Ok(())
}

/// Writes what [`parse_index_list`] reads.
pub fn print_index_list(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    let statics = args.attr(1).and_then(|attr| attr.as_int_array(printer.cx(), Type::I64));
    printer.write("[");
    printer.list(Mixed::join(statics.unwrap_or_default(), args.operands(0)), |printer, item| match item {
        Mixed::Static(known) => printer.int(known),
        Mixed::Dynamic(value) => printer.value(value),
    });
    printer.write("]");
}

/// How many of `extents` are [`DYNAMIC`].
pub fn dynamic_count(extents: &[i64]) -> usize {
    extents.iter().filter(|&&extent| extent == DYNAMIC).count()
}

/// Checks that a list of `noun`s has `count` entries, and an operand for each dynamic one.
pub fn check_list(noun: &str, count: usize, statics: &[i64], values: &[Value]) -> Result<()> {
    ensure!(statics.len() == count, "the number of {noun}s must be {count}, but is {}", statics.len());
    let wanted = dynamic_count(statics);
    ensure!(values.len() == wanted, "the number of dynamic {noun}s must be {wanted}, but is {}", values.len());
    Ok(())
}

/// Checks that no known entry of a list of `noun`s is negative.
pub fn check_not_negative(noun: &str, statics: &[i64]) -> Result<()> {
    ensure!(statics.iter().all(|&known| known >= 0 || known == DYNAMIC), "no {noun} may be negative");
    Ok(())
}

/// The first dimension in which a slice of `shape` is known to reach outside it.
pub fn out_of_bounds(shape: &[i64], offsets: &[i64], sizes: &[i64], strides: &[i64]) -> Option<usize> {
    shape.iter().zip(offsets).zip(sizes.iter().zip(strides)).position(|((&bound, &offset), (&size, &stride))| {
        let last = i128::from(offset) + (i128::from(size) - 1) * i128::from(stride);
        match () {
            () if bound == DYNAMIC || offset == DYNAMIC => false,
            () if size == 0 => offset > bound,
            () => offset >= bound || (size != DYNAMIC && stride != DYNAMIC && last >= i128::from(bound)),
        }
    })
}

/// Which items of `full` are missing from `reduced`, if it is `full` without some that `is_unit` accepts.
pub fn dropped_dims<T: PartialEq>(
    full: &[T],
    reduced: &[T],
    is_unit: impl Fn(&T) -> bool,
) -> Option<SmallVec<[bool; 8]>> {
    let mut kept = reduced.iter().peekable();
    let dropped = full
        .iter()
        .map(|item| if kept.next_if_eq(&item).is_some() { Some(false) } else { is_unit(item).then_some(true) });
    dropped.collect::<Option<_>>().filter(|_| kept.next().is_none())
}

/// The product of two extents. It is [`DYNAMIC`] if it depends on one that is, or overflows.
pub fn times(left: i64, right: i64) -> i64 {
    match (left, right) {
        (0, _) | (_, 0) => 0,
        (DYNAMIC, _) | (_, DYNAMIC) => DYNAMIC,
        _ => left.checked_mul(right).unwrap_or(DYNAMIC),
    }
}

/// The sum of two extents, like [`times`].
pub fn plus(left: i64, right: i64) -> i64 {
    left.checked_add(right).filter(|_| left != DYNAMIC && right != DYNAMIC).unwrap_or(DYNAMIC)
}

/// For each dimension of a collapsed shape, how many neighbouring dimensions of the expanded one it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grouping(pub SmallVec<[usize; 6]>);

impl Grouping {
    /// Reads a `reassociation` attribute such as `[[0, 1], [2]]`.
    pub fn new(cx: &Context, reassociation: Attr) -> Result<Self> {
        let mut next = 0..;
        let groups = reassociation.as_array(cx).unwrap_or_default().iter().map(|group| {
            let dims = group.as_array(cx).unwrap_or_default();
            ensure!(
                dims.iter().all(|dim| dim.as_int(cx) == next.next()),
                "the groups must list the dimensions in order from 0"
            );
            Ok(dims.len())
        });
        groups.collect::<Result<_>>().map(Self)
    }

    /// The expanded dimensions of each group.
    pub fn dims(&self) -> Vec<Vec<i64>> {
        let mut next = 0..;
        self.0.iter().map(|&count| next.by_ref().take(count).collect()).collect()
    }

    /// The grouping of the shape `fine` into `coarse`, if there is one. Each comes with how it relates to `middle`.
    pub fn through(coarse: (Self, &[i64]), middle: &[i64], fine: (Self, &[i64])) -> Option<Self> {
        let (outer, coarse) = coarse;
        let (inner, fine) = fine;
        let whole = if middle.len() >= fine.len() {
            // Both collapse the middle shape, so each coarse dimension must end where a fine one does.
            let mut parts = inner.0.iter();
            let count_to = |&total: &usize| {
                let mut sums = parts
                    .by_ref()
                    .scan(0, |sum, part| {
                        *sum += part;
                        Some(*sum)
                    })
                    .zip(1..);
                sums.find(|&(sum, _)| sum >= total).filter(|&(sum, _)| sum == total).map(|(_, count)| count)
            };
            Self(outer.0.iter().map(count_to).collect::<Option<_>>()?)
        } else if middle.len() >= coarse.len() {
            Self(outer.split(&inner.0).map(|counts| counts.iter().sum()).collect())
        } else {
            let groups = outer.split(coarse).zip(inner.split(fine)).map(|(coarse, fine)| Self::between(coarse, fine));
            Self(groups.collect::<Option<Vec<_>>>()?.into_iter().flat_map(|group| group.0).collect())
        };
        whole.check(coarse, fine).ok().map(|()| whole)
    }

    /// The grouping of `fine` into `coarse` that their sizes call for. Dimensions of size 1 join the next group.
    pub fn between(coarse: &[i64], fine: &[i64]) -> Option<Self> {
        let mut rest = fine;
        let mut take = |(dim, &size): (usize, &i64)| {
            let fits = |&count: &usize| rest[..count].iter().copied().fold(1, times) == size;
            let count =
                if dim + 1 == coarse.len() { Some(rest.len()).filter(fits)? } else { (1..rest.len()).find(fits)? };
            rest = &rest[count..];
            Some(count).filter(|&count| count > 0)
        };
        let is_ambiguous = coarse.len() > 1 && dynamic_count(fine) > 1;
        coarse.iter().enumerate().map(&mut take).collect::<Option<_>>().filter(|_| !is_ambiguous).map(Self)
    }

    /// Cuts a list with an item for each expanded dimension into the groups.
    pub fn split<'a, T>(&self, mut items: &'a [T]) -> impl Iterator<Item = &'a [T]> {
        self.0.iter().map(move |&count| items.split_off(..count).unwrap_or_default())
    }

    /// The shape that `expanded` collapses to.
    pub fn collapse(&self, expanded: &[i64]) -> Extents {
        self.split(expanded).map(|group| group.iter().copied().fold(1, times)).collect()
    }

    /// Checks that the two shapes differ only by this grouping.
    pub fn check(&self, collapsed: &[i64], expanded: &[i64]) -> Result<()> {
        let count = self.0.len();
        let covered = self.0.iter().sum::<usize>();
        ensure!(count == collapsed.len(), "the number of groups must be {}, but is {count}", collapsed.len());
        if collapsed.is_empty() {
            ensure!(expanded.iter().all(|&size| size == 1), "only dimensions of size 1 amount to rank 0");
            return Ok(());
        }
        ensure!(covered == expanded.len(), "the groups must cover {} dimensions, but cover {covered}", expanded.len());
        for (dim, (group, &size)) in self.split(expanded).zip(collapsed).enumerate() {
            let product = if group.contains(&DYNAMIC) { DYNAMIC } else { group.iter().copied().fold(1, times) };
            ensure!(
                product == size,
                "collapsed dimension {dim} must be the product of its group, and dynamic just if one there is"
            );
        }
        Ok(())
    }
}
