//! Writing a policy, from the scaffold to its tests.

use berth_engine::Policy;

use crate::support::policies::{built, compiler, faulty};
use crate::support::{Ran, Scratch, berth, command, root, run};

/// The shared target folder only spares compiling the library's dependencies again.
fn building(args: &[&str]) -> Ran {
    run(command().args(args).env("CARGO_TARGET_DIR", env!("BERTH_POLICY_TARGET_DIR")), "")
}

#[test]
fn a_scaffold_builds_and_passes_outside_the_repository() {
    let scratch = Scratch::new();
    let (folder, module) = (scratch.path("2nd Mine"), scratch.path("mine.wasm"));
    berth(&["policy", "new", &folder]).exits(0);
    berth(&["policy", "new", &folder]).exits(2).reports("not empty");

    building(&["policy", "test", &folder, "--debug"]).exits(0).prints("ok   a closed cluster gets none");
    let digest = building(&["policy", "build", &folder, "--debug", "-o", &module]).exits(0).stdout;
    berth(&["policy", "inspect", &module]).exits(0).prints(&digest).prints("berth:policy/placement@0.2.0");

    let cases = "2nd Mine/cases/closed.case.yaml";
    scratch.write(cases, scratch.read(cases).replace("{cluster: east}", "{cluster: north}"));
    let mismatch = "json.deployments[0].replicas[0].cluster: expected \"north\", found \"east\"";
    berth(&["policy", "test", &folder, "--policy", &module]).exits(1).prints(mismatch).prints(" 1 failed");

    // A crate that 0.1.0 scaffolded, with the same name and older files, gets the same library and a module of its own.
    let (old, frozen) = (scratch.path("old"), root().join("cli/tests/frozen/crate-0.1"));
    run(std::process::Command::new("cp").arg("-a").arg(frozen).arg(&old), "").exits(0);
    scratch.write("old/Cargo.toml", scratch.read("old/Cargo.toml.txt").replace("policy-mine", "policy-2nd-mine"));
    scratch.write("old/berth/guest/Cargo.toml", "never read");
    let rebuilt = building(&["policy", "build", &old, "--debug", "-o", &module]).exits(0).reports("can be deleted");
    assert!(rebuilt.stdout != digest && !rebuilt.stderr.contains("Compiling berth-guest"), "{rebuilt:?}");
    berth(&["policy", "test", &old, "--policy", &module]).exits(0).prints("ok   a closed cluster gets none");
}

#[test]
fn the_variants_pass_their_cases() {
    for variant in ["policies/pack", "policies/site"] {
        berth(&["policy", "test", variant, "--policy", &built(variant)]).exits(0).prints(" 0 failed");
    }
}

#[test]
fn the_safety_checks_catch_what_the_cases_do_not() {
    let scratch = Scratch::new();
    scratch
        .write("cases/a.case.yaml", "{name: runs, command: [crds], settings: {fault: meddle, when: p1}, expect: {}}");
    let tested = berth(&["policy", "test", &scratch.path(""), "--policy", &faulty()]).exits(1);
    tested.prints("ok   runs").prints("FAIL safety: moves no block").prints(" 1 failed");
}

#[test]
fn a_newcomer_s_slips_are_named() {
    let (scratch, site) = (Scratch::new(), built("policies/site"));
    let inspect = |source: &str, settings: &str| berth(&["policy", "inspect", source, "--policy-settings", settings]);
    inspect(&site, "{reservedPools: {h200: research}}").exits(2).reports("reservedPools.h200: invalid type");
    inspect(&site, "reservedPools: {}").exits(2).reports("go in braces");
    inspect("builtin", "{reservedPools: {}}").exits(2).reports("went to the built-in policy");
    inspect("policies/site", "{}").exits(2).reports("`berth policy build`");
    inspect(&scratch.write("core.wasm", wat::parse_str("(module)").unwrap()), "{}").exits(3).reports("a core module");
    let revision =
        Policy::new(compiler().load(&std::fs::read(&site).unwrap(), || ()).unwrap(), r#"{"reservedPools":{}}"#);
    inspect(&site, "{reservedPools: {}}").exits(0).prints(&format!("revision    {}", revision.revision()));
    let without_cases = berth(&["policy", "test", &scratch.path(""), "--policy", "builtin"]);
    without_cases.exits(0).reports("there is no case").reports("nothing is built");
}

#[test]
fn a_diff_gives_features_the_layout_that_it_has_just_made() {
    let scratch = Scratch::new();
    scratch.write("racks.csv", "node,parent,base,features\nn1,d1,r1,\n");
    scratch.write("slurm.txt", "NodeName=n1 AvailableFeatures=(null) ActiveFeatures=(null)\n");
    let candidate = ["policy", "diff", "--candidate", &built("policies/site"), &scratch.path("")];
    berth(&[&candidate[..], &["--nodes-per-block=1", "--blocks-per-domain=2"]].concat())
        .exits(1)
        .prints("k8s/domain=d1");
}
