//! Maps at run time, kept in the order of their keys.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::meter::{Cause, Meter};
use crate::value::Value;
use crate::{Device, Kind};

#[derive(Clone, Debug, Default)]
pub(crate) struct Map {
    entries: Vec<(Value, Value)>,
    source: Source,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Source {
    #[default]
    Expression,
    /// Part of `device`. A key of any type may be looked up in it.
    Device,
    /// `device.attributes` or `device.capacity`, where an unknown domain gives an empty map.
    Domains,
}

impl Map {
    /// The variable `device`, for the selectors whose keys are not all known beforehand.
    pub(crate) fn of_device(device: &Device) -> Value {
        let domains = |kind: Kind| {
            let mut properties: Vec<_> = device.properties.iter().filter(|p| p.kind() == kind).collect();
            properties.sort_by_key(|p| (device.domain_of(p), &p.name));
            properties.dedup_by_key(|p| (device.domain_of(p), &p.name));
            let groups = properties.chunk_by(|a, b| device.domain_of(a) == device.domain_of(b));
            let entries = groups.filter_map(|group| {
                let names = group.iter().map(|p| (Value::Str(p.name.clone()), Value::from(&p.content)));
                Some((Value::Str(device.domain_of(group.first()?).clone()), sorted(names.collect(), Source::Device)))
            });
            (Value::text(kind.field()), sorted(entries.collect(), Source::Domains))
        };
        let fields = vec![
            (Value::text("allowMultipleAllocations"), Value::Bool(device.allow_multiple_allocations)),
            domains(Kind::Attribute),
            domains(Kind::Capacity),
            (Value::text("driver"), Value::Str(device.driver.clone())),
        ];
        sorted(fields, Source::Device)
    }

    /// A map with text for keys. Of two equal keys, the first counts.
    pub(crate) fn of_fields<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|(name, _)| *name);
        fields.dedup_by_key(|(name, _)| *name);
        sorted(fields.into_iter().map(|(name, value)| (Value::text(name), value)).collect(), Source::Expression)
    }

    pub(crate) fn entries(&self) -> &[(Value, Value)] {
        &self.entries
    }

    /// The same entries with no default, if it has one.
    pub(crate) fn without_default(&self) -> Option<Value> {
        (self.source == Source::Domains).then(|| sorted(self.entries.clone(), Source::Device))
    }

    /// The value under a key, or the default.
    pub(crate) fn get(&self, key: &Value) -> Result<Option<Value>, Cause> {
        let default = || (self.source == Source::Domains).then(|| sorted(Vec::new(), Source::Device));
        Ok(self.stored(key)?.cloned().or_else(default))
    }

    /// The value under a key. A whole number also finds the same number of another type.
    pub(crate) fn stored(&self, key: &Value) -> Result<Option<&Value>, Cause> {
        if self.source == Source::Expression && !self.entries.is_empty() && !key.is_hashable() {
            return Err(Cause::Unhashable);
        }
        let exactly = |key: &Value| self.entries.get(self.position(key).ok()?).map(|(_, value)| value);
        let as_int = || exactly(&Value::Int(key.whole_number()?.try_into().ok()?));
        let as_uint = || exactly(&Value::Uint(key.whole_number()?.try_into().ok()?));
        Ok(exactly(key).or_else(as_int).or_else(as_uint))
    }

    /// Sets the value under a key, or removes it.
    pub(crate) fn set(&mut self, key: Value, value: Option<Value>, meter: &mut Meter) -> Result<(), Cause> {
        if !key.is_hashable() {
            return Err(Cause::Unhashable);
        }
        let position = self.position(&key);
        let (Ok(at) | Err(at)) = position;
        meter.work(2 + key.bytes_held() / 16 + (self.entries.len() - at) / 16)?;
        let replaced = at..at + usize::from(position.is_ok());
        self.entries.splice(replaced, value.map(|value| (key, value)));
        Ok(())
    }

    /// Adds an entry whose key must be new.
    pub(crate) fn insert(&mut self, key: Value, value: Value, meter: &mut Meter) -> Result<(), Cause> {
        if self.stored(&key)?.is_some() {
            return Err(Cause::Invalid("a key is repeated"));
        }
        self.set(key, Some(value), meter)
    }

    pub(crate) fn equals(&self, other: &Self, meter: &mut Meter) -> Result<bool, Cause> {
        if self.entries.len() != other.entries.len() {
            return Ok(false);
        }
        for (key, value) in &self.entries {
            meter.work(key.bytes_held() / 16)?;
            let Some(theirs) = other.get(key)? else { return Ok(false) };
            if value.equals(&theirs, meter)? == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A key with no order, such as a list, equals no other key.
    fn position(&self, key: &Value) -> Result<usize, usize> {
        self.entries.binary_search_by(|(known, _)| match (known, key) {
            (Value::Str(known), Value::Str(key)) => known.cmp(key),
            (Value::Null, Value::Null) => Ordering::Equal,
            (Value::Type(known), Value::Type(key)) => known.cmp(key),
            (Value::Ip(known), Value::Ip(key)) => known.cmp(key),
            (Value::Cidr(known), Value::Cidr(key)) => known.cmp(key),
            _ => known.type_name().cmp(key.type_name()).then_with(|| known.compare(key).unwrap_or(Ordering::Less)),
        })
    }
}

fn sorted(entries: Vec<(Value, Value)>, source: Source) -> Value {
    Value::Map(Rc::new(Map { entries, source }))
}
