//! Reading locations.

use smallvec::SmallVec;

use crate::text::lexer::Tok;
use crate::text::parser::{Delimiter, Parser};
use crate::{FileRange, Loc, Name, Result};

impl Parser<'_> {
    pub(in crate::text) fn builtin_loc(&mut self) -> Result<Loc> {
        if self.peek() == Tok::String {
            let name = self.name()?;
            return match self.peek() {
                Tok::Colon => self.file_range(name),
                Tok::LParen => Ok(self.cx.name_loc(name, self.enclosed(Tok::LParen, Self::loc_body, Tok::RParen)?)),
                _ => Ok(self.cx.name_loc(name, Loc::UNKNOWN)),
            };
        }
        if self.eat_keyword("callsite") {
            self.expect(Tok::LParen)?;
            let callee = self.loc_body()?;
            self.expect_keyword("at")?;
            let caller = self.loc_body()?;
            self.expect(Tok::RParen)?;
            return Ok(self.cx.call_site_loc(callee, caller));
        }
        if self.eat_keyword("fused") {
            let metadata = (self.peek() == Tok::Less).then(|| self.in_angles(Self::attr)).transpose()?;
            let locs: SmallVec<[Loc; 4]> = self.collect(Delimiter::Square, Self::loc_body)?;
            return Ok(self.cx.fused_loc(&locs, metadata));
        }
        if self.eat_keyword("unknown") { Ok(Loc::UNKNOWN) } else { Err(self.expected("a location")) }
    }

    /// Reads `:line`, `:line:column`, `:line:column to :column` or `:line:column to line:column`.
    fn file_range(&mut self, file: Name) -> Result<Loc> {
        let line = self.colon_and_count()?;
        if self.peek() != Tok::Colon {
            return Ok(self.cx.file_loc(file, line, 0));
        }
        let column = self.colon_and_count()?;
        if !self.eat_keyword("to") {
            return Ok(self.cx.file_loc(file, line, column));
        }
        let end_line = if self.peek() == Tok::Colon { line } else { self.line_or_column()? };
        Ok(self.cx.range_loc(FileRange { file, line, column, end_line, end_column: self.colon_and_count()? }))
    }

    fn colon_and_count(&mut self) -> Result<u32> {
        self.expect(Tok::Colon)?;
        self.line_or_column()
    }

    fn line_or_column(&mut self) -> Result<u32> {
        let start = self.offset();
        let number = self.integer()?;
        number.try_into().map_err(|_| self.error_at(start, format!("{number} cannot be a line or a column")))
    }
}
