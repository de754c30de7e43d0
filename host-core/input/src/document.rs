//! One YAML or JSON object, kept as JSON text until someone knows its type.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use berth_engine::types::{Finding, Subject};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::locate::{self, range_within};
use super::mistake::{bare, mistake};
use super::yaml::{self, Converted, block};
use super::{Source, Text};
use crate::report::{Place, Problem};

/// Lists within lists are opened this many times.
const MAX_LIST_DEPTH: usize = 8;
/// A YAML file of this size is converted object by object, if it can be.
const LARGE: usize = 32 << 10;
/// The JSON of one of this size is not kept, but made again when it is read.
const HUGE: usize = 32 << 20;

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
    Piece(Piece),
    /// Boxed, since caches keep it and a string that has grown has up to as much again to spare.
    Api(Box<str>),
}

/// One object of a large YAML file.
#[derive(Debug)]
struct Piece {
    source: Arc<Source>,
    bytes: Range<usize>,
    json: OnceLock<String>,
}

impl Piece {
    fn text(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }

    fn convert(&self) -> Option<String> {
        block::convert(&self.source, self.text())
    }
}

impl Origin {
    fn json(&self) -> &str {
        match self {
            Self::Json(source) => &source.text,
            Self::Yaml(_, converted) => &converted.json,
            Self::Piece(piece) => piece.json.get_or_init(|| piece.convert().unwrap_or_default()),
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

    fn read(&self) -> (String, Subject) {
        fn or_default<'a, T: Deserialize<'a> + Default>(field: Option<&'a RawValue>) -> T {
            field.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
        }
        let Metadata { name, generate_name, namespace } = or_default(self.metadata);
        let name = if name.is_empty() { generate_name } else { name };
        (or_default(self.api_version), Subject { kind: or_default(self.kind), namespace: namespace.0, name: name.0 })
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
        if let Some(documents) = Self::read_pieces(source) {
            return Ok(documents);
        }
        match yaml::convert(source) {
            Ok(converted) => Self::split(Origin::Yaml(source.clone(), converted)).map_err(invalid_json),
            Err(_) if source.name.ends_with(".json") || source.name.ends_with(".jsonl") => Err(invalid_json(error)),
            Err(problem) => Err(problem),
        }
    }

    /// None unless the file is large, and is plain objects or one list of them.
    fn read_pieces(source: &Arc<Source>) -> Option<Vec<Self>> {
        let block::Pieces { objects, list } = block::pieces(Some(&source.text).filter(|text| text.len() >= LARGE)?)?;
        if let Some(list) = &list {
            let json = block::convert(source, list)?;
            Header::anywhere(&json).kind.filter(|kind| kind.get() == r#""List""#)?;
        }
        let document = |bytes| {
            let piece = Piece { source: source.clone(), bytes, json: OnceLock::new() };
            let json = piece.convert().filter(|json| json.starts_with(if list.is_some() { "[{" } else { "{" }))?;
            let object = object_in(&json);
            let (api_version, subject) = Header::leading(object).unwrap_or_else(|| Header::anywhere(object)).read();
            let bytes = range_within(&json, object);
            if source.text.len() < HUGE {
                piece.json.set(json).ok()?;
            }
            let is_object = !subject.kind.is_empty() && !subject.kind.ends_with("List");
            is_object.then(|| Self { api_version, subject, origin: Arc::new(Origin::Piece(piece)), bytes })
        };
        objects.into_iter().map(document).collect()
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
        let (api_version, subject) = header.read();
        Self { api_version, subject, origin: origin.clone(), bytes: range_within(origin.json(), json) }
    }

    pub fn json(&self) -> &str {
        &self.origin.json()[self.bytes.clone()]
    }

    /// Like [`Self::json`], for one who reads it only once.
    pub(crate) fn with_json<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        match &*self.origin {
            Origin::Piece(piece) if piece.json.get().is_none() => read(object_in(&piece.convert().unwrap_or_default())),
            _ => read(self.json()),
        }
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
            Origin::Piece(piece) => {
                let yaml = yaml::convert_part(&piece.source, piece.text()).ok()?;
                let field = locate::field(object_in(&yaml.json), path, prefer_key);
                let Range { start, end } = yaml.origin(range_within(&yaml.json, field).start);
                Some(Place { source: piece.source.clone(), bytes: piece.bytes.start + start..piece.bytes.start + end })
            }
            Origin::Api(_) => None,
        }
    }
}

/// An object that names no namespace is in `default`.
pub fn or_default_namespace(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

/// The one object in the JSON of a [`Piece`], which for an item is a list.
fn object_in(json: &str) -> &str {
    let json = json.trim_end();
    json.strip_prefix('[').and_then(|json| json.strip_suffix(']')).unwrap_or(json)
}
