//! Reports on a fleet, the list of endpoints that `keyshare probe --targets` probed, as terminal
//! text, a CSV file and an HTML page.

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

/// The name of the CSV file that has a row for each probed endpoint.
pub const ENDPOINTS_FILE: &str = "endpoints.csv";

/// Writes the results for a list of probed endpoints into `folder`, as `endpoints.csv` and
/// `report.html`.
pub fn save(endpoints: &[&Endpoint], is_interrupted: bool, folder: &ResultsFolder) -> Result<()> {
    folder.replace(ENDPOINTS_FILE, |file| Ok(spreadsheet::write(endpoints, file)?))?;
    let page = page::render(endpoints, is_interrupted);
    folder.replace(REPORT_FILE, |file| file.write_all(page.as_bytes()))
}

/// Returns how many of the endpoints have each status, such as hybrid or unreachable.
pub fn counts(endpoints: &[&Endpoint]) -> [(Status, usize); 4] {
    [Status::Hybrid, Status::NoHybrid, Status::Unknown, Status::Unreachable].map(|status| {
        (status, endpoints.iter().filter(|endpoint| endpoint.status == status).count())
    })
}

/// Groups the endpoints by the fix that they need, in the order in which the fixes should be made.
fn by_fix<'a>(endpoints: &[&'a Endpoint]) -> BTreeMap<Fix, Vec<&'a Endpoint>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    endpoints.iter().for_each(|&endpoint| groups.entry(endpoint.fix).or_default().push(endpoint));
    groups
}
