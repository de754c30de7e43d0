//! A module together with its settings.

use std::sync::Arc;

use crate::bindings::exports::berth::policy::configuration;
use crate::sandbox::Limits;
use crate::types::{Context, Finding, Kubernetes, Severity};
use crate::{Digest, Fault, Module, Question};

/// Starts a fresh instance of a policy and finds one of its interfaces. Each question gets an instance of its own, so
/// no call can leave anything behind for the next.
macro_rules! open {
    ($policy:expr, $interface:ident, $limits:expr) => {{
        let linked = &$policy.module().linked;
        let mut sandbox = $crate::sandbox::Sandbox::start(linked, $limits)?;
        let guest = sandbox.look_up(|store, instance| $interface::GuestIndices::new(linked)?.load(store, instance))?;
        (sandbox, guest)
    }};
}
pub(crate) use open;

/// A module and the settings that it is called with. Cloning it is cheap, so a swap is a swap of this value.
#[derive(Clone)]
pub struct Policy {
    module: Module,
    settings: Arc<str>,
}

impl Policy {
    /// `settings` is the text of a JSON object.
    pub fn new(module: Module, settings: &str) -> Self {
        Self { module, settings: settings.into() }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn digest(&self) -> &Digest {
        self.module.digest()
    }

    /// Names the module and its settings together. Without settings it is the module's digest.
    pub fn revision(&self) -> Digest {
        match &*self.settings {
            "{}" => self.digest().clone(),
            settings => Digest::of(format!("{}\n{settings}", self.digest()).as_bytes()),
        }
    }

    pub fn settings(&self) -> &str {
        &self.settings
    }

    pub(crate) fn context(&self, kubernetes: Kubernetes) -> Context {
        Context { settings: self.settings.to_string(), kubernetes }
    }

    /// Lets the policy judge its settings. Returns its warnings, or a refusal if it has an error.
    pub fn validate(&self) -> Result<Vec<Finding>, Fault> {
        if !self.module.interfaces().iter().any(|name| name.contains("/configuration@")) {
            return Ok(Vec::new());
        }
        let (mut sandbox, guest) = open!(self, configuration, Limits::BASE);
        let context = self.context(Kubernetes::unknown());
        let findings = sandbox.call(Limits::BASE, |store| guest.call_validate(store, &context))?;
        let refused = findings.iter().any(|finding| finding.severity == Severity::Error);
        if refused { Err(Fault::Refused(findings)) } else { Ok(findings) }
    }

    /// The policy's answer, not yet checked.
    pub fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer, Fault> {
        question.put_to(self)
    }
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest() && self.settings == other.settings
    }
}
