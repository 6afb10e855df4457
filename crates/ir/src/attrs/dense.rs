//! Dense elements: the constant contents of a tensor, vector or memref.

use super::{Attr, AttrKind, DenseElement, Name, Scalar};
use crate::{Context, Result, Type, bail, ensure, error};

/// A view of `dense<...>` numbers. Elements are in row-major order; a complex one is two numbers.
#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    ty: Type,
    scalar: Scalar,
    /// The numbers in an element: 2 if it is complex, else 1.
    parts: usize,
    count: u64,
    data: &'a [u8],
}

/// The number of elements of a type that constant elements can have.
pub(super) fn static_count(cx: &Context, ty: Type) -> Result<u64> {
    ensure!(ty.has_static_shape(cx), "constant elements need a type with a static shape, not {}", ty.brief(cx));
    let count = ty.element_count(cx).ok_or_else(|| error!("{} has too many elements", ty.brief(cx)))?;
    Ok(count as u64)
}

impl<'a> Dense<'a> {
    /// How the elements of `ty` are stored, with no data yet.
    pub(crate) fn layout(cx: &Context, ty: Type) -> Result<Self> {
        let count = static_count(cx, ty)?;
        let element = ty.element(cx);
        let (number, parts) = element.as_complex(cx).map_or((element, 1), |part| (part, 2));
        Ok(Self { ty, scalar: Scalar::require(cx, number)?, parts, count, data: &[] })
    }

    /// Checks that this many bytes make one element, or all.
    pub(super) fn check_length(self, cx: &Context, bytes: usize) -> Result<()> {
        let Self { ty, count, .. } = self;
        let is_all = count.checked_mul(self.element_size() as u64) == Some(bytes as u64);
        ensure!(
            is_all || bytes == self.element_size(),
            "{bytes} bytes of data do not make one or all of the {count} elements of {}",
            ty.brief(cx)
        );
        Ok(())
    }

    /// The shaped type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// What each number is.
    pub fn scalar(self) -> Scalar {
        self.scalar
    }

    /// Whether each element is a pair of numbers.
    pub fn is_complex(self) -> bool {
        self.parts == 2
    }

    /// The number of elements.
    pub fn len(self) -> u64 {
        self.count
    }

    /// Whether there is no element.
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// The number of bytes in an element.
    pub fn element_size(self) -> usize {
        self.scalar.size() * self.parts
    }

    /// Whether one stored element stands for all.
    pub fn is_splat(self) -> bool {
        self.data.len() == self.element_size()
    }

    /// The stored elements: each number is little-endian and takes whole bytes.
    pub fn bytes(self) -> &'a [u8] {
        self.data
    }

    /// The bytes of the element at `index`.
    #[inline]
    pub fn element_bytes(self, index: u64) -> Option<&'a [u8]> {
        (index < self.count).then(|| self.stored(index))
    }

    #[inline]
    fn stored(self, index: u64) -> &'a [u8] {
        let start = if self.is_splat() { 0 } else { index as usize * self.element_size() };
        &self.data[start..start + self.element_size()]
    }

    /// The bytes of each number. A splat repeats, so its length alone bounds this.
    fn numbers(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        let size = self.scalar.size();
        (0..self.count)
            .flat_map(move |index| (0..self.parts).map(move |part| &self.stored(index)[part * size..][..size]))
    }

    /// The elements, if they are integers of up to 64 bits, extended as in [`AttrKind::Integer`].
    pub fn ints(self) -> Option<impl ExactSizeIterator<Item = i64> + Clone + 'a> {
        let is_narrow = matches!(self.scalar, Scalar::Int { width: ..=64, .. }) && !self.is_complex();
        let indices = 0..usize::try_from(self.count).ok().filter(|_| is_narrow)?;
        Some(indices.map(move |index| self.scalar.read_word(self.stored(index as u64))))
    }

    /// The numbers as the nearest `f64`s, if they are floats.
    pub fn floats(self) -> Option<impl Iterator<Item = f64> + Clone + 'a> {
        let Scalar::Float(format) = self.scalar else { return None };
        Some(self.numbers().map(move |bytes| format.to_f64(self.scalar.read_bits(bytes))))
    }

    /// The numbers, if `T` has their bits.
    pub fn values<T: DenseElement>(self) -> Option<impl Iterator<Item = T> + Clone + use<'a, T>> {
        T::represents(self.scalar).then(|| self.numbers().map(T::read))
    }

    /// The element at `index` as an attribute: a number, or an array of two for a complex one.
    pub fn get(self, cx: &Context, index: u64) -> Option<Attr> {
        let bytes = self.element_bytes(index)?;
        let element = self.ty.element(cx);
        let Some(part) = element.as_complex(cx) else { return Some(cx.scalar_attr(element, self.scalar, bytes)) };
        let halves: [&[u8]; 2] = bytes.split_at(self.scalar.size()).into();
        Some(cx.array(&halves.map(|half| cx.scalar_attr(part, self.scalar, half))))
    }

    /// The one value of a splat, as [`get`](Self::get) gives it.
    pub fn splat_value(self, cx: &Context) -> Option<Attr> {
        self.get(cx, 0).filter(|_| self.is_splat())
    }
}

