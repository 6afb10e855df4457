//! Arrays in NumPy's `.npy` files.

use smalti_ir::{Result, bail, ensure, error};
use smalti_npy::{DType, Kind};

use crate::decode::memory::number;
use crate::float::{Format, signed};

#[derive(Clone, Copy, PartialEq, Debug)]
enum Element {
    Float(Format),
    Signed(u32),
    Unsigned(u32),
}

/// The contents of a `.npy` file of numbers, whose shape does not matter.
#[derive(Clone, Debug)]
pub struct Array {
    file: Vec<u8>,
    /// Where the elements start.
    start: usize,
    element: Element,
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize / 8,
            Self::Signed(bits) | Self::Unsigned(bits) => bits as usize / 8,
        }
    }

    fn of(dtype: DType) -> Result<Self> {
        let bits = dtype.size as u32 * 8;
        Ok(match (dtype.kind, bits) {
            (Kind::Float, 8) => Self::Float(Format::E5M2),
            (Kind::Float, 16) => Self::Float(Format::F16),
            (Kind::Float, 32) => Self::Float(Format::F32),
            (Kind::Float, _) => Self::Float(Format::F64),
            (Kind::Int, _) => Self::Signed(bits),
            (Kind::Uint | Kind::Bool | Kind::Void, _) => Self::Unsigned(bits),
            (Kind::Complex, _) => bail!("its elements are {dtype}, which no kernel takes: view them as floats"),
        })
    }
}

impl Array {
    /// Reads a file. With a `dtype` that NumPy lacks, such as `bf16`, its integers are the bits of those floats.
    pub fn parse(file: Vec<u8>, dtype: Option<&str>) -> Result<Self> {
        let (array, order) = smalti_npy::read_as_stored(&file)?;
        let mut element = Element::of(array.dtype)?;
        if let Some(name) = dtype {
            element = Element::Float(format_named(name)?);
            ensure!(
                element.size() == array.dtype.size,
                "its elements, {}, do not have the size of {name}",
                array.dtype
            );
        }
        let file = smalti_npy::write_as_stored(&array, order);
        Ok(Self { start: file.len() - array.bytes.len(), file, element })
    }

    /// The whole file, with the elements as they are now.
    pub fn file(&self) -> &[u8] {
        &self.file
    }

    /// The bytes of the elements.
    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.file[self.start..]
    }

    /// Checks that the kernel can take the elements as its type `name`, such as `f16`.
    pub(super) fn check_type(&self, name: &str) -> Result<()> {
        let width = name.strip_prefix('i').and_then(|digits| digits.parse::<usize>().ok());
        let fits = match (self.element, format_named(name)) {
            (Element::Float(own), wanted) => wanted == Ok(own),
            // What NumPy has no type for may be given as its bits.
            (own, Ok(wanted)) => own.size() * 8 == wanted.bits() as usize && !matches!(name, "f16" | "f32" | "f64"),
            (own, Err(_)) => width.is_none_or(|width| width.div_ceil(8) == own.size()),
        };
        let own = match self.element {
            Element::Float(own) => FORMATS.iter().find(|known| known.1 == own).map_or("", |known| known.0).to_owned(),
            Element::Signed(bits) => format!("i{bits}"),
            Element::Unsigned(bits) => format!("u{bits}"),
        };
        ensure!(fits, "holds {own}, but the kernel takes a pointer to {name}");
        Ok(())
    }

    fn words(&self) -> impl ExactSizeIterator<Item = u64> {
        self.file[self.start..].chunks_exact(self.element.size()).map(number)
    }

    /// The elements. An integer of more than 53 bits is rounded.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> {
        self.words().map(|bits| match self.element {
            Element::Float(format) => format.decode(bits),
            Element::Signed(width) => signed(bits, width) as f64,
            Element::Unsigned(_) => bits as f64,
        })
    }

    /// The elements exactly, if they are integers.
    pub(super) fn integers(&self) -> Option<Vec<i128>> {
        match self.element {
            Element::Float(_) => None,
            Element::Signed(width) => Some(self.words().map(|bits| signed(bits, width).into()).collect()),
            Element::Unsigned(_) => Some(self.words().map(i128::from).collect()),
        }
    }
}

const FORMATS: [(&str, Format); 8] = [
    ("f64", Format::F64),
    ("f32", Format::F32),
    ("f16", Format::F16),
    ("bf16", Format::BF16),
    ("f8E4M3FN", Format::E4M3),
    ("f8E5M2", Format::E5M2),
    ("f8E4M3FNUZ", Format::E4M3_FNUZ),
    ("f8E5M2FNUZ", Format::E5M2_FNUZ),
];

fn format_named(name: &str) -> Result<Format> {
    let known = FORMATS.iter().find(|known| known.0 == name).map(|known| known.1);
    known.ok_or_else(|| error!("'{name}' is no dtype: there are {}", FORMATS.map(|known| known.0).join(", ")))
}
