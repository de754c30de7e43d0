//! Finding an object's fields among the parts that the host sent.

use serde_json::Value;

use crate::Refusal;
use crate::objects::{Object, Objects, Part};
use crate::types::{Finding, Subject};

impl Part {
    pub(crate) fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

impl Object {
    pub(crate) fn is_dra(&self) -> bool {
        self.subject.kind.starts_with("Resource") || self.subject.kind.starts_with("Device")
    }
}

impl Subject {
    /// An object that names no namespace is in `default`.
    pub(crate) fn namespace_or_default(&self) -> &str {
        if self.namespace.is_empty() { "default" } else { &self.namespace }
    }

    /// `namespace/name`
    pub(crate) fn full_name(&self) -> String {
        if self.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Objects {
    fn default() -> Self {
        Self { parts: Vec::new(), items: Vec::new(), unlisted: Vec::new() }
    }
}

impl Objects {
    /// Refuses a position that is not among the parts.
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let mut positions = self.items.iter().flat_map(|item| item.parts.iter().chain(item.devices.iter().flatten()));
        match positions.find(|&&part| part as usize >= self.parts.len()) {
            Some(part) => Err(vec![Finding::error("invalid-input", format!("there is no part {part}"))]),
            None => Ok(()),
        }
    }

    /// The objects of one kind, each with its position.
    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = (usize, &Object)> {
        self.items.iter().enumerate().filter(move |(_, item)| item.subject.kind == kind)
    }

    /// Those of `parts` that are in one mapping, each with its position.
    pub(crate) fn within(&self, parts: &[u32], parent: &str) -> impl Iterator<Item = (u32, &Part)> {
        parts.iter().map(|&part| (part, &self.parts[part as usize])).filter(move |(_, part)| part.parent == parent)
    }

    pub(crate) fn find(&self, item: &Object, parent: &str, name: &str) -> Option<(u32, &Part)> {
        let mut parts = item.parts.iter().map(|&part| (part, &self.parts[part as usize]));
        parts.find(|(_, part)| part.name == name && part.parent == parent)
    }

    /// One field's value, or null.
    pub(crate) fn field(&self, item: &Object, parent: &str, name: &str) -> Value {
        self.find(item, parent, name).map(|(_, part)| part.value()).unwrap_or_default()
    }

    /// A mapping with the given parts as its fields.
    pub(crate) fn mapping(&self, parts: impl IntoIterator<Item = u32>) -> Value {
        let parts = parts.into_iter().map(|part| &self.parts[part as usize]);
        Value::Object(parts.map(|part| (part.name.clone(), part.value())).collect())
    }

    pub(crate) fn spec(&self, item: &Object) -> Value {
        self.mapping(self.within(&item.parts, "spec").map(|(part, _)| part))
    }

    /// Adds a whole object, as a host would.
    #[cfg(test)]
    pub(crate) fn add(&mut self, object: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let metadata = &object["metadata"];
        let subject = Subject {
            kind: text(&object["kind"]),
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
        };
        let is_slice = subject.kind == "ResourceSlice";
        let mut parts = self.split("metadata", metadata, &["name", "namespace", "labels"]);
        parts.extend(self.split("metadata.labels", &metadata["labels"], &[]));
        parts.extend(self.split("spec", &object["spec"], if is_slice { &["devices"] } else { &[] }));
        parts.extend(self.split("status", &object["status"], &[]));
        let devices = object["spec"]["devices"].as_array().into_iter().flatten().map(|device| {
            let own = self.split("", device, &["attributes", "capacity"]);
            let [attributes, capacity] = ["attributes", "capacity"].map(|name| self.split(name, &device[name], &[]));
            [own, attributes, capacity].concat()
        });
        let (api_version, stored) = (text(&object["apiVersion"]), !metadata["uid"].is_null());
        let item = Object { api_version, subject, stored, parts, devices: devices.collect() };
        self.items.push(item);
    }

    #[cfg(test)]
    fn split(&mut self, parent: &str, mapping: &Value, except: &[&str]) -> Vec<u32> {
        let fields = mapping.as_object().into_iter().flatten();
        let start = self.parts.len() as u32;
        for (name, value) in fields.filter(|(name, value)| !value.is_null() && !except.contains(&name.as_str())) {
            self.parts.push(Part { parent: parent.into(), name: name.clone(), json: value.to_string() });
        }
        (start..self.parts.len() as u32).collect()
    }
}
