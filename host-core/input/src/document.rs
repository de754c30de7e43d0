//! One YAML or JSON object, kept as JSON text until someone knows its type.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use berth_engine::types::{Finding, Subject};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::locate::{self, range_within};
use super::yaml::{self, Converted};
use super::{Source, Text};
use crate::report::{Place, Problem, nearest};

/// Lists within lists are opened this many times.
const MAX_LIST_DEPTH: usize = 8;

/// An object from a file or from the API server.
#[derive(Clone, Debug)]
pub struct Document {
    /// Empty where the object has none, as is each part of `subject`.
    pub api_version: String,
    pub subject: Subject,
    origin: Arc<Origin>,
    /// The object's part of the origin's JSON.
    bytes: Range<usize>,
}

#[derive(Debug)]
enum Origin {
    Json(Arc<Source>),
    Yaml(Arc<Source>, Converted),
    /// Boxed, since caches keep it and a string that has grown has up to as much again to spare.
    Api(Box<str>),
}

impl Origin {
    fn json(&self) -> &str {
        match self {
            Self::Json(source) => &source.text,
            Self::Yaml(_, converted) => &converted.json,
            Self::Api(json) => json,
        }
    }
}

/// The fields that say what an object is. Other people's documents may have anything in them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header<'a> {
    #[serde(borrow)]
    api_version: Option<&'a RawValue>,
    kind: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    items: Vec<&'a RawValue>,
}

