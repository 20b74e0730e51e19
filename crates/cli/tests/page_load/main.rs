//! Tests that the network lab can reproduce a browser's page load. Headless Chromium loads a site
//! of three origins over an emulated network and records a HAR file. The lab then repeats that
//! file's requests under the same network conditions.
//!
//! `page_load [LOADS [FILE]]` loads the site LOADS times, prints Chromium's and the lab's load
//! times, and saves the last HAR in FILE. `KEYSHARE_CHROMIUM` is the browser's path.

#[cfg(target_os = "linux")]
mod browser;
#[cfg(target_os = "linux")]
mod replay;
#[cfg(target_os = "linux")]
mod site;
#[cfg(target_os = "linux")]
#[path = "../support/mod.rs"]
mod support;

fn main() {
    #[cfg(target_os = "linux")]
    {
        let mut arguments = std::env::args().skip(1);
        let loads = arguments.next().map_or(1, |count| count.parse().expect("LOADS is a number"));
        let har = replay::load_in_chromium(loads);
        if let Some(file) = arguments.next() {
            std::fs::write(file, &har).unwrap();
        }
        replay::lab_replays_the_bytes_and_the_order_of_the_site(&har, loads);
    }
}
