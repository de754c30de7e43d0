//! From a component's bytes to a module that is ready to call.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Config, Engine};

use crate::cache::Cache;
use crate::sandbox::{GUEST_STACK, Meter, abort};

const PACKAGE: &str = "berth:policy/";
/// Every release with this prefix is compatible.
const VERSION: &str = "0.2.";
const RUNTIME: &str = "berth:policy/runtime@0.2.0";

/// The version of `berth:policy` that this release serves, as stored files name it.
pub const CONTRACT: &str = "0.2";

/// The SHA-256 of a component, written `sha256:<hex>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = ring::digest::digest(&ring::digest::SHA256, bytes);
        Self(hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn hex(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sha256:{}", self.0)
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hex = text.strip_prefix("sha256:").unwrap_or(text);
        if hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(hex.to_ascii_lowercase()))
        } else {
            Err(format!("`{text}` is not `sha256:` and 64 hexadecimal digits"))
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

/// Why some bytes are not a usable policy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("the policy is not a valid WebAssembly component: {0}")]
    Invalid(String),
    #[error("the policy imports `{0}`, and a policy may import nothing but `{RUNTIME}`")]
    Import(String),
    #[error("the policy exports `{0}`, and this release takes version {VERSION}x of the interface")]
    Version(String),
    #[error(
        "the policy was built for `berth:policy@0.1.0`, and this release takes version {VERSION}x; \
         run `berth policy build` on its crate, and offer the new module"
    )]
    Outdated,
    #[error("the component exports no `berth:policy` interface")]
    NotAPolicy,
    #[error("the WebAssembly engine cannot start: {0}")]
    Engine(String),
}

/// A compiled and linked policy. Cloning it is cheap.
#[derive(Clone)]
pub struct Module {
    pub(crate) linked: InstancePre<Meter>,
    digest: Digest,
    bytes: Arc<Cow<'static, [u8]>>,
}

impl Module {
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// The component itself, for keeping a copy.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The `berth:policy` interfaces that it exports, each with its version.
    pub fn interfaces(&self) -> Vec<String> {
        interfaces(self.linked.component())
    }
}

/// A component inside the program, with all that the build could work out for it.
pub struct Embedded {
    pub component: &'static [u8],
    pub digest: Digest,
    /// Empty, or what [`precompile`] made of it.
    pub machine_code: &'static [u8],
}

/// Compiles policies, through a cache where it has one.
pub struct Compiler {
    engine: Engine,
    cache: Option<Cache>,
    embedded: Option<Embedded>,
}

impl Compiler {
    /// The cache folder is made if it is missing, and passed over if anyone else has access to it.
    pub fn new(cache_folder: Option<&Path>) -> Result<Self, LoadError> {
        let engine = Engine::new(&config()).map_err(|error| LoadError::Engine(format!("{error:#}")))?;
        Ok(Self { engine, cache: cache_folder.and_then(Cache::open), embedded: None })
    }

    /// Spares that component its compilation, on processors that can run its machine code.
    ///
    /// # Safety
    ///
    /// The digest and the machine code must be the component's. The code runs unchecked.
    #[expect(unsafe_code, reason = "Wasmtime cannot verify compiled code")]
    pub unsafe fn with_embedded(self, embedded: Embedded) -> Self {
        Self { embedded: Some(embedded), ..self }
    }

    #[expect(unsafe_code, reason = "Wasmtime cannot verify compiled code")]
    fn precompiled(&self, embedded: &Embedded) -> Option<Component> {
        // SAFETY: the caller of `with_embedded` has vouched for it. Wasmtime checks that it suits this processor.
        unsafe { Component::deserialize(&self.engine, embedded.machine_code) }.ok()
    }

