//! The pre- and postconditions of the routine that runs 60 divsteps of the Bernstein-Yang
//! algorithm. Ten calls of it invert a field element x.

use keyshare_prover::logic::{Claim, Poly, Range};
use keyshare_prover::verify::{Contract, Type};

use super::types::{canonical, mod_p, p, signed};

pub(crate) const STEPS_IN_ROUND: usize = 60;
pub(crate) const ROUNDS: usize = 10;

pub(crate) fn zeta() -> Type {
    Type::word("a small zeta", Range::around_zero((STEPS_IN_ROUND * ROUNDS + 1).into()))
}

/// Returns the state `[d, e, f, g, zeta]` of the Bernstein-Yang inversion of `x`, before the first
/// divstep.
pub(crate) fn start(x: &Poly) -> [Poly; 5] {
    [0.into(), 1.into(), p().into(), x.clone(), (-1).into()]
}

/// Returns the pre- and postconditions of the routine that runs 60 divsteps of an inversion. They
/// say that it preserves the inversion's loop invariant.
///
/// The routine also takes (zeta, f, g) through exactly 60 divsteps. No polynomial can state that,
/// so `methods::divsteps` states it one divstep at a time.
pub(crate) fn divsteps() -> Contract {
    Contract::of("divsteps")
        .ghosts([canonical(), Type::word("a round", Range::below(ROUNDS.into()))])
        .updates([signed(), signed(), signed(), signed(), zeta()])
        .requires(|[x, rounds, d, e, f, g, zeta]| invariant(x, rounds, [d, e, f, g, zeta]))
        .ensures(|[x, rounds, _, _, _, _, _], state| invariant(x, &(rounds + 1), state))
}

fn invariant(x: &Poly, rounds: &Poly, [d, e, f, g, zeta]: [&Poly; 5]) -> Vec<Claim> {
    let bounds = [
        Claim::magnitude_at_most(f, p()),
        Claim::magnitude_at_most(g, p()),
        Claim::magnitude_at_most(d, (rounds + 1) * p()),
        Claim::magnitude_at_most(e, (rounds + 1) * p()),
        Claim::magnitude_at_most(zeta, rounds * STEPS_IN_ROUND as i32 + 1),
    ];
    [&[mod_p(f, d * x), mod_p(g, e * x), Claim::congruent(f, 1, 2.into())], bounds.as_flattened()]
        .concat()
}
