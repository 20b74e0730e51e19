//! Writes a benchmark run's tables and chart into the manual, so that no figure is copied by hand.

use std::fs;
use std::path::Path;

use keyshare_speed::Fallible;

const END: &str = "<!-- end -->";

/// Updates `docs/performance.md` and `docs/hybrid.svg`. Each of `parts` is a name and some
/// Markdown, which replaces the text between `<!-- peers: NAME -->` and the next `<!-- end -->`.
pub(crate) fn write(parts: &[(&str, String)], chart: &str) -> Fallible<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let path = docs.join("performance.md");
    let mut page = fs::read_to_string(&path)?;
    for (name, text) in parts {
        let start = format!("<!-- peers: {name} -->");
        let missing = || format!("docs/performance.md needs a line {start} and then a line {END}");
        let (before, rest) = page.split_once(&start).ok_or_else(missing)?;
        let (_, after) = rest.split_once(END).ok_or_else(missing)?;
        page = format!("{before}{start}\n\n{text}\n\n{END}{after}");
    }
    fs::write(path, page)?;
    Ok(fs::write(docs.join("hybrid.svg"), chart)?)
}
