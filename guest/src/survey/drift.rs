//! Finds what a class promises and its pool's ResourceSlices do not have.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use berth_cel::{self as cel, Explanation, Selector};

use super::{CheckedPool, DriftReport};
use crate::Refusal;
use crate::allocation::Fleet;
use crate::allocation::device::Property;
use crate::allocation::profiles::{Judgement, Profiles, selected};
use crate::dra::{self, PropertyValue};
use crate::placement::{ClaimKind, ClassDevice, Deployment, InferenceClass, PlacementInput, Pool};
use crate::types::{Finding, Subject};
use crate::words;

const POOL_LABEL: &str = "modelplane.ai/pool";

/// Checks each pool's class, and the selectors that match it, against the devices that the pool's nodes publish.
pub(crate) fn drift(fleet: &Fleet, declared: &PlacementInput) -> Result<DriftReport, Refusal> {
    let mut report = DriftReport { pools: Vec::new(), findings: fleet.findings.clone() };
    let requests: Vec<_> = declared.deployments.iter().flat_map(|deployment| requests(fleet, deployment)).collect();
    let labels: BTreeSet<_> = fleet.nodes.iter().filter_map(|node| node.label(POOL_LABEL)).collect();
    for (pool, position) in declared.pools.iter().zip(0..) {
        let Some(class) = declared.classes.iter().find(|class| class.name == pool.class_name) else {
            let message = format!("the pool `{}` is not checked: there is no class `{}`", pool.name, pool.class_name);
            report.findings.push(Finding::warning("unchecked-pool", message));
            continue;
        };
        let nodes = nodes_of(fleet, pool, declared.pools.len() == 1);
        if nodes.is_empty() {
            let message = format!("the pool `{}` is not checked: no node has the label `{POOL_LABEL}={0}`", pool.name);
            let warning = Finding::warning("unchecked-pool", message).about(class.subject());
            report.findings.push(warning.with_help(label_advice(&labels, &pool.name)));
            continue;
        }
        let entries = Entry::all(class)?;
        let audit = Audit { fleet, pool: &pool.name, nodes, entries: &entries };
        let findings = entries.iter().flat_map(|entry| audit.entry(class, entry, &requests)).collect();
        report.pools.push(CheckedPool { pool: position, findings });
    }
    Ok(report)
}

/// How to tie `pool` to some nodes, given the pool labels that the nodes have.
fn label_advice(labels: &BTreeSet<impl AsRef<str>>, pool: &str) -> String {
    if labels.is_empty() {
        return format!("label its nodes with `kubectl label node NAME {POOL_LABEL}={pool}`");
    }
    format!(
        "the nodes are labelled {}; add an InferenceCluster whose `nodePools` give each name its `className`",
        words::names(labels, 8)
    )
}

/// Where no node is labelled at all, a lone pool is taken to be every node with devices of its own.
fn nodes_of(fleet: &Fleet, pool: &Pool, is_alone: bool) -> Vec<usize> {
    let unlabelled = is_alone && fleet.nodes.iter().all(|node| node.label(POOL_LABEL).is_none());
    let belongs = |&node: &usize| match unlabelled {
        true => fleet.nodes[node].devices().any(|device| fleet.devices[device].is_local),
        false => fleet.nodes[node].label(POOL_LABEL) == Some(&pool.name),
    };
    let mut nodes: Vec<_> = (0..fleet.nodes.len()).filter(belongs).collect();
    nodes.sort_by_key(|&node| &fleet.nodes[node].name);
    nodes
}

/// A deployment's request or subrequest.
struct Request {
    subject: Subject,
    path: String,
    name: String,
    selectors: Vec<Rc<Selector>>,
}

