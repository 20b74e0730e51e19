//! Tests each backend's ladder step, point formulas and table lookup against a reference
//! implementation on big integers, and against curve25519-dalek.

use curve25519_dalek as dalek;

use super::edges::Edges;
use super::field::assert_reduced;
use super::model::{self, Affine, D, P, element, int, limbs, sub};
use super::on_each_backend;
use crate::backend::Arithmetic;
use crate::constants::BASE_ROWS;
use crate::field::Wide;
use crate::group::{self, AffineCached, LadderInput, LadderPoints, Point, ProjectiveCached};
use crate::limbs::to_bytes;
use crate::scalar::Scalar;

/// The ladder step's formulas are polynomial identities, so this test can use edge-case
/// coordinates, such as numbers near 0 or p, even though they are not on the curve.
#[test]
fn ladder_step_is_the_rfc_step_at_the_limb_bounds() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(8);
        for swap in [0, 1].repeat(5_000) {
            let [x2, z2, x3, z3, u] = std::array::from_fn(|_| edges.reduced());
            let mut points = LadderPoints { x2, z2, x3, z3 };
            arithmetic.ladder_step(&mut points, &LadderInput { u, swap });

            let ordered = if swap == 0 { [x2, z2, x3, z3] } else { [x3, z3, x2, z2] };
            let [x2, z2, x3, z3] = ordered.map(|value| element(&value));
            let (a, b, c, d) = (&x2 + &z2, sub(&x2, &z2), &x3 + &z3, sub(&x3, &z3));
            let (aa, bb, da, cb) = (&a * &a, &b * &b, d * a, c * b);
            let e = sub(&aa, &bb);
            assert_reduced(&points.x2, &aa * bb);
            assert_reduced(&points.z2, &e * (aa + &e * 121665u32));
            assert_reduced(&points.x3, (&da + &cb).pow(2));
            assert_reduced(&points.z3, element(&u) * sub(&da, &cb).pow(2));
        }
    });
}

fn curve_point(edges: &mut Edges) -> Affine {
    loop {
        if let Some(point) = Affine::with_even_x(element(&edges.wide())) {
            return if edges.word() & 1 == 0 { point } else { point.negated() };
        }
    }
}

/// Returns `point` with each coordinate written as a fraction. The denominators are random non-zero
/// values from `edges`, which favours values that provoke carry bugs.
fn scaled(point: &Affine, edges: &mut Edges) -> Point {
    let mut denominators = std::iter::repeat_with(|| edges.wide()).filter(|d| element(d) != int(0));
    let (x_den, y_den) = (denominators.next().unwrap(), denominators.next().unwrap());
    let times = |value, denominator| Wide(limbs(&(value * element(denominator) % &*P + &*P)));
    Point { x_num: times(&point.x, &x_den), x_den, y_num: times(&point.y, &y_den), y_den }
}

fn affine(point: &Point) -> Affine {
    Affine {
        x: model::div(&element(&point.x_num), &element(&point.x_den)),
        y: model::div(&element(&point.y_num), &element(&point.y_den)),
    }
}

#[test]
fn point_formulas_follow_the_group_law() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(9);
        for _ in 0..200 {
            let p = curve_point(&mut edges);
            let mut doubled = scaled(&p, &mut edges);
            arithmetic.double(&mut doubled);
            assert_eq!(affine(&doubled), p.add(&p));

            for q in [curve_point(&mut edges), p.clone(), p.negated(), Affine::identity()] {
                let [mut sum, mut affine_sum] = [(); 2].map(|()| scaled(&p, &mut edges));
                let [plus, minus, t2d] = q.cached();
                arithmetic
                    .add(&mut sum, &ProjectiveCached::new(arithmetic, &scaled(&q, &mut edges)));
                arithmetic.add_affine(&mut affine_sum, &AffineCached::new(plus, minus, t2d));
                assert_eq!([affine(&sum), affine(&affine_sum)], [p.add(&q), p.add(&q)]);
            }
        }
    });
}

#[test]
fn lookup_finds_every_signed_multiple_in_every_row() {
    on_each_backend!(|arithmetic| {
        for row in &BASE_ROWS {
            for digit in -16..=16_i64 {
                let stored = match digit.unsigned_abs() as usize {
                    0 => Affine::identity(),
                    multiple => unscaled(&row.0[multiple - 1]),
                };
                let expected = if digit < 0 { stored.negated() } else { stored };
                let found = arithmetic.lookup(row, digit);
                assert_eq!(unscaled(&found), expected);
                assert_reduced(&found.t2d, &*D * expected.x * expected.y);
            }
        }
    });
}

/// Recovers the affine coordinates of a cached table entry.
fn unscaled(cached: &AffineCached) -> Affine {
    let (plus, minus) = (element(&cached.y_plus_x), element(&cached.y_minus_x));
    Affine { x: sub(&plus, &minus), y: (plus + minus) % &*P }
}

#[test]
fn decoding_accepts_exactly_the_canonical_encodings() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(10);
        for _ in 0..1_500 {
            let bytes = to_bytes(&edges.limbs());
            let y = num_bigint::BigUint::from_bytes_le(&bytes) % model::power_of_two(255);
            let negative = bytes[31] >> 7 == 1;
            let expected = Affine::with_even_x(y)
                .filter(|point| point.y < *P && !(negative && point.x == int(0)))
                .map(|point| if negative { point.negated() } else { point });

            let decoded = Point::decode_vartime(arithmetic, &bytes);
            assert_eq!(decoded.as_ref().map(affine), expected);
            assert!(decoded.is_none_or(|point| point.encode(arithmetic) == bytes));
        }
    });
}

/// The scalars of real signatures are hash outputs, and so are never edge cases. This test
/// therefore passes edge-case scalars, such as those near 0 or L, straight to the scalar
/// multiplications.
#[test]
fn scalar_multiplications_match_dalek_on_edge_scalars() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(11);
        for torsion in dalek::constants::EIGHT_TORSION.iter().cycle().take(400) {
            let bytes = [(); 3].map(|()| to_bytes(&edges.limbs()));
            let [s, k, a] = bytes.map(dalek::Scalar::from_bytes_mod_order);
            let [our_s, our_k, _] = bytes.map(|bytes| Scalar::reduce(arithmetic, &bytes));
            let s_base = dalek::EdwardsPoint::mul_base(&s);
            let point = dalek::EdwardsPoint::mul_base(&a) + torsion;
            let our_point = Point::decode_vartime(arithmetic, &point.compress().0).unwrap();

            let fixed = group::mul_base(arithmetic, &our_s);

            assert_eq!(fixed.encode(arithmetic), s_base.compress().0);
            for error in dalek::constants::EIGHT_TORSION
                .into_iter()
                .chain([dalek::constants::ED25519_BASEPOINT_POINT])
            {
                let r =
                    Point::decode_vartime(arithmetic, &(s_base - k * point + error).compress().0)
                        .unwrap();
                let holds =
                    group::equation_holds_vartime(arithmetic, &our_s, &our_k, &our_point, &r);
                assert_eq!(holds, error == dalek::EdwardsPoint::default());
            }
            assert_eq!(our_point.has_small_order_vartime(arithmetic), point.is_small_order());
        }
    });
}
