//! The file: a header, and then the elements.

use ndarray_npy::npy::header::{Header, Layout, ReadHeaderError};
use py_literal::Value;
use smalti_ir::{Result, bail, ensure, error};

use crate::Array;
use crate::dtype::Descriptor;

/// How a file lays out its elements.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Order {
    /// The last index changes fastest.
    C,
    /// The first index changes fastest.
    Fortran,
}

/// Reads a file of either order and either byte order.
pub fn read(file: &[u8]) -> Result<Array> {
    Ok(match read_as_stored(file)? {
        (array, Order::C) => array,
        (transpose, Order::Fortran) => transpose.transposed(),
    })
}

/// Reads a file without moving its elements.
/// So for Fortran order, the array is the transpose of the one that was saved.
pub fn read_as_stored(file: &[u8]) -> Result<(Array, Order)> {
    let mut data = file;
    let header = read_header(&mut data)?;
    let Some(descriptor) = header.type_descriptor.as_string().and_then(|text| Descriptor::parse(text)) else {
        bail!("its elements, {}, are no numbers of up to 64 bits: convert it with astype", header.type_descriptor);
    };
    let dtype = descriptor.dtype;

    let length = header.shape.iter().try_fold(dtype.size, |length, &size| length.checked_mul(size));
    ensure!(
        length == Some(data.len()),
        "its data does not have the size that its shape gives: {} bytes for {:?} of {dtype}",
        data.len(),
        header.shape
    );

    let mut array = Array { dtype, shape: header.shape, bytes: data.to_vec() };
    if descriptor.is_big_endian {
        for number in array.bytes.chunks_exact_mut(dtype.number_size()) {
            number.reverse();
        }
    }
    if header.layout.is_fortran() {
        array.shape.reverse();
        return Ok((array, Order::Fortran));
    }
    Ok((array, Order::C))
}

/// Takes the header off the start of `file`.
fn read_header(file: &mut &[u8]) -> Result<Header> {
    ensure!(!file.starts_with(b"PK"), "this is a zip archive, such as .npz or .pt: save each array with numpy.save");
    ensure!(file.starts_with(b"\x93NUMPY"), "this is no .npy file");
    Header::from_reader(file).map_err(|fault| match fault {
        ReadHeaderError::Io(_) => error!("the header is cut off"),
        ReadHeaderError::Parse(_) => error!("the header is damaged"),
    })
}

/// The file of `array`. Floats of one byte are written as `void8`, which NumPy can load.
pub fn write(array: &Array) -> Vec<u8> {
    write_as_stored(array, Order::C)
}

/// The inverse of [`read_as_stored`].
pub fn write_as_stored(array: &Array, order: Order) -> Vec<u8> {
    let mut header = Header {
        type_descriptor: Value::String(array.dtype.descriptor()),
        layout: Layout::Standard,
        shape: array.shape.clone(),
    };
    if order == Order::Fortran {
        header.layout = Layout::Fortran;
        header.shape.reverse();
    }
    let mut file = header.to_bytes().expect("a header should take less than 4 GiB");
    file.extend_from_slice(&array.bytes);
    file
}