/// Those whose selectors do not compile are for placement to report.
fn requests(fleet: &Fleet, deployment: &Deployment) -> Vec<Request> {
    let mut found = Vec::new();
    for member in deployment.engines.iter().flat_map(|engine| &engine.members) {
        for (index, request) in member.node_selector.iter().flat_map(|claim| &claim.requests).enumerate() {
            let path = format!("{}.nodeSelector.devices[{index}]", member.path);
            let subrequests = request.first_available.iter().enumerate().map(|(index, subrequest)| {
                (
                    format!("{path}.firstAvailable[{index}]"),
                    format!("{}/{}", request.name, subrequest.name),
                    &subrequest.demand,
                )
            });
            let exactly = request.exactly.iter().map(|demand| (path.clone(), request.name.clone(), demand));
            for (path, name, demand) in exactly.chain(subrequests) {
                let compiled = demand.selectors.iter().map(|selector| fleet.compile(selector.cel.as_ref()?));
                let selectors = compiled.collect::<Option<_>>();
                found.extend(selectors.map(|selectors| Request {
                    subject: deployment.subject(),
                    path,
                    name,
                    selectors,
                }));
            }
        }
    }
    found
}

/// One of a class's DRA devices.
struct Entry<'a> {
    declared: &'a ClassDevice,
    path: String,
    on_paper: cel::Device,
}

impl<'a> Entry<'a> {
    fn all(class: &'a InferenceClass) -> Result<Vec<Self>, Refusal> {
        let entry = |(index, declared): (usize, &'a ClassDevice)| {
            let path = format!("spec.devices[{index}]");
            let properties = declared.properties.iter().map(|property| match Property::parse(property) {
                Ok(parsed) => Ok(parsed.cel),
                Err(error) => {
                    let error = words::finding(Finding::error, &error, "").about(class.subject());
                    Err(vec![error.at(format!("{path}.{}", property_path(property)))])
                }
            });
            let properties = properties.collect::<Result<_, _>>()?;
            let on_paper = cel::Device { driver: declared.driver.as_str().into(), properties, ..Default::default() };
            Ok(Self { declared, path, on_paper })
        };
        class.devices.iter().enumerate().filter(|(_, device)| device.claim == ClaimKind::Dra).map(entry).collect()
    }

    /// How many of the declared properties a device has, with the same value.
    fn likeness(&self, device: &cel::Device) -> usize {
        let same = |own: &&Rc<cel::Property>| {
            let published = device.get(&own.key(&self.declared.driver));
            published.is_some_and(|published| same_value(published, own))
        };
        self.on_paper.properties.iter().filter(same).count()
    }
}

struct Audit<'a> {
    fleet: &'a Fleet,
    pool: &'a str,
    nodes: Vec<usize>,
    entries: &'a [Entry<'a>],
}

