//! Affine expressions, maps and sets.

use std::cell::Cell;

use pyo3::prelude::*;
use smalti::ir::affine::{self, AffineConstraint, AffineExpr as Expr, AffineOp};
use smalti::ir::{self, DYNAMIC};

use crate::arguments::{Items, modest};
use crate::classes::{Class, Id, Interned, ids_within, root_class, subclasses};
use crate::context::Context;
use crate::errors::{position, type_error, value_error};
use crate::scope::{MaybeContext, context_or_current};
use crate::{Object, Objects};

/// An expression in dimensions, symbols and integers. `+`, `-`, `*` and `%` combine and simplify.
#[pyclass(module = "smalti.ir", frozen, subclass)]
pub struct AffineExpr(pub Interned<Expr>);

/// `(d0, d1)[s0] -> (d0 + s0, d1)`
#[pyclass(module = "smalti.ir", frozen)]
pub struct AffineMap(pub Interned<affine::AffineMap>);

/// `(d0) : (d0 >= 0)`
#[pyclass(module = "smalti.ir", frozen)]
pub struct IntegerSet(pub Interned<affine::IntegerSet>);

root_class!(AffineExpr(Expr));
root_class!(AffineMap(affine::AffineMap));
root_class!(IntegerSet(affine::IntegerSet));

subclasses! {
    AffineExpr, add_expr_classes:
    /// An integer.
    AffineConstantExpr(AffineExpr) = |_, expr| matches!(expr, Expr::Constant(_));
    /// `d0`
    AffineDimExpr(AffineExpr) = |_, expr| matches!(expr, Expr::Dim(_));
    /// `s0`
    AffineSymbolExpr(AffineExpr) = |_, expr| matches!(expr, Expr::Symbol(_));
    /// An operator with its two sides.
    AffineBinaryExpr(AffineExpr) = |_, expr| matches!(expr, Expr::Binary(_));
    /// `a + b`
    AffineAddExpr(AffineBinaryExpr) = |_, expr| expr.sides(AffineOp::Add).is_some();
    /// `a * b`
    AffineMulExpr(AffineBinaryExpr) = |_, expr| expr.sides(AffineOp::Mul).is_some();
    /// `a mod b`
    AffineModExpr(AffineBinaryExpr) = |_, expr| expr.sides(AffineOp::Mod).is_some();
    /// `a floordiv b`
    AffineFloorDivExpr(AffineBinaryExpr) = |_, expr| expr.sides(AffineOp::FloorDiv).is_some();
    /// `a ceildiv b`
    AffineCeilDivExpr(AffineBinaryExpr) = |_, expr| expr.sides(AffineOp::CeilDiv).is_some();
}

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<AffineExpr>()?;
    module.add_class::<AffineMap>()?;
    module.add_class::<IntegerSet>()?;
    module.add_class::<IntegerSetConstraint>()?;
    add_expr_classes(module)
}

impl Id for Expr {
    const NOUN: &'static str = "affine expression";

    fn describe(&self, _: &ir::Context) -> String {
        self.to_string()
    }

    fn wrap<'py>(self, context: &Bound<'py, Context>) -> Object<'py> {
        let make = match &self {
            Expr::Constant(_) => AffineConstantExpr::make,
            Expr::Dim(_) => AffineDimExpr::make,
            Expr::Symbol(_) => AffineSymbolExpr::make,
            Expr::Binary(binary) => match binary.op {
                AffineOp::Add => AffineAddExpr::make,
                AffineOp::Mul => AffineMulExpr::make,
                AffineOp::Mod => AffineModExpr::make,
                AffineOp::FloorDiv => AffineFloorDivExpr::make,
                AffineOp::CeilDiv => AffineCeilDivExpr::make,
            },
        };
        make(context, self)
    }
}

macro_rules! plain_ids {
    ($($class:ident $noun:literal),*) => {$(
        impl Id for affine::$class {
            const NOUN: &'static str = $noun;

            fn describe(&self, _: &ir::Context) -> String {
                self.to_string()
            }

            fn wrap<'py>(self, context: &Bound<'py, Context>) -> Object<'py> {
                $class::make(context, self)
            }
        }

        #[pymethods]
        impl $class {
            /// The number of dimensions.
            #[getter]
            fn n_dims(&self) -> u32 {
                self.0.id.dim_count()
            }

            /// The number of symbols.
            #[getter]
            fn n_symbols(&self) -> u32 {
                self.0.id.symbol_count()
            }

            /// The number of dimensions and symbols.
            #[getter]
            fn n_inputs(&self) -> u64 {
                u64::from(self.n_dims()) + u64::from(self.n_symbols())
            }

            fn __str__(&self) -> String {
                self.0.id.to_string()
            }
        }
    )*};
}

