//! What every Berth host needs: reading input, asking the policy and checking its answer.

pub mod allocation;
pub mod features;
pub mod files;
pub mod hostlist;
pub mod input;
pub mod placement;
pub mod policy;
pub mod report;
pub mod service;
pub mod topology;
pub mod yaml;

/// Chooses the cryptography behind TLS. Call it before making any HTTP client; calling it again does nothing.
#[expect(deprecated, reason = "`ring` lacks post-quantum key exchange, but kube uses it and it builds without CMake")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
