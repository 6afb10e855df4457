//! A `.npy` file as the memory of a kernel.

use smalti_ir::Result;
use smalti_npy::DType;

use super::element::Element;

/// The contents of a `.npy` file of numbers.
///
/// A kernel sees the elements in the order in which the file has them, as it would see the memory of the array.
#[derive(Clone, Debug)]
pub struct Array {
    file: Vec<u8>,
    /// Where the elements start.
    start: usize,
    pub(super) stored: DType,
    pub(super) element: Element,
}

impl Array {
    /// Reads a file. With a `dtype` that NumPy lacks, such as `bf16`, its integers are the bits of those floats.
    pub fn parse(file: Vec<u8>, dtype: Option<&str>) -> Result<Self> {
        let (array, order) = smalti_npy::read_as_stored(&file)?;
        let element = Element::new(array.dtype, dtype)?;
        // Written anew, because the elements are now little-endian.
        let file = smalti_npy::write_as_stored(&array, order);
        Ok(Self { start: file.len() - array.bytes.len(), file, stored: array.dtype, element })
    }

    /// The whole file, with the elements as they are now.
    pub fn file(&self) -> &[u8] {
        &self.file
    }

    /// The bytes of the elements.
    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.file[self.start..]
    }

    /// The elements, in the order of the file. An integer of more than 53 bits is rounded.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> {
        self.file[self.start..].chunks_exact(self.stored.size).map(|bytes| self.element.value(bytes))
    }

    /// The bytes of the elements by their index, the last dimension changing fastest.
    pub(super) fn in_c_order(&self) -> Vec<u8> {
        smalti_npy::read(&self.file).expect("a file that was just written should be readable").bytes
    }
}
