//! Reading a whole file, or one type or attribute.

use super::extents::Extents;
use super::lexer::Tok;
use super::parser::Parser;
use crate::builtin::ModuleOp;
use crate::{Attr, Block, Context, ErrorKind, Ir, Op, OpState, Result, Type, limits};

/// A little less than JAX writes for an op, with its location.
const USUAL_BYTES_OF_OP: usize = 96;

/// How to read a file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ParseOptions<'a> {
    /// The file's name, for locations and errors.
    pub file: &'a str,
    /// The number of the first line, if the text is part of a file.
    pub first_line: u32,
    /// Whether to run the verifier on what was read.
    pub verify: bool,
}

impl<'a> ParseOptions<'a> {
    /// Reads the whole of the file of this name, and verifies it.
    pub fn file(file: &'a str) -> Self {
        Self { file, first_line: 1, verify: true }
    }
}

impl Default for ParseOptions<'_> {
    fn default() -> Self {
        Self::file("-")
    }
}

impl Ir {
    /// Reads and verifies a module. Ops that stand outside one are put into one.
    pub fn parse(&mut self, text: impl AsRef<[u8]>) -> Result<Op> {
        self.parse_with(text.as_ref(), &ParseOptions::default())
    }

    /// Like [`parse`](Self::parse), with options. An error leaves nothing behind in this `Ir`.
    pub fn parse_with(&mut self, text: &[u8], options: &ParseOptions<'_>) -> Result<Op> {
        let cx = self.context().clone();
        // Tables that grow step by step would be copied at each.
        self.reserve(text.len() / USUAL_BYTES_OF_OP);
        let mut parser = Parser::new(&cx, self, text, options.file, options.first_line);
        let module = parser.module();
        parser.discard_leftovers()?;
        let module = module.map_err(|error| error.of_kind(ErrorKind::Syntax))?;
        if options.verify
            && let Err(error) = self.verify(module)
        {
            self.erase(module)?;
            return Err(error);
        }
        Ok(module)
    }
}

impl Context {
    /// Reads a type.
    pub fn parse_type(&self, text: impl AsRef<[u8]>) -> Result<Type> {
        self.parse_whole(text.as_ref(), |parser| parser.ty())
    }

    /// Reads an attribute.
    pub fn parse_attr(&self, text: impl AsRef<[u8]>) -> Result<Attr> {
        self.parse_whole(text.as_ref(), |parser| parser.attr())
    }

    fn parse_whole<T>(&self, text: &[u8], parse: fn(&mut Parser<'_>) -> Result<T>) -> Result<T> {
        let mut ir = Ir::new(self);
        let mut parser = Parser::new(self, &mut ir, text, "-", 1);
        let whole = parse(&mut parser).and_then(|value| parser.expect(Tok::End).map(|_| value));
        whole.map_err(|error| error.of_kind(ErrorKind::Syntax))
    }
}

impl Parser<'_> {
    fn module(&mut self) -> Result<Op> {
        self.scopes.default_dialect = "builtin";
        let region = self.empty_region();
        let loc = self.cx.file_loc(self.file, 0, 0);
        let body = self.ir.add_block(region, &[], loc);
        self.in_region_scope(|parser| parser.top_level(body))?;
        self.check_all_defined()?;
        self.resolve_late_locs()?;
        if let Some(only) = body.first_op(self).filter(|op| op.is::<ModuleOp>(self) && op.next(self).is_none()) {
            self.ir.detach(only);
            return Ok(only);
        }
        let mut module = OpState::of::<ModuleOp>(loc);
        module.regions.push(region);
        self.ir.create_op(module)
    }

    fn top_level(&mut self, body: Block) -> Result<()> {
        let mut extents = Extents::new(self.source.len(), limits::MAX_NESTING);
        loop {
            match self.peek() {
                Tok::End => return Ok(()),
                Tok::Hash | Tok::Bang => self.alias_definition(&mut extents)?,
                Tok::MetadataBegin => self.file_metadata()?,
                _ => self.op(body)?,
            }
        }
    }

    fn alias_definition(&mut self, extents: &mut Extents) -> Result<()> {
        let is_type = self.peek() == Tok::Bang;
        let spelling = self.spelling();
        let name = &spelling[1..];
        let start = self.offset();
        let is_taken = if is_type {
            self.values.type_aliases.contains_key(name)
        } else {
            self.values.attr_aliases.get(name).is_some()
        };
        if is_taken {
            return Err(self.error(format!("the alias {} is defined twice", spelling.escape_ascii())));
        }
        if name.contains(&b'.') {
            return Err(self.error("the name of an alias cannot hold a '.'"));
        }
        self.advance();
        self.expect(Tok::Equal)?;
        let fits = if is_type {
            let ty = self.ty()?;
            self.values.type_aliases.insert(name, ty);
            extents.check_type(self.cx, ty)
        } else {
            let attr = self.attr()?;
            self.values.attr_aliases.insert(name, attr);
            extents.check_attr(self.cx, attr)
        };
        fits.map_err(|error| error.at(self.position(start)))
    }

    /// Erases the regions and blocks that were made and that no op holds.
    fn discard_leftovers(mut self) -> Result<()> {
        let ir = &mut *self.ir;
        let regions = &mut self.scopes.made_regions;
        let blocks = &mut self.scopes.made_blocks;
        regions.retain(|&region| ir.contains(region) && region.parent_op(ir).is_none());
        blocks.retain(|&block| ir.contains(block) && block.parent_region(ir).is_none());
        blocks.extend(regions.iter().flat_map(|region| region.blocks(ir)).chain(self.scopes.stand_ins));
        ir.erase_all(&[], blocks)?;
        regions.iter().try_for_each(|&region| ir.erase_region(region))
    }
}
