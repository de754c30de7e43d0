//! Builds the standard policy from source, compiles it to machine code, and lists the library's files, for the binary to embed.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

#[path = "src/component.rs"]
mod component;

/// What a policy is built from. `berth policy build` hands it out, since the library is not published.
const LIBRARY: [&str; 5] = ["Cargo.lock", "Cargo.toml", "LICENSE", "guest", "wit"];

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
    for source in LIBRARY.into_iter().chain(["policies/standard"]) {
        println!("cargo::rerun-if-changed=../{source}");
    }
    println!("cargo::rerun-if-env-changed={}", component::RUSTC_VARIABLE);
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let profile = if env::var("PROFILE")? == "release" { "guest" } else { "guest-dev" };
    // Sharing the outer build's folder would deadlock on its lock.
    let target_folder = out.join("policies");
    println!("cargo::rustc-env=BERTH_POLICY_TARGET_DIR={}", target_folder.display());

    fs::write(out.join("library.rs"), library_files()?)?;

    // Clippy makes no binary, so it has no use for a policy.
    let policy = if env::var_os("CLIPPY_ARGS").is_some() {
        Vec::new()
    } else {
        let flags = ["--locked", "--profile", profile, "--target-dir", &target_folder.to_string_lossy()];
        component::build(Path::new("../policies/standard"), &flags)?
    };
    // Cranelift is built for this machine's architecture alone, so a cross-compiled program compiles at its first run.
    let machine_code = berth_engine::precompile(&policy, &env::var("TARGET")?).unwrap_or_default();
    fs::write(out.join("standard.compiled"), machine_code)?;
    println!("cargo::rustc-env=BERTH_STANDARD_DIGEST={}", berth_engine::Digest::of(&policy));
    Ok(fs::write(out.join("standard.wasm"), policy)?)
}

/// An array of each file's path and contents, as Rust source.
fn library_files() -> std::io::Result<String> {
    let root = fs::canonicalize("..")?;
    let (mut pending, mut entries) = (Vec::from(LIBRARY.map(PathBuf::from)), Vec::new());
    while let Some(path) = pending.pop() {
        let whole = root.join(&path);
        if whole.is_dir() {
            for entry in fs::read_dir(whole)? {
                pending.push(path.join(entry?.file_name()));
            }
        } else if path
            .extension()
            .is_none_or(|extension| ["lock", "rs", "toml", "wit"].iter().any(|known| extension == *known))
        {
            entries.push(format!("({path:?}, include_bytes!({whole:?})),\n"));
        }
    }
    entries.sort();
    Ok(format!("[{}]", entries.concat()))
}
