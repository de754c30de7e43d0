//! A BlockTopology's ledger, compressed in a ConfigMap that nothing owns, so that it outlives the BlockTopology.

use std::io::{Read, Write};

use anyhow::{Context, ensure};
use berth_input::report::Problem;
use berth_layout::{LedgerStore, Stored};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client, ResourceExt};

use super::resource::BlockTopology;
use crate::controller::MANAGER;

const KEY: &str = "ledger.json.gz";
/// The API server's limit on a ConfigMap's data.
pub(crate) const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;
const MAX_UNPACKED_BYTES: u64 = 256 << 20;

pub(crate) fn config_map_name(topology: &str) -> String {
    format!("berth-ledger-{topology}")
}

pub(crate) fn unpack(config_map: &ConfigMap) -> Result<Stored, Problem> {
    let name = format!("{}/{}", config_map.namespace().unwrap_or_default(), config_map.name_any());
    let packed = config_map.binary_data.as_ref().and_then(|data| data.get(KEY));
    let ByteString(packed) = packed.ok_or_else(|| Stored::damaged(&name, format!("it has no key `{KEY}`")))?;
    let mut json = Vec::new();
    let unpacked = GzDecoder::new(&packed[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut json);
    unpacked.map_err(|error| Stored::damaged(&name, error))?;
    Stored::decode(&name, &json)
}

/// The ConfigMap that follows `current`. An error means that the ledger is too large.
pub(crate) fn pack(topology: &str, current: Option<&ConfigMap>, stored: &Stored) -> anyhow::Result<ConfigMap> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&stored.encode())?;
    let packed = encoder.finish()?;
    let size = packed.len();
    ensure!(
        size <= MAX_CONFIG_MAP_BYTES,
        "the ledger takes {size} bytes, and a ConfigMap holds {MAX_CONFIG_MAP_BYTES}"
    );
    let mut next = current.cloned().unwrap_or_else(|| new_config_map(config_map_name(topology)));
    next.binary_data.get_or_insert_default().insert(KEY.into(), ByteString(packed));
    Ok(next)
}

/// Adds a copy of someone else's topology to a ledger's ConfigMap. The first copy stays, and so does the latest.
pub(crate) fn keep_copy(config_map: &mut ConfigMap, text: &str) {
    let data = config_map.data.get_or_insert_default();
    if data.entry("before-berth".into()).or_insert_with(|| text.into()) != text {
        data.insert("last-replaced".into(), text.into());
    }
}

pub(crate) fn new_config_map(name: String) -> ConfigMap {
    ConfigMap { metadata: ObjectMeta { name: Some(name), ..Default::default() }, ..Default::default() }
}

/// Creates the ConfigMap, or replaces the version that it was made from. Either fails if another writer came first.
pub(crate) async fn compare_and_swap(api: &Api<ConfigMap>, next: &ConfigMap) -> kube::Result<ConfigMap> {
    let params = PostParams { field_manager: Some(MANAGER.into()), ..Default::default() };
    match next.metadata.resource_version {
        Some(_) => api.replace(&next.name_any(), &params, next).await,
        None => api.create(&params, next).await,
    }
}

/// The ledger, for those who do not watch it.
pub struct ClusterLedger {
    pub(super) client: Client,
    api: Api<ConfigMap>,
    name: String,
    topology: Option<BlockTopology>,
    current: Option<ConfigMap>,
}

impl ClusterLedger {
    /// The ledger is in `namespace`, or else where the BlockTopology's status says.
    pub async fn open(client: &Client, name: &str, namespace: Option<&str>) -> anyhow::Result<Self> {
        ensure!(
            name.split('.').all(berth_checks::topology::is_label_value),
            "`{name}` cannot be a BlockTopology's name"
        );
        let topology = Api::<BlockTopology>::all(client.clone()).get_opt(name).await;
        let topology = topology.with_context(|| format!("cannot read the BlockTopology `{name}`"))?;
        let in_status =
            topology.as_ref().and_then(|topology| Some(topology.status.as_ref()?.ledger_namespace.as_str()));
        let api = Api::namespaced(client.clone(), namespace.or(in_status).unwrap_or(client.default_namespace()));
        Ok(Self { client: client.clone(), api, name: name.into(), topology, current: None })
    }

    pub(super) fn topology(&self) -> anyhow::Result<&BlockTopology> {
        self.topology.as_ref().with_context(|| format!("there is no BlockTopology `{}`", self.name))
    }
}

impl LedgerStore for ClusterLedger {
    async fn load(&mut self) -> anyhow::Result<Option<Stored>> {
        let current = self.api.get_opt(&config_map_name(&self.name)).await;
        self.current = current.with_context(|| format!("cannot read the ledger of `{}`", self.name))?;
        Ok(self.current.as_ref().map(unpack).transpose()?)
    }

    fn absence(&self) -> String {
        format!("the BlockTopology `{}` has no ledger", self.name)
    }

    async fn save(&mut self, stored: &Stored) -> anyhow::Result<bool> {
        match compare_and_swap(&self.api, &pack(&self.name, self.current.as_ref(), stored)?).await {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
            Err(error) => Err(error).with_context(|| format!("cannot write the ledger of `{}`", self.name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use berth_engine::topology::{Block, Domain, Ledger};

    use super::*;

    fn stored(names: impl Iterator<Item = String>) -> Stored {
        let blocks = names.map(|name| Block { name, rack: None }).collect();
        let domains = vec![Domain { id: Some(String::new()), name: String::new(), switch: None, within: None, blocks }];
        let ledger = Ledger {
            block_sizes: vec![1],
            blocks_per_domain: None,
            domains,
            levels: Vec::new(),
            root: None,
            spare: None,
        };
        Stored::next(None, &ledger, Default::default(), "a test", Vec::new()).unwrap()
    }

    #[test]
    fn a_cut_ledger_is_damaged() {
        let stored = stored(["block_01".into()].into_iter());
        let mut config_map = pack("fabric", None, &stored).unwrap();
        assert_eq!(unpack(&config_map).unwrap(), stored);
        config_map.binary_data.as_mut().unwrap().get_mut(KEY).unwrap().0.truncate(40);
        assert_eq!(unpack(&config_map).unwrap_err().finding.code, "damaged-ledger");
    }

    #[test]
    fn a_ledger_that_does_not_fit_is_refused() {
        let noise =
            std::iter::successors(Some(7_u128), |n| Some(n.wrapping_mul(*n).rotate_left(64) ^ n.wrapping_add(1)));
        let error = pack("fabric", None, &stored(noise.take(70_000).map(|n| format!("{n:x}")))).unwrap_err();
        assert!(error.to_string().contains("a ConfigMap holds 1048576"));
    }
}
