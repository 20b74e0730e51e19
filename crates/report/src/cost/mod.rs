//! The answer of `keyshare cost`, for a terminal and as a page.

mod audience;
mod first_change;
mod load;
mod method;
mod page;
mod phrases;
mod picture;
mod tables;
mod terminal;
mod verdict;

pub use first_change::{FirstChange, first_change};
pub use page::page;
pub use terminal::text;
pub use verdict::verdict;
