//! Places the ModelDeployments on this cluster's pools. One pass decides for all of them, so none can take room that
//! another is being given.

mod apply;
mod cached;
mod crds;
mod drift;
mod fleet;
mod metrics;
mod pacing;
mod pass;
mod progress;
mod publish;
mod report;
mod status;
mod verdict;
mod world;

use std::time::Duration;

use berth_service::{Reconciler, Wake};

pub(super) use self::crds::crds;
use self::drift::{Drift, Exchange};
pub(super) use self::metrics::Metrics;
use self::pass::{Memory, Pass};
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
        memory: Memory::default(),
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
    memory: Memory,
}

impl Reconciler for Placement<'_> {
    const NAME: &'static str = "placement";
    // In a busy cluster the changes never pause.
    const LONGEST_BURST: u32 = 1;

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
        let caches = match &mut self.caches {
            Some(caches) => caches,
            none => none.insert(Caches::watch(&self.controller.client, self.wake).await?),
        };
        let Some(world) = caches.snapshot() else { return Ok(None) };
        let pass = Pass { controller: self.controller, caches, world: &world, exchange: self.exchange };
        pass.run(Self::NAME, &mut self.memory).await
    }
}
