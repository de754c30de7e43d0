//! Puts a selector's verdict on a device into words.

mod error;
mod miss;

pub(crate) use error::describe;
pub(crate) use miss::find_miss;

use crate::diagnostic::{did_you_mean, excerpt};
use crate::syntax::member;
use crate::{Device, Key, Kind};

/// What the device has that a missing key may have been meant for.
fn suggest_key(key: &Key, device: &Device) -> Option<String> {
    let known: Vec<_> = device.properties.iter().map(|property| property.key(&device.driver)).collect();
    let siblings = known.iter().filter(|known| known.kind == key.kind && known.domain == key.domain);
    match known.iter().find(|known| known.name == key.name) {
        Some(elsewhere) => Some(format!("did you mean `{}`?", excerpt(&path(elsewhere)))),
        None => did_you_mean(&key.name, siblings.map(|known| known.name.as_str())),
    }
}

/// How a selector names a domain.
fn domain_path(kind: Kind, domain: &str) -> String {
    format!("device.{}[{domain:?}]", kind.field())
}

/// How a selector names a property.
fn path(key: &Key) -> String {
    member(&domain_path(key.kind, &key.domain), &key.name)
}

fn lacks(key: &Key) -> String {
    format!("the device has no {} `{}`", key.kind, excerpt(&key.to_string()))
}