    /// Loads a component. If it has to be compiled, which takes seconds, the value of `while_compiling` lives that long.
    pub fn load<G>(&self, bytes: &[u8], while_compiling: impl FnOnce() -> G) -> Result<Module, LoadError> {
        let embedded = self.embedded.as_ref().filter(|it| std::ptr::eq(it.component, bytes) || it.component == bytes);
        let (digest, bytes) = match embedded {
            Some(embedded) => (embedded.digest.clone(), Cow::Borrowed(embedded.component)),
            None => (Digest::of(bytes), bytes.to_vec().into()),
        };
        let compile = || match embedded.and_then(|embedded| self.precompiled(embedded)) {
            Some(component) => Ok(component),
            None => {
                let _guard = while_compiling();
                Component::from_binary(&self.engine, &bytes)
            }
        };
        // Embedded code is cached too, since a file can be mapped and the program's own bytes have to be copied.
        let component = match &self.cache {
            Some(cache) => cache.get_or_compile(&self.engine, &digest, compile),
            None => compile(),
        };
        let component = component.map_err(invalid)?;
        check_contract(&component)?;
        let mut linker = Linker::new(&self.engine);
        linker.instance(RUNTIME).and_then(|mut runtime| runtime.func_wrap("abort", abort)).map_err(invalid)?;
        let linked = linker.instantiate_pre(&component).map_err(invalid)?;
        Ok(Module { linked, digest, bytes: Arc::new(bytes) })
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).max_wasm_stack(GUEST_STACK).async_stack_size(GUEST_STACK);
    // Replay compares bytes, so nothing in an answer may depend on the processor.
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    // Policies are stripped, so these would only make the compiled code larger.
    config.generate_address_map(false).native_unwind_info(false);
    config
}

/// Compiles a component ahead of time, for [`Compiler::with_embedded`] on the machines of a target triple.
#[expect(unsafe_code, reason = "Wasmtime cannot verify Cranelift's flags")]
pub fn precompile(component: &[u8], target: &str) -> Result<Vec<u8>, LoadError> {
    let mut config = config();
    config.target(target).map_err(|error| LoadError::Engine(format!("{error:#}")))?;
    if target.starts_with("x86_64") {
        // SAFETY: the code records which instructions it needs, and is not loaded on a processor that lacks one.
        unsafe { config.cranelift_flag_enable("x86-64-v3") };
    }
    Engine::new(&config).and_then(|engine| engine.precompile_component(component)).map_err(invalid)
}

fn invalid(error: wasmtime::Error) -> LoadError {
    let cause = error.root_cause().to_string();
    if cause.contains("a wasm module with a component parser") {
        return LoadError::Invalid("it is a core module; `berth policy build` makes a component".into());
    }
    LoadError::Invalid(cause.split(" - ").next().and_then(|text| text.lines().next()).unwrap_or_default().into())
}

fn interfaces(component: &Component) -> Vec<String> {
    let shape = component.component_type();
    let names = shape.exports(component.engine()).map(|(name, _)| name);
    names.filter(|name| name.starts_with(PACKAGE)).map(Into::into).collect()
}

fn check_contract(component: &Component) -> Result<(), LoadError> {
    let engine = component.engine();
    let only_types = |item: &ComponentItem| match item {
        ComponentItem::ComponentInstance(instance) => {
            instance.exports(engine).all(|(_, export)| matches!(export.ty, ComponentItem::Type(_)))
        }
        other => matches!(other, ComponentItem::Type(_)),
    };
    let shape = component.component_type();
    if let Some((name, _)) = shape.imports(engine).find(|(name, import)| *name != RUNTIME && !only_types(&import.ty)) {
        return Err(LoadError::Import(name.into()));
    }
    let exported = interfaces(component);
    let compatible = |name: &&String| name.split_once('@').is_some_and(|(_, version)| version.starts_with(VERSION));
    match exported.iter().find(|name| !compatible(name)) {
        Some(name) if name.contains("@0.1.") => Err(LoadError::Outdated),
        Some(name) => Err(LoadError::Version(name.clone())),
        None if exported.is_empty() => Err(LoadError::NotAPolicy),
        None => Ok(()),
    }
}
