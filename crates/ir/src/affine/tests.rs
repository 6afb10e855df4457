use super::AffineExpr::{self, Constant, Dim, Symbol};
use super::{AffineMap, AffineOp};

const DIMS: [i64; 2] = [-7, 12];
const SYMBOLS: [i64; 1] = [5];

/// A random expression, and its value at the point above, worked out with no simplification.
fn random_expr(rng: &mut fastrand::Rng, depth: u32) -> (AffineExpr, Option<i64>) {
    if depth == 0 || rng.u8(..5) == 0 {
        let leaf = rng.choice([Dim(0), Dim(1), Symbol(0), Constant(rng.clone().i64(-4..9))]).unwrap();
        return (leaf.clone(), leaf.evaluate(&DIMS, &SYMBOLS));
    }
    let op = rng.choice([AffineOp::Add, AffineOp::Mul, AffineOp::Mod, AffineOp::FloorDiv, AffineOp::CeilDiv]).unwrap();
    let (lhs, left) = random_expr(rng, depth - 1);
    let (rhs, right) = random_expr(rng, if op == AffineOp::Add { depth - 1 } else { 0 });
    (AffineExpr::binary(op, lhs, rhs), left.zip(right).and_then(|(left, right)| op.apply(left, right)))
}

#[test]
fn simplifying_keeps_the_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        if let (expr, Some(value)) = random_expr(&mut rng, 4) {
            assert_eq!(expr.evaluate(&DIMS, &SYMBOLS), Some(value), "{expr}");
        }
    }
}

#[test]
fn constants_that_overflow_stay_apart() {
    assert_eq!((Dim(0) + i64::MAX + 1).to_string(), "d0 + 9223372036854775807 + 1");
    assert_eq!((Dim(0) * i64::MIN).floor_div(-1).to_string(), "(d0 * -9223372036854775808) floordiv -1");
}

#[test]
fn maps_know_their_shape() {
    let rotate = AffineMap::selecting(3, [1, 2, 0]).unwrap();
    assert!(rotate.is_permutation() && !rotate.is_identity() && !rotate.is_minor_identity());
    assert!(rotate.compose(&rotate.inverse_permutation().unwrap()).unwrap().is_identity());

    let last = AffineMap::minor_identity(3, 2);
    assert_eq!(last.to_string(), "(d0, d1, d2) -> (d1, d2)");
    assert!(last.is_minor_identity() && last.is_projected_permutation(false) && !last.is_permutation());

    let broadcast = AffineMap::new(2, 0, [Constant(0), Dim(1)]).unwrap();
    assert!(broadcast.is_projected_permutation(true) && !broadcast.is_projected_permutation(false));
    assert_eq!(AffineMap::new(1, 0, [Dim(0) + Symbol(0)]), None);
}

#[test]
fn a_map_reads_back_as_itself() {
    let cx = crate::Context::new();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut changed = 0;
    for _ in 0..20_000 {
        let (expr, value) = random_expr(&mut rng, 5);
        let map = AffineMap::new(2, 1, [expr.clone()]).unwrap();
        let stable = &map.results()[0];
        changed += usize::from(*stable != expr);
        assert!(value.is_none() || stable.evaluate(&DIMS, &SYMBOLS) == value, "{expr} is not {stable}");

        let read = cx.parse_attr(format!("affine_map<{map}>"));
        match stable.check() {
            Ok(()) => assert_eq!(read.unwrap().as_affine_map(&cx), Some(&map), "{map}"),
            Err(error) => assert!(error.message().contains("is not affine") && read.is_err(), "{error}"),
        }
    }
    assert!(changed > 100, "only {changed} expressions were not stable at once");
}
