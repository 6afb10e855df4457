//! What the unit tests share.

use std::io::ErrorKind;
use std::path::Path;

use crate::Result;
use crate::model::{Dialect, Item};

/// Loads the first of `files`, each of which is a path and its text.
pub fn load_files(files: &[(&str, &str)]) -> Result<Dialect> {
    let mut read = |path: &Path| match files.iter().find(|(name, _)| Path::new(name) == path) {
        Some((_, text)) => Ok((*text).to_owned()),
        None => Err(ErrorKind::NotFound.into()),
    };
    crate::load(Path::new(files[0].0), &mut read)
}

/// Loads `items` as the file `t.ops` of the dialect `t`. They start in line 1.
fn load(items: &str) -> Result<Dialect> {
    load_files(&[("t.ops", &format!("{items}\ndialect t"))])
}

#[track_caller]
pub fn dialect(items: &str) -> Dialect {
    load(items).unwrap()
}

/// The first op of `items`.
#[track_caller]
pub fn op(items: &str) -> Item {
    dialect(items).ops.remove(0)
}

#[track_caller]
pub fn generated(items: &str) -> String {
    crate::generate(&dialect(items)).unwrap()
}

/// Checks that each text is refused with its message.
#[track_caller]
pub fn assert_errors(cases: &[(&str, &str)]) {
    for (items, message) in cases {
        let error = load(items).and_then(|dialect| crate::generate(&dialect)).expect_err(items);
        assert_eq!(error.to_string(), *message);
    }
}