plain_ids!(AffineMap "affine map", IntegerSet "integer set");

/// Refuses an expression that is too deep to recurse over, or too large once its shared parts are written out.
fn bounded(expr: Expr) -> PyResult<Expr> {
    const MAX_LEAVES: u32 = 10_000;
    let leaves = Cell::new(0);
    if expr.depth() > Expr::MAX_DEPTH || expr.any_leaf(&|_| leaves.replace(leaves.get() + 1) >= MAX_LEAVES) {
        let depth = Expr::MAX_DEPTH;
        return Err(value_error(format_args!(
            "an affine expression has at most {depth} levels and {MAX_LEAVES} terms"
        )));
    }
    Ok(expr)
}

/// `lhs op rhs`, where one side may be an integer, and `rhs` is negated if `negates`.
fn combine<'py>(op: AffineOp, lhs: &Bound<'py, PyAny>, rhs: &Bound<'py, PyAny>, negates: bool) -> Object<'py> {
    let known = lhs.cast::<AffineExpr>().or_else(|_| rhs.cast()).map_err(|_| type_error("an AffineExpr", lhs))?;
    let own = &known.get().0;
    let side = |side: &Bound<'_, PyAny>| match side.cast::<AffineExpr>() {
        Ok(expr) => expr.get().0.within(own.context.get()),
        Err(_) => side.extract().map(Expr::Constant),
    };
    let left = side(lhs)?;
    let right = side(rhs)?;
    own.wrap(lhs.py(), bounded(Expr::binary(op, left, if negates { -right } else { right }))?)
}

macro_rules! operators {
    ($($class:ident $method:ident $op:ident),*) => {$(
        #[pymethods]
        impl AffineExpr {
            /// The operator of this name on two expressions, of which one may be an integer.
            #[staticmethod]
            fn $method<'py>(lhs: &Bound<'py, PyAny>, rhs: &Bound<'py, PyAny>) -> Object<'py> {
                combine(AffineOp::$op, lhs, rhs, false)
            }
        }

        #[pymethods]
        impl $class {
            /// This operator on two expressions, simplified.
            #[staticmethod]
            fn get<'py>(lhs: &Bound<'py, PyAny>, rhs: &Bound<'py, PyAny>) -> Object<'py> {
                combine(AffineOp::$op, lhs, rhs, false)
            }
        }
    )*};
}

operators! {
    AffineAddExpr get_add Add, AffineMulExpr get_mul Mul, AffineModExpr get_mod Mod,
    AffineFloorDivExpr get_floor_div FloorDiv, AffineCeilDivExpr get_ceil_div CeilDiv
}

macro_rules! leaves {
    ($($class:ident $method:ident $variant:ident($field:ident: $number:ty)),*) => {$(
        #[pymethods]
        impl AffineExpr {
            /// The expression of this kind and number.
            #[staticmethod]
            #[pyo3(signature = ($field, context=None))]
            fn $method<'py>(py: Python<'py>, $field: $number, context: MaybeContext<'py>) -> Object<'py> {
                $class::get(py, $field, context)
            }
        }

        #[pymethods]
        impl $class {
            /// The expression with this number.
            #[staticmethod]
            #[pyo3(signature = ($field, context=None))]
            fn get<'py>(py: Python<'py>, $field: $number, context: MaybeContext<'py>) -> Object<'py> {
                Self::make(&context_or_current(py, context)?, Expr::$variant($field))
            }

            /// Its number.
            #[getter]
            fn $field(slf: &Bound<'_, Self>) -> $number {
                let Expr::$variant(number) = Self::interned(slf).id else { unreachable!("the class was checked") };
                number
            }
        }
    )*};
}

leaves! {
    AffineConstantExpr get_constant Constant(value: i64),
    AffineDimExpr get_dim Dim(position: u32),
    AffineSymbolExpr get_symbol Symbol(position: u32)
}

#[pymethods]
impl AffineExpr {
    fn __add__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Add, slf, other, false)
    }

    fn __radd__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Add, other, slf, false)
    }

    fn __sub__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Add, slf, other, true)
    }

    fn __rsub__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Add, other, slf, true)
    }

    fn __mul__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Mul, slf, other, false)
    }

    fn __rmul__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Mul, other, slf, false)
    }

    fn __mod__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Mod, slf, other, false)
    }

    fn __rmod__<'py>(slf: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Object<'py> {
        combine(AffineOp::Mod, other, slf, false)
    }

    /// The expression with the results of `map` in place of its dimensions.
    fn compose<'py>(&self, py: Python<'py>, map: &AffineMap) -> Object<'py> {
        let map = map.0.within(self.0.context.get())?;
        self.0.wrap(py, bounded(self.0.id.substitute(map.results(), &[]))?)
    }

    fn __str__(&self) -> String {
        self.0.id.to_string()
    }
}

