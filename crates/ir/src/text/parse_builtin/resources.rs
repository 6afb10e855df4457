//! Reading references to resources, and the `{-# ... #-}` section that holds their data.

use super::elements::decode_hex;
use crate::text::lexer::Tok;
use crate::text::parser::{Delimiter, Parser};
use crate::{Attr, Blob, Name, Result, Type, bail};

fn decode_blob(text: &[u8]) -> Result<Blob> {
    let bytes = decode_hex(text)?;
    let Some((alignment, data)) = bytes.split_first_chunk() else {
        bail!("the data of a resource starts with four bytes of alignment");
    };
    Blob::new(data, u32::from_le_bytes(*alignment).max(1))
}

impl Parser<'_> {
    pub(super) fn resource_elements(&mut self, ty: Option<Type>) -> Result<Attr> {
        let name = self.in_angles(Self::resource_name)?;
        self.cx.dense_resource(self.type_suffix(ty)?, name)
    }

    fn resource_name(&mut self) -> Result<Name> {
        let cx = self.cx;
        let text = self.keyword_or_string()?;
        Ok(*self.values.builtin.resources.entry(cx.intern(&text)).or_insert_with(|| cx.declare_resource(text)))
    }

    pub(in crate::text) fn file_metadata(&mut self) -> Result<()> {
        self.expect(Tok::MetadataBegin)?;
        if self.peek() != Tok::MetadataEnd {
            self.list(Delimiter::None, Self::metadata_section)?;
        }
        self.expect(Tok::MetadataEnd)
    }

    fn metadata_section(&mut self) -> Result<()> {
        let is_external = self.eat_keyword("external_resources");
        if !is_external && !self.eat_keyword("dialect_resources") {
            return Err(self.error("expected 'dialect_resources' or 'external_resources'"));
        }
        self.expect(Tok::Colon)?;
        self.list(Delimiter::Brace, |parser| {
            let start = parser.offset();
            let owner = parser.optional_keyword().ok_or_else(|| parser.error("expected the owner of resources"))?;
            if !is_external && owner != "builtin" {
                return Err(parser.error_at(start, format!("the dialect '{owner}' has no resources")));
            }
            parser.expect(Tok::Colon)?;
            parser.list(Delimiter::Brace, if is_external { Self::skip_external_resource } else { Self::resource_data })
        })
    }

    fn resource_data(&mut self) -> Result<()> {
        let name = self.resource_name()?;
        self.expect(Tok::Colon)?;
        let start = self.offset();
        let text = self.string()?;
        self.cx.set_resource(name, self.locate(start, decode_blob(&text))?);
        Ok(())
    }

    /// External resources belong to the tool that wrote them.
    fn skip_external_resource(&mut self) -> Result<()> {
        self.keyword_or_string()?;
        self.expect(Tok::Colon)?;
        self.literal().map(drop)
    }
}
