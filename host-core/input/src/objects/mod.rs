//! Kubernetes' objects in the form in which a policy gets them: cut into fields, with each distinct one sent once.

mod cursor;
mod keep;

use std::hash::BuildHasher;

use berth_engine::objects::{Object, Objects, Part};
use berth_engine::types::Finding;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use self::cursor::{Cursor, unquoted};
use self::keep::Keep;
use crate::report::Problem;
use crate::{Document, Input};

/// The API group of dynamic resource allocation.
pub const DRA: &str = "resource.k8s.io";

/// The kinds that a policy is shown, each with its group.
pub const KINDS: [(&str, &str); 8] = [
    (DRA, "DeviceClass"),
    (DRA, "ResourceSlice"),
    (DRA, "DeviceTaintRule"),
    ("", "Node"),
    ("", "Namespace"),
    (DRA, "ResourceClaim"),
    (DRA, "ResourceClaimTemplate"),
    ("", "Pod"),
];

/// All of the input's objects of those kinds, by kind, namespace and name.
pub fn read(input: &Input) -> Result<Objects, Problem> {
    let mut builder = Builder::default();
    for (group, kind) in KINDS {
        input.of_kind(group, kind)?.into_iter().try_for_each(|document| builder.add(document))?;
    }
    Ok(builder.finish())
}

/// One object. It stays equal for as long as nothing that a policy sees of it changes.
pub fn of(document: &Document) -> Result<Objects, Problem> {
    let mut builder = Builder::default();
    builder.add(document).map(|()| builder.finish())
}

pub fn join<'a>(all: impl IntoIterator<Item = &'a Objects>) -> Objects {
    let mut builder = Builder::default();
    for Objects { parts, items, unlisted } in all {
        let position = |Part { parent, name, json }: &Part| builder.parts.position(parent, name, json);
        let positions: Vec<_> = parts.iter().map(position).collect();
        let moved = |parts: &Vec<u32>| parts.iter().map(|&part| positions[part as usize]).collect();
        builder.items.extend(items.iter().map(|item| Object {
            api_version: item.api_version.clone(),
            subject: item.subject.clone(),
            stored: item.stored,
            parts: moved(&item.parts),
            devices: item.devices.iter().map(moved).collect(),
        }));
        builder.unlisted.extend_from_slice(unlisted);
    }
    builder.finish()
}

/// The JSON of a PodSpec, cut down to what bears on scheduling.
pub fn pod_spec(json: &str) -> String {
    let mut kept = String::new();
    keep::POD_SPEC.value(&mut Cursor::new(json), &mut kept, 0);
    kept
}

/// The JSON text of one of an object's fields.
pub fn field<'a>(objects: &'a Objects, item: &Object, parent: &str, name: &str) -> Option<&'a str> {
    let mut parts = item.parts.iter().map(|&part| &objects.parts[part as usize]);
    parts.find(|part| part.name == name && part.parent == parent).map(|part| part.json.as_str())
}

/// Each distinct part, in the order in which they first come.
#[derive(Default)]
struct Parts {
    list: Vec<Part>,
    /// Each position with its part's hash, so that growing the table reads no part.
    positions: HashTable<(u64, u32)>,
}

impl Parts {
    fn position(&mut self, parent: &str, name: &str, json: &str) -> u32 {
        let hash = FxBuildHasher.hash_one((parent, name, json));
        let is_same = |part: &Part| part.json == json && part.name == name && part.parent == parent;
        let entry = self.positions.entry(hash, |it| it.0 == hash && is_same(&self.list[it.1 as usize]), |it| it.0);
        let add = || {
            self.list.push(Part { parent: parent.into(), name: name.into(), json: json.into() });
            (hash, self.list.len() as u32 - 1)
        };
        entry.or_insert_with(add).get().1
    }
}

#[derive(Default)]
struct Builder {
    parts: Parts,
    items: Vec<Object>,
    unlisted: Vec<String>,
    /// The value of the part that is being written.
    json: String,
}

impl Builder {
    fn finish(self) -> Objects {
        Objects { parts: self.parts.list, items: self.items, unlisted: self.unlisted }
    }

    fn add(&mut self, document: &Document) -> Result<(), Problem> {
        let Document { api_version, subject, .. } = document;
        let version = api_version.strip_prefix(DRA).filter(|_| subject.kind != "DeviceTaintRule");
        if version.is_some_and(|version| version.starts_with("/v1alpha")) {
            let error = Finding::error("unsupported-version", format!("`{api_version}` is not supported"));
            return Err(document.problem(error.at("apiVersion").with_help("Berth reads `v1`, `v1beta2` and `v1beta1`")));
        }
        let (api_version, subject) = (api_version.clone(), subject.clone());
        let mut item = Object { api_version, subject, stored: false, parts: Vec::new(), devices: Vec::new() };
        document
            .with_json(|json| self.sections(&mut Cursor::new(json), &mut item))
            .map_err(|it| document.problem(*it))?;
        self.items.push(item);
        Ok(())
    }

