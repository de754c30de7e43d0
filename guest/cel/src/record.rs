//! The variables of a rule.

use crate::diagnostic::{Diagnostic, did_you_mean, excerpt, listed};
use crate::map::Map;
use crate::types::{INT, STRING, Type};
use crate::value::Value;

/// A variable with named fields, such as `pool`. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) name: &'static str,
    pub(crate) value: Value,
}

/// The value of one of a record's fields.
#[derive(Clone, Debug)]
pub struct Field(Value);

impl Field {
    /// A `string`.
    pub fn text(text: &str) -> Self {
        Self(Value::text(text))
    }

    /// An `int`.
    pub fn int(number: impl Into<i64>) -> Self {
        Self(Value::Int(number.into()))
    }

    /// A `map<string, string>`.
    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self(Map::of_fields(entries.into_iter().map(|(key, value)| (key, Value::text(value)))))
    }
}

impl Record {
    pub fn new(name: &'static str, fields: impl IntoIterator<Item = (&'static str, Field)>) -> Self {
        Self { name, value: Map::of_fields(fields.into_iter().map(|(name, Field(value))| (name, value))) }
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        let entries = if let Value::Map(map) = &self.value { map.entries() } else { &[] };
        entries
            .iter()
            .filter_map(|(name, value)| if let Value::Str(name) = name { Some((&**name, value)) } else { None })
    }

    pub(crate) fn field_type(&self, field: &str) -> Result<Type, Diagnostic> {
        match self.fields().find(|(name, _)| *name == field) {
            Some((_, Value::Str(_))) => Ok(STRING),
            Some((_, Value::Int(_))) => Ok(INT),
            Some(_) => Ok(Type::map(STRING, STRING)),
            None => {
                let names: Vec<_> = self.fields().map(|(name, _)| name).collect();
                let help =
                    did_you_mean(field, names.clone()).unwrap_or_else(|| format!("it has {}", listed(&names, "and")));
                Err(Diagnostic::new("unknown-field", format!("`{}` has no field `{}`", self.name, excerpt(field)))
                    .help(help))
            }
        }
    }
}
