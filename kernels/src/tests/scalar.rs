//! Tests arithmetic mod L against a big-integer model, and likewise the code that writes a scalar
//! as a ratio of two integers of about 128 bits.

use num_bigint::BigUint;

use super::edges::Edges;
use super::model::{L, number};
use super::on_each_backend;
use crate::limbs::to_bytes;
use crate::scalar::Scalar;

fn value(scalar: &Scalar) -> BigUint {
    BigUint::from_bytes_le(&scalar.to_bytes())
}

#[test]
fn arithmetic_mod_l_matches_the_model() {
    on_each_backend!(|arithmetic| {
        let mut edges = Edges::seeded(7);
        for _ in 0..20_000 {
            let inputs = [edges.limbs(), edges.limbs(), edges.limbs()];
            let [a, b, c] = inputs.map(|limbs| number(&limbs));
            let bytes = inputs.map(|limbs| to_bytes(&limbs));
            let [x, y, z] = bytes.map(|bytes| Scalar::reduce(arithmetic, &bytes));
            let wide =
                Scalar::reduce_wide(arithmetic, bytes[..2].as_flattened().try_into().unwrap());

            assert_eq!(value(&x), &a % &*L);
            assert_eq!(value(&wide), (&a + (&b << 256)) % &*L);
            assert_eq!(value(&x.mul_add(arithmetic, &y, &z)), (&a * b + c) % &*L);
            assert_eq!(Scalar::from_canonical_vartime(&bytes[0]).is_some(), a < *L);
        }
    });
}

#[test]
fn half_size_ratio_is_odd_and_holds_mod_8_l() {
    let (mut edges, modulus) = (Edges::seeded(12), &*L * 8u8);
    // A challenge near a simple fraction of 8 L gives Euclid's algorithm one huge quotient.
    let fractions = (9..200u8).map(|divisor| &modulus / divisor);
    for k in fractions.chain((0..20_000).map(|_| number(&edges.limbs()) % &*L)) {
        let ratio = crate::group::euclid::ratio_vartime(&Scalar::new(super::model::limbs(&k)));
        let numerator = number(&ratio.numerator);
        let denominator = number(&ratio.denominator);
        assert!(denominator.bit(0) && denominator.bits() <= 128 && numerator < *L);
        let expected = if ratio.is_negative { &modulus - numerator } else { numerator };
        assert_eq!(k * denominator % &modulus, expected % &modulus);
    }
}
