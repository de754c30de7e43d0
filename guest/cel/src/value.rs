//! Values at run time, and how they compare.

use std::cmp::Ordering;
use std::fmt;
use std::net::IpAddr;
use std::rc::Rc;

use crate::device::Content;
use crate::diagnostic::excerpt;
use crate::library::{Cidr, NamedFormat, Timestamp, Url};
use crate::map::Map;
use crate::meter::{Cause, Meter};
use crate::regex::Regex;
use crate::{Attribute, Quantity, Version};

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Time(Rc<Timestamp>),
    List(Rc<[Value]>),
    Map(Rc<Map>),
    Optional(Option<Rc<Value>>),
    Type(&'static str),
    Amount(Rc<Quantity>, Origin),
    Semver(Rc<Version>),
    Url(Rc<Url>),
    Ip(Rc<IpAddr>),
    Cidr(Rc<Cidr>),
    Format(&'static NamedFormat),
    /// A constant string that is used as a regular expression, compiled once.
    Pattern(Rc<Regex>),
    /// What is left in an optional quantity, version, URL or address that has passed through a variable or a `?:`.
    /// Kubernetes fails to convert it back, and raises the error when it is unwrapped.
    Lost,
}

/// Kubernetes cannot take the result of `add` or `sub` on the right of `==`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Parsed,
    Computed,
}

