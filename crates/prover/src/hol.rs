//! Prints routines' pre- and postconditions, and the polynomials that proofs use, as definitions
//! for HOL Light. This module is trusted: nothing checks that a printed definition means the same
//! as the conditions that it was printed from.
//!
//! A definition refers to its inputs as `inp` and its outputs as `out`. These are lists of
//! integers, or functions from positions to integers if the routine works on arrays. Every number
//! is a HOL integer, except that positions are natural numbers.

use std::fmt::Display;

use dashu_int::IBig;
use dashu_int::ops::{Abs, RemEuclid};

use crate::logic::{Claim, Poly, Var};
use crate::verify::{Array, ArrayContract, Contract, Postcondition, Role, Type};

/// The HOL definition of `linear_form`, the dot product of the inputs with a list of coefficients.
/// Printing a long weighted sum as such a list keeps the postcondition of a routine on arrays
/// short.
pub const LINEAR_FORM: &str = "linear_form (inp:num->int) (coefficients:num list) =\n  \
    isum {n | n < LENGTH coefficients} (\\n. &(EL n coefficients) * inp n)";
const MAX_TERMS_WRITTEN_OUT: usize = 16;

/// Prints a HOL definition of `name` as a natural number.
pub fn number(name: &str, value: impl Display) -> String {
    format!("{name} = {value}")
}

/// Prints a HOL definition of `name` as a list of integers.
pub fn integers(name: &str, values: &[IBig]) -> String {
    format!("{name} : int list = {}", list(values.iter().map(integer), "; "))
}

/// Prints a HOL definition of `name` as a function from a list of `arity` integers to the list of
/// polynomials that `body` returns.
pub fn function(name: &str, arity: usize, body: impl Fn(&[Poly]) -> Vec<Poly>) -> String {
    let values = body(&variables(0..arity));
    let values = values.iter().map(|value| sum(value, &|at| format!("EL {at} inp")));
    format!("{name} (inp:int list) : int list =\n  {}", list(values, ";\n   "))
}

/// Prints a routine's specification as two HOL definitions: `NAME_accepts` is the precondition, and
/// `NAME_contract` says that the precondition implies the postcondition.
pub fn contract(name: &str, contract: &Contract) -> [String; 2] {
    let written = contract.arguments.iter().filter(|(role, _)| role.is_output());
    let output_types = Vec::from_iter(written.flat_map(|(_, fields)| fields));
    let input_types = Vec::from_iter(contract.inputs());
    let count = input_types.len();
    let (inputs, outputs) = (variables(0..count), variables(count..count + output_types.len()));
    let variable = |at: usize| match at.checked_sub(count) {
        Some(at) => format!("EL {at} out"),
        None => format!("EL {at} inp"),
    };
    let claims = |claims: Vec<Claim>| all(claims.iter().map(|one| claim(one, &variable)));
    let typed = |types: &[&Type], first: usize| {
        all(types
            .iter()
            .zip(first..)
            .map(|(kind, at)| within(&variable(at), &kind.range.low, &kind.range.high)))
    };
    let postcondition = |inputs: &[Poly]| {
        let [given, ensures] =
            [&contract.given, &contract.ensures].map(|clause| claims(clause(inputs, &outputs)));
        format!("({given} ==>\n  {ensures})")
    };

    let mut cases = Vec::new();
    match contract.enumerated {
        None => cases.push(postcondition(&inputs)),
        Some(at) => contract
            .for_each_case(|value| {
                let mut inputs = inputs.clone();
                inputs[at] = (&value).into();
                cases.push(format!(
                    "({} = {} ==>\n  {})",
                    variable(at),
                    integer(&value),
                    postcondition(&inputs)
                ));
                Ok(())
            })
            .expect("the input has a type"),
    }
    let accepts = all([typed(&input_types, 0), claims((contract.requires)(&inputs, &[]))]);
    definitions(name, "int list", &accepts, &all([typed(&output_types, count), all(cases)]))
}