#[pymethods]
impl AffineBinaryExpr {
    /// The left side.
    #[getter]
    fn lhs<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let own @ Interned { id: Expr::Binary(binary), .. } = Self::interned(slf) else {
            unreachable!("the class was checked")
        };
        own.wrap(slf.py(), binary.lhs.clone())
    }

    /// The right side.
    #[getter]
    fn rhs<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let own @ Interned { id: Expr::Binary(binary), .. } = Self::interned(slf) else {
            unreachable!("the class was checked")
        };
        own.wrap(slf.py(), binary.rhs.clone())
    }
}

fn out_of_scope() -> PyErr {
    value_error("an expression uses a dimension or symbol beyond the given counts")
}

fn count(count: usize) -> PyResult<u32> {
    Ok(modest(count, "dimensions or symbols")? as u32)
}

fn new_map(dims: usize, symbols: usize, results: impl IntoIterator<Item = Expr>) -> PyResult<affine::AffineMap> {
    affine::AffineMap::new(count(dims)?, count(symbols)?, results).ok_or_else(out_of_scope)
}

/// The map from indices to an address, with a symbol for each unknown number.
pub fn linear_map(strides: &[i64], offset: i64) -> PyResult<affine::AffineMap> {
    let mut symbols = 0;
    let mut term = |number: i64| match number {
        DYNAMIC => {
            symbols += 1;
            Expr::Symbol(symbols - 1)
        }
        _ => Expr::Constant(number),
    };
    let start = term(offset);
    let address = (0..).zip(strides).try_fold(start, |sum, (dim, &step)| bounded(sum + Expr::Dim(dim) * term(step)))?;
    new_map(strides.len(), symbols as usize, [address])
}

impl AffineMap {
    fn with_results<'py>(&self, py: Python<'py>, results: &[Expr]) -> Object<'py> {
        self.0.wrap(py, new_map(self.n_dims() as usize, self.n_symbols() as usize, results.iter().cloned())?)
    }

    fn checked_count(&self, n_results: usize) -> PyResult<usize> {
        let all = self.0.id.results().len();
        if n_results > all {
            return Err(value_error(format_args!("the map has {all} results, not {n_results}")));
        }
        Ok(n_results)
    }
}

#[pymethods]
impl AffineMap {
    /// The map with these results.
    #[staticmethod]
    #[pyo3(signature = (dim_count, symbol_count, exprs, context=None))]
    fn get<'py>(
        py: Python<'py>,
        dim_count: usize,
        symbol_count: usize,
        exprs: Items<Bound<'py, AffineExpr>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let context = context_or_current(py, context)?;
        new_map(dim_count, symbol_count, ids_within(context.get(), &exprs)?)?.wrap(&context)
    }

    /// `() -> (value)`
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get_constant<'py>(py: Python<'py>, value: i64, context: MaybeContext<'py>) -> Object<'py> {
        new_map(0, 0, [Expr::Constant(value)])?.wrap(&context_or_current(py, context)?)
    }

    /// `() -> ()`
    #[staticmethod]
    #[pyo3(signature = (context=None))]
    fn get_empty<'py>(py: Python<'py>, context: MaybeContext<'py>) -> Object<'py> {
        Self::get_identity(py, 0, context)
    }

    /// `(d0, d1) -> (d0, d1)`
    #[staticmethod]
    #[pyo3(signature = (n_dims, context=None))]
    fn get_identity<'py>(py: Python<'py>, n_dims: usize, context: MaybeContext<'py>) -> Object<'py> {
        Self::get_minor_identity(py, n_dims, n_dims, context)
    }

    /// The map that keeps the last `n_results` dimensions.
    #[staticmethod]
    #[pyo3(signature = (n_dims, n_results, context=None))]
    fn get_minor_identity<'py>(
        py: Python<'py>,
        n_dims: usize,
        n_results: usize,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let first =
            n_dims.checked_sub(n_results).ok_or_else(|| value_error("there are more results than dimensions"))?;
        new_map(n_dims, 0, (count(first)?..count(n_dims)?).map(Expr::Dim))?.wrap(&context_or_current(py, context)?)
    }

    /// The map whose results are the dimensions in this order.
    #[staticmethod]
    #[pyo3(signature = (permutation, context=None))]
    fn get_permutation<'py>(py: Python<'py>, permutation: Items<u32>, context: MaybeContext<'py>) -> Object<'py> {
        let map = affine::AffineMap::selecting(count(permutation.len())?, permutation.iter().copied());
        let wrong = || value_error(format_args!("{:?} is not a permutation", &permutation[..]));
        map.filter(affine::AffineMap::is_permutation).ok_or_else(wrong)?.wrap(&context_or_current(py, context)?)
    }

    /// The map with the results at these positions.
    fn get_submap<'py>(&self, py: Python<'py>, result_positions: Items<isize>) -> Object<'py> {
        let all = self.0.id.results();
        let chosen = result_positions.iter().map(|&index| Ok(all[position(index, all.len())?].clone()));
        self.with_results(py, &chosen.collect::<PyResult<Vec<_>>>()?)
    }

    /// The map with the first `n_results` results.
    fn get_major_submap<'py>(&self, py: Python<'py>, n_results: usize) -> Object<'py> {
        self.with_results(py, &self.0.id.results()[..self.checked_count(n_results)?])
    }

    /// The map with the last `n_results` results.
    fn get_minor_submap<'py>(&self, py: Python<'py>, n_results: usize) -> Object<'py> {
        let all = self.0.id.results();
        self.with_results(py, &all[all.len() - self.checked_count(n_results)?..])
    }

    /// Whether the results are the dimensions in some order.
    #[getter]
    fn is_permutation(&self) -> bool {
        self.0.id.is_permutation()
    }

    /// Whether the results are distinct dimensions.
    #[getter]
    fn is_projected_permutation(&self) -> bool {
        self.0.id.is_projected_permutation(false)
    }

    /// The expressions.
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> Objects<'py> {
        self.0.wrap_all(py, self.0.id.results())
    }
}

