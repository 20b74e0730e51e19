//! Interop tests against other TLS stacks, with one module for each stack. `cargo xtask test` puts
//! the paths of their programs in `KEYSHARE_*` variables. `docs/interop.md` summarizes the results.

#[path = "../support/mod.rs"]
mod support;

mod aws_lc;
#[cfg(target_os = "linux")]
mod chromium;
mod curl;
mod go;
mod http3;
#[cfg(target_os = "linux")]
mod nginx;
mod openssl;
mod ours;
mod probe;
mod process;
#[cfg(target_os = "linux")]
mod recipes;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod servers;
mod table;
