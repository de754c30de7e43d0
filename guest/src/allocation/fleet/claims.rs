//! ResourceClaims, and the devices that they have already.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::nodes::{Labels, Parts};
use super::{Fleet, Grant, Hold};
use crate::Refusal;
use crate::allocation::read::{Field, read};
use crate::allocation::{Gate, Holder};
use crate::objects::{Object, Objects};
use crate::types::{Finding, Subject};

pub(crate) struct Claim {
    pub subject: Subject,
    /// Its position in the objects.
    pub(crate) item: usize,
    labels: Labels,
    pub is_deleted: bool,
    /// What it holds of the devices that are published. None until it is allocated.
    pub allocation: Option<Vec<(usize, Hold)>>,
    /// The pods of the fleet that use it.
    pub pods: Vec<usize>,
}

/// The little that is read of every claim's `status.allocation`. The rest is read when a claim is asked about.
#[derive(Deserialize)]
struct Allocation<'a> {
    #[serde(borrow, default)]
    devices: Results<'a>,
}

#[derive(Default, Deserialize)]
struct Results<'a> {
    #[serde(borrow, default)]
    results: Vec<Allocated<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Allocated<'a> {
    #[serde(borrow)]
    driver: Name<'a>,
    pool: Name<'a>,
    device: Name<'a>,
    admin_access: Option<bool>,
    #[serde(rename = "shareID")]
    share_id: Option<IgnoredAny>,
    consumed_capacity: Option<Value>,
}

/// A name that may have been written without quotes.
#[derive(Deserialize)]
#[serde(untagged)]
enum Name<'a> {
    Text(#[serde(borrow)] Cow<'a, str>),
    Number(i64),
}

impl Name<'_> {
    fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

impl Claim {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
    }

    pub(crate) fn holder(&self) -> Holder {
        Holder { subject: self.subject.clone(), being_deleted: self.is_deleted }
    }
}

impl Fleet {
    pub(super) fn add_claims(&mut self, objects: &Objects) -> Result<(), Refusal> {
        for (position, Object { subject, .. }) in objects.of_kind("ResourceClaimTemplate") {
            let key = ("ResourceClaimTemplate", subject.namespace_or_default().into(), subject.name.clone());
            self.positions.insert(key, position);
        }
        let (mut labels, mut claims) = (Parts::default(), Vec::new());
        for (position, item) in objects.of_kind("ResourceClaim") {
            let allocation = objects.find(item, "status", "allocation");
            let allocation = allocation.map(|(_, part)| self.holds(item, claims.len(), &part.json));
            claims.push(Claim {
                subject: item.subject.clone(),
                item: position,
                labels: Labels::read(objects, item, &mut labels)?,
                is_deleted: objects.find(item, "metadata", "deletionTimestamp").is_some(),
                allocation: allocation.transpose()?,
                pods: Vec::new(),
            });
        }
        self.claims = claims;
        for claim in 0..self.claims.len() {
            self.usage.take(&self.grant_of_claim(claim));
            let subject = &self.claims[claim].subject;
            self.positions
                .insert(("ResourceClaim", subject.namespace_or_default().into(), subject.name.clone()), claim);
        }
        Ok(())
    }

    /// A device is held by its name, in whichever generations of its pool it is listed.
    fn holds(&self, item: &Object, claim: usize, allocation: &str) -> Result<Vec<(usize, Hold)>, Refusal> {
        let Allocation { devices } = serde_json::from_str(allocation).map_err(|_| {
            let error =
                Finding::error("invalid-field", "each result needs the name of its `driver`, `pool` and `device`");
            vec![error.about(item.subject.clone()).at("status.allocation.devices.results")]
        })?;
        let mut holds = Vec::new();
        // Admin access leaves the device free for others.
        for (index, result) in devices.results.iter().enumerate().filter(|(_, it)| it.admin_access != Some(true)) {
            let mut consumed = BTreeMap::new();
            if let Some(amounts) = &result.consumed_capacity {
                let path = format!("status.allocation.devices.results[{index}].consumedCapacity");
                let amount = |(name, amount): (&str, Field)| Some((name.to_owned(), amount.quantity()?.nanos()));
                let read = read(amounts, &path, |amounts| amounts.entries().filter_map(amount).collect());
                (consumed, _) = read.finish(&item.subject, item.stored)?;
            }
            let is_share = result.share_id.is_some() || result.consumed_capacity.is_some();
            let is_share = is_share && self.release.has(Gate::ConsumableCapacity);
            let [driver, pool, name] = [&result.driver, &result.pool, &result.device].map(Name::text);
            holds.extend(self.devices_named(&driver, &pool, &name).map(|device| {
                let share = self.capacities(device).map(|capacity| consumed.get(&capacity.name).copied().unwrap_or(0));
                (device, Hold { claim: Some(claim), share: is_share.then(|| share.collect()) })
            }));
        }
        Ok(holds)
    }

    /// The devices that a claim has.
    pub(crate) fn grant_of_claim(&self, claim: usize) -> Grant {
        Grant { holds: self.claims[claim].allocation.clone().unwrap_or_default(), ..Grant::default() }
    }

    /// The entries of a claim's `status.reservedFor`.
    pub(crate) fn reservations(&self, claim: usize) -> Vec<Value> {
        match self.objects.field(&self.objects.items[self.claims[claim].item], "status", "reservedFor") {
            Value::Array(entries) => entries,
            _ => Vec::new(),
        }
    }
}
