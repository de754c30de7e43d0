//! What a source offers, loaded again only when it may have changed.

use std::time::{Duration, Instant};

use berth_engine::Module;

use crate::{Candidate, Loader, Offer, PolicySource, Spec, State, Unreachable};
use berth_service::{Fingerprint, fingerprint};

pub(super) struct Offered {
    poll: Duration,
    loaded: Option<Loaded>,
}

struct Loaded {
    spec: Spec,
    files: Vec<Fingerprint>,
    at: Instant,
    outcome: Result<Candidate, Offer>,
}

impl Offered {
    pub fn new(poll: Duration) -> Self {
        Self { poll, loaded: None }
    }

    pub fn current(&mut self, spec: &Spec, loader: &Loader, active: &Module) -> &Result<Candidate, Offer> {
        let files: Vec<_> = spec.files().iter().map(|file| fingerprint(file)).collect();
        let is_remote = matches!(spec.source, PolicySource::Registry(_));
        let stale = self
            .loaded
            .take_if(|old| old.spec != *spec || old.files != files || (is_remote && old.at.elapsed() >= self.poll));
        let load = || {
            let held = stale.as_ref().and_then(|old| old.outcome.as_ref().ok()).map(|old| old.policy.module());
            let outcome = loader.load(spec, held.or(Some(active))).map_err(|error| {
                let state = if error.is::<Unreachable>() { State::SourceUnreachable } else { State::Refused };
                Offer::new(state, format!("{error:#}"))
            });
            Loaded { spec: spec.clone(), files, at: Instant::now(), outcome }
        };
        &self.loaded.get_or_insert_with(load).outcome
    }
}