impl<'a> Header<'a> {
    /// The header of valid JSON that opens with it, as `kubectl`'s does. This saves a pass over the rest of the object.
    fn leading(json: &'a str) -> Option<Self> {
        let mut rest = json;
        let mut field = |opening: char, name: &str| {
            let value = rest.trim_start().strip_prefix(opening)?.trim_start().strip_prefix(name)?;
            let mut values = serde_json::Deserializer::from_str(value).into_iter::<&RawValue>();
            let found = values.next()?.ok()?;
            rest = value.get(values.byte_offset()..)?;
            Some(found)
        };
        let api_version = field('{', r#""apiVersion":"#)?;
        let kind = field(',', r#""kind":"#).filter(|kind| !kind.get().ends_with(r#"List""#))?;
        let metadata = field(',', r#""metadata":"#)?;
        Some(Self { api_version: Some(api_version), kind: Some(kind), metadata: Some(metadata), items: Vec::new() })
    }

    /// A repeated key, or `items` that is no list, must not hide what kind of object this is.
    fn anywhere(json: &'a str) -> Self {
        serde_json::from_str(json).unwrap_or_else(|_| {
            let fields: HashMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
            let [api_version, kind, metadata, items] =
                ["apiVersion", "kind", "metadata", "items"].map(|name| fields.get(name).copied());
            let items = items.and_then(|items| serde_json::from_str(items.get()).ok()).unwrap_or_default();
            Self { api_version, kind, metadata, items }
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: Text,
    generate_name: Text,
    namespace: Text,
}

impl Document {
    /// The objects of a YAML or JSON file. Empty documents are passed over.
    pub fn read_all(source: &Arc<Source>) -> Result<Vec<Self>, Problem> {
        let as_json = Self::split(Origin::Json(source.clone()));
        let error = match as_json {
            Ok(documents) => return Ok(documents),
            Err(error) => error,
        };
        let invalid_json = |error: serde_json::Error| {
            let before: usize = source.text.split('\n').take(error.line().saturating_sub(1)).map(|l| l.len() + 1).sum();
            let at = before + error.column().saturating_sub(1);
            Problem::at(Finding::error("invalid-json", format!("invalid JSON: {}", bare(&error))), source, at..at)
        };
        match yaml::convert(source) {
            Ok(converted) => Self::split(Origin::Yaml(source.clone(), converted)).map_err(invalid_json),
            Err(_) if source.name.ends_with(".json") || source.name.ends_with(".jsonl") => Err(invalid_json(error)),
            Err(problem) => Err(problem),
        }
    }

    /// An object from the API server.
    pub fn from_object(object: &impl Serialize) -> Self {
        let origin = Arc::new(Origin::Api(serde_json::to_string(object).unwrap_or_default().into()));
        Self::new(&origin, origin.json(), &serde_json::from_str(origin.json()).unwrap_or_default())
    }

    fn split(origin: Origin) -> serde_json::Result<Vec<Self>> {
        let (origin, mut documents) = (Arc::new(origin), Vec::new());
        // One object is the usual case, and taking it apart at once saves a pass over what may be a large file.
        if let Some(json) = Some(origin.json().trim()).filter(|json| json.starts_with('{'))
            && let Ok(header) = serde_json::from_str(json)
        {
            Self::new(&origin, json, &header).open(header.items, 0, &mut documents);
            return Ok(documents);
        }
        for value in serde_json::Deserializer::from_str(origin.json()).into_iter::<&RawValue>() {
            Self::collect(&origin, value?.get(), None, 0, &mut documents);
        }
        Ok(documents)
    }

    fn collect(origin: &Arc<Origin>, json: &str, list: Option<&Self>, depth: usize, documents: &mut Vec<Self>) {
        if json.starts_with('{') {
            let header = Header::leading(json).unwrap_or_else(|| Header::anywhere(json));
            let mut document = Self::new(origin, json, &header);
            // The API server leaves the kind out of the items of a `NodeList`.
            if let Some(list) = list.filter(|_| document.subject.kind.is_empty()) {
                document.subject.kind = list.subject.kind.trim_end_matches("List").into();
                document.api_version.clone_from(&list.api_version);
            }
            document.open(header.items, depth, documents);
        } else if depth < MAX_LIST_DEPTH {
            for item in serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default() {
                Self::collect(origin, item.get(), list, depth + 1, documents);
            }
        }
    }

    /// Adds this object, or its items if it is a list.
    fn open(self, items: Vec<&RawValue>, depth: usize, documents: &mut Vec<Self>) {
        let is_list = self.subject.kind.ends_with("List") || (self.subject.kind.is_empty() && !items.is_empty());
        if !is_list || depth >= MAX_LIST_DEPTH {
            return documents.push(self);
        }
        for item in items {
            Self::collect(&self.origin, item.get(), Some(&self), depth + 1, documents);
        }
    }

    fn new(origin: &Arc<Origin>, json: &str, header: &Header) -> Self {
        fn or_default<'a, T: Deserialize<'a> + Default>(field: Option<&'a RawValue>) -> T {
            field.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
        }
        let Metadata { name, generate_name, namespace } = or_default(header.metadata);
        let name = if name.is_empty() { generate_name } else { name };
        Self {
            api_version: or_default(header.api_version),
            subject: Subject { kind: or_default(header.kind), namespace: namespace.0, name: name.0 },
            origin: origin.clone(),
            bytes: range_within(origin.json(), json),
        }
    }

    pub fn json(&self) -> &str {
        &self.origin.json()[self.bytes.clone()]
    }

    /// Like [`Self::json`], for one who reads it only once.
    pub(crate) fn with_json<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        read(self.json())
    }

    /// The namespace, with `default` for none.
    pub fn namespace(&self) -> &str {
        or_default_namespace(&self.subject.namespace)
    }

    pub fn is(&self, subject: &Subject) -> bool {
        (&self.subject.name, &self.subject.kind) == (&subject.name, &subject.kind)
            && !subject.kind.is_empty()
            && self.namespace() == or_default_namespace(&subject.namespace)
    }

    /// Empty for the core API, and None if the object does not say.
    pub(super) fn group(&self) -> Option<&str> {
        (!self.api_version.is_empty()).then(|| self.api_version.split_once('/').map_or("", |(group, _)| group))
    }

    pub(super) fn same_content(&self, other: &Self) -> bool {
        let value = |document: &Self| serde_json::from_str::<serde_json::Value>(document.json()).ok();
        self.json() == other.json() || value(self).is_some_and(|own| Some(own) == value(other))
    }

    /// Reads the object as a `T`. An error names the file, the line and the field.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        // Tracking the path is slow, so it is done only once the parse is known to fail.
        serde_json::from_str(self.json()).or_else(|_| {
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(self.json()))
                .map_err(|error| self.problem(mistake(error.path().to_string(), &bare(error.inner()))))
        })
    }

    /// Makes a finding one about this object, at the place of the finding's path.
    pub fn problem(&self, finding: Finding) -> Problem {
        let place = self.find(&finding.path, finding.code == "unknown-field");
        Problem { place, finding: Box::new(finding.about(self.subject.clone())) }
    }

    /// Where a field is, or would be, if the object came from a file.
    pub fn place(&self, path: &str) -> Option<Place> {
        self.find(path, false)
    }

    fn find(&self, path: &str, prefer_key: bool) -> Option<Place> {
        let in_json = || range_within(self.origin.json(), locate::field(self.json(), path, prefer_key));
        match &*self.origin {
            Origin::Json(source) => Some(Place { source: source.clone(), bytes: in_json() }),
            Origin::Yaml(source, yaml) => Some(Place { source: source.clone(), bytes: yaml.origin(in_json().start) }),
            Origin::Api(_) => None,
        }
    }
}

/// An object that names no namespace is in `default`.
pub fn or_default_namespace(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

/// The message without its position, which for YAML is in JSON that the user never sees.
fn bare(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

/// Puts one of serde's messages in the user's words.
fn mistake(path: String, message: &str) -> Finding {
    let path = if path == "." { String::new() } else { path };
    for (what, code, noun) in [("field", "unknown-field", "field"), ("variant", "unknown-value", "value")] {
        if let Some(rest) = message.strip_prefix(&format!("unknown {what} `"))
            && let Some((word, expected)) = rest.rsplit_once("`, expected ").or_else(|| rest.rsplit_once("`, there "))
        {
            let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            let help = match nearest(word, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None if known.is_empty() => "remove it".into(),
                None => format!("the known {noun}s are `{}`", known.join("`, `")),
            };
            return Finding::error(code, format!("unknown {noun} `{word}`")).at(path).with_help(help);
        }
    }
    let code = if message.starts_with("missing field") { "missing-field" } else { "invalid-field" };
    let Some((found, expected)) = message.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected "))
    else {
        return Finding::error(code, message).at(path);
    };
    let found = match found.split_once(": ").map_or(found, |(_, found)| found) {
        "map" => "a mapping",
        "sequence" => "a list",
        other => other.strip_prefix("floating point ").or_else(|| other.strip_prefix("integer ")).unwrap_or(other),
    };
    let expected = match expected {
        "i32" | "i64" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative or too large",
        "a sequence" => "a list",
        "a boolean" => "`true` or `false`",
        other if other == "a map" || other.starts_with("struct ") => "a mapping",
        other => other,
    };
    Finding::error(code, format!("expected {expected}, found {found}")).at(path)
}
