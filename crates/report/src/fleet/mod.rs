//! The results of `keyshare probe --targets`, for a terminal, as a CSV file and as a page.

mod chains;
mod page;
mod phrases;
mod row;
mod spreadsheet;
mod terminal;

use std::collections::BTreeMap;

use keyshare_endpoint::{Fix, Status};
use keyshare_lab::{REPORT_FILE, ResultsFolder};
use miette::Result;

pub use phrases::{overflows, recipe_heading};
pub use row::{Chain, Endpoint};
pub use terminal::text;

/// The file that has a row for each endpoint.
pub const ENDPOINTS_FILE: &str = "endpoints.csv";

/// Writes `endpoints.csv` and `report.html`.
pub fn save(endpoints: &[&Endpoint], is_interrupted: bool, folder: &ResultsFolder) -> Result<()> {
    folder.replace(ENDPOINTS_FILE, |file| Ok(spreadsheet::write(endpoints, file)?))?;
    let page = page::render(endpoints, is_interrupted);
    folder.replace(REPORT_FILE, |file| file.write_all(page.as_bytes()))
}

/// How many endpoints have each status.
pub fn counts(endpoints: &[&Endpoint]) -> [(Status, usize); 4] {
    [Status::Hybrid, Status::NoHybrid, Status::Unknown, Status::Unreachable].map(|status| {
        (status, endpoints.iter().filter(|endpoint| endpoint.status == status).count())
    })
}

/// The endpoints that need each fix, in the order of a plan.
fn by_fix<'a>(endpoints: &[&'a Endpoint]) -> BTreeMap<Fix, Vec<&'a Endpoint>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    endpoints.iter().for_each(|&endpoint| groups.entry(endpoint.fix).or_default().push(endpoint));
    groups
}
