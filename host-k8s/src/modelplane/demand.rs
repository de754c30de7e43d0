//! The digest in `status.placements[].demand`, which changes when a deployment's replicas need other devices.
//!
//! It is part of a revision, and a different one replaces every running replica. So these types are a stored format:
//! their fields, names and order never change. A new field may be added only if it is left out at its default.

use berth_engine::types::Entry;
use berth_engine::{dra, placement};
use serde::Serialize;

use super::names::short_hash;

pub(crate) fn demand(deployment: &placement::Deployment) -> String {
    short_hash(&serde_json::to_string(&each::<_, Engine>(&deployment.engines)).unwrap_or_default())
}

fn each<'a, T, U: From<&'a T>>(items: &'a [T]) -> Vec<U> {
    items.iter().map(U::from).collect()
}

#[derive(Serialize)]
struct Engine<'a> {
    name: &'a str,
    copies: u32,
    members: Vec<Member<'a>>,
}

impl<'a> From<&'a placement::Engine> for Engine<'a> {
    fn from(engine: &'a placement::Engine) -> Self {
        Self { name: &engine.name, copies: engine.copies, members: each(&engine.members) }
    }
}

#[derive(Serialize)]
struct Member<'a> {
    path: &'a str,
    role: &'static str,
    pods: u32,
    node_selector: Option<Claim<'a>>,
    flat_selector: Option<&'a str>,
}

impl<'a> From<&'a placement::Member> for Member<'a> {
    fn from(member: &'a placement::Member) -> Self {
        Self {
            path: &member.path,
            role: match member.role {
                placement::Role::Standalone => "Standalone",
                placement::Role::Leader => "Leader",
                placement::Role::Worker => "Worker",
            },
            pods: member.pods,
            node_selector: member.node_selector.as_ref().map(Claim::from),
            flat_selector: member.flat_selector.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct Claim<'a> {
    requests: Vec<Request<'a>>,
    constraints: Vec<Constraint<'a>>,
    config: Vec<Config<'a>>,
}

impl<'a> From<&'a dra::DeviceClaim> for Claim<'a> {
    fn from(claim: &'a dra::DeviceClaim) -> Self {
        Self { requests: each(&claim.requests), constraints: each(&claim.constraints), config: each(&claim.config) }
    }
}

#[derive(Serialize)]
struct Request<'a> {
    name: &'a str,
    exactly: Option<Devices<'a>>,
    first_available: Vec<Subrequest<'a>>,
}

#[derive(Serialize)]
struct Subrequest<'a> {
    name: &'a str,
    demand: Devices<'a>,
}

impl<'a> From<&'a dra::Request> for Request<'a> {
    fn from(request: &'a dra::Request) -> Self {
        let subrequest = |it: &'a dra::Subrequest| Subrequest { name: &it.name, demand: (&it.demand).into() };
        Self {
            name: &request.name,
            exactly: request.exactly.as_ref().map(Devices::from),
            first_available: request.first_available.iter().map(subrequest).collect(),
        }
    }
}

#[derive(Serialize)]
struct Devices<'a> {
    device_class_name: &'a str,
    selectors: Vec<Selector<'a>>,
    allocation_mode: &'a str,
    count: i64,
    admin_access: Option<bool>,
    tolerations: Vec<Toleration<'a>>,
    capacity: Vec<Amount<'a>>,
}

#[derive(Serialize)]
struct Selector<'a> {
    cel: Option<&'a str>,
}

#[derive(Serialize)]
struct Amount<'a> {
    key: &'a str,
    value: &'a str,
}

impl<'a> From<&'a dra::Demand> for Devices<'a> {
    fn from(demand: &'a dra::Demand) -> Self {
        Self {
            device_class_name: &demand.device_class_name,
            selectors: demand.selectors.iter().map(|selector| Selector { cel: selector.cel.as_deref() }).collect(),
            allocation_mode: &demand.allocation_mode,
            count: demand.count,
            admin_access: demand.admin_access,
            tolerations: each(&demand.tolerations),
            capacity: demand.capacity.iter().map(|Entry { key, value }| Amount { key, value }).collect(),
        }
    }
}

#[derive(Serialize)]
struct Toleration<'a> {
    key: &'a str,
    operator: &'a str,
    value: &'a str,
    effect: &'a str,
    seconds: Option<i64>,
}

impl<'a> From<&'a dra::Toleration> for Toleration<'a> {
    fn from(dra::Toleration { key, operator, value, effect, seconds, .. }: &'a dra::Toleration) -> Self {
        Self { key, operator, value, effect, seconds: *seconds }
    }
}

#[derive(Serialize)]
struct Constraint<'a> {
    requests: &'a [String],
    match_attribute: Option<&'a str>,
    distinct_attribute: Option<&'a str>,
}

impl<'a> From<&'a dra::Constraint> for Constraint<'a> {
    fn from(constraint: &'a dra::Constraint) -> Self {
        Self {
            requests: &constraint.requests,
            match_attribute: constraint.match_attribute.as_deref(),
            distinct_attribute: constraint.distinct_attribute.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct Config<'a> {
    requests: &'a [String],
    opaque: Option<Opaque<'a>>,
}

#[derive(Serialize)]
struct Opaque<'a> {
    driver: &'a str,
    parameters: &'a str,
}

impl<'a> From<&'a dra::Config> for Config<'a> {
    fn from(config: &'a dra::Config) -> Self {
        let opaque = config.opaque.as_ref().map(|it| Opaque { driver: &it.driver, parameters: &it.parameters });
        Self { requests: &config.requests, opaque }
    }
}
