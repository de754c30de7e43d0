//! A field that is text, however it was quoted.

use std::ops::Deref;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A scalar as it was written: an unquoted `9.10`, `1e3` or `true` stays that text. It needs the JSON parser itself, so
/// it cannot stand inside `#[serde(flatten)]` or an untagged enum.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut json = String::from(Box::<str>::from(Box::<RawValue>::deserialize(deserializer)?));
        match json.as_bytes() {
            [b'{', ..] => return Err(D::Error::custom("expected text, found a mapping")),
            [b'[', ..] => return Err(D::Error::custom("expected text, found a list")),
            b"null" => json.clear(),
            [b'"', inner @ ..] if inner.contains(&b'\\') => {
                json = serde_json::from_str(&json).map_err(D::Error::custom)?;
            }
            [b'"', ..] => {
                json.pop();
                json.remove(0);
            }
            _ => {}
        }
        Ok(Self(json))
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}
