//! How far the replicas have come, and what the pools have left.

use berth_engine::placement::{PlacementInput, PoolUse};
use berth_service::Service;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::report::Report;
use crate::modelplane::status::Counts;

type Gauges<const LABELS: usize> = Family<[(&'static str, String); LABELS], Gauge>;

pub(in crate::controller) struct Metrics {
    replicas: Gauges<3>,
    devices: Gauges<1>,
    free_devices: Gauges<1>,
}

impl Metrics {
    pub fn register(service: &Service) -> Self {
        Self {
            replicas: service
                .metric("replicas", "A ModelDeployment's replicas that are wanted, placed, bound and ready"),
            devices: service.metric("pool_devices", "The accelerators of a pool's nodes"),
            free_devices: service.metric("pool_free_devices", "Those on its usable nodes that nobody uses"),
        }
    }

    pub fn clear(&self) {
        self.replicas.clear();
        self.devices.clear();
        self.free_devices.clear();
    }

    pub(super) fn set(&self, reports: &[Report], input: &PlacementInput, pools: &[PoolUse]) {
        self.clear();
        for report in reports {
            let Counts { wanted, placed, bound, ready } = report.status.replicas;
            let (namespace, name) = (report.object.document.namespace(), report.object.name());
            for (state, count) in [("wanted", wanted), ("placed", placed), ("bound", bound), ("ready", ready)] {
                let labels = [("namespace", namespace.into()), ("deployment", name.into()), ("state", state.into())];
                self.replicas.get_or_create(&labels).set(count.into());
            }
        }
        for pool in pools {
            // A pool's name is the user's text, and the encoder does not escape it.
            let labels = [("pool", crate::modelplane::names::label_value(&input.pools[pool.pool as usize].name))];
            self.devices.get_or_create(&labels).set(pool.devices.into());
            self.free_devices.get_or_create(&labels).set(pool.free.into());
        }
    }
}
