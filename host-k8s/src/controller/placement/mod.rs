//! Places the ModelDeployments on this cluster's pools. One pass decides for all of them, so none can take room that
//! another is being given.

mod apply;
mod cached;
mod crds;
mod drift;
mod fleet;
mod pass;
mod progress;
mod question;
mod report;
mod status;
mod world;

use std::collections::BTreeMap;
use std::time::Duration;

use berth_engine::types::{Finding, Severity, Subject};
use berth_input::report::without_subject;
use berth_service::{Reconciler, Wake};

pub(super) use self::crds::crds;
use self::drift::{Drift, Exchange};
use self::pass::{Culprits, Pass};
use self::report::Verdict;
use self::world::{Caches, Definitions, Ownership};
use super::Controller;

pub(super) async fn run(controller: &Controller) {
    let (wake, exchange) = (Wake::default(), Exchange::default());
    controller.decider.on_swap(&wake);
    controller.decider.on_swap(&exchange.wake);
    let placement = Placement {
        controller,
        exchange: &exchange,
        wake: &wake,
        definitions: Definitions::watch(&controller.client, &wake),
        caches: None,
        idle_because: None,
        culprits: Culprits::default(),
    };
    let drift = Drift::new(controller, &exchange, &wake);
    tokio::join!(controller.service.reconcile(placement, &wake), controller.service.reconcile(drift, &exchange.wake));
}

struct Placement<'a> {
    controller: &'a Controller,
    exchange: &'a Exchange,
    wake: &'a Wake,
    definitions: Definitions,
    /// Nothing else is watched unless the definitions are Berth's.
    caches: Option<Caches>,
    idle_because: Option<&'static str>,
    culprits: Culprits,
}

impl Reconciler for Placement<'_> {
    const NAME: &'static str = "placement";

    async fn pass(&mut self) -> anyhow::Result<Option<Duration>> {
        let idle_because = match self.definitions.ownership() {
            None => return Ok(None),
            Some(Ownership::Ours) => None,
            Some(Ownership::Missing) => {
                Some("placement is off until the modelplane.ai CRDs of `berth crds` are installed")
            }
            Some(Ownership::Modelplane) => {
                Some("the modelplane.ai CRDs are Modelplane's own, so its objects are left alone")
            }
        };
        let is_news = std::mem::replace(&mut self.idle_because, idle_because) != idle_because;
        if let Some(cause) = idle_because {
            if is_news {
                tracing::warn!("{cause}");
                self.caches = None;
                self.exchange.withdraw();
                self.controller.decider.forget(Self::NAME);
            }
            return Ok(None);
        }
        let caches = self.caches.get_or_insert_with(|| Caches::watch(&self.controller.client, self.wake));
        let Some(world) = caches.snapshot() else { return Ok(None) };
        let pass = Pass { controller: self.controller, caches, world: &world, exchange: self.exchange };
        pass.run(Self::NAME, &mut self.culprits).await.map(|()| None)
    }
}

/// The errors about each object as one message, by kind, namespace and name.
struct Errors<'a>(BTreeMap<(&'a str, &'a str, &'a str), String>);

fn key(subject: &Subject) -> (&str, &str, &str) {
    (&subject.kind, &subject.namespace, &subject.name)
}

impl<'a> Errors<'a> {
    fn new(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut messages = BTreeMap::<_, Vec<_>>::new();
        for finding in findings.into_iter().filter(|it| it.severity == Severity::Error) {
            messages.entry(key(&finding.subject)).or_default().push(without_subject(finding));
        }
        Self(messages.into_iter().map(|(subject, messages)| (subject, messages.join("; "))).collect())
    }

    fn about(&self, subject: &Subject) -> Option<Verdict> {
        let errors: &BTreeMap<(&str, &str, &str), String> = &self.0;
        errors.get(&key(subject)).map(|message| Verdict::no("Invalid", message))
    }
}
