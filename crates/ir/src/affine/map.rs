//! Affine maps and integer sets.

use super::AffineExpr;

/// A function from dimensions and symbols to a list of affine expressions: `(d0, d1)[s0] -> (d0 + s0, d1)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    dims: u32,
    symbols: u32,
    results: Vec<AffineExpr>,
}

fn is_in_scope(expr: &AffineExpr, dims: u32, symbols: u32) -> bool {
    !expr.any_leaf(&|leaf| match *leaf {
        AffineExpr::Dim(position) => position >= dims,
        AffineExpr::Symbol(position) => position >= symbols,
        _ => false,
    })
}

impl AffineMap {
    /// A map, or `None` if a result uses a dimension or symbol beyond the counts.
    /// Results are simplified as far as reading their text would.
    pub fn new(dims: u32, symbols: u32, results: impl IntoIterator<Item = AffineExpr>) -> Option<Self> {
        let results: Vec<_> = results.into_iter().collect();
        if !results.iter().all(|result| is_in_scope(result, dims, symbols)) {
            return None;
        }
        Some(Self { dims, symbols, results: results.into_iter().map(AffineExpr::stable).collect() })
    }

    /// `(d0, d1) -> (d0, d1)` for a rank of 2.
    pub fn identity(rank: u32) -> Self {
        Self::minor_identity(rank, rank)
    }

    /// The map that keeps the last `kept` of `dims` dimensions, or all if there are fewer.
    pub fn minor_identity(dims: u32, kept: u32) -> Self {
        Self { dims, symbols: 0, results: (dims.saturating_sub(kept)..dims).map(AffineExpr::Dim).collect() }
    }

    /// The map whose results are the dimensions at `positions`, or `None` if one is not below `dims`.
    pub fn selecting(dims: u32, positions: impl IntoIterator<Item = u32>) -> Option<Self> {
        Self::new(dims, 0, positions.into_iter().map(AffineExpr::Dim))
    }

    /// The number of dimensions.
    pub fn dim_count(&self) -> u32 {
        self.dims
    }

    /// The number of symbols.
    pub fn symbol_count(&self) -> u32 {
        self.symbols
    }

    /// The results.
    pub fn results(&self) -> &[AffineExpr] {
        &self.results
    }

    /// Whether it returns its dimensions as they are. It may have symbols.
    pub fn is_identity(&self) -> bool {
        self.results.len() == self.dims as usize && self.keeps_last_dims()
    }

    /// Whether it returns its last dimensions as they are, and has no symbols.
    pub fn is_minor_identity(&self) -> bool {
        self.symbols == 0 && self.keeps_last_dims()
    }

    fn keeps_last_dims(&self) -> bool {
        self.results.len() <= self.dims as usize
            && self.results.iter().rev().zip((0..self.dims).rev()).all(|(result, dim)| result.as_dim() == Some(dim))
    }

    /// Whether it returns each of its dimensions once.
    pub fn is_permutation(&self) -> bool {
        self.results.len() == self.dims as usize && self.is_projected_permutation(false)
    }

    /// Whether it has no symbols and returns distinct dimensions, or also zeros if `allow_zeros`.
    pub fn is_projected_permutation(&self, allow_zeros: bool) -> bool {
        let mut seen = vec![false; self.dims as usize];
        self.symbols == 0
            && self.results.len() <= seen.len()
            && self.results.iter().all(|result| match *result {
                AffineExpr::Dim(position) => !std::mem::replace(&mut seen[position as usize], true),
                AffineExpr::Constant(0) => allow_zeros,
                _ => false,
            })
    }

    /// The position of the dimension that each result is, if all are dimensions.
    pub fn dim_positions(&self) -> Option<Vec<u32>> {
        self.results.iter().map(AffineExpr::as_dim).collect()
    }

    /// The results, if all are constants.
    pub fn constants(&self) -> Option<Vec<i64>> {
        self.results.iter().map(AffineExpr::as_constant).collect()
    }

    /// The map from its results back to its dimensions, if each dimension is among the results.
    pub fn inverse_permutation(&self) -> Option<Self> {
        let source = |dim| self.results.iter().position(|result| result.as_dim() == Some(dim));
        let positions: Option<Vec<_>> = (0..self.dims).map(|dim| Some(source(dim)? as u32)).collect();
        Self::selecting(self.results.len() as u32, positions?)
    }

    /// This map applied to the results of `inner`, whose symbols follow this map's.
    /// `None` unless `inner` has a result for each dimension.
    pub fn compose(&self, inner: &Self) -> Option<Self> {
        if inner.results.len() != self.dims as usize {
            return None;
        }
        let symbols = self.symbols.checked_add(inner.symbols)?;
        let shifted: Vec<_> = (self.symbols..symbols).map(AffineExpr::Symbol).collect();
        let arguments: Vec<_> = inner.results.iter().map(|result| result.substitute(&[], &shifted)).collect();
        Self::new(inner.dims, symbols, self.results.iter().map(|result| result.substitute(&arguments, &[])))
    }
}

/// A condition of an [`IntegerSet`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineConstraint {
    /// What is compared with zero.
    pub expr: AffineExpr,
    /// Whether the comparison is `== 0` rather than `>= 0`.
    pub is_equality: bool,
}

/// The points that meet some affine constraints: `(d0)[s0] : (d0 >= 0, d0 - s0 == 0)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    dims: u32,
    symbols: u32,
    constraints: Vec<AffineConstraint>,
}

impl IntegerSet {
    /// A set, or `None` if a constraint uses a dimension or symbol beyond the counts.
    /// With no constraints it gets `0 == 0`.
    pub fn new(dims: u32, symbols: u32, constraints: impl IntoIterator<Item = AffineConstraint>) -> Option<Self> {
        let mut constraints: Vec<_> = constraints.into_iter().collect();
        if constraints.is_empty() {
            constraints.push(AffineConstraint { expr: 0.into(), is_equality: true });
        }
        for constraint in &mut constraints {
            if !is_in_scope(&constraint.expr, dims, symbols) {
                return None;
            }
            constraint.expr = constraint.expr.clone().stable();
        }
        Some(Self { dims, symbols, constraints })
    }

    /// The number of dimensions.
    pub fn dim_count(&self) -> u32 {
        self.dims
    }

    /// The number of symbols.
    pub fn symbol_count(&self) -> u32 {
        self.symbols
    }

    /// The constraints; there is at least one.
    pub fn constraints(&self) -> &[AffineConstraint] {
        &self.constraints
    }
}
