//! Policies other than the built-in one, built from source when a test first asks.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

#[path = "../../src/component.rs"]
mod component;

/// The path of the component built from a crate of this repository, such as `policies/pack`.
pub fn built(folder: &'static str) -> String {
    static BUILT: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());
    let build = || {
        let target_folder = env!("BERTH_POLICY_TARGET_DIR");
        let flags = ["--quiet", "--locked", "--profile", "guest-dev", "--target-dir", target_folder];
        let bytes = component::build(&super::root().join(folder), &flags).unwrap();
        let path = format!("{target_folder}/{}.wasm", folder.replace('/', "-"));
        std::fs::create_dir_all(target_folder).unwrap();
        berth_files::replace(Path::new(&path), &bytes).unwrap();
        // Compiling it here keeps that time out of the waits of the tests that use it.
        compiler().load(&bytes, || ()).unwrap();
        path
    };
    BUILT.lock().unwrap().entry(folder).or_insert_with(build).clone()
}

/// A policy that misbehaves as `--policy-settings '{"fault": "..."}'` tells it to, and is the standard one otherwise.
pub fn faulty() -> String {
    built("cli/tests/faulty-policy")
}

/// A component that passes for a policy and decides nothing. It compiles at once, and each `name` gives another digest.
pub fn tiny(name: &str) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(component ${name} (instance $none) (export "berth:policy/none@0.2.0" (instance $none)))"#
    ))
    .unwrap()
}

/// A component that exports version 0.1 of the contract.
pub fn outdated() -> Vec<u8> {
    wat::parse_str(r#"(component (instance $i) (export "berth:policy/features@0.1.0" (instance $i)))"#).unwrap()
}

/// A compiler as `berth` itself has it, with the same cache.
pub fn compiler() -> berth_engine::Compiler {
    compiler_with(component::cache_folder().map(|cache| cache.join("compiled")).as_deref())
}

#[expect(unsafe_code, reason = "Wasmtime cannot verify compiled code")]
pub fn compiler_with(cache: Option<&std::path::Path>) -> berth_engine::Compiler {
    let embedded = berth_engine::Embedded {
        component: super::rollout::STANDARD,
        digest: env!("BERTH_STANDARD_DIGEST").parse().unwrap(),
        machine_code: include_bytes!(concat!(env!("OUT_DIR"), "/standard.compiled")),
    };
    // SAFETY: the build script made the digest and the code from this component.
    unsafe { berth_engine::Compiler::new(cache).unwrap().with_embedded(embedded) }
}
