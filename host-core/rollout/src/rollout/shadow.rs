//! A second policy that is asked the same questions afterwards, and is only compared.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use berth_engine::Policy;

use super::offered::Offered;
use crate::{Loader, Offer, Shadow, Spec, State};
use berth_checks::{Change, Failure, Impact};
use berth_decider::Asked;
use berth_decider::Decider;

pub(super) struct Shadowing {
    offered: Offered,
    /// The active and the shadow policy that `compared` holds for.
    pair: Option<(Policy, Policy)>,
    compared: BTreeMap<String, Compared>,
}

struct Compared {
    question: Weak<Asked>,
    outcome: Result<Vec<Change>, Failure>,
}

impl Shadowing {
    pub fn new(poll: Duration) -> Self {
        Self { offered: Offered::new(poll), pair: None, compared: BTreeMap::new() }
    }

    /// Compares on each topic's latest question. Those that came and went meanwhile are skipped, so nothing queues up.
    pub fn step(&mut self, spec: Option<&Spec>, loader: &Loader, decider: &Decider) -> Option<Shadow> {
        let active = decider.active()?;
        let shadow = match self.offered.current(spec?, loader, active.module()) {
            Ok(candidate) => candidate.policy.clone(),
            Err(offer) => return Some(Shadow { offer: offer.clone(), differences: 0, failures: 0 }),
        };
        let (inputs, pair) = (decider.current(), Some((active.clone(), shadow.clone())));
        let same_pair = std::mem::replace(&mut self.pair, pair.clone()) == pair;
        self.compared.retain(|topic, compared| {
            same_pair && inputs.get(topic).is_some_and(|asked| Arc::as_ptr(asked) == compared.question.as_ptr())
        });
        for (topic, asked) in inputs {
            let compare =
                || Compared { question: Arc::downgrade(&asked), outcome: asked.case.compare(&active, &shadow) };
            self.compared.entry(topic).or_insert_with(compare);
        }
        Some(self.summary(&shadow))
    }

    fn summary(&self, shadow: &Policy) -> Shadow {
        let (mut changes, mut differences, mut failures) = (Vec::new(), 0, 0);
        for (topic, compared) in &self.compared {
            match &compared.outcome {
                Ok(found) => {
                    differences += found.len() as u32;
                    changes.extend(found.iter().cloned());
                }
                Err(failure) => {
                    failures += 1;
                    changes.push(Change::new(Impact::MovesBlock, format!("it fails on {topic}: {failure}")));
                }
            }
        }
        let message = format!("differences from the active policy: {differences}; inputs that it fails on: {failures}");
        let offer = Offer { revision: Some(shadow.revision().to_string()), ..Offer::new(State::Shadowing, message) };
        Shadow { offer: offer.listing(&changes), differences, failures }
    }
}
