//! Tensors with their values.

use std::fmt;
use std::sync::Arc;

use smalti_ir::{Context, DYNAMIC, DenseElement, FloatFormat, Result, Scalar, Signedness, Type, ensure, error};

use crate::element::{Bits, Element, Number};
use crate::limits::element_count;
use crate::offsets::{OUTSIDE, Shape};

/// An array of elements in row-major order. Clones share their data.
///
/// Two tensors are equal if they have the same type and the same bits.
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    element: Element,
    shape: Shape,
    /// Each element is little-endian and takes whole bytes, whose spare bits are clear.
    bytes: Arc<Vec<u8>>,
}

impl Tensor {
    /// A tensor of Rust numbers or booleans, whose type gives the element type.
    pub fn new<T: DenseElement>(shape: &[usize], values: &[T]) -> Result<Self> {
        let mut bytes = Vec::with_capacity(size_of_val(values));
        for value in values {
            value.write(&mut bytes);
        }
        Self::from_bytes(element_of::<T>()?, shape, bytes)
    }

    /// A tensor of any element type, such as `bf16`, to which `numbers` are converted.
    pub fn from_numbers(element: Element, shape: &[usize], numbers: impl IntoIterator<Item = Number>) -> Result<Self> {
        Self::from_bits(element, shape, numbers.into_iter().map(|number| element.encode(number)))
    }

    /// A tensor from its [`bytes`](Self::bytes).
    pub fn from_bytes(element: Element, shape: &[usize], mut bytes: Vec<u8>) -> Result<Self> {
        // The evaluator's limit does not apply here, since a tensor of the host may be meant for a plugin.
        let extent = shape.iter().try_fold(element.size(), |bytes, &size| bytes.checked_mul(size.max(1)));
        ensure!(extent.is_some(), "a tensor of shape {shape:?} is too large for any memory");
        let count: usize = shape.iter().product();
        let size = element.size();
        ensure!(bytes.len() == count * size, "the shape {shape:?} has {count} elements, not {}", bytes.len() / size);
        let spare_bits = 8 * size as u32 - element.width();
        if element == Element::Bool {
            for byte in &mut bytes {
                *byte = u8::from(*byte != 0);
            }
        } else if spare_bits > 0 {
            for top_byte in bytes.iter_mut().skip(size - 1).step_by(size) {
                *top_byte &= u8::MAX >> spare_bits;
            }
        }
        Ok(Self { element, shape: shape.into(), bytes: Arc::new(bytes) })
    }

    pub(crate) fn from_bits(element: Element, shape: &[usize], bits: impl IntoIterator<Item = Bits>) -> Result<Self> {
        let size = element.size();
        let mut bytes = Vec::with_capacity(element_count(shape)? * size + size_of::<Bits>());
        for bits in bits {
            // Writing all sixteen bytes and taking some back is faster than a copy of varying length.
            bytes.extend_from_slice(&bits.to_le_bytes());
            bytes.truncate(bytes.len() + size - size_of::<Bits>());
        }
        Self::from_bytes(element, shape, bytes)
    }

    pub(crate) fn filled(element: Element, shape: &[usize], bits: Bits) -> Result<Self> {
        Self::from_bits(element, shape, std::iter::repeat_n(bits, element_count(shape)?))
    }

    /// The type of the elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements, each little-endian and in whole bytes, as NumPy stores them.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements, if `T` is their type.
    pub fn to_vec<T: DenseElement>(&self) -> Result<Vec<T>> {
        let wanted = element_of::<T>()?;
        ensure!(self.element == wanted, "the tensor holds {}, not {wanted}", self.element);
        Ok(self.bytes.chunks(wanted.size()).map(T::read).collect())
    }

