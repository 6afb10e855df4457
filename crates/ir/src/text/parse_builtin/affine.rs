//! Reading affine maps and integer sets.

use hashbrown::HashMap;

use crate::affine::{AffineConstraint, AffineExpr, AffineMap, AffineOp, IntegerSet};
use crate::text::lexer::Tok;
use crate::text::parser::{Delimiter, Parser};
use crate::{Result, error};

/// The dimensions and symbols of a map or set.
struct Inputs<'a> {
    by_name: HashMap<&'a str, AffineExpr>,
    dims: u32,
    symbols: u32,
}

impl<'a> Parser<'a> {
    /// Reads `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        let inputs = self.affine_inputs()?;
        self.expect(Tok::Arrow)?;
        let results: Vec<_> = self.collect(Delimiter::Paren, |parser| parser.affine_sum(&inputs))?;
        AffineMap::new(inputs.dims, inputs.symbols, results)
            .ok_or_else(|| error!("this map uses an input that it lacks"))
    }

    /// Reads `(d0)[s0] : (d0 - s0 >= 0)`.
    pub fn integer_set(&mut self) -> Result<IntegerSet> {
        let inputs = self.affine_inputs()?;
        self.expect(Tok::Colon)?;
        let constraints: Vec<_> = self.collect(Delimiter::Paren, |parser| parser.affine_constraint(&inputs))?;
        let set = IntegerSet::new(inputs.dims, inputs.symbols, constraints);
        set.ok_or_else(|| error!("this set uses an input that it lacks"))
    }

    fn affine_inputs(&mut self) -> Result<Inputs<'a>> {
        let mut by_name = HashMap::new();
        let mut declare = |parser: &mut Self, delimiter, input: fn(u32) -> AffineExpr| -> Result<u32> {
            let mut count = 0;
            parser.list(delimiter, |parser| {
                let start = parser.offset();
                let name = parser.keyword()?;
                if by_name.insert(name, input(count)).is_some() {
                    return Err(parser.error_at(start, format!("'{name}' is declared twice")));
                }
                count += 1;
                Ok(())
            })?;
            Ok(count)
        };
        let dims = declare(self, Delimiter::Paren, AffineExpr::Dim)?;
        let symbols =
            if self.peek() == Tok::LSquare { declare(self, Delimiter::Square, AffineExpr::Symbol)? } else { 0 };
        Ok(Inputs { by_name, dims, symbols })
    }

    fn affine_constraint(&mut self, inputs: &Inputs<'_>) -> Result<AffineConstraint> {
        let lhs = self.affine_sum(inputs)?;
        let comparison = self.peek();
        if !matches!(comparison, Tok::Greater | Tok::Less | Tok::Equal) || self.peek_second() != Tok::Equal {
            return Err(self.expected("'>=', '<=' or '=='"));
        }
        self.advance();
        self.advance();
        let rhs = self.affine_sum(inputs)?;
        let expr = if comparison == Tok::Less { rhs - lhs } else { lhs - rhs };
        Ok(AffineConstraint { expr, is_equality: comparison == Tok::Equal })
    }

    fn affine_sum(&mut self, inputs: &Inputs<'_>) -> Result<AffineExpr> {
        let mut sum = self.affine_product(inputs)?;
        while let sign @ (Tok::Plus | Tok::Minus) = self.peek() {
            self.advance();
            let term = self.affine_product(inputs)?;
            sum = self.within_depth(if sign == Tok::Plus { sum + term } else { sum - term })?;
        }
        Ok(sum)
    }

    fn affine_product(&mut self, inputs: &Inputs<'_>) -> Result<AffineExpr> {
        let mut product = self.affine_factor(inputs)?;
        loop {
            let start = self.offset();
            let operator = self.text();
            let op = match operator {
                "*" => AffineOp::Mul,
                "mod" => AffineOp::Mod,
                "floordiv" => AffineOp::FloorDiv,
                "ceildiv" => AffineOp::CeilDiv,
                _ => return Ok(product),
            };
            self.advance();
            let factor = self.affine_factor(inputs)?;
            if factor.has_dims() && (op != AffineOp::Mul || product.has_dims()) {
                return Err(self.error_at(start, format!("this '{operator}' by a dimension is not affine")));
            }
            product = self.within_depth(AffineExpr::binary(op, product, factor))?;
        }
    }

    fn affine_factor(&mut self, inputs: &Inputs<'_>) -> Result<AffineExpr> {
        match self.peek() {
            Tok::Integer => self.integer().map(AffineExpr::Constant),
            Tok::LParen => {
                self.nested(|parser| parser.enclosed(Tok::LParen, |parser| parser.affine_sum(inputs), Tok::RParen))
            }
            Tok::Minus if self.peek_second() == Tok::Integer => self.integer().map(AffineExpr::Constant),
            Tok::Minus => {
                self.advance();
                Ok(-self.nested(|parser| parser.affine_factor(inputs))?)
            }
            _ => {
                let input = inputs.by_name.get(self.text());
                let input = input.ok_or_else(|| self.expected("a number, or a declared dimension or symbol"))?;
                self.advance();
                Ok(input.clone())
            }
        }
    }

    fn within_depth(&self, expr: AffineExpr) -> Result<AffineExpr> {
        let limit = AffineExpr::MAX_DEPTH;
        if expr.depth() > limit {
            return Err(self.error(format!("this affine expression is deeper than the limit of {limit} operators")));
        }
        Ok(expr)
    }
}
