//! The classes, clusters and pools, checked and joined up.

use std::collections::BTreeMap;
use std::rc::Rc;

use berth_cel as cel;

use super::review::Review;
use super::{ClaimKind, ClassDevice, Cluster, Deployment, InferenceClass, PlacementInput, Pool, Target};
use crate::Refusal;
use crate::allocation::device::{Capacity, Property};
use crate::dra::{self, PropertyValue};
use crate::names::Form;
use crate::types::{Finding, Subject};
use crate::words;

const MAX_DEVICE_ENTRIES: usize = 256;
const MAX_DEVICE_COUNT: u32 = 1024;
const MAX_PROPERTIES: usize = 64;
/// The CPU driver's device class. Its one device is shared, by a number of CPUs.
const CPU_CLASS: &str = "dra.cpu";
/// What NVIDIA's and AMD's drivers give a partition as its `type`.
const PARTITION_TYPES: [&str; 2] = ["mig", "amdgpu-partition"];

pub(super) struct Catalog<'a> {
    pub input: &'a PlacementInput,
    /// None for a class that is bad input.
    classes: Vec<Option<Class<'a>>>,
    /// Each pool's class. None where the class is missing or bad, or the pool's cluster is bad.
    pool_classes: Vec<Option<usize>>,
    pools_by_name: BTreeMap<(&'a str, &'a str), usize>,
    /// The positions of each cluster's pools.
    pub pools_by_cluster: Vec<Vec<usize>>,
    /// One more than the highest [`Hardware::id`].
    pub distinct_devices: usize,
}

pub(super) struct Class<'a> {
    pub position: usize,
    pub name: &'a str,
    /// The position of the first class that differs from it only in what selectors read.
    pub form: usize,
    /// The driver whose devices a node is counted by: that of the first DRA entry.
    pub accelerator: Option<&'a str>,
    pub devices: Vec<Hardware<'a>>,
}

/// One entry of a class's `devices`, parsed.
pub(super) struct Hardware<'a> {
    pub spec: &'a ClassDevice,
    pub cel: cel::Device,
    pub capacities: Vec<Rc<Capacity>>,
    /// Equal for entries that no selector can tell apart.
    pub id: usize,
    pub is_partition: bool,
    /// Whether several claims can have shares of one.
    pub is_shared: bool,
    /// Whether its driver gives no claim the whole of one.
    pub is_only_shared: bool,
}

impl<'a> Catalog<'a> {
    pub fn new(input: &'a PlacementInput, findings: &mut Vec<Finding>) -> Result<Self, Refusal> {
        let mut members = vec![Vec::new(); input.clusters.len()];
        for (position, pool) in input.pools.iter().enumerate() {
            let stray = || vec![Finding::error("unknown-cluster", format!("the pool `{}` has no cluster", pool.name))];
            members.get_mut(pool.cluster as usize).ok_or_else(stray)?.push((position, pool));
        }
        let mut classes: Vec<_> =
            input.classes.iter().enumerate().map(|(at, class)| parse(at, class, findings)).collect();
        let distinct_devices = number(classes.iter_mut().flatten());
        let by_name: BTreeMap<_, _> = input.classes.iter().map(|class| class.name.as_str()).zip(0..).collect();
        let (mut pool_classes, mut pools_by_name) = (vec![None; input.pools.len()], BTreeMap::new());
        let pools_by_cluster = members.iter().map(|pools| pools.iter().map(|it| it.0).collect()).collect();
        for (cluster, pools) in input.clusters.iter().zip(members) {
            let mut review = Review::new(Subject::new("InferenceCluster", &cluster.name), findings);
            let is_valid = review.cluster(cluster, &pools);
            for (index, (position, pool)) in pools.into_iter().enumerate() {
                pools_by_name.insert((cluster.name.as_str(), pool.name.as_str()), position);
                let class: Option<usize> = by_name.get(pool.class_name.as_str()).copied();
                if class.is_none() {
                    let message = format!("there is no valid InferenceClass `{}`", pool.class_name);
                    let error =
                        Finding::error("unknown-class", message).at(format!("spec.nodePools[{index}].className"));
                    review.add(Finding { help: words::suggestion(&pool.class_name, by_name.keys().copied()), ..error });
                }
                pool_classes[position] = class.filter(|&class| is_valid && classes[class].is_some());
            }
        }
        Ok(Self { input, classes, pool_classes, pools_by_name, pools_by_cluster, distinct_devices })
    }

    pub fn class_of(&self, pool: usize) -> Option<&Class<'a>> {
        self.classes[self.pool_classes[pool]?].as_ref()
    }

    pub fn cluster_of(&self, pool: usize) -> &'a Cluster {
        &self.input.clusters[self.input.pools[pool].cluster as usize]
    }

    pub fn target(&self, deployment: &'a Deployment, pool: usize) -> Target<'a> {
        let class = self.class_of(pool).map(|class| &self.input.classes[class.position]);
        Target { deployment, cluster: self.cluster_of(pool), pool: &self.input.pools[pool], class }
    }

    pub fn find_pool(&self, cluster: &str, pool: &str) -> Option<usize> {
        self.pools_by_name.get(&(cluster, pool)).copied()
    }
}

impl Class<'_> {
    pub fn synthetic_entries(&self) -> impl Iterator<Item = usize> {
        (0..self.devices.len()).filter(|&entry| self.devices[entry].spec.claim == ClaimKind::Synthetic)
    }

    pub fn is_accelerator(&self, device: &Hardware) -> bool {
        device.spec.claim == ClaimKind::Dra && self.accelerator == Some(&device.spec.driver)
    }
}

