//! Finds the certificate that bounds the number of divsteps in a Bernstein-Yang modular inversion.
//! The certificate is a convex polygon of (f, g) values that divsteps map into a smaller copy of
//! itself. The search enlarges a polygon, in floating point, until it has that property.

use crate::logic::hull::Hull;

/// The factor by which each divstep is claimed to shrink the polygon, in thousandths. The search
/// aims for a smaller factor, to allow for rounding.
const SHRINK: u32 = 743;
const STRICTER: f64 = 0.7425;
const UNIT: u64 = 1 << 32;

type Point = [f64; 2];

/// Computes a convex polygon of (f, g) values that divsteps map into a smaller copy of itself, when
/// they start from delta = 1/2.
pub fn divstep_hull() -> Hull {
    let mut corners =
        convex_hull(vec![[1.001, 0.0], [1.001, 1.001], [-1.001, 0.0], [-1.001, -1.001]]);
    for _ in 0..60 {
        let images = corners.iter().flat_map(|&corner| excursions(corner));
        // Rounding keeps corners that differ only by noise from piling up.
        let rounded = images.map(|point| point.map(|value| (value * 1e5).round() / 1e5));
        corners = convex_hull(corners.iter().copied().chain(rounded).collect());
    }
    let scaled = |point: Point| point.map(|value| ((value * UNIT as f64).round() as i64).into());
    Hull { corners: corners.into_iter().map(scaled).collect(), unit: UNIT, shrink: [SHRINK, 1000] }
}

/// Returns the points to which 2k + 1 divsteps can take `[f, g]` while delta goes from 1/2 back to
/// 1/2, for each k up to 11. Only the two extreme points for each k are returned, each divided by
/// the shrink factor that the search aims for over those steps. Longer sequences of divsteps shrink
/// much faster, and are left out.
fn excursions([f, g]: Point) -> impl Iterator<Item = Point> {
    (0..12).flat_map(move |k| {
        let (power, shrink) = (2f64.powi(k), STRICTER.powi(2 * k + 1));
        let next_f = g / power;
        [0.0, power - 1.0]
            .map(|m| [next_f / shrink, ((next_f - f) / 2.0 + m * next_f) / power / shrink])
    })
}

/// Computes a convex hull by Andrew's monotone chain, leaving out corners that are nearly straight.
fn convex_hull(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    let chain = |points: &mut dyn Iterator<Item = &Point>| {
        let mut chain: Vec<Point> = Vec::new();
        for c in points {
            while let [.., a, b] = chain[..]
                && (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]) < 1e-8
            {
                chain.pop();
            }
            chain.push(*c);
        }
        chain.pop();
        chain
    };
    [chain(&mut points.iter()), chain(&mut points.iter().rev())].concat()
}
