use dashu_int::IBig;
use rand::{RngExt, SeedableRng};

use crate::controls::{Assignment, Random, edge_word};
use crate::machine::{Algebra, Bitwise, Taint, Words};

/// Applies a random sequence of arithmetic and bitwise operations to `values` and to earlier
/// results, and returns all the values. The same seed gives the same operations for every
/// representation of words `W`.
fn chain<W: Words>(words: &mut W, mut values: Vec<W::Word>, seed: u64) -> Vec<W::Word> {
    let mut random = Random::seed_from_u64(seed);
    for _ in 0..12 {
        let [a, b, c] =
            [(); 3].map(|()| values[values.len() - 1 - random.random_range(0..4)].clone());
        let (at, bit) = ([1, 4, 8, 20, 32, 60, 63][random.random_range(0..7)], words.low(&c, 1));
        let operation = [Bitwise::And, Bitwise::Or, Bitwise::Xor][random.random_range(0..3)];
        match random.random_range(0..11) {
            0 => values.extend(words.add(&a, &b, &bit, 64)),
            1 => values.extend(words.sub(&a, &b, &bit, 64)),
            2 => values.extend(words.mul(&a, &b, 64)),
            3 => values.extend(words.signed_mul(&a, &b, 64)),
            4 => values.extend(words.split(&a, at)),
            5 => values.push(words.signed_shift(&a, 64, at, 64)),
            6 => values.push(words.funnel(&a, &b, at, 64)),
            7 => values.push(words.bitwise(operation, &a, &b)),
            8 => {
                let mixed = words.bitwise(Bitwise::Xor, &a, &b);
                values.push(words.bitwise(operation, &mixed, &a));
            }
            9 => values.push(words.is_zero(&a)),
            _ => values.push(words.select(&bit, &a, &b)),
        }
    }
    values
}

/// Checks that random sequences of arithmetic and bitwise operations give the same results on
/// polynomials as on numbers. The test that compares the instruction model with a real CPU runs one
/// instruction at a time, so it never triggers a simplification that uses earlier results.
#[test]
fn polynomials_evaluate_to_what_numbers_give() {
    let mut random = Random::seed_from_u64(1);
    for seed in 0..1500 {
        let numbers = [(); 4].map(|()| edge_word(&mut random));
        let mut plain = Taint::default();
        let constants = numbers.map(|number| plain.constant(number));
        let expected = chain(&mut plain, constants.into(), seed);

        let (mut algebra, mut assignment) = (Algebra::default(), Assignment::default());
        let mut inputs: Vec<_> = numbers[..3]
            .iter()
            .map(|&number| assignment.symbolic_word(&mut algebra, number, &mut random))
            .collect();
        inputs.push(algebra.constant(numbers[3]));
        let polys = chain(&mut algebra, inputs, seed);
        assignment.complete(&algebra.theory).unwrap();
        for (poly, expected) in polys.iter().zip(expected) {
            assert_eq!(assignment.value(poly), IBig::from(expected.value), "seed {seed}");
        }
    }
}
