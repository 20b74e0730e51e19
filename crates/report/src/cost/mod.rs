//! Presents the result of `keyshare cost` as terminal text and as an HTML page.

mod audience;
mod first_change;
mod flight_chart;
mod load;
mod method;
mod page;
mod phrases;
mod tables;
mod terminal;
mod verdict;

pub use first_change::{FirstChange, first_change};
pub use page::page;
pub use terminal::text;
pub use verdict::verdict;
