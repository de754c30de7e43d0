//! Hands arbitrary bytes to the readers of what surrounds a policy: its source, key, signature, journal and state.

#![no_main]
#![allow(clippy::unwrap_used, reason = "a fuzz target fails by panicking")]

use std::fs;
use std::sync::LazyLock;

use berth_decider::journal;
use berth_engine::Compiler;
use berth_rollout::{Loader, PolicySource, PublicKey, Store, Trust, Untrusted};
use tempfile::TempDir;

struct Fixture {
    folder: TempDir,
    loader: Loader,
    /// Its key has signed nothing.
    trust: Trust,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("policy.wasm"), "unsigned").unwrap();
    let key = include_str!("../seeds/policy_files/key.pub").parse().unwrap();
    Fixture {
        folder,
        loader: Loader::new(Compiler::new(None).unwrap(), &[], || Box::new(())),
        trust: Trust { digest: None, keys: vec![key] },
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        let _ = text.parse::<PublicKey>();
        if let Ok(source @ PolicySource::Registry(_)) = text.parse() {
            assert_eq!(source.to_string().parse(), Ok(source));
        }
    }

    let Fixture { folder, loader, trust } = &*FIXTURE;
    let folder = folder.path();
    for name in ["policy.wasm.sig", "decisions.journal", "policy.json", "orders.json"] {
        fs::write(folder.join(name), bytes).unwrap();
    }
    let loaded = loader.module(&PolicySource::File(folder.join("policy.wasm")), trust, None);
    assert!(loaded.is_err_and(|error| error.is::<Untrusted>()));
    let _ = journal::read(folder, |_| Ok(()));
    let store = Store::new(folder, true);
    let _ = (store.status(), store.approvals());
});
