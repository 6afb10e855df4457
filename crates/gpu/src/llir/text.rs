//! Writing strings, types and operands.

use std::fmt::{self, Write};

use smalti_ir::{Result, Type, Value};

use super::Writer;

pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

impl Writer<'_> {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    /// What `write!` calls.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = self.out.write_fmt(arguments);
    }

    /// Writes a keyword and a space, unless there is none or it is empty.
    pub fn word(&mut self, keyword: Option<&str>) -> &mut Self {
        match keyword {
            None | Some("") => self,
            Some(keyword) => self.text(keyword).text(" "),
        }
    }

    pub fn type_text(&mut self, ty: Type) -> Result<String> {
        self.types.text(self.ir, ty).map(str::to_owned)
    }

    pub fn ty(&mut self, ty: Type) -> Result<&mut Self> {
        self.out.push_str(self.types.text(self.ir, ty)?);
        Ok(self)
    }

    pub fn value(&mut self, value: Value) -> &mut Self {
        match self.literals.get(&value) {
            Some(literal) => self.out.push_str(literal),
            None => _ = write!(self.out, "%v{}", self.numbers[value]),
        }
        self
    }

    /// Each value after its type.
    pub fn typed(&mut self, values: &[Value]) -> Result<&mut Self> {
        for (index, &value) in values.iter().enumerate() {
            let ty = value.ty(self.ir);
            self.text(if index == 0 { "" } else { ", " }).ty(ty)?.text(" ").value(value);
        }
        Ok(self)
    }
}