impl Value {
    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        Self::Str(text.as_ref().into())
    }

    pub(crate) fn optional(content: Option<Self>) -> Self {
        Self::Optional(content.map(Rc::new))
    }

    /// The name that `type()` gives.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) | Self::Pattern(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Time(_) => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Amount(..) => "kubernetes.Quantity",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Lost => "error",
        }
    }

    /// Its size for the purpose of costs.
    pub(crate) fn size(&self) -> u64 {
        (match self {
            Self::Str(text) if text.is_ascii() => text.len(),
            Self::Str(text) => text.chars().count(),
            Self::Pattern(regex) => regex.source().chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) => items.len(),
            Self::Map(map) => map.entries().len(),
            Self::Optional(Some(content)) => return content.size(),
            Self::Cidr(cidr) => cidr.prefix_bytes(),
            _ => 1,
        }) as u64
    }

    /// The length of a string or of bytes.
    pub(crate) fn bytes_held(&self) -> usize {
        match self {
            Self::Str(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    pub(crate) fn usable(self) -> Result<Self, Cause> {
        if matches!(self, Self::Lost) { Err(Cause::Lost) } else { Ok(self) }
    }

    /// Whether Kubernetes can look it up in a hash table without aborting.
    pub(crate) fn is_hashable(&self) -> bool {
        !matches!(self, Self::Bytes(_) | Self::Semver(_) | Self::Format(_))
    }

    /// The whole number that it is, whichever numeric type it has.
    pub(crate) fn whole_number(&self) -> Option<i128> {
        match *self {
            Self::Int(n) => Some(n.into()),
            Self::Uint(n) => Some(n.into()),
            Self::Double(n) if n.fract() == 0.0 && n > i64::MIN as f64 && n < u64::MAX as f64 => Some(n as i128),
            _ => None,
        }
    }

    /// The order that `<` follows.
    pub(crate) fn compare(&self, other: &Self) -> Result<Ordering, Cause> {
        let doubles = |left: f64, right: f64| left.partial_cmp(&right).ok_or(Cause::Invalid("NaN has no order"));
        match (self, other) {
            (Self::Int(left), Self::Int(right)) | (Self::Duration(left), Self::Duration(right)) => Ok(left.cmp(right)),
            (Self::Int(_) | Self::Uint(_), Self::Int(_) | Self::Uint(_)) => {
                Ok(self.whole_number().cmp(&other.whole_number()))
            }
            (Self::Double(left), Self::Double(right)) => doubles(*left, *right),
            (Self::Double(left), Self::Int(right)) => doubles(*left, *right as f64),
            (Self::Double(left), Self::Uint(right)) => doubles(*left, *right as f64),
            (Self::Int(_) | Self::Uint(_), Self::Double(_)) => other.compare(self).map(Ordering::reverse),
            (Self::Bool(left), Self::Bool(right)) => Ok(left.cmp(right)),
            (Self::Str(left), Self::Str(right)) => Ok(left.cmp(right)),
            (Self::Bytes(left), Self::Bytes(right)) => Ok(left.cmp(right)),
            (Self::Time(left), Self::Time(right)) => Ok(left.unix_nanos().cmp(&right.unix_nanos())),
            _ => Err(Cause::Types),
        }
    }

    /// Equality. It is undefined when the left is one of Kubernetes' own types and the right is of another type:
    /// `==` raises an error then, while `!=` and `in` take the two as different.
    pub(crate) fn equals(&self, other: &Self, meter: &mut Meter) -> Result<Option<bool>, Cause> {
        meter.work(1 + self.bytes_held().min(other.bytes_held()) / 64)?;
        Ok(Some(match (self, other) {
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Null, _) | (_, Self::Null) => false,
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => return left.equals(right, meter),
            (Self::List(left), Self::List(right)) => left.len() == right.len() && lists_agree(left, right, meter)?,
            (Self::Map(left), Self::Map(right)) => left.equals(right, meter)?,
            (Self::Type(left), Self::Type(right)) => left == right,
            (Self::Amount(left, _), Self::Amount(right, Origin::Parsed)) => {
                meter.work(left.effort_with(right))?;
                left == right
            }
            (Self::Semver(left), Self::Semver(right)) => {
                meter.work(left.effort())?;
                left.precedence(right).is_eq()
            }
            (Self::Url(left), Self::Url(right)) => {
                meter.work(left.effort())?;
                left == right
            }
            (Self::Ip(left), Self::Ip(right)) => left == right,
            (Self::Cidr(left), Self::Cidr(right)) => left == right,
            (Self::Format(left), Self::Format(right)) => left.name == right.name,
            (Self::Amount(..) | Self::Semver(_) | Self::Url(_) | Self::Ip(_) | Self::Cidr(_), _)
            | (Self::Format(_) | Self::Lost, _) => return Ok(None),
            _ => self.compare(other) == Ok(Ordering::Equal),
        }))
    }

    pub(crate) fn is_in(&self, items: &[Self], meter: &mut Meter) -> Result<bool, Cause> {
        for item in items {
            if self.equals(item, meter)? == Some(true) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn lists_agree(left: &[Value], right: &[Value], meter: &mut Meter) -> Result<bool, Cause> {
    for (left, right) in left.iter().zip(right) {
        if left.equals(right, meter)? == Some(false) {
            return Ok(false);
        }
    }
    Ok(true)
}

impl From<&Attribute> for Value {
    fn from(attribute: &Attribute) -> Self {
        match attribute {
            Attribute::Int(value) => Self::Int(*value),
            Attribute::Bool(value) => Self::Bool(*value),
            Attribute::String(value) => Self::Str(value.clone()),
            Attribute::Version(value) => Self::Semver(value.clone()),
            Attribute::List(items) => Self::List(items.iter().map(Self::from).collect()),
        }
    }
}

impl From<&Content> for Value {
    fn from(content: &Content) -> Self {
        match content {
            Content::Attribute(value) => value.into(),
            Content::Capacity(value) => Self::Amount(value.clone(), Origin::Parsed),
        }
    }
}

/// A short form for messages. The alternate form, used for what a list or an optional holds, goes no deeper.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ITEMS_SHOWN: usize = 8;
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Uint(value) => write!(f, "{value}u"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Str(text) => write!(f, "\"{}\"", excerpt(text)),
            Self::Pattern(regex) => write!(f, "\"{}\"", excerpt(regex.source())),
            Self::Amount(quantity, _) => f.write_str(&excerpt(&quantity.to_string())),
            Self::Semver(version) => f.write_str(&excerpt(&version.to_string())),
            Self::Time(time) => time.fmt(f),
            Self::Ip(address) => address.fmt(f),
            Self::Cidr(cidr) => cidr.fmt(f),
            Self::Type(name) => f.write_str(name),
            Self::Optional(None) => f.write_str("absent"),
            Self::Optional(Some(content)) if !f.alternate() => write!(f, "{content:#}"),
            Self::List(items) if !f.alternate() => {
                let shown: Vec<_> = items.iter().take(ITEMS_SHOWN).map(|item| format!("{item:#}")).collect();
                write!(f, "[{}{}]", shown.join(", "), if items.len() > ITEMS_SHOWN { ", ..." } else { "" })
            }
            other => write!(f, "a value of type {}", other.type_name()),
        }
    }
}
