//! Tests of the crate's private layers, mostly against a big-integer model. The public API is
//! tested from outside, in the crate's `tests` folder.

mod constants;
mod edges;
mod field;
mod group;
mod model;
mod sampling;
mod scalar;
mod verification;

/// Runs `$body` on every backend that this CPU has.
macro_rules! on_each_backend {
    (|$arithmetic:ident| $body:expr) => {
        for backend in crate::Backend::available() {
            println!("backend {backend:?}");
            crate::backend::dispatch!(backend, |$arithmetic| $body)
        }
    };
}
use on_each_backend;