/// `expr == 0` or `expr >= 0`
#[pyclass(module = "smalti.ir", frozen, get_all)]
pub struct IntegerSetConstraint {
    /// The expression.
    expr: Py<PyAny>,
    /// Whether it must be zero.
    is_eq: bool,
}

fn contradiction() -> AffineConstraint {
    AffineConstraint { expr: Expr::Constant(1), is_equality: true }
}

#[pymethods]
impl IntegerSet {
    /// The points at which each expression is zero, where its flag is set, or else not negative.
    #[staticmethod]
    #[pyo3(signature = (num_dims, num_symbols, exprs, eq_flags, context=None))]
    fn get<'py>(
        py: Python<'py>,
        num_dims: usize,
        num_symbols: usize,
        exprs: Items<Bound<'py, AffineExpr>>,
        eq_flags: Items<bool>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        if exprs.is_empty() || exprs.len() != eq_flags.len() {
            return Err(value_error("a set needs at least one expression, and a flag for each"));
        }
        let context = context_or_current(py, context)?;
        let pairs = ids_within(context.get(), &exprs)?.into_iter().zip(eq_flags.0);
        let constraints = pairs.map(|(expr, is_equality)| AffineConstraint { expr, is_equality });
        let set = affine::IntegerSet::new(count(num_dims)?, count(num_symbols)?, constraints);
        set.ok_or_else(out_of_scope)?.wrap(&context)
    }

    /// The set with no point.
    #[staticmethod]
    #[pyo3(signature = (num_dims, num_symbols, context=None))]
    fn get_empty<'py>(py: Python<'py>, num_dims: usize, num_symbols: usize, context: MaybeContext<'py>) -> Object<'py> {
        let set = affine::IntegerSet::new(count(num_dims)?, count(num_symbols)?, [contradiction()]);
        set.ok_or_else(out_of_scope)?.wrap(&context_or_current(py, context)?)
    }

    /// Whether it is a set that `get_empty` gives.
    #[getter]
    fn is_canonical_empty(&self) -> bool {
        self.0.id.constraints() == [contradiction()]
    }

    /// The number of constraints that are equalities.
    #[getter]
    fn n_equalities(&self) -> usize {
        self.0.id.constraints().iter().filter(|constraint| constraint.is_equality).count()
    }

    /// The number of the other constraints.
    #[getter]
    fn n_inequalities(&self) -> usize {
        self.0.id.constraints().len() - self.n_equalities()
    }

    /// The constraints.
    #[getter]
    fn constraints(&self, py: Python<'_>) -> PyResult<Vec<IntegerSetConstraint>> {
        let wrap = |constraint: &AffineConstraint| {
            let expr = self.0.wrap(py, constraint.expr.clone())?.unbind();
            Ok(IntegerSetConstraint { expr, is_eq: constraint.is_equality })
        };
        self.0.id.constraints().iter().map(wrap).collect()
    }
}
