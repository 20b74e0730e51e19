//! The pre- and postconditions of the routines for scalar arithmetic mod L, which is the order of
//! Ed25519's base point.

use keyshare_prover::logic::{Claim, pow2};
use keyshare_prover::verify::Contract;

use super::types::{order, scalar, wide};

pub(crate) fn scalar_sum() -> Contract {
    Contract::of("scalar_sum")
        .writes([scalar()])
        .reads([scalar()])
        .reads([scalar()])
        .ensures(|[a, b], [out]| vec![Claim::congruent(out, a + b, order())])
}

pub(crate) fn scalar_mul() -> Contract {
    Contract::of("scalar_mul")
        .writes([scalar()])
        .reads([wide()])
        .reads([scalar()])
        .ensures(|[a, b], [out]| vec![Claim::congruent(out * pow2(256), a * b, order())])
}