impl Audit<'_> {
    fn entry(&self, class: &InferenceClass, entry: &Entry, requests: &[Request]) -> Vec<Finding> {
        let mut findings = Vec::new();
        let in_class = self.in_device_class(entry).unwrap_or_else(|finding| {
            findings.push(*finding);
            vec![true; self.fleet.devices.len()]
        });
        let claimable = |&device: &usize| {
            let published = &self.fleet.devices[device];
            in_class[device] && published.flaw.is_none() && **self.fleet.driver(device) == entry.declared.driver
        };
        let by_node: Vec<Vec<_>> =
            self.nodes.iter().map(|&node| self.fleet.nodes[node].devices().filter(claimable).collect()).collect();
        let own: Vec<Vec<_>> =
            self.nodes.iter().zip(&by_node).map(|(&node, all)| self.described(entry, node, all)).collect();
        let usable: Vec<_> =
            self.nodes.iter().zip(&own).map(|(&node, own)| self.fleet.disjoint(node, own.clone())).collect();
        findings.extend(self.counts(entry, &usable));
        let own: Vec<_> = own.concat().into_iter().map(|device| self.fleet.view(device)).collect();
        findings.extend((0..entry.on_paper.properties.len()).filter_map(|index| self.property(entry, index, &own)));
        let mut findings: Vec<_> = findings.into_iter().map(|finding| finding.about(class.subject())).collect();

        let claimable = by_node.concat();
        findings.extend(requests.iter().filter_map(|request| self.never_binds(class, entry, request, &claimable)));
        findings
    }

    /// Which devices the entry's DeviceClass selects. With no DeviceClasses in the input, the driver alone decides.
    fn in_device_class(&self, entry: &Entry) -> Result<Vec<bool>, Box<Finding>> {
        let (fleet, name) = (self.fleet, &entry.declared.device_class_name);
        let error = |code, message: String| Finding::error(code, message).at(format!("{}.deviceClassName", entry.path));
        let selectors = match fleet.classes.get(name) {
            None if fleet.classes.is_empty() => Vec::new(),
            None => {
                let help = words::suggestion(name, fleet.classes.keys().map(String::as_str));
                let error = error("unknown-device-class", format!("there is no DeviceClass `{name}`"));
                return Err(Finding { help, ..error }.into());
            }
            Some(class) => class.selectors.clone().map_err(|_| {
                error("invalid-device-class", format!("the selectors of the DeviceClass `{name}` do not compile"))
            })?,
        };
        let too_costly = |_| error("out-of-budget", format!("the selectors of the DeviceClass `{name}` cost too much"));
        Ok(selected(fleet, selectors).map_err(too_costly)?)
    }

    /// Those of a node's `devices` that an entry stands for. Where hardware is published in several partitionings, those
    /// are the ones most like it.
    fn described(&self, entry: &Entry, node: usize, devices: &[usize]) -> Vec<usize> {
        let mut own: Vec<_> = devices.iter().copied().filter(|&device| self.describes(entry, device)).collect();
        let likeness = |device| self.fleet.draws_on(node, device).map(|_| entry.likeness(&self.fleet.view(device)));
        let best = own.iter().filter_map(|&device| likeness(device)).max();
        own.retain(|&device| likeness(device).is_none_or(|likeness| Some(likeness) == best));
        own
    }

    /// Whether `entry` is the nearest to a device of those that claim it in the same way.
    fn describes(&self, entry: &Entry, device: usize) -> bool {
        let claim = |entry: &Entry| (entry.declared.driver.clone(), entry.declared.device_class_name.clone());
        let (view, own) = (self.fleet.view(device), claim(entry));
        let rivals = self.entries.iter().filter(|other| claim(other) == own);
        rivals.min_by_key(|rival| Reverse(rival.likeness(&view))).is_some_and(|nearest| nearest.path == entry.path)
    }

    fn counts(&self, entry: &Entry, devices: &[Vec<usize>]) -> Vec<Finding> {
        let mut by_count: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (&node, devices) in self.nodes.iter().zip(devices) {
            by_count.entry(devices.len()).or_default().push(&self.fleet.nodes[node].name);
        }
        let ClassDevice { name, count, .. } = entry.declared;
        by_count.remove(&(*count as usize));
        let finding = |(published, nodes): (usize, Vec<&String>)| {
            let message = format!(
                "`{name}` is declared as {count} a node, and the pool `{}` publishes {published} on {}",
                self.pool,
                words::names(nodes, 3)
            );
            let new = if published < *count as usize { Finding::error } else { Finding::warning };
            new("count-drift", message).at(format!("{}.count", entry.path))
        };
        by_count.into_iter().map(finding).collect()
    }

    fn property(&self, entry: &Entry, index: usize, devices: &[cel::Device]) -> Option<Finding> {
        let (declared, own) = (&entry.declared.properties[index], &entry.on_paper.properties[index]);
        let (key, name, pool) = (own.key(&entry.declared.driver), &declared.name, self.pool);
        let path = format!("{}.{}", entry.path, property_path(declared));
        let share = |count: usize| match count == devices.len() {
            true => String::new(),
            false => format!(" on {count} of {} devices", devices.len()),
        };

        let lacking: Vec<_> = devices.iter().filter(|device| device.get(&key).is_none()).collect();
        if let Some(device) = lacking.first() {
            let keys = device.properties.iter().map(|it| it.key(&device.driver)).filter(|it| it.kind == key.kind);
            let names = keys.map(|it| if it.domain == *device.driver { it.name } else { it.to_string() });
            let names = Some(words::names(names, 32)).filter(|names| !names.is_empty());
            let message =
                format!("`{name}` is declared but not published{} in the pool `{pool}`", share(lacking.len()));
            let help = names.map(|names| format!("the driver publishes {names}"));
            return Some(Finding { help, ..Finding::error("unpublished-property", message).at(path) });
        }

        let published = devices.iter().filter_map(|device| device.get(&key));
        let differing: Vec<_> = published.filter(|published| !same_value(published, own)).collect();
        let values: BTreeSet<_> = differing.iter().map(|property| value(property)).collect();
        let seen = words::listed(values, 3) + &share(differing.len());
        let message = format!("`{name}` is declared as {}, and the pool `{pool}` publishes {seen}", value(own));
        // A class that claims less capacity than there is only turns away work that would have run.
        let modest = differing.iter().all(|published| published.as_capacity() > own.as_capacity());
        let new = if modest { Finding::warning } else { Finding::error };
        (!differing.is_empty()).then(|| new("value-drift", message).at(path))
    }

    /// A request that matches the entry as declared, and none of the devices that a claim for it could get.
    fn never_binds(
        &self,
        class: &InferenceClass,
        entry: &Entry,
        request: &Request,
        devices: &[usize],
    ) -> Option<Finding> {
        let matches = |device: &cel::Device| request.selectors.iter().all(|it| it.matches(device) == Ok(true));
        // Nearly always the first device settles it, which saves sorting the whole fleet.
        if !matches(&entry.on_paper) || devices.first().is_some_and(|&first| matches(&self.fleet.view(first))) {
            return None;
        }
        let profiles = Profiles::new(self.fleet, std::slice::from_ref(&request.selectors), &[], []).ok()?;
        let failures = devices.iter().map(|&device| match profiles.of(self.fleet, device).judgements[0] {
            Judgement::Match => None,
            Judgement::Miss(selector) | Judgement::Error(selector) => Some((Reverse(selector), device)),
        });
        let nearest = failures.collect::<Option<Vec<_>>>()?.into_iter().min_by_key(|(selector, _)| *selector);
        let start = format!(
            "request `{}` matches the class `{}` on paper and would never bind in the pool `{}`",
            request.name, class.name, self.pool
        );
        let error =
            |cause: &str| Finding::error("never-binds", format!("{start}: {cause}")).about(request.subject.clone());
        let Some((Reverse(index), device)) = nearest else {
            return Some(error(&format!("it publishes no device for `{}`", entry.declared.name)).at(&request.path));
        };
        let selector = &request.selectors[index];
        let (cause, help, span) = match selector.explain(&self.fleet.view(device)) {
            Explanation::Match => return None,
            Explanation::Miss(miss) => (miss.reason, miss.help, miss.span),
            Explanation::Error(error) => (error.message, error.help, error.span.unwrap_or(0..selector.source().len())),
        };
        let path = format!("{}.selectors[{index}].cel", request.path);
        Some(Finding { help, ..error(&cause).at(path).marking(selector.source(), span) })
    }
}

/// Where a property is within its device.
fn property_path(property: &dra::Property) -> String {
    let field = if matches!(property.value, PropertyValue::Capacity(_)) { "capacity" } else { "attributes" };
    format!("{field}.{}", property.name)
}

fn same_value(one: &cel::Property, other: &cel::Property) -> bool {
    one.as_attribute() == other.as_attribute() && one.as_capacity() == other.as_capacity()
}

fn value(property: &cel::Property) -> String {
    let attribute = property.as_attribute().map(ToString::to_string);
    attribute.or_else(|| property.as_capacity().map(ToString::to_string)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_without_nodes_is_told_how_to_get_some() {
        assert_eq!(
            label_advice(&BTreeSet::from(["h100", "a100"]), "big"),
            "the nodes are labelled `a100` and `h100`; \
             add an InferenceCluster whose `nodePools` give each name its `className`"
        );
        assert_eq!(
            label_advice(&BTreeSet::<&str>::new(), "big"),
            "label its nodes with `kubectl label node NAME modelplane.ai/pool=big`"
        );
    }
}
