//! Every function that a selector can call. Each overload is declared once, with its types, cost and body.

use crate::Environment;
use crate::cost::Cost;
use crate::meter::{Cause, Meter};
use crate::value::Value;

/// Declares an overload: its name, forms and cost, a name for the meter if the body needs it, and the body.
/// Values that do not fit the body's pattern go to the next overload.
macro_rules! overload {
    ($name:expr, $forms:expr, $cost:expr, [$($args:tt)*] => $body:expr) => {
        overload!($name, $forms, $cost, _meter, [$($args)*] => $body)
    };
    ($name:expr, $forms:expr, $cost:expr, $meter:ident, [$($args:tt)*] => $body:expr) => {
        $crate::library::Overload {
            name: $name,
            forms: $forms,
            cost: $cost,
            body: |$meter, args| match args {
                [$($args)*] => Ok($body),
                _ => Err($crate::meter::Cause::Types),
            },
        }
    };
}

mod authorizer;
mod collections;
mod conversions;
mod formats;
mod lists;
mod messages;
mod network;
mod operators;
pub(crate) mod printf;
mod resources;
mod strings;
mod time;
mod url;

pub(crate) use formats::NamedFormat;
pub(crate) use lists::SORT_BY_KEYS;
pub(crate) use messages::message;
pub(crate) use network::Cidr;
pub(crate) use operators::IN_CONSTANTS;
pub(crate) use time::Timestamp;
pub(crate) use url::Url;

#[derive(Debug)]
pub(crate) struct Overload {
    pub(crate) name: &'static str,
    /// One or more of `types::Form`, with `|` between them.
    pub(crate) forms: &'static str,
    pub(crate) cost: Cost,
    pub(crate) body: fn(&mut Meter, &[Value]) -> Result<Value, Cause>,
}

static IN_EVERY_RELEASE: [&[Overload]; 9] = [
    operators::OVERLOADS,
    conversions::OVERLOADS,
    collections::OVERLOADS,
    strings::OVERLOADS,
    resources::OVERLOADS,
    time::OVERLOADS,
    network::OVERLOADS,
    url::OVERLOADS,
    formats::OVERLOADS,
];

fn usable(environment: Environment) -> impl Iterator<Item = &'static Overload> {
    let (range, includes) = match environment.minor {
        ..=36 => (lists::RANGE_UNTIL_1_36, lists::INCLUDES_IN_1_36),
        _ => (lists::RANGE, lists::INCLUDES),
    };
    let list_functions = environment.has_list_functions().then_some([lists::OVERLOADS, range]);
    let added = list_functions.into_iter().flatten().chain(environment.has_list_attributes().then_some(includes));
    IN_EVERY_RELEASE.into_iter().chain(added).flatten()
}

/// The overloads of a function, in the order in which they are tried.
pub(crate) fn overloads(name: &str, environment: Environment) -> impl Iterator<Item = &'static Overload> {
    usable(environment).chain(authorizer::OVERLOADS).filter(move |overload| overload.name == name)
}

/// Whether every release has a function of this name.
pub(crate) fn is_function(name: &str) -> bool {
    IN_EVERY_RELEASE.into_iter().flatten().any(|overload| overload.name == name)
}

/// The functions worth suggesting.
pub(crate) fn names<'a>(environment: Environment) -> impl Iterator<Item = &'a str> {
    usable(environment).map(|overload| overload.name).filter(|name| symbol(name) == *name)
}

/// An operator as it is written: `==` for `_==_`. A function's name stays as it is.
pub(crate) fn symbol(name: &str) -> &str {
    match name {
        "_[_]" | "_[?_]" => "[]",
        "_?_:_" => "?:",
        _ => name.trim_matches(['_', '@']),
    }
}

const OVERFLOW: Cause = Cause::Invalid("the result is out of range");
