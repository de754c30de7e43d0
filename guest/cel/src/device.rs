//! A device as selectors see it, built from properties that many devices can share.

use std::fmt;
use std::rc::Rc;

use crate::{Quantity, Version};

/// Which of a device's two maps a property is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// `device.attributes`
    Attribute,
    /// `device.capacity`
    Capacity,
}

impl Kind {
    /// The field of `device`.
    pub(crate) fn field(self) -> &'static str {
        match self {
            Self::Attribute => "attributes",
            Self::Capacity => "capacity",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Attribute { "attribute" } else { "capacity" })
    }
}

/// The full name of a property. It prints as `domain/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The map that it is in.
    pub kind: Kind,
    /// Such as `gpu.nvidia.com`.
    pub domain: String,
    /// Such as `memory`.
    pub name: String,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.domain, self.name)
    }
}

/// An attribute's value. Two scalars are equal exactly when `matchAttribute` takes them as equal. A string prints in quotes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Attribute {
    /// `int`
    Int(i64),
    /// `bool`
    Bool(bool),
    /// `string`
    String(Rc<str>),
    /// `version`
    Version(Rc<Version>),
    /// `ints`, `bools`, `strings` or `versions`. Constraints compare lists by their [`Attribute::values`].
    List(Rc<[Attribute]>),
}

impl Attribute {
    /// A list's items, or the one value.
    pub fn values(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Bool(value) => value.fmt(f),
            Self::String(value) => write!(f, "{value:?}"),
            Self::Version(value) => value.fmt(f),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Content {
    Attribute(Attribute),
    Capacity(Rc<Quantity>),
}

/// One attribute or capacity, already parsed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Property {
    /// Absent for a bare name, which belongs to the domain of the device's driver.
    pub(crate) domain: Option<Rc<str>>,
    pub(crate) name: Rc<str>,
    pub(crate) content: Content,
}

impl Property {
    /// An attribute named `name` or `domain/name`.
    pub fn attribute(name: &str, value: Attribute) -> Self {
        Self::new(name, Content::Attribute(value))
    }

    /// A capacity named `name` or `domain/name`.
    pub fn capacity(name: &str, value: Quantity) -> Self {
        Self::new(name, Content::Capacity(Rc::new(value)))
    }

    fn new(name: &str, content: Content) -> Self {
        let (domain, name) = name.split_once('/').map_or((None, name), |(domain, name)| (Some(domain.into()), name));
        Self { domain, name: name.into(), content }
    }

    /// Its full name on a device of `driver`.
    pub fn key(&self, driver: &str) -> Key {
        Key { kind: self.kind(), domain: self.domain.as_deref().unwrap_or(driver).into(), name: (*self.name).into() }
    }

    /// Its value, if it is an attribute.
    pub fn as_attribute(&self) -> Option<&Attribute> {
        match &self.content {
            Content::Attribute(value) => Some(value),
            Content::Capacity(_) => None,
        }
    }

    /// Its value, if it is a capacity.
    pub fn as_capacity(&self) -> Option<&Quantity> {
        match &self.content {
            Content::Attribute(_) => None,
            Content::Capacity(value) => Some(value),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.content {
            Content::Attribute(_) => Kind::Attribute,
            Content::Capacity(_) => Kind::Capacity,
        }
    }
}

/// The value of the variable `device`.
#[derive(Clone, Debug, Default)]
pub struct Device {
    /// `device.driver`
    pub driver: Rc<str>,
    /// `device.allowMultipleAllocations`
    pub allow_multiple_allocations: bool,
    /// Attributes and capacities in any order. Of two with one full name, the first counts.
    pub properties: Vec<Rc<Property>>,
}

impl Device {
    /// The property that a selector reads under `key`.
    pub fn get(&self, key: &Key) -> Option<&Rc<Property>> {
        self.find(key.kind, &key.domain, &key.name)
    }

    pub(crate) fn find(&self, kind: Kind, domain: &str, name: &str) -> Option<&Rc<Property>> {
        self.properties.iter().find(|p| *p.name == *name && p.kind() == kind && **self.domain_of(p) == *domain)
    }

    pub(crate) fn domain_of<'a>(&'a self, property: &'a Property) -> &'a Rc<str> {
        property.domain.as_ref().unwrap_or(&self.driver)
    }
}
