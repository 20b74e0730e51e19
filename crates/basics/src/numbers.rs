//! Formats and converts numbers for display.

use std::time::Duration;

/// Formats a number with commas between thousands, so that 1234567 becomes `1,234,567`.
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// Converts a duration to milliseconds, truncated to a whole microsecond so that it prints with at
/// most three decimals.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}
