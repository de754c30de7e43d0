//! What cosign signs with a key is verified, and nothing else is compiled.

use std::fs;

use berth_engine::Digest;
use berth_rollout::{Spec, State};

use crate::registry::Registry;
use crate::support::policies::{built, faulty, tiny};
use crate::support::rollout::{Host, SITE_FEATURES, STANDARD, features_of, spec};

const BAD: &str = "no signature of the policy fits a public key";

#[test]
fn only_a_file_signed_with_the_key_loads() {
    let registry = Registry::start();
    let (scratch, module) = (&registry.scratch, fs::read(faulty()).unwrap());
    registry.make_key("ours");
    registry.make_key("theirs");
    let inspect = |file| registry.berth(&["policy", "inspect", file, "--policy-key", "ours.pub"]);
    for (file, key, flags) in [
        ("bundle.wasm", "ours.key", &["--bundle", "bundle.wasm.sigstore.json"][..]),
        ("old.wasm", "ours.key", &["--new-bundle-format=false", "--bundle", "old.wasm.bundle"]),
        ("bare.wasm", "ours.key", &["--new-bundle-format=false", "--output-signature", "bare.wasm.sig"]),
        ("foreign.wasm", "theirs.key", &["--bundle", "foreign.wasm.sigstore.json"]),
    ] {
        scratch.write(file, &module);
        registry.cosign("sign-blob", key, &[flags, &[file]].concat());
    }
    for file in ["bundle.wasm", "old.wasm", "bare.wasm"] {
        inspect(file).exits(0).prints("signature   verified");
    }
    inspect("foreign.wasm").exits(3).reports(BAD);
    registry
        .berth(&["policy", "inspect", "foreign.wasm", "--policy-key", "ours.pub", "--policy-key", "theirs.pub"])
        .exits(0);
    scratch.write("unsigned.wasm", &module);
    inspect("unsigned.wasm").exits(3).reports("has no signature");

    // The flipped byte also breaks the module, so the message shows which check came first.
    scratch.write("bundle.wasm", [&[module[0] ^ 1], &module[1..]].concat());
    inspect("bundle.wasm").exits(3).reports(BAD);
    registry.berth(&["policy", "inspect", "--policy-key", "ours.key"]).exits(2).reports("not a public key");
}

#[test]
fn keys_may_be_p384_or_rsa() {
    let registry = Registry::start();
    for (name, algorithm, size) in [("p384", "EC", "ec_paramgen_curve:P-384"), ("rsa", "RSA", "rsa_keygen_bits:2048")] {
        registry.run("openssl", &["genpkey", "-algorithm", algorithm, "-pkeyopt", size, "-out", name]).exits(0);
        registry.run("cosign", &["import-key-pair", "--key", name, "--output-key-prefix", name]).exits(0);
        let file = registry.scratch.write(&format!("{name}.wasm"), tiny(name));
        registry.cosign("sign-blob", &format!("{name}.key"), &["--bundle", &format!("{file}.sigstore.json"), &file]);
        let inspect = || registry.berth(&["policy", "inspect", &file, "--policy-key", &format!("{name}.pub")]);
        inspect().exits(0).prints("signature   verified");
        fs::write(&file, tiny("changed")).unwrap();
        inspect().exits(3).reports(BAD);
    }
}

#[test]
fn only_an_artifact_signed_with_the_key_loads() {
    let registry = Registry::start();
    registry.make_key("ours");
    registry.make_key("theirs");
    let push = |tag: &str| {
        let file = registry.scratch.write("module.wasm", tiny(tag));
        registry.berth(&["policy", "push", &file, &registry.source(tag)]).exits(0).stdout.trim().to_owned()
    };
    let pull = |tag| registry.berth(&["policy", "pull", &registry.source(tag), "-o", tag, "--policy-key", "ours.pub"]);

    registry.cosign("sign", "ours.key", &[&push("bundle")]);
    registry.cosign("sign", "ours.key", &["--new-bundle-format=false", &push("old")]);
    registry.cosign("sign", "theirs.key", &[&push("foreign")]);
    for tag in ["bundle", "old"] {
        pull(tag).exits(0);
        assert_eq!(fs::read(registry.scratch.path(tag)).unwrap(), tiny(tag));
    }
    pull("foreign").exits(3).reports(BAD);

    // An attestation by the right key is no approval.
    let unsigned = push("unsigned");
    let predicate = registry.scratch.write("scan.json", "{}");
    registry.cosign(
        "attest",
        "ours.key",
        &["--type", "https://example.com/scan", "--predicate", &predicate, &unsigned],
    );
    pull("unsigned").exits(3).reports("has no signature");
    assert!(!fs::exists(registry.scratch.path("unsigned")).unwrap());

    // Nor is a true signature of another artifact.
    let signature_tag = |artifact: &str| format!("sha256-{}.sig", artifact.rsplit_once(':').unwrap().1);
    let borrowed = registry.name(&signature_tag(&push("old")));
    registry.run("oras", &["tag", "--plain-http", &borrowed, &signature_tag(&unsigned)]).exits(0);
    pull("unsigned").exits(3).reports(BAD);
}

#[test]
fn a_key_or_a_digest_binds_the_stored_policy_too() {
    let tools = Registry::open();
    let (scratch, state) = (&tools.scratch, tools.scratch.path("state"));
    let [site, plain] =
        [("site", fs::read(built("policies/site")).unwrap()), ("plain", STANDARD.into())].map(|(name, bytes)| {
            let file = scratch.write(&format!("{name}.wasm"), bytes);
            tools.make_key(name);
            tools.cosign("sign-blob", &format!("{name}.key"), &["--bundle", &format!("{file}.bundle"), &file]);
            let mut signed = spec(&file, "{}");
            signed.trust.keys.push(scratch.read(&format!("{name}.pub")).parse().unwrap());
            signed
        });
    let start = |flags: &Spec| Host::with_flags(crate::support::policies::compiler(), flags.clone(), Some(&state));
    start(&site).unwrap();
    fs::remove_file(scratch.path("site.wasm")).unwrap();
    assert_eq!(start(&site).unwrap().decide(features_of("n1")).unwrap().answer.updates[0].active, SITE_FEATURES);

    // Under another key or digest the stored policy gives no answer, and its successor still needs approval.
    let mut pinned = spec("builtin", "{}");
    pinned.trust.digest = Some(Digest::of(STANDARD));
    for flags in [&pinned, &plain] {
        let mut host = start(flags).unwrap();
        assert!(host.decide(features_of("n1")).unwrap_err().to_string().contains("held back"));
        assert_eq!(host.step().candidate.unwrap().state, State::AwaitingApproval);
    }
    tools.berth(&["policy", "approve", &Digest::of(STANDARD).to_string(), "--state-dir", &state]).exits(0);
    let mut host = start(&plain).unwrap();
    host.decide(features_of("n1")).unwrap_err();
    assert_eq!(host.step().candidate.unwrap().state, State::Active);
    assert_eq!(host.decide(features_of("n1")).unwrap().digest, Digest::of(STANDARD));

    tools.berth(&["policy", "rollback", "--state-dir", &state]).exits(0);
    assert!(host.step().candidate.unwrap().message.contains("the previous policy is not trusted"));
    assert_eq!(host.active(), Digest::of(STANDARD).to_string());
}
