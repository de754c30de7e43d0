//! A daemon that follows a tag, and restarts while the registry is down.

use std::fs;
use std::path::Path;

use berth_engine::{Compiler, Digest};
use berth_rollout::State;

use crate::registry::Registry;
use crate::support::policies::{built, faulty, tiny};
use crate::support::rollout::{Host, SITE_FEATURES, features_of, spec};

#[test]
fn the_stored_copy_serves_while_the_registry_is_down() {
    let mut registry = Registry::open();
    let (source, state) = (registry.source("stable"), registry.scratch.path("state"));
    registry.berth(&["policy", "push", &faulty(), &source]).exits(0);
    let mut host = Host::start(&source, Some(&state)).unwrap();
    host.decide(features_of("n1")).unwrap();
    let v2 = registry.berth(&["policy", "push", &built("policies/site"), &source]).exits(0).stdout;
    assert_eq!(host.step().record.active.unwrap().source, format!("oci://{}", v2.trim()));

    registry.stop();
    let mut host = Host::start(&source, Some(&state)).unwrap();
    assert_eq!(host.decide(features_of("n1")).unwrap().answer.updates[0].active, SITE_FEATURES);
    assert_eq!(host.step().candidate.unwrap().state, State::SourceUnreachable);
    assert!(Host::start(&source, None).is_err());
}

#[test]
fn a_corrupt_cache_does_not_bring_back_the_built_in_policy() {
    let mut registry = Registry::open();
    let (source, state, cache) =
        (registry.source("v2"), registry.scratch.path("state"), registry.scratch.path("cache"));
    registry.berth(&["policy", "push", &registry.scratch.write("v2.wasm", tiny("v2")), &source]).exits(0);
    let start = || Host::with_flags(Compiler::new(Some(Path::new(&cache))).unwrap(), spec(&source, "{}"), Some(&state));
    let spoil = |folder: &str, extension: &str| {
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let spoilt =
            files.filter(|path| path.extension().unwrap() == extension).map(|path| fs::write(path, "junk").unwrap());
        assert_eq!(spoilt.count(), 1);
    };
    start().unwrap();

    registry.stop();
    spoil(&cache, "compiled");
    assert_eq!(start().unwrap().active(), Digest::of(&tiny("v2")).to_string());
    spoil(&state, "wasm");
    assert!(start().is_err());
}
