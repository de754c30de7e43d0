//! What each kind of function costs in Kubernetes: as estimated beforehand from sizes, and as charged when it runs.

use crate::types::Type;
use crate::value::Value;

/// The least and most characters, bytes or items that a value can have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size {
    pub(crate) min: u64,
    pub(crate) max: u64,
}

impl Size {
    pub(crate) const UNKNOWN: Self = Self::up_to(u64::MAX);

    pub(crate) const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    pub(crate) fn exactly(size: u64) -> Self {
        Self { min: size, max: size }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn plus(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }
}

/// What is known of an argument before the run.
pub(crate) struct Operand<'n> {
    pub(crate) size: Option<Size>,
    pub(crate) ty: &'n Type,
    pub(crate) literal: Option<&'n Value>,
}

/// A rule for the cost of a call. The receiver, if any, is the first argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cost {
    Fixed(u64),
    /// One pass over the first argument.
    Scan,
    /// The same, giving a result of at most its size.
    Transform,
    /// Two passes over the first argument.
    TwoScans,
    /// `bytes(string)`
    Encode,
    /// `string(bytes)`
    Decode,
    Quote,
    /// `startsWith` and `endsWith`
    Affix,
    Contains,
    Match,
    Find,
    /// `+` on strings and bytes.
    Concatenate,
    /// `+` on lists.
    Append,
    /// One pass over the shorter of two.
    Compare,
    /// `==`, which unlike `!=` knows that Kubernetes' own types are small.
    Equal,
    /// `in` on a list.
    Search,
    /// One pass over a list's items, or over a string.
    Traverse,
    Replace,
    Split,
    Join,
    /// This many passes over all pairs of two lists' items.
    Pairs(u64),
    /// `containsIP` or `containsCIDR`: a base, and a pass over the argument if it is text.
    Subnet {
        base: u64,
        parses: bool,
    },
    Validate,
    /// `includes`: one pass over a list, or over anything else as if it were one.
    Includes,
    NewList(ListWork),
}

/// The work of a function that makes a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ListWork {
    Range,
    Slice,
    Reverse,
    Flatten,
    /// This much for each pair of the last argument's items.
    Pairwise(f64),
}

/// The call, and the list that it makes.
const NEW_LIST: u64 = 11;

impl ListWork {
    /// The cost of each item, and how many items Kubernetes expects. It takes that for the size of the result too.
    fn estimate(self, args: &[Operand]) -> (f64, Size) {
        let size = |arg: Option<&Operand>| arg.and_then(|arg| arg.size).unwrap_or(Size::UNKNOWN);
        let number = |index: usize, otherwise: u64| match args.get(index).and_then(|arg| arg.literal) {
            Some(Value::Int(number)) => u64::try_from(*number).unwrap_or(0),
            _ => otherwise,
        };
        let (first, last) = (size(args.first()), size(args.last()));
        match self {
            Self::Range => (1.0, Size::exactly(number(0, u64::MAX))),
            // An end before the start wraps around, so the call is refused as too complex.
            Self::Slice => (1.0, Size::exactly(number(2, first.max).wrapping_sub(number(1, 0)))),
            Self::Flatten if args.len() > 1 => (number(1, u64::MAX) as f64, first),
            Self::Flatten | Self::Reverse => (1.0, first),
            Self::Pairwise(each) => (each, Size { min: last.min.saturating_pow(2), max: last.max.saturating_pow(2) }),
        }
    }

    fn actual(self, args: &[Value], result: Option<&Value>) -> u64 {
        match (self, args) {
            (Self::Flatten, [list, Value::Int(depth)]) => list.size().saturating_mul(depth.unsigned_abs()),
            (Self::Flatten, [list]) => list.size(),
            (Self::Pairwise(each), [.., list]) => (list.size().saturating_pow(2) as f64 * each) as u64,
            _ => result.map_or(1, Value::size),
        }
    }
}

pub(crate) const UNIT: Cost = Cost::Fixed(1);

/// Kubernetes scales in floating point, so 30 characters cost 4 and not 3.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

fn scan(size: u64) -> u64 {
    scaled(size, 0.1)
}

fn regex(text: u64, pattern: u64) -> u64 {
    scan(text.saturating_add(1)).saturating_mul(scaled(pattern, 0.25))
}

