//! Whole operations, as the compiler left them in the binary.

mod multiples;
mod run;
pub(crate) mod secrets;
pub(crate) mod x25519;

const PUBLIC_KEY: &str = "keyshare_kernels::x25519::EphemeralSecret::public_key";
const AGREE: &str = "keyshare_kernels::x25519::EphemeralSecret::agree";
const RESPOND: &str = "keyshare_kernels::x25519::EphemeralSecret::respond";
const EXPAND: &str = "keyshare_kernels::ed25519::SigningKey::with_backend";
const SIGN: &str = "keyshare_kernels::ed25519::SigningKey::sign";
const DECLASSIFY: &str = "keyshare_kernels::declassify::declassify";