    fn sections(&mut self, cursor: &mut Cursor, item: &mut Object) -> Result<(), Box<Finding>> {
        let [metadata, spec, status] = keep::of_kind(&item.subject.kind);
        let mut is_empty = !matches!(&*item.subject.kind, "Node" | "Namespace" | "DeviceClass");
        cursor.enter();
        while let Some(key) = cursor.key() {
            let (section, keep) = match key {
                "\"metadata\"" => ("metadata", metadata),
                "\"spec\"" => ("spec", spec),
                "\"status\"" => ("status", status),
                _ => {
                    cursor.skip();
                    continue;
                }
            };
            is_empty &= section == "metadata";
            expect(cursor, b'{', || section.into())?;
            while let Some(name) = cursor.key().map(unquoted) {
                item.stored |= section == "metadata" && matches!(&*name, "uid" | "resourceVersion");
                match (section, &*name, keep) {
                    ("metadata", "labels", Keep::Only([("labels", _), ..])) => {
                        expect(cursor, b'{', || "metadata.labels".into())?;
                        self.fields("metadata.labels", cursor, &mut item.parts);
                    }
                    ("spec", "devices", _) if item.subject.kind == "ResourceSlice" => self.devices(cursor, item)?,
                    _ => item.parts.extend(self.part(section, &name, keep, cursor)),
                }
            }
        }
        if is_empty { Err(Finding::error("missing-field", "missing field `spec`").into()) } else { Ok(()) }
    }

    fn devices(&mut self, cursor: &mut Cursor, item: &mut Object) -> Result<(), Box<Finding>> {
        expect(cursor, b'[', || "spec.devices".into())?;
        while cursor.has_more() {
            expect(cursor, b'{', || format!("spec.devices[{}]", item.devices.len()))?;
            let mut parts = Vec::with_capacity(item.devices.last().map_or(0, Vec::len));
            self.device(cursor, &mut parts, true);
            item.devices.push(parts);
        }
        Ok(())
    }

    fn device(&mut self, cursor: &mut Cursor, parts: &mut Vec<u32>, is_outer: bool) {
        while let Some(name) = cursor.key().map(unquoted) {
            match (&*name, cursor.peek()) {
                ("attributes" | "capacity", b'{') => {
                    cursor.enter();
                    self.fields(&name, cursor, parts);
                }
                // In `v1beta1`, all but the name is one level further in.
                ("basic", b'{') if is_outer => {
                    cursor.enter();
                    self.device(cursor, parts, false);
                }
                _ => parts.extend(self.part("", &name, Keep::All, cursor)),
            }
        }
    }

    /// Makes a part of each field of the current mapping.
    fn fields(&mut self, parent: &str, cursor: &mut Cursor, parts: &mut Vec<u32>) {
        while let Some(name) = cursor.key().map(unquoted) {
            parts.extend(self.part(parent, &name, Keep::All, cursor));
        }
    }

    /// `keep` is that of the parent.
    fn part(&mut self, parent: &str, name: &str, keep: Keep, cursor: &mut Cursor) -> Option<u32> {
        self.json.clear();
        keep.field(name, cursor, &mut self.json, 0).then(|| self.parts.position(parent, name, &self.json))
    }
}

/// Steps into a mapping or a list.
fn expect(cursor: &mut Cursor, opening: u8, path: impl FnOnce() -> String) -> Result<(), Box<Finding>> {
    if cursor.peek() != opening {
        let expected = if opening == b'{' { "expected a mapping" } else { "expected a list" };
        return Err(Finding::error("invalid-field", expected).at(path()).into());
    }
    cursor.enter();
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parts(objects: &Objects, positions: &[u32]) -> Vec<String> {
        let parts = positions.iter().map(|&part| &objects.parts[part as usize]);
        parts.map(|Part { parent, name, json }| format!("{parent}/{name}={json}")).collect()
    }

    fn one(object: serde_json::Value) -> Objects {
        of(&Document::from_object(&object)).unwrap()
    }

    #[test]
    fn nothing_of_a_pod_that_could_be_secret_is_kept() {
        let container = json!({ "name": "a", "env": [{ "name": "KEY", "value": "secret" }], "resources": { "limits": { "cpu": 0.5 } } });
        let spec = json!({ "containers": [container], "volumes": [{ "secret": { "secretName": "secret" } }], "newField": "secret" });
        let metadata =
            json!({ "name": "p", "annotations": { "a": "secret" }, "labels": { "a": "b" }, "resourceVersion": "7" });
        let pod = one(json!({ "kind": "Pod", "metadata": metadata, "spec": spec, "status": { "message": "secret" } }));
        assert_eq!(
            parts(&pod, &pod.items[0].parts),
            [
                r#"metadata.labels/a="b""#,
                r#"spec/containers=[{"env":true,"name":"a","resources":{"limits":{"cpu":"0.5"}}}]"#,
                "spec/newField=true",
                r#"spec/volumes=[{"secret":true}]"#,
            ]
        );
        assert!(pod.items[0].stored);
    }

    #[test]
    fn equal_fields_are_sent_once_and_unknown_ones_pass() {
        let device =
            |name| json!({ "name": name, "basic": { "attributes": { "a\"b": { "int": 1 } }, "new": [1, null] } });
        let slice = |name| json!({ "kind": "ResourceSlice", "metadata": { "name": name }, "spec": { "devices": [device(name)] } });
        let both = join(&[one(slice("x")), one(slice("y"))]);
        assert_eq!(
            parts(&both, &both.items[1].devices[0]),
            [r#"attributes/a"b={"int":1}"#, "/new=[1,null]", r#"/name="y""#]
        );
        assert_eq!(both.parts.len(), 4);
    }
}
