use dashu_int::IBig;
use rand::{RngExt, SeedableRng};

use crate::controls::Random;
use crate::logic::Certificate::{Cases, Contradiction, Evident, Identity, Lemma};
use crate::logic::Fact::Assumption;
use crate::logic::{Claim, Poly, Range, Theory};
use crate::search::certify;

fn digits() -> (Theory, Poly, Poly) {
    let mut theory = Theory::default();
    let [x, y] = [(); 2].map(|()| theory.any(Range::new(0, 9)));
    (theory, x, y)
}

fn falsehood() -> Claim {
    Claim::at_most(1, 0)
}

#[test]
fn inequality_cannot_be_taken_negatively() {
    let (theory, x, y) = digits();
    let times = |factor: i32| Contradiction(vec![(Assumption(0), factor.into())]);
    assert!(theory.with(Claim::at_most(19, &x + &y)).accepts(&falsehood(), &times(1)));
    assert!(!theory.with(Claim::at_most(18, &x + &y)).accepts(&falsehood(), &times(1)));
    assert!(!theory.with(Claim::at_most(-1, x + y)).accepts(&falsehood(), &times(-1)));
}

#[test]
fn congruence_is_not_an_equation() {
    let (theory, x, y) = digits();
    let theory = theory.with(Claim::congruent(&x + &y, 20, 6.into()));
    let once = || vec![(Assumption(0), Poly::from(1))];
    let follows = |modulus: i32| {
        theory.accepts(&Claim::congruent(&x + &y, 20, modulus.into()), &Identity(1.into(), once()))
    };
    assert_eq!([3, 6, 12, 0].map(follows), [true, true, false, false]);
    assert!(!theory.accepts(&falsehood(), &Contradiction(once())));
}

#[test]
fn only_an_invertible_scale_cancels() {
    let (theory, x, _) = digits();
    let follows = |scale: i32, modulus: i32| {
        let theory = theory.with(Claim::congruent(&x * scale, 0, modulus.into()));
        theory.accepts(
            &Claim::congruent(&x, 0, modulus.into()),
            &Identity(scale.into(), vec![(Assumption(0), 1.into())]),
        )
    };
    assert_eq!([follows(2, 7), follows(2, 8), follows(0, 0)], [true, false, false]);
}

#[test]
fn both_cases_and_the_lemma_must_be_proved() {
    let (theory, x, _) = digits();
    let both = || Box::new([Evident, Evident]);
    assert!(!theory.accepts(&Claim::at_most(5, &x), &Cases(&x - 5, both())));
    assert!(!theory.accepts(&Claim::at_most(&x, 4), &Cases(&x - 5, both())));
    assert!(!theory.accepts(&falsehood(), &Lemma(falsehood(), both())));
}

#[test]
fn multiple_is_zero_only_if_smaller_than_its_modulus() {
    let (theory, x, _) = digits();
    let is_zero = |modulus: i32| {
        theory.with(Claim::congruent(&x, 0, modulus.into())).accepts(&Claim::equal(&x, 0), &Evident)
    };
    assert_eq!([10, 9].map(is_zero), [true, false]);
}

#[test]
fn small_linear_claims_are_proved_exactly_when_they_are_true() {
    let mut random = Random::seed_from_u64(1);
    let mut verdicts = [0; 2];
    for _ in 0..300 {
        let (mut theory, x, y) = digits();
        let rows: [[i32; 3]; 3] =
            [(); 3].map(|()| [5, 5, 25].map(|most| random.random_range(-most..=most)));
        let [first, second, goal] =
            rows.map(|[a, b, c]| Claim::NonNegative(&x * a + &y * b + IBig::from(c)));
        theory = theory.with(first).with(second);
        let holds = |[a, b, c]: [i32; 3], point: i32| a * (point / 10) + b * (point % 10) + c >= 0;
        let truth = (0..100)
            .all(|point| !holds(rows[0], point) || !holds(rows[1], point) || holds(rows[2], point));
        let proved =
            certify(&theory, &goal).is_some_and(|certificate| theory.accepts(&goal, &certificate));
        // The search does not look at assumptions that contradict each other but not the goal.
        let is_vacuous = (0..100).all(|point| !holds(rows[0], point) || !holds(rows[1], point));
        assert!(proved == truth || is_vacuous, "{rows:?}");
        verdicts[usize::from(proved)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 50));
}
