//! Tests that verification fails closed: a bug in its unproved arithmetic may refuse a good
//! signature, but must never accept a bad one.

use curve25519_dalek as dalek;
use num_bigint::BigUint;

use super::edges::Edges;
use super::model::{L, limbs, number};
use super::on_each_backend;
use crate::backend::Arithmetic;
use crate::field::Wide;
use crate::group::euclid::ratio_vartime;
use crate::group::half_size::Ratio;
use crate::group::vartime::equation_holds_by_ratio_vartime;
use crate::group::{Point, equation_holds_vartime};
use crate::limbs::to_bytes;
use crate::scalar::Scalar;

fn scalar(value: &BigUint) -> Scalar {
    Scalar::new(limbs(value))
}

fn decoded(arithmetic: impl Arithmetic, point: dalek::EdwardsPoint) -> Point {
    Point::decode_vartime(arithmetic, &point.compress().0).unwrap()
}

fn base_times(factor: u64) -> dalek::EdwardsPoint {
    dalek::EdwardsPoint::mul_base(&factor.into())
}

/// The inputs of an Ed25519 equation S B - k A = R with S = 100, and a fraction ±`numerator` /
/// `denominator` that is claimed, perhaps falsely, to equal k.
#[derive(Clone, Copy)]
struct Case<'a> {
    k: &'a BigUint,
    a: dalek::EdwardsPoint,
    r: dalek::EdwardsPoint,
    numerator: u64,
    denominator: u64,
    is_negative: bool,
}

impl Case<'_> {
    /// Returns whether verification accepts the equation in each of two runs. The first run
    /// computes its own fraction for k, and the second is given this case's `numerator` and
    /// `denominator`.
    fn verdicts(&self, arithmetic: impl Arithmetic) -> [bool; 2] {
        let ratio = Ratio {
            numerator: [self.numerator, 0, 0, 0],
            denominator: [self.denominator, 0, 0, 0],
            is_negative: self.is_negative,
        };
        let (s, k) = (scalar(&100u8.into()), scalar(self.k));
        let [a, r] = [self.a, self.r].map(|point| decoded(arithmetic, point));
        [
            equation_holds_vartime(arithmetic, &s, &k, &a, &r),
            equation_holds_by_ratio_vartime(arithmetic, &s, &k, &a, &r, &ratio),
        ]
    }
}

/// Verification writes k as a fraction ±n / d, and tests whether (d S) B ∓ n A - d R is the
/// identity. Each forgery here supplies an n and a d that pass this test although S B - k A is not
/// R. So the forgery is refused only because verification checks that ±n / d really is k.
#[test]
fn wrong_half_size_scalars_are_refused() {
    let [order_8, order_8_thrice, order_2] = [1, 3, 4].map(|i| dalek::constants::EIGHT_TORSION[i]);
    let (k, near_order) = (&BigUint::from(3u8), &*L - 3u8);
    let (a, r) = (base_times(2), base_times(94));
    let honest = Case { k, a, r, numerator: 9, denominator: 3, is_negative: false };
    let wrong_sign =
        Case { r: base_times(106), numerator: 3, denominator: 1, is_negative: true, ..honest };
    let wrong_mod_8 =
        Case { k: &near_order, a: a + order_8, r: wrong_sign.r + order_8_thrice, ..wrong_sign };
    let forgeries = [
        ("both are zero", Case { r: base_times(1), numerator: 0, denominator: 0, ..honest }),
        ("d is even", Case { r: r + order_2, numerator: 6, denominator: 2, ..honest }),
        ("wrong mod L", Case { r: base_times(78), numerator: 11, denominator: 1, ..honest }),
        ("wrong mod 8", wrong_mod_8),
        ("wrong sign", wrong_sign),
    ];
    on_each_backend!(|arithmetic| {
        assert_eq!(honest.verdicts(arithmetic), [true; 2]);
        for (flaw, forgery) in forgeries {
            assert_eq!(forgery.verdicts(arithmetic), [false; 2], "{flaw}");
        }
    });
}

#[test]
fn true_pair_passes_its_check_and_any_flipped_bit_fails_it() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(12);
        for _ in 0..20 {
            let k = Scalar::reduce(arithmetic, &to_bytes(&edges.limbs()));
            let ratio = ratio_vartime(&k);
            assert!(ratio.is_of_vartime(arithmetic, &k));
            for bit in 0..256 {
                let numerator = limbs(&(number(&ratio.numerator) ^ (BigUint::from(1u8) << bit)));
                assert!(!Ratio { numerator, ..ratio }.is_of_vartime(arithmetic, &k));
            }
        }
    });
}

/// Simulates a bug that zeroes verification's running sum. The test passes an all-zero value as the
/// key, since adding that value to any point makes all of the sum's coordinates zero.
#[test]
fn zeroed_sum_is_refused() {
    let (zero, one) = (Wide([0; 4]), Wide([1, 0, 0, 0]));
    let zeroed = Point { x_num: zero, x_den: zero, y_num: zero, y_den: zero };
    on_each_backend!(|arithmetic| {
        let [s, k] = [100u8, 3].map(|value| scalar(&value.into()));
        let r = decoded(arithmetic, base_times(1));
        assert!(!equation_holds_vartime(arithmetic, &s, &k, &zeroed, &r));

        let identity = Point::identity();
        assert!(identity.is_identity_vartime(arithmetic));
        for half_zeroed in [Point { x_den: zero, ..identity }, Point { x_den: one, ..zeroed }] {
            assert!(!half_zeroed.is_identity_vartime(arithmetic));
        }
    });
}
