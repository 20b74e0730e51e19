//! The pre- and postconditions of the routines for field arithmetic mod p = 2^255 - 19.

use keyshare_prover::verify::Contract;

use super::types::{self, mod_p, reduced, signed, wide};

pub(crate) fn sum() -> Contract {
    Contract::of("sum")
        .writes([wide()])
        .reads([wide()])
        .reads([reduced()])
        .ensures(|[a, b], [out]| vec![mod_p(out, a + b)])
}

pub(crate) fn difference() -> Contract {
    Contract::of("difference")
        .writes([wide()])
        .reads([wide()])
        .reads([reduced()])
        .ensures(|[a, b], [out]| vec![mod_p(out, a - b)])
}

pub(crate) fn mul() -> Contract {
    Contract::of("mul")
        .writes([reduced()])
        .reads([wide()])
        .reads([wide()])
        .ensures(|[a, b], [out]| vec![mod_p(out, a * b)])
}

pub(crate) fn square_in_place() -> Contract {
    Contract::of("square_in_place")
        .updates([reduced()])
        .ensures(|[a], [out]| vec![mod_p(out, a * a)])
}

pub(crate) fn canonical() -> Contract {
    Contract::of("canonical")
        .writes([types::canonical()])
        .reads([wide()])
        .ensures(|[a], [out]| vec![mod_p(out, a)])
}

pub(crate) fn reduce_signed() -> Contract {
    Contract::of("reduce_signed")
        .writes([reduced()])
        .reads([signed()])
        .ensures(|[a], [out]| vec![mod_p(out, a)])
}