impl Hardware<'_> {
    pub fn is_cpu(&self) -> bool {
        self.spec.device_class_name == CPU_CLASS
    }

    /// The value of `type` that marks it as a partition, if it has one.
    pub fn partition_type(&self) -> Option<&str> {
        self.spec.properties.iter().find_map(|property| match &property.value {
            PropertyValue::String(kind) if property.name.rsplit('/').next() == Some("type") => {
                PARTITION_TYPES.contains(&kind.as_str()).then_some(kind.as_str())
            }
            _ => None,
        })
    }
}

/// Gives each class its form and each entry its id, and returns the number of ids.
fn number<'c, 'a: 'c>(classes: impl Iterator<Item = &'c mut Class<'a>>) -> usize {
    let (mut ids, mut forms) = (BTreeMap::new(), BTreeMap::new());
    for class in classes {
        let mut form = Vec::new();
        for device in &mut class.devices {
            let ClassDevice { claim, driver, device_class_name, count, properties, .. } = device.spec;
            let next = ids.len();
            device.id = *ids.entry(format!("{driver}{properties:?}{}", device.is_shared)).or_insert(next);
            let special = (device.is_shared || device.is_partition).then_some(device.id);
            form.push((*claim == ClaimKind::Dra, driver, device_class_name, count, special));
        }
        class.form = *forms.entry(form).or_insert(class.position);
    }
    ids.len()
}

fn parse<'a>(position: usize, class: &'a InferenceClass, findings: &mut Vec<Finding>) -> Option<Class<'a>> {
    let mut review = Review::new(class.subject(), findings);
    review.within(class.devices.len(), 1, MAX_DEVICE_ENTRIES, "the number of `devices`", "spec.devices");
    let path = |index| format!("spec.devices[{index}]");
    review.unique(class.devices.iter().map(|device| device.name.as_str()), path);
    let devices = class.devices.iter().enumerate().map(|(index, device)| review.device(device, &path(index))).collect();
    let accelerator = class.devices.iter().find(|it| it.claim == ClaimKind::Dra).map(|it| it.driver.as_str());
    review.passed().then_some(Class { position, name: &class.name, form: position, accelerator, devices })
}

impl Review<'_> {
    fn cluster(&mut self, cluster: &Cluster, pools: &[(usize, &Pool)]) -> bool {
        for (index, taint) in cluster.taints.iter().enumerate() {
            self.name(&taint.key, Form::LabelKey, "taint key", format!("spec.taints[{index}].key"));
            self.effect(&taint.effect, format!("spec.taints[{index}].effect"));
        }
        let path = |index| format!("spec.nodePools[{index}]");
        self.unique(pools.iter().map(|(_, pool)| pool.name.as_str()), path);
        for (index, (_, pool)) in pools.iter().enumerate() {
            self.name(&pool.name, Form::LabelValue, "pool name", path(index) + ".name");
        }
        self.passed()
    }

    fn device<'d>(&mut self, spec: &'d ClassDevice, path: &str) -> Hardware<'d> {
        self.name(&spec.name, Form::LabelValue, "device name", format!("{path}.name"));
        self.name(&spec.driver, Form::Driver, "driver name", format!("{path}.driver"));
        if spec.device_class_name != spec.driver || Form::Driver.admits(&spec.driver) {
            self.name(&spec.device_class_name, Form::Subdomain, "device class name", format!("{path}.deviceClassName"));
        }
        self.within(spec.count, 1, MAX_DEVICE_COUNT, "`count`", &format!("{path}.count"));
        self.within(spec.properties.len(), 0, MAX_PROPERTIES, "the number of attributes and capacities", path);
        let cel = cel::Device { driver: spec.driver.as_str().into(), ..cel::Device::default() };
        let [is_partition, is_shared, is_only_shared] = [false; 3];
        let mut hardware =
            Hardware { spec, cel, capacities: Vec::new(), id: 0, is_partition, is_shared, is_only_shared };
        for property in &spec.properties {
            let (map, field) = match property.value {
                PropertyValue::Capacity(_) => ("capacity", "value"),
                _ => ("attributes", "version"),
            };
            match Property::parse(property) {
                Ok(parsed) => {
                    hardware.cel.properties.push(parsed.cel);
                    hardware.capacities.extend(parsed.capacity);
                }
                Err(error) => {
                    let finding = words::finding(Finding::error, &error, "");
                    self.add(finding.at(format!("{path}.{map}.{}.{field}", property.name)));
                }
            }
        }
        let has_policy =
            |it: &dra::Property| matches!(&it.value, PropertyValue::Capacity(it) if it.request_policy.is_some());
        // Kubernetes allows a request policy only on a device that may be shared.
        hardware.is_shared =
            spec.claim == ClaimKind::Dra && (hardware.is_cpu() || spec.properties.iter().any(has_policy));
        hardware.cel.allow_multiple_allocations = hardware.is_shared;
        hardware.is_only_shared = hardware.is_shared
            && !hardware.is_cpu()
            && hardware.capacities.iter().any(|it| it.consumption(Some(it.size.nanos())) != Ok(it.size.nanos()));
        hardware.is_partition = hardware.partition_type().is_some() || spec.device_class_name.starts_with("mig.");
        hardware
    }
}
