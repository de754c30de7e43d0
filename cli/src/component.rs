//! Builds a policy crate into a component. The build script, `berth policy build` and the tests all use this file.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// Names a `rustc` that has the Wasm target.
pub const RUSTC_VARIABLE: &str = "BERTH_WASM_RUSTC";
const TARGET: &str = "wasm32-unknown-unknown";
/// CEL's parser needs this much at Kubernetes' nesting limit.
const STACK: &str = "-Clink-arg=-zstack-size=4194304";

/// A cargo command on the crate in `folder`, set up for the Wasm target.
pub fn cargo(command: &str, folder: &Path) -> Result<Command, String> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args([command, "--target", TARGET, "--manifest-path"]).arg(folder.join("Cargo.toml"));
    cargo.env("RUSTC", find_rustc()?).stderr(Stdio::inherit());
    // These are meant for the host's build: its link flags break the Wasm linker.
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(variable);
    }
    Ok(cargo)
}

/// Builds the crate in `folder`, passing `flags` on to cargo.
pub fn build(folder: &Path, flags: &[&str]) -> Result<Vec<u8>, String> {
    let (manifest, mut cargo) = (folder.join("Cargo.toml"), cargo("rustc", folder)?);
    cargo.args(["--lib", "--message-format", "json-render-diagnostics"]).args(flags).args(["--", STACK]);
    let output = cargo.output().map_err(|error| format!("cannot run `cargo`: {error}"))?;
    if !output.status.success() {
        return Err(format!("cargo could not build `{}`", manifest.display()));
    }
    let module = last_wasm_file(&output.stdout)
        .ok_or_else(|| format!("`{}` makes no Wasm module; set `crate-type = [\"cdylib\"]`", manifest.display()))?;
    let module = fs::read(&module).map_err(|error| format!("cannot read `{}`: {error}", module.display()))?;
    wit_component::ComponentEncoder::default()
        .module(&module)
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| format!("cannot make a component of `{}`: {error:#}", manifest.display()))
}

fn last_wasm_file(cargo_messages: &[u8]) -> Option<PathBuf> {
    let messages = serde_json::Deserializer::from_slice(cargo_messages).into_iter::<serde_json::Value>().flatten();
    let files = messages.filter_map(|message| Some(message["filenames"].as_array()?.clone())).flatten();
    files.filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from)).last()
}

/// The compiler for policies: the one named in the environment, else the usual one if it has the target, else the one
/// that `scripts/wasm-toolchain` installs.
fn find_rustc() -> Result<PathBuf, String> {
    if let Some(named) = env::var_os(RUSTC_VARIABLE) {
        return Ok(named.into());
    }
    let usual = env::var_os("RUSTC").map_or_else(|| "rustc".into(), PathBuf::from);
    let installed = cache_folder().map(|cache| cache.join("wasm-toolchain/bin/rustc"));
    [Some(usual), installed].into_iter().flatten().find(|rustc| has_target(rustc)).ok_or_else(|| {
        format!(
            "no Rust compiler here has the {TARGET} target: run `rustup target add {TARGET}`, or \
             `scripts/wasm-toolchain` in Berth's source, or name a compiler in {RUSTC_VARIABLE}"
        )
    })
}

fn has_target(rustc: &Path) -> bool {
    let output = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output();
    output.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
}

/// Berth's folder in the user's cache.
pub fn cache_folder() -> Option<PathBuf> {
    let folder = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    Some(folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?.join("berth"))
}