    /// The elements, whatever their type.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = Number> + Clone {
        self.all_bits().map(|bits| self.element.decode(bits))
    }

    /// The type of this tensor in the IR.
    pub fn to_type(&self, cx: &Context) -> Type {
        let shape: Vec<i64> = self.shape.iter().map(|&size| size as i64).collect();
        cx.tensor(&shape, self.element.to_type(cx))
    }

    /// The type as MLIR writes it, such as `tensor<2x3xf32>`.
    pub fn type_name(&self) -> String {
        let sizes: String = self.shape.iter().map(|size| format!("{size}x")).collect();
        format!("tensor<{sizes}{}>", self.element)
    }

    /// Whether a value of type `ty` may have this tensor's shape.
    pub(crate) fn fits_shape_of(&self, cx: &Context, ty: Type) -> bool {
        let Some(declared) = ty.shape(cx) else { return ty.is_tensor(cx) };
        let fits = |(&declared, &size): (&i64, &usize)| declared == DYNAMIC || declared == size as i64;
        declared.len() == self.rank() && declared.iter().zip(&self.shape).all(fits)
    }

    /// Whether the two are clones of one tensor, which is quicker to tell than equality.
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bytes, &other.bytes) && self.shape == other.shape && self.element == other.element
    }

    #[inline]
    pub(crate) fn bits(&self, offset: usize) -> Bits {
        let size = self.element.size();
        match self.bytes[offset * size..][..size] {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | Bits::from(byte)),
        }
    }

    pub(crate) fn all_bits(&self) -> impl ExactSizeIterator<Item = Bits> + Clone {
        (0..self.len()).map(|offset| self.bits(offset))
    }

    pub(crate) fn set_bits(&mut self, offset: usize, bits: Bits) {
        let size = self.element.size();
        Arc::make_mut(&mut self.bytes)[offset * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// The element at `offset` of a tensor of integers.
    pub(crate) fn int(&self, offset: usize) -> i128 {
        self.element.decode_int(self.bits(offset))
    }

    pub(crate) fn ints(&self) -> Vec<i128> {
        (0..self.len()).map(|offset| self.int(offset)).collect()
    }

    /// The elements of a tensor that gives a shape.
    pub(crate) fn sizes(&self) -> Result<Shape> {
        let size = |value: i128| usize::try_from(value).map_err(|_| error!("the size {value} is negative"));
        self.ints().into_iter().map(size).collect()
    }

    /// The same elements in another shape.
    pub(crate) fn reshape(&self, shape: &[usize]) -> Result<Self> {
        ensure!(element_count(shape)? == self.len(), "{} cannot take the shape {shape:?}", self.type_name());
        Ok(Self { shape: shape.into(), ..self.clone() })
    }

    /// The same numbers in another type.
    pub(crate) fn convert(&self, element: Element) -> Result<Self> {
        if element == self.element {
            return Ok(self.clone());
        }
        Self::from_numbers(element, &self.shape, self.numbers())
    }

    /// The elements at `offsets`, with `padding` for those that are [`OUTSIDE`].
    pub(crate) fn take_padded(&self, shape: &[usize], offsets: &[usize], padding: Bits) -> Result<Self> {
        let bits = offsets.iter().map(|&offset| if offset == OUTSIDE { padding } else { self.bits(offset) });
        Self::from_bits(self.element, shape, bits)
    }

    /// The elements at `offsets`.
    pub(crate) fn take(&self, shape: &[usize], offsets: &[usize]) -> Result<Self> {
        Self::from_bits(self.element, shape, offsets.iter().map(|&offset| self.bits(offset)))
    }

    /// Writes the elements of `source` to `offsets`.
    pub(crate) fn put(&mut self, offsets: &[usize], source: &Self) {
        debug_assert!(self.element == source.element && offsets.len() == source.len());
        let size = self.element.size();
        let bytes = Arc::make_mut(&mut self.bytes);
        for (offset, element) in offsets.iter().zip(source.bytes.chunks(size)) {
            bytes[offset * size..][..size].copy_from_slice(element);
        }
    }
}

/// The element type with the bits of `T`.
fn element_of<T: DenseElement>() -> Result<Element> {
    let width = 8 * size_of::<T>() as u32;
    let candidates = [
        (Scalar::Int { width: 1, signedness: Signedness::Signless }, Element::Bool),
        (Scalar::Int { width, signedness: Signedness::Signed }, Element::Int { width, signed: true }),
        (Scalar::Int { width, signedness: Signedness::Unsigned }, Element::Int { width, signed: false }),
    ];
    let floats = FloatFormat::ALL.iter().map(|&format| (Scalar::Float(format), Element::Float(format)));
    let found = candidates.into_iter().chain(floats).find(|&(scalar, _)| T::represents(scalar));
    found.map(|(_, element)| element).ok_or_else(|| error!("{} is no element type", std::any::type_name::<T>()))
}

/// Fails unless all of `tensors` have one shape, which only dynamic sizes leave in doubt.
pub(crate) fn require_same_shape<'t>(tensors: impl IntoIterator<Item = &'t Tensor>) -> Result<()> {
    let mut tensors = tensors.into_iter();
    let Some(first) = tensors.next() else { return Ok(()) };
    for other in tensors {
        ensure!(first.shape == other.shape, "{} and {} differ in shape", first.type_name(), other.type_name());
    }
    Ok(())
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
