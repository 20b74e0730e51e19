//! Lists the definitions that are printed to `mathematics/statements.hol`. Each is printed from the
//! same function or constant that the proofs of the machine code use.

use dashu_int::IBig;
use keyshare_prover::hol::{self, function, integers, number};
use keyshare_prover::logic::Poly;
use keyshare_prover::search::divstep_hull;

use crate::contracts::lanes::Lanes;
use crate::contracts::types::order;
use crate::contracts::{curve, field, inversion, lattice};
use crate::methods::divsteps::divstep;
use crate::operations::{ed25519, ladder, table, x25519};

const HEADING: &str =
    "// `cargo xtask mathematics` prints this file from the contracts. Do not edit it.";

/// Returns the whole text of `statements.hol`, with an empty line after each definition.
pub(crate) fn all() -> String {
    let parts = [vec![HEADING.into()], x25519(), edwards(), inversion(), ml_kem()];
    parts.concat().into_iter().map(|definition| definition + "\n\n").collect()
}

fn x25519() -> Vec<String> {
    let body = |name, swap: i32| {
        function(name, 5, |v| {
            curve::ladder_body([&v[0], &v[1], &v[2], &v[3]], &v[4], &swap.into()).into()
        })
    };
    let mut all = vec![
        number("ladder_steps", ladder::STEPS),
        function("ladder_start", 1, |v| ladder::start(&v[0]).into()),
        function("ladder_swap", 2, |v| vec![ladder::swap(&v[0], &v[1])]),
        body("ladder_body_kept", 0),
        body("ladder_body_swapped", 1),
        function("montgomery_fraction", 1, |v| x25519::montgomery_fraction(&v[0]).into()),
    ];
    for contract in [curve::ladder_step(), field::mul(), field::canonical()] {
        all.extend(hol::contract(contract.name, &contract));
    }
    all
}

fn edwards() -> Vec<String> {
    let mut all = vec![
        number("table_rows", table::ROWS),
        number("table_window", table::WINDOW),
        number("scalar_order", order()),
        integers("base_point", &table::base_point()),
        function("addition_law", 4, |v| curve::addition_law([&v[0], &v[1]], [&v[2], &v[3]]).into()),
        function("signature_response", 3, |v| vec![ed25519::response(&v[0], &v[1], &v[2])]),
    ];
    for contract in [curve::double(), curve::add(), curve::add_affine(), curve::add_beside_lookup()]
    {
        all.extend(hol::contract(contract.name, &contract));
    }
    for (kind, lanes) in [("avx2", Lanes::OF_AVX2), ("ifma", Lanes::OF_IFMA)] {
        all.push(function(&format!("{kind}_lanes"), lanes.words(), |words| {
            lanes.elements(words).into()
        }));
        for contract in [lanes.double(), lanes.add()] {
            all.extend(hol::contract(&format!("{kind}_{}", contract.name), &contract));
        }
    }
    all
}

fn inversion() -> Vec<String> {
    let step = |name, delta_is_positive, g_is_odd| {
        function(name, 3, |v: &[Poly]| {
            let (zeta, [f, g]) = divstep(&v[0], [&v[1], &v[2]], delta_is_positive, g_is_odd);
            vec![zeta, f, g]
        })
    };
    let hull = divstep_hull();
    let mut all = vec![
        number("divsteps_rounds", inversion::ROUNDS),
        number("divsteps_in_round", inversion::STEPS_IN_ROUND),
        function("divsteps_start", 1, |v| inversion::start(&v[0]).into()),
        step("divstep_positive_odd", true, true),
        step("divstep_positive_even", true, false),
        step("divstep_negative_odd", false, true),
        step("divstep_negative_even", false, false),
        integers("hull_corners", hull.corners.as_flattened()),
        number("hull_unit", hull.unit),
        integers("hull_shrink", &hull.shrink.map(IBig::from)),
    ];
    all.extend(hol::contract("divsteps", &inversion::divsteps()));
    all
}

fn ml_kem() -> Vec<String> {
    let is_wanted = |name: &str| {
        name.contains("compress") || ["ntt", "inverse_ntt", "prepare", "dot"].contains(&name)
    };
    let contracts = lattice::all().into_iter().filter(|contract| is_wanted(contract.name));
    let definitions = contracts.flat_map(|contract| hol::array_contract(&contract));
    [hol::LINEAR_FORM.into()].into_iter().chain(definitions).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn printed_statements_are_those_of_the_contracts() {
        let is_current = super::all() == include_str!("../mathematics/statements.hol");
        assert!(is_current, "a contract has changed, so run `cargo xtask mathematics`");
    }
}
