//! Policies as OCI artifacts.

use std::fs;

use berth_engine::Digest;

use crate::registry::Registry;
use crate::support::policies::{faulty, tiny};
use crate::support::{command, run};

#[test]
fn a_pushed_policy_has_the_standard_layout_and_decides() {
    let registry = Registry::start();
    let (module, source) = (fs::read(faulty()).unwrap(), registry.source("v1"));
    let pinned = registry.berth(&["policy", "push", &faulty(), &source]).exits(0).stdout;

    let manifest = registry.run("oras", &["manifest", "fetch", "--plain-http", &registry.name("v1")]).exits(0).json();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    registry.run("oras", &["pull", "--plain-http", pinned.trim()]).exits(0);
    assert_eq!(fs::read(registry.scratch.path("policy.wasm")).unwrap(), module);

    let examples = crate::support::root().join("examples/features");
    let features = |flags: &[&str]| registry.berth(&[&["features", examples.to_str().unwrap()], flags].concat());
    let by_digest = format!("oci://{}", pinned.trim());
    features(&["--policy", &by_digest, "--policy-settings", "{fault: trap}"]).exits(3).reports("the policy trapped");
    let pinned_to = |bytes| features(&["--policy", &source, "--policy-digest", &Digest::of(bytes).to_string()]);
    assert_eq!(pinned_to(&module).stdout, features(&[]).prints("scontrol update").stdout);
    pinned_to(b"other").exits(3).reports("is pinned");

    let mut anonymous = command();
    anonymous.args(["policy", "inspect", &source]).env("DOCKER_CONFIG", registry.scratch.path("nowhere"));
    run(&mut anonymous, "").exits(2).reports("cannot fetch the policy");
}

#[test]
fn what_oras_pushes_is_taken_only_if_it_is_one_small_module() {
    let registry = Registry::start();
    for (tag, contents, media_type, code, message) in [
        ("plain", tiny("oras"), "application/wasm", 0, ""),
        ("text", b"hello".into(), "text/plain", 2, "0 layers of type application/wasm"),
        ("huge", vec![0; 33 << 20], "application/wasm", 2, "larger than the limit of 32 MiB"),
    ] {
        registry.scratch.write(tag, contents);
        registry.run("oras", &["push", "--plain-http", &registry.name(tag), &format!("{tag}:{media_type}")]).exits(0);
        registry.berth(&["policy", "inspect", &registry.source(tag)]).exits(code).reports(message);
    }
    registry.berth(&["policy", "inspect", &registry.source("absent")]).exits(2).reports("cannot fetch the policy");
}

#[test]
fn https_needs_a_trusted_certificate() {
    let registry = Registry::with_tls();
    // Still loopback, but in a spelling that does not get plain HTTP.
    let source = registry.source("v1").replace("127.0.0.1", "127.1");
    let [stranger, _] = registry.scratch.loopback_certificate("stranger");
    let berth = |args: &[&str], trusted: &str| run(command().args(args).env("SSL_CERT_FILE", trusted), "");
    let trusted = registry.scratch.path("registry.pem");
    berth(&["policy", "push", &registry.scratch.write("v1.wasm", tiny("v1")), &source], &trusted).exits(0);
    berth(&["policy", "inspect", &source], &trusted).exits(0).prints(&Digest::of(&tiny("v1")).to_string());
    berth(&["policy", "inspect", &source], &stranger).exits(2).reports("invalid peer certificate");
}
