//! Tests each backend's field arithmetic against the big-integer model.

use num_bigint::{BigInt, BigUint};

use super::edges::{Edges, reduced_bound};
use super::model::{self, P, element, int, number};
use super::on_each_backend;
use crate::backend::Arithmetic;
use crate::field::{self, Inversion, Reduced, Signed, Wide};

/// Checks that `actual` is within the bound of its type, and equals `expected` mod p.
#[track_caller]
pub(super) fn assert_reduced(actual: &Reduced, expected: BigUint) {
    assert!(number(&actual.0) < reduced_bound());
    assert_eq!(element(actual), expected % &*P);
}

fn products_are_right(mul: impl Fn(&Wide, &Wide) -> Reduced) {
    let mut edges = Edges::seeded(1);
    for _ in 0..30_000 {
        let (a, b) = (edges.wide(), edges.wide());
        assert_reduced(&mul(&a, &b), number(&a.0) * number(&b.0));
    }
}

#[test]
fn multiplication_meets_its_contract() {
    on_each_backend!(|arithmetic| products_are_right(|a, b| arithmetic.mul(a, b)));
}

/// Shows that the inputs from `Edges` catch a deliberately broken multiplication, which drops its
/// last carry. Uniform inputs would expose that bug about once in 2^180 tries.
#[test]
#[should_panic(expected = "left == right")]
fn edge_inputs_expose_a_dropped_last_carry() {
    products_are_right(|a, b| {
        let (low, high) = crate::limbs::mul(&a.0, &b.0);
        let (mut sum, top) = crate::limbs::mul_word_add(&high, 38, &low);
        let excess = top << 1 | sum[3] >> 63;
        sum[3] &= u64::MAX >> 1;
        let [w0, w1, w2, _] = crate::limbs::add(&sum, &[19 * excess, 0, 0, 0]).0;
        Reduced::new([w0, w1, w2, sum[3]])
    });
}

#[test]
fn squaring_meets_its_contract() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(2);
        for _ in 0..30_000 {
            let a = edges.reduced();
            assert_reduced(&arithmetic.square(&a), number(&a.0).pow(2));
        }
    });
}

#[test]
fn sums_differences_and_canonical_values_match_the_model() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(3);
        for _ in 0..30_000 {
            let (a, b) = (edges.wide(), edges.reduced());
            assert_eq!(element(&arithmetic.sum(&a, &b)), (element(&a) + element(&b)) % &*P);
            assert_eq!(
                element(&arithmetic.difference(&a, &b)),
                model::sub(&element(&a), &element(&b))
            );
            assert_reduced(&b.negated(arithmetic).reduced(), &*P - element(&b));
            assert_eq!(number(arithmetic.canonical(&a).limbs()), element(&a));
        }
    });
}

#[test]
fn inverse_times_value_is_one_and_zero_stays_zero() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(4);
        let powers = (0..256).map(|n| Wide(model::limbs(&model::power_of_two(n))));
        for x in powers.chain((0..4_000).map(|_| edges.wide())) {
            let inverse = field::invert(arithmetic, &x);
            assert_reduced(&inverse, element(&x).modinv(&P).unwrap_or(int(0)));
        }
    });
}

#[test]
fn divsteps_follow_their_definition() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(5);
        let value = |signed: &Signed| {
            signed.0.iter().rev().fold(BigInt::ZERO, |high, &limb| (high << 60) + limb)
        };
        for zeta in (-70..70).cycle().take(5_000) {
            let [mut f, g] =
                [(); 2].map(|()| Signed::from(arithmetic.canonical(&edges.wide()).limbs()));
            f.0[0] |= 1;
            let mut state = Inversion { d: Signed([0; 5]), e: Signed([0; 5]), f, g, zeta };
            let (mut twice_delta, mut f, mut g) = (-2 * zeta - 1, value(&state.f), value(&state.g));
            for _ in 0..60 {
                (twice_delta, f, g) = match (twice_delta > 0, g.bit(0)) {
                    (true, true) => (2 - twice_delta, g.clone(), (g - f) / 2),
                    (false, true) => (2 + twice_delta, f.clone(), (g + f) / 2),
                    (_, false) => (2 + twice_delta, f, g / 2),
                };
            }

            arithmetic.divsteps(&mut state);
            assert_eq!(
                (-2 * state.zeta - 1, value(&state.f), value(&state.g)),
                (twice_delta, f, g)
            );
        }
    });
}

#[test]
fn square_root_is_found_exactly_when_there_is_one() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(6);
        for _ in 0..500 {
            let (u, v) = (edges.wide(), edges.wide());
            if element(&v) == int(0) {
                continue;
            }
            let ratio = model::div(&element(&u), &element(&v));
            match field::sqrt_ratios_vartime(arithmetic, &[[u, v]])[0] {
                Some(root) => assert_eq!(element(&root).pow(2) % &*P, ratio),
                None => assert_eq!(ratio.modpow(&(&*P / 2u8), &P), &*P - 1u8),
            }
        }
    });
}
