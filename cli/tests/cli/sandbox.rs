//! A policy that misbehaves costs one call and nothing more.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use berth_engine::{Compiler, Digest, Fault, Policy};

use crate::support::policies::{self, faulty, tiny};
use crate::support::rollout::{STANDARD, features_of};
use crate::support::{Scratch, berth};

#[test]
fn each_fault_is_its_own_error_and_the_next_call_works() {
    let module = policies::compiler().load(&fs::read(faulty()).unwrap(), || ()).unwrap();
    for fault in ["loop", "allocate", "trap", "panic", "recurse"] {
        let policy = Policy::new(module.clone(), &format!(r#"{{"fault": "{fault}", "when": "poison"}}"#));
        match (fault, policy.ask(&features_of("poison")).unwrap_err()) {
            ("loop", Fault::ComputeLimit(_)) | ("allocate", Fault::MemoryLimit(_)) => {}
            ("trap", Fault::Trap(cause)) if cause.contains("panicked") => {}
            ("panic", Fault::Trap(cause)) if cause.contains("src/lib.rs:") && cause.ends_with(": it met poison") => {}
            ("recurse", Fault::Trap(cause)) if cause.contains("stack") => {}
            wrong => panic!("{wrong:?}"),
        }
        assert_eq!(policy.ask(&features_of("n1")).unwrap().updates[0].active, ["k8s/fast"]);
    }
}

#[test]
fn a_fault_exits_3_and_bad_settings_exit_2() {
    let with =
        |settings| berth(&["features", "examples/features", "--policy", &faulty(), "--policy-settings", settings]);
    assert_eq!(with("{fault: allocate}").exits(3).reports("memory limit").stdout, "");
    with("{fualt: trap}").exits(2).reports("unknown field `fualt`");
}

#[test]
fn a_module_that_breaks_the_contract_is_not_run() {
    let scratch = Scratch::new();
    let text = |wat: &str| wat::parse_str(wat).unwrap();
    for (bytes, message) in [
        (
            text(r#"(component (import "wasi:clocks/wall-clock@0.2.0" (instance (export "now" (func)))))"#),
            "imports `wasi:clocks",
        ),
        (
            text(r#"(component (instance $i) (export "berth:policy/features@0.3.0" (instance $i)))"#),
            "takes version 0.2.x",
        ),
        (
            text(r#"(component (instance $i) (export "berth:policy/features@0.2.0" (instance $i)))"#),
            "cannot make this decision",
        ),
        (text("(component)"), "exports no `berth:policy` interface"),
        (text("(module)"), "not a valid WebAssembly component"),
        (fs::read(faulty()).unwrap()[..1000].into(), "not a valid WebAssembly component"),
    ] {
        berth(&["features", "examples/features", "--policy", &scratch.write("p.wasm", bytes)])
            .exits(3)
            .reports(message);
    }
    berth(&["features", "examples/features", "--policy", "absent.wasm"]).exits(2).reports("absent.wasm");
}

#[test]
fn the_built_in_policy_is_not_compiled_at_a_first_run() {
    let scratch = Scratch::new();
    for _ in ["with an empty cache", "from the cache"] {
        let compiler = policies::compiler_with(Some(scratch.path("cache").as_ref()));
        let module = compiler.load(STANDARD, || panic!("it is being compiled")).unwrap();
        assert_eq!(module.digest(), &Digest::of(STANDARD));
        Policy::new(module, "{}").ask(&features_of("n1")).unwrap();
    }
}

#[test]
fn the_cache_is_used_only_while_it_is_whole_and_private() {
    let scratch = Scratch::new();
    let folder = std::path::PathBuf::from(scratch.path("cache"));
    let compiles = || {
        let mut compiled = false;
        Compiler::new(Some(&folder)).unwrap().load(&tiny("cached"), || compiled = true).unwrap();
        compiled
    };
    assert_eq!([compiles(), compiles()], [true, false]);
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let mut files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let entry = files.find(|path| path.extension().unwrap() == "compiled").unwrap();
    let mut code = fs::read(&entry).unwrap();
    let middle = code.len() / 2;
    code[middle] ^= 1;
    fs::write(&entry, code).unwrap();
    assert_eq!([compiles(), compiles()], [true, false]);

    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(compiles());
}
