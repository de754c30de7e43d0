//! Builds the standard policy from source, for the binary to embed.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

#[path = "src/component.rs"]
mod component;

const SOURCES: [&str; 7] =
    ["Cargo.lock", "guest/build.rs", "guest/cel/src", "guest/src", "policies/standard/src", "wit", "Cargo.toml"];

fn main() -> ExitCode {
    match embed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            println!("cargo::error={error}");
            ExitCode::FAILURE
        }
    }
}

fn embed() -> Result<(), Box<dyn std::error::Error>> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../{source}");
    }
    println!("cargo::rerun-if-env-changed={}", component::RUSTC_VARIABLE);
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let profile = if env::var("PROFILE")? == "release" { "guest" } else { "guest-dev" };
    // Sharing the outer build's folder would deadlock on its lock.
    let target_folder = out.join("policies");
    println!("cargo::rustc-env=BERTH_POLICY_TARGET_DIR={}", target_folder.display());

    // Clippy makes no binary, so it has no use for a policy.
    let policy = if env::var_os("CLIPPY_ARGS").is_some() {
        Vec::new()
    } else {
        let flags = ["--locked", "--profile", profile, "--target-dir", &target_folder.to_string_lossy()];
        component::build(Path::new("../policies/standard"), &flags)?
    };
    Ok(fs::write(out.join("standard.wasm"), policy)?)
}
