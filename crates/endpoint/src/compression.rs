//! The process-wide cache of compressed certificate chains (RFC 8879).

use std::sync::{Arc, LazyLock};

use rustls::compress::CompressionCache;

/// The number of compressed chains that the cache holds. A lab scenario has at most 100 TLS
/// configurations, each with a server's chain and a client's chain.
const CHAINS: usize = 200;

/// Returns the certificate compression cache that all clients and servers share. The lab uses the
/// same chains on many parallel connections, and Brotli takes tens of milliseconds for a large
/// chain.
pub(crate) fn cache() -> Arc<CompressionCache> {
    static CACHE: LazyLock<Arc<CompressionCache>> =
        LazyLock::new(|| CompressionCache::new(CHAINS).into());
    CACHE.clone()
}
