use crate::logic::pow2;
use crate::search::divstep_hull;

#[test]
fn too_few_steps_and_damaged_hulls_are_refused() {
    let (hull, bound) = (divstep_hull(), pow2(32));
    hull.check(&bound, 80).unwrap();
    let refusal = |damage: fn(&mut crate::logic::hull::Hull), steps| {
        let mut damaged = hull.clone();
        damage(&mut damaged);
        damaged.check(&bound, steps).unwrap_err().to_string()
    };
    assert!(refusal(|_| (), 70).contains("too few"));
    assert!(refusal(|hull| hull.shrink = [730, 1000], 80).contains("leaves the hull"));
    assert!(refusal(|hull| hull.shrink = [700, 1000], 80).contains("out of range"));
    assert!(refusal(|hull| hull.corners.swap(0, 2), 80).contains("not convex"));
    assert!(refusal(|hull| hull.unit *= 2, 80).contains("misses the start"));
}

/// Compares the proved bound with a brute-force count of divsteps. This tests the pen-and-paper
/// argument in `logic::hull`, which the certificate does not cover.
#[test]
fn bound_holds_for_every_small_input_and_is_nearly_tight() {
    let steps_to_zero = |mut f: i32, mut g: i32| {
        let (mut twice_delta, mut steps) = (1, 0);
        while g != 0 {
            (twice_delta, f, g) = match twice_delta > 0 && g & 1 == 1 {
                true => (2 - twice_delta, g, (g - f) / 2),
                false => (2 + twice_delta, f, (g + (g & 1) * f) / 2),
            };
            steps += 1;
        }
        steps
    };
    let hull = divstep_hull();
    for bound in [7, 60, 1023] {
        let worst = (1..=bound)
            .step_by(2)
            .flat_map(|f| (0..=f).map(move |g| steps_to_zero(f, g)))
            .max()
            .unwrap();
        let proved = (0..).find(|&steps| hull.check(&bound.into(), steps).is_ok()).unwrap();
        assert!((worst..=worst + 3).contains(&proved), "{bound}: {worst} and {proved}");
    }
}
