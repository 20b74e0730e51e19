//! Checks a bound on how many divsteps an inversion needs, from a convex polygon that divsteps
//! shrink. The idea is from Wuille's and Bernstein's analyses of the divstep that starts at delta =
//! 1/2.
//!
//! Take delta = 1/2 and g = 2^k times an odd number. Then k steps halve g, one swaps, and k more
//! each add f to g or not, and halve. After this *excursion* of 2 k + 1 steps delta is 1/2 again:
//!
//! ```text
//! f' = g / 2^k        g' = ((f' - f) / 2 + m f') / 2^k        for some m in 0..2^k
//! ```
//!
//! Suppose that every excursion maps a polygon H into s^(2 k + 1) H, and that (f, g) starts in
//! M H. An excursion that begins after n steps then has 2^k <= |g| <= s^n M h, where h is the
//! greatest |g| in H. If it is not over by step N, then n >= N - 2 k, and so
//! (2 s^2)^k <= s^N M h. That cannot be if 2 s^2 >= 1 and s^N M h < 1, so g is 0 by step N.
//! HOL Light checks the same bound from the same hull, in `kernels/proofs/mathematics/hull.ml`.

use dashu_int::IBig;
use dashu_int::ops::Abs;
use miette::{Result, ensure};

use super::pow2;

/// A point in the plane of the divstep's two integers, as `[f, g]`.
pub type Point = [IBig; 2];

/// A convex polygon in the (f, g) plane that divsteps shrink. It is the certificate for a bound on
/// the number of divsteps.
#[derive(Clone)]
pub struct Hull {
    /// The corners of the polygon, anticlockwise, with each coordinate multiplied by `unit`.
    pub corners: Vec<Point>,
    /// The common denominator of the coordinates of the polygon's corners.
    pub unit: u64,
    /// The factor by which each divstep shrinks the polygon, as a numerator and a denominator.
    pub shrink: [u32; 2],
}

impl Hull {
    /// Checks that `steps` divsteps take every 0 <= g <= f <= `bound` to g = 0.
    pub fn check(&self, bound: &IBig, steps: usize) -> Result<()> {
        let [s, over] = self.shrink.map(IBig::from);
        let unit = IBig::from(self.unit);
        ensure!(s < over && 2 * s.pow(2) >= over.pow(2), "the rate of shrinking is out of range");
        let height = self.corners.iter().map(|[_, g]| g.abs()).max().unwrap_or_default();
        ensure!(
            s.pow(steps) * bound * &height < over.pow(steps) * &unit,
            "{steps} divsteps are too few for this hull"
        );

        // A polygon is convex if the origin is strictly inside every edge and no corner is outside
        // an edge. The edges' inequalities then describe the polygon exactly.
        let edges = self.edges();
        let inside = |[f, g]: &Point, scale: &IBig| {
            edges.iter().all(|([a, b], limit)| a * f + b * g <= limit * scale)
        };
        ensure!(
            edges.len() >= 3
                && edges.iter().all(|(_, limit)| *limit > IBig::ZERO)
                && self.corners.iter().all(|corner| inside(corner, &IBig::ONE)),
            "the hull is not convex around the origin"
        );
        let start = [[unit.clone(), IBig::ZERO], [unit.clone(), unit]];
        ensure!(start.iter().all(|point| inside(point, &IBig::ONE)), "the hull misses the start");

        // |f| and |g| never exceed `bound`, which limits k. The image of a corner is linear in m,
        // so it is enough to check the least and the greatest m.
        for k in (0..).take_while(|&k| pow2(k) <= *bound) {
            let length = 2 * k + 1;
            let (stretch, scale) = (over.pow(length), s.pow(length) << length);
            for m in [IBig::ZERO, pow2(k) - 1] {
                let shrinks = self.corners.iter().all(|[f, g]| {
                    let image_times_2_to_length = [g << (k + 1), g * (2 * &m + 1) - (f << k)];
                    inside(&image_times_2_to_length.map(|value| value * &stretch), &scale)
                });
                ensure!(shrinks, "an excursion of {length} steps leaves the hull");
            }
        }
        Ok(())
    }

    /// Returns each edge of the polygon as `([a, b], limit)`, where `a f + b g <= limit` holds on
    /// the edge's inner side.
    fn edges(&self) -> Vec<(Point, IBig)> {
        let next = self.corners.iter().cycle().skip(1);
        let edge = |([f0, g0], [f1, g1]): (&Point, &Point)| ([g1 - g0, f0 - f1], f0 * g1 - f1 * g0);
        self.corners.iter().zip(next).map(edge).collect()
    }
}
