//! The classes, clusters and pools, checked and joined up.

use std::collections::BTreeMap;
use std::rc::Rc;

use berth_cel as cel;

use super::review::Review;
use super::{ClassDevice, Cluster, Deployment, InferenceClass, PlacementInput, Pool, Target};
use crate::Refusal;
use crate::allocation::device::{Capacity, Property};
use crate::dra::PropertyValue;
use crate::names::Form;
use crate::types::{Finding, Subject};
use crate::words;

const MAX_DEVICE_ENTRIES: usize = 256;
const MAX_DEVICE_COUNT: u32 = 1024;
const MAX_PROPERTIES: usize = 64;

pub(super) struct Catalog<'a> {
    pub input: &'a PlacementInput,
    /// None for a class that is bad input.
    classes: Vec<Option<Class<'a>>>,
    /// Each pool's class. None where the class is missing or bad, or the pool's cluster is bad.
    pool_classes: Vec<Option<usize>>,
    pools_by_name: BTreeMap<(&'a str, &'a str), usize>,
}

pub(super) struct Class<'a> {
    pub position: usize,
    pub name: &'a str,
    pub devices: Vec<Hardware<'a>>,
}

/// One entry of a class's `devices`, parsed.
pub(super) struct Hardware<'a> {
    pub spec: &'a ClassDevice,
    pub cel: cel::Device,
    pub capacities: Vec<Rc<Capacity>>,
}

impl<'a> Catalog<'a> {
    pub fn new(input: &'a PlacementInput, findings: &mut Vec<Finding>) -> Result<Self, Refusal> {
        let mut members = vec![Vec::new(); input.clusters.len()];
        for (position, pool) in input.pools.iter().enumerate() {
            let stray = || vec![Finding::error("unknown-cluster", format!("the pool `{}` has no cluster", pool.name))];
            members.get_mut(pool.cluster as usize).ok_or_else(stray)?.push((position, pool));
        }
        let classes: Vec<_> = input.classes.iter().enumerate().map(|(at, class)| parse(at, class, findings)).collect();
        let by_name: BTreeMap<_, _> = input.classes.iter().map(|class| class.name.as_str()).zip(0..).collect();
        let (mut pool_classes, mut pools_by_name) = (vec![None; input.pools.len()], BTreeMap::new());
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
        Ok(Self { input, classes, pool_classes, pools_by_name })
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
    /// How many of each entry an empty node has.
    pub fn counts(&self) -> Rc<[u32]> {
        self.devices.iter().map(|device| device.spec.count).collect()
    }
}

fn parse<'a>(position: usize, class: &'a InferenceClass, findings: &mut Vec<Finding>) -> Option<Class<'a>> {
    let mut review = Review::new(class.subject(), findings);
    review.within(class.devices.len(), 1, MAX_DEVICE_ENTRIES, "the number of `devices`", "spec.devices");
    let path = |index| format!("spec.devices[{index}]");
    review.unique(class.devices.iter().map(|device| device.name.as_str()), path);
    let devices = class.devices.iter().enumerate().map(|(index, device)| review.device(device, &path(index))).collect();
    review.passed().then_some(Class { position, name: &class.name, devices })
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
        let mut hardware = Hardware { spec, cel, capacities: Vec::new() };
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
        hardware
    }
}