/// Prints the pre- and postcondition of a routine on arrays as the HOL definitions `NAME_accepts`
/// and `NAME_contract`. Panics if the postcondition is given as a Boolean circuit, or as a function
/// of each element when the elements' range does not start at zero.
pub fn array_contract(contract: &ArrayContract) -> [String; 2] {
    let arrays = |is_wanted: fn(Role) -> bool| {
        Vec::from_iter(
            contract.arguments.iter().filter(|(role, _)| is_wanted(*role)).map(|(_, array)| array),
        )
    };
    let (read, written) = (arrays(Role::is_input), arrays(Role::is_output));
    let length = |arrays: &[&Array]| arrays.iter().map(|array| array.length).sum::<usize>();
    let typed = |arrays: &[&Array], name: &str| {
        all(arrays.iter().enumerate().map(|(index, array)| {
            let (start, [low, high]) =
                (length(&arrays[..index]), [array.range.start(), array.range.end()]);
            let range = within(&format!("{name} n"), &(*low).into(), &(*high).into());
            format!("(!n. {start} <= n /\\ n < {} ==> {range})", start + array.length)
        }))
    };
    let postcondition = match &contract.postcondition {
        Postcondition::Each(function) if *read[0].range.start() == 0 => {
            let table = read[0].range.clone().map(|argument| integer(&function(argument).into()));
            format!("out n = EL (num_of_int (inp n))\n  {}", list(table, "; "))
        }
        Postcondition::Congruent(modulus, polynomials) => {
            let (count, modulus) = (length(&read), IBig::from(*modulus));
            let rows = polynomials(&variables(0..count));
            let rows = rows.iter().map(|row| residue(row, count, &modulus));
            format!("(out n == EL n\n  {}) (mod {})", list(rows, ";\n   "), integer(&modulus))
        }
        _ => panic!("the postcondition of {} cannot be printed", contract.name),
    };
    let postcondition = format!("(!n. n < {} ==> {postcondition})", length(&written));
    definitions(
        contract.name,
        "num->int",
        &typed(&read, "inp"),
        &all([typed(&written, "out"), postcondition]),
    )
}

fn definitions(name: &str, kind: &str, accepts: &str, promises: &str) -> [String; 2] {
    [
        format!("{name}_accepts (inp:{kind}) <=>\n  {accepts}"),
        format!(
            "{name}_contract (inp:{kind}) (out:{kind}) <=> {name}_accepts inp ==>\n  {promises}"
        ),
    ]
}

/// Prints the polynomial `row` as a HOL term, with its coefficients reduced mod `modulus`. Its
/// variables are among the first `count` inputs.
fn residue(row: &Poly, count: usize, modulus: &IBig) -> String {
    let row = row.map(|_, coefficient| coefficient.rem_euclid(modulus).into());
    if row.terms().count() > MAX_TERMS_WRITTEN_OUT
        && row.terms().all(|(monomial, _)| monomial.len() == 1)
    {
        format!("linear_form inp {}", list((0..count).map(|at| row.coefficient(&[Var(at)])), ";"))
    } else {
        sum(&row, &|at| format!("inp {at}"))
    }
}

fn claim(claim: &Claim, variable: &dyn Fn(usize) -> String) -> String {
    match claim {
        Claim::NonNegative(poly) => format!("&0 <= {}", sum(poly, variable)),
        Claim::Multiple(poly, modulus) => {
            format!("{} divides ({})", integer(modulus), sum(poly, variable))
        }
    }
}

fn sum(poly: &Poly, variable: &dyn Fn(usize) -> String) -> String {
    let terms = Vec::from_iter(poly.terms().map(|(monomial, coefficient)| {
        let factor = (!coefficient.is_one() || monomial.is_empty()).then(|| integer(coefficient));
        Vec::from_iter(factor.into_iter().chain(monomial.iter().map(|var| variable(var.0))))
            .join(" * ")
    }));
    if terms.is_empty() { "&0".into() } else { terms.join(" + ") }
}

fn within(value: &str, low: &IBig, high: &IBig) -> String {
    format!("{} <= {value} /\\ {value} <= {}", integer(low), integer(high))
}

fn all(parts: impl IntoIterator<Item = String>) -> String {
    let parts = Vec::from_iter(parts);
    if parts.is_empty() { "T".into() } else { format!("({})", parts.join(" /\\\n   ")) }
}

fn list(items: impl Iterator<Item = impl Display>, separator: &str) -> String {
    format!("[{}]", Vec::from_iter(items.map(|item| item.to_string())).join(separator))
}

fn integer(value: &IBig) -> String {
    format!("{}&{}", if *value < IBig::ZERO { "-- " } else { "" }, value.abs())
}

fn variables(positions: std::ops::Range<usize>) -> Vec<Poly> {
    positions.map(|at| Var(at).into()).collect()
}
