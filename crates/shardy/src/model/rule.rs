//! Sharding rules as plain data: which dimensions of an op's tensors move together.

use smallvec::SmallVec;

/// What it takes to compute an op in pieces along a factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FactorKind {
    /// Nothing: the pieces are independent.
    PassThrough,
    /// The pieces give partial results, which must be combined.
    Reduction,
    /// It cannot be done: every device needs the whole factor.
    NeedReplication,
    /// Neighbouring devices must exchange elements.
    Permutation,
}

/// One index of an op, as in an einsum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Factor {
    /// How many values the index takes.
    pub size: i64,
    /// What it takes to shard it.
    pub kind: FactorKind,
    /// Whether propagation leaves this factor alone.
    pub blocked: bool,
}

impl Factor {
    /// A factor that can be sharded freely.
    pub fn new(size: i64) -> Self {
        Self { size, kind: FactorKind::PassThrough, blocked: false }
    }

    /// A factor that the op sums over, or reduces in another way.
    pub fn reduction(size: i64) -> Self {
        Self { kind: FactorKind::Reduction, ..Self::new(size) }
    }

    /// A factor that every device needs whole.
    pub fn replicated(size: i64) -> Self {
        Self { kind: FactorKind::NeedReplication, ..Self::new(size) }
    }

    /// A factor along which elements move between devices.
    pub fn permutation(size: i64) -> Self {
        Self { kind: FactorKind::Permutation, ..Self::new(size) }
    }

    /// This factor, closed to propagation if `blocked`.
    pub fn blocked_if(self, blocked: bool) -> Self {
        Self { blocked, ..self }
    }
}

/// The factors of one dimension, from major to minor.
pub type DimFactors = SmallVec<[usize; 2]>;

/// The tensors of a rule are numbered together: operands first, then results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub factors: Vec<Factor>,
    pub tensors: Vec<Vec<DimFactors>>,
    pub operand_count: usize,
    /// A user wrote the rule, so passes keep it.
    pub custom: bool,
}

impl Rule {
    /// A rule with no factors yet, for tensors of the given ranks.
    pub fn new(ranks: impl IntoIterator<Item = usize>, operand_count: usize) -> Self {
        let tensors = ranks.into_iter().map(|rank| vec![DimFactors::new(); rank]).collect();
        Self { factors: Vec::new(), tensors, operand_count, custom: false }
    }

    /// The rule that ties `source_count` tensors of one shape to one more.
    pub fn identity(shape: &[i64], source_count: usize) -> Self {
        let mut rule = Self::new(std::iter::repeat_n(shape.len(), source_count + 1), source_count);
        rule.add_pointwise(shape);
        rule
    }

    /// Adds a factor as the most minor one of each (tensor, dimension) in `places`. Places that do not exist are
    /// skipped, which is how scalars stay out of a factor.
    pub fn add(&mut self, factor: Factor, places: impl IntoIterator<Item = (usize, usize)>) {
        for (tensor, dim) in places {
            let Some(factors) = self.tensors.get_mut(tensor).and_then(|dims| dims.get_mut(dim)) else { continue };
            // A factor of size 1 adds nothing to a dimension that has others.
            if factor.size != 1 || factors.is_empty() {
                factors.push(self.factors.len());
            }
        }
        self.factors.push(factor);
    }

    /// Adds a factor to dimension `dim` of each of `tensors`.
    pub fn add_across(&mut self, factor: Factor, tensors: impl IntoIterator<Item = usize>, dim: usize) {
        self.add(factor, tensors.into_iter().map(|tensor| (tensor, dim)));
    }

    /// Adds a factor to dimension `dim` of every tensor.
    pub fn add_everywhere(&mut self, factor: Factor, dim: usize) {
        self.add_across(factor, 0..self.tensors.len(), dim);
    }

    /// Adds a free factor for each leading dimension of every tensor.
    pub fn add_pointwise(&mut self, shape: &[i64]) {
        for (dim, &size) in shape.iter().enumerate() {
            self.add_everywhere(Factor::new(size), dim);
        }
    }

    /// Gives each dimension that is still without a factor one of size 1.
    pub fn completed(mut self) -> Self {
        for factors in self.tensors.iter_mut().flatten().filter(|factors| factors.is_empty()) {
            factors.push(self.factors.len());
            self.factors.push(Factor::new(1));
        }
        self
    }

    pub fn operands(&self) -> std::ops::Range<usize> {
        0..self.operand_count
    }

    pub fn results(&self) -> std::ops::Range<usize> {
        self.operand_count..self.tensors.len()
    }

    pub fn factors_of_kind(&self, kind: FactorKind) -> impl Iterator<Item = usize> {
        (0..self.factors.len()).filter(move |&factor| self.factors[factor].kind == kind)
    }

    /// Whether all tensors have the same factors in the same places, as those of an elementwise op do.
    pub fn is_identity(&self) -> bool {
        self.tensors.iter().all(|dims| *dims == self.tensors[0])
    }

    /// Whether any of `tensors` has `factor`.
    pub fn is_in_any(&self, factor: usize, tensors: std::ops::Range<usize>) -> bool {
        self.tensors[tensors].iter().flatten().any(|dim| dim.contains(&factor))
    }

    /// Whether every tensor that is not a scalar has `factor`.
    pub fn is_everywhere(&self, factor: usize) -> bool {
        self.tensors.iter().all(|dims| dims.is_empty() || dims.iter().any(|dim| dim.contains(&factor)))
    }
}