impl Attr {
    /// This attribute as dense numbers.
    pub fn as_dense(self, cx: &Context) -> Option<Dense<'_>> {
        match self.kind(cx) {
            AttrKind::Dense { ty, data } => Some(Dense { data, ..Dense::layout(cx, ty).ok()? }),
            _ => None,
        }
    }
}

/// The constructors take every element, or one that stands for all.
impl Context {
    /// `dense<values> : ty`, for a `T` with the bits of the numbers of `ty`.
    pub fn dense<T: DenseElement>(&self, ty: Type, values: &[T]) -> Result<Attr> {
        let name = std::any::type_name::<T>();
        ensure!(T::represents(Dense::layout(self, ty)?.scalar), "{} does not hold values of {name}", ty.brief(self));
        let mut data = Vec::with_capacity(size_of_val(values));
        for value in values.iter() {
            value.write(&mut data);
        }
        self.dense_from_bytes(ty, &data)
    }

    /// `dense<values> : ty`, wrapped to any integer type.
    pub fn dense_ints(&self, ty: Type, values: &[i64]) -> Result<Attr> {
        let scalar = Dense::layout(self, ty)?.scalar;
        ensure!(matches!(scalar, Scalar::Int { .. }), "{} does not hold integers", ty.brief(self));
        let mut data = Vec::new();
        for &value in values.iter() {
            scalar.write(&value.to_le_bytes(), value < 0, &mut data);
        }
        self.dense_from_bytes(ty, &data)
    }

    /// `dense<values> : ty`, rounded to any float type.
    pub fn dense_floats(&self, ty: Type, values: &[f64]) -> Result<Attr> {
        let scalar @ Scalar::Float(format) = Dense::layout(self, ty)?.scalar else {
            bail!("{} does not hold floats", ty.brief(self));
        };
        let mut data = Vec::new();
        for &value in values.iter() {
            scalar.write(&format.from_f64(value).to_le_bytes(), false, &mut data);
        }
        self.dense_from_bytes(ty, &data)
    }

    /// `dense<elements> : ty`, from attributes such as [`Dense::get`] gives.
    pub fn dense_from_attrs(&self, ty: Type, elements: &[Attr]) -> Result<Attr> {
        let element_type = ty.element(self);
        let part_type = element_type.as_complex(self);
        let mut data = Vec::new();
        for element in elements {
            let mismatch = || error!("{} is not a value of {}", element.brief(self), element_type.brief(self));
            let numbers = match part_type {
                Some(_) => element.as_array(self).filter(|parts| parts.len() == 2).ok_or_else(mismatch)?,
                None => std::slice::from_ref(element),
            };
            for number in numbers {
                let has_type = number.ty(self) == part_type.or(Some(element_type));
                data.extend(number.number_bytes(self).filter(|_| has_type).ok_or_else(mismatch)?);
            }
        }
        self.dense_from_bytes(ty, &data)
    }

    /// `dense<...> : ty`, from elements laid out as in [`Dense::bytes`].
    pub fn dense_from_bytes(&self, ty: Type, data: &[u8]) -> Result<Attr> {
        let layout = Dense::layout(self, ty)?;
        layout.check_length(self, data.len())?;
        if layout.scalar.width() == 1 && data.iter().any(|&byte| byte > 1) {
            return self.dense_from_bytes(ty, &data.iter().map(|&byte| byte.min(1)).collect::<Vec<_>>());
        }
        Ok(self.intern_attr(AttrKind::Dense { ty, data: collapse_splat(data, layout.element_size()) }))
    }

    /// `dense<...> : ty` of `i1`, from eight elements to a byte, the first in the lowest bit.
    pub fn dense_from_bits(&self, ty: Type, packed: &[u8]) -> Result<Attr> {
        let count = static_count(self, ty)?;
        if let [all @ (0 | 0xFF)] = packed {
            return self.dense(ty, &[*all != 0]);
        }
        let bytes = packed.len();
        ensure!(count.div_ceil(8) == bytes as u64, "{bytes} bytes do not hold the bits of {}", ty.brief(self));
        let bits: Vec<_> = (0..count as usize).map(|index| packed[index / 8] >> (index % 8) & 1 == 1).collect();
        self.dense(ty, &bits)
    }

    /// `dense<strings> : ty`, for a type whose elements are not numbers.
    pub fn dense_strings(&self, ty: Type, strings: &[Name]) -> Result<Attr> {
        let count = static_count(self, ty)?;
        let given = strings.len() as u64;
        ensure!(Dense::layout(self, ty).is_err(), "{} holds numbers, not strings", ty.brief(self));
        ensure!(given == 1 || given == count, "{} has {count} elements, not {given}", ty.brief(self));
        Ok(self.intern_attr(AttrKind::DenseStrings { ty, strings: collapse_splat(strings, 1) }))
    }
}

/// The first element, of `size` items, if all are the same; else all.
fn collapse_splat<T: PartialEq>(items: &[T], size: usize) -> &[T] {
    match items.split_at_checked(size) {
        Some((first, rest)) if items.starts_with(rest) => first,
        _ => items,
    }
}