impl Cost {
    /// The most that the call itself can cost, and the size of its result if the rule knows it.
    pub(crate) fn estimate(self, args: &[Operand]) -> (u64, Option<Size>) {
        let size = |index: usize| args.get(index).and_then(|arg| arg.size).unwrap_or(Size::UNKNOWN);
        let (first, second) = (size(0), size(1));
        let item_type = args.first().and_then(|arg| arg.ty.params().first());
        match self {
            Self::Fixed(cost) => (cost, None),
            Self::Scan => (scan(first.max), None),
            Self::Transform => (scan(first.max), Some(first)),
            Self::TwoScans => (scaled(first.max, 0.2), None),
            Self::Encode => (scan(first.max), Some(Size { max: first.max.saturating_mul(4), ..first })),
            Self::Decode => (scan(first.max), Some(Size { min: first.min / 4, ..first })),
            Self::Quote => (scan(first.max), Some(first.plus(Size::up_to(first.max)).plus(Size::exactly(2)))),
            Self::Affix => (scan(second.max), None),
            Self::Contains => (scan(first.max).saturating_mul(scan(second.max)), None),
            Self::Match => (regex(first.max, second.max), None),
            Self::Find => (regex(first.max, second.max), Some(Size::up_to(first.max))),
            Self::Concatenate => (scan(first.plus(second).max), Some(first.plus(second))),
            Self::Append => (1, Some(first.plus(second))),
            Self::Compare => (scan(first.max.min(second.max)), None),
            Self::Equal => (own_type_equality(args).unwrap_or_else(|| Self::Compare.estimate(args).0), None),
            Self::Search => (second.max, None),
            // The size of a list's strings is never known here, not even in a literal.
            Self::Includes if item_type.is_none() => (first.max, None),
            Self::Traverse | Self::Includes => match item_type.map(Type::name) {
                Some("string" | "bytes") => (first.max.saturating_mul(scan(u64::MAX)), None),
                Some(_) => (first.max, None),
                None => (scan(first.max), None),
            },
            Self::Replace => (scaled(first.max, 0.2), Some(replaced_size(first, second, size(2)))),
            Self::Split => match args.get(2).and_then(|limit| limit.literal) {
                Some(Value::Int(limit)) => (scaled(first.max, 0.2), Some(Size::up_to(*limit as u64))),
                _ => (scaled(first.max, 0.2), Some(Size::up_to(first.max))),
            },
            Self::Join => {
                let items = if item_type.is_some() { first.max.saturating_mul(u64::MAX) } else { 0 };
                let separators =
                    if args.len() > 1 { second.max.saturating_mul(first.max.saturating_sub(1)) } else { 0 };
                let joined = items.saturating_add(separators);
                (scan(joined), Some(Size::up_to(joined)))
            }
            Self::Pairs(passes) => {
                (first.max.saturating_mul(second.max).saturating_mul(passes).saturating_add(1), None)
            }
            Self::Subnet { base, parses } => (base + if parses { scan(second.max) } else { 0 }, None),
            Self::Validate => (scan(second.max).saturating_mul(32), None),
            Self::NewList(work) => {
                let (each, items) = work.estimate(args);
                (scaled(items.max, each).saturating_add(NEW_LIST), Some(items))
            }
        }
    }

    /// What the call costs on these values.
    pub(crate) fn actual(self, args: &[Value], result: Option<&Value>) -> u64 {
        let size = |index: usize| args.get(index).map_or(0, Value::size);
        match self {
            Self::Fixed(cost) => cost,
            Self::Scan | Self::Transform | Self::Encode | Self::Decode | Self::Quote | Self::Affix => scan(size(0)),
            Self::TwoScans | Self::Replace | Self::Split => scan(2 * size(0)),
            Self::Contains => scan(size(0)) * scan(size(1)),
            Self::Match | Self::Find => regex(size(0), size(1)),
            Self::Concatenate => scan(size(0) + size(1)),
            Self::Append => 1,
            Self::Compare | Self::Equal => scan(size(0).min(size(1))),
            Self::Search => size(1),
            Self::Traverse | Self::Includes => match args.first() {
                Some(Value::List(items)) => items.iter().map(traversal).sum(),
                other => other.map_or(0, traversal),
            },
            Self::Join => scan(2 * result.map_or(1, Value::size)),
            Self::Pairs(passes) => 1 + size(0) * size(1) * passes,
            Self::Subnet { parses, .. } => scan(2 * size(0)) + if parses { scan(size(1)) } else { 0 },
            Self::Validate => match args.first() {
                Some(Value::Format(format)) => regex(size(1), format.weight),
                _ => 1,
            },
            Self::NewList(work) => work.actual(args, result).saturating_add(NEW_LIST),
        }
    }

    /// Whether Kubernetes charges it only when the checker chose the overload, and 1 otherwise.
    pub(crate) fn needs_static_overload(self) -> bool {
        matches!(
            self,
            Self::Encode | Self::Decode | Self::Concatenate | Self::Compare | Self::Search | Self::NewList(_)
        )
    }
}

fn own_type_equality(args: &[Operand]) -> Option<u64> {
    let [left, right] = args else { return None };
    match left.ty.name() {
        name if name != right.ty.name() => None,
        "quantity" | "semver" | "ip" | "cidr" => Some(1),
        "format" => Some(scan(64)),
        "url" => Some(scan(right.size.map_or(1, |size| size.max))),
        _ => None,
    }
}

fn replaced_size(text: Size, old: Size, new: Size) -> Size {
    let most = match old.min {
        0 => text.max.saturating_add(1).saturating_mul(new.max).saturating_add(text.max),
        shortest if new.max <= shortest => text.max,
        shortest => text.max.div_ceil(shortest).saturating_mul(new.max),
    };
    Size {
        min: if old.max <= new.min { text.min } else { text.min.div_ceil(old.max).saturating_mul(new.min) },
        max: most,
    }
}

fn traversal(value: &Value) -> u64 {
    match value {
        Value::Str(_) | Value::Bytes(_) => value.bytes_held() as u64 / 10,
        other => other.size(),
    }
}
