//! The checked form of an expression, which is estimated, optimised, evaluated and explained.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::Key;
use crate::diagnostic::Span;
use crate::library::Overload;
use crate::types::Type;
use crate::value::Value;

/// A local variable. No two in an expression share one.
pub(crate) type Slot = usize;

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) args: Vec<Node>,
    pub(crate) span: Span,
    pub(crate) ty: Type,
}

/// What a node does with its `args`.
#[derive(Debug)]
pub(crate) enum Op {
    /// A literal or, once optimised, anything that Kubernetes also takes for a constant.
    Constant(Value),
    /// The variable `device`.
    Device,
    Local(Slot),
    /// `[operand]`
    Select(Rc<str>, Access),
    /// `[operand, key]`
    Index(Access),
    /// The receiver, if any, and then the arguments.
    Call(Call),
    /// Any number of terms. `decisive` is the value that settles the result: false for `&&`, true for `||`.
    Logic {
        decisive: bool,
    },
    /// `[condition, if true, if false]`
    Conditional,
    /// `[optional, fallback]`: `or`, or `orValue`, which unwraps.
    Fallback {
        unwrap: bool,
    },
    /// The items, each marked if it is written `?item`.
    List(Vec<bool>),
    /// Keys and values in turn, each pair marked if it is written `?key: value`.
    Map(Vec<bool>),
    /// `[value, body]`
    Bind(Slot),
    /// `[optional, body]`: `optMap`, which wraps the result, or `optFlatMap`.
    OptionalMap {
        slot: Slot,
        wrap: bool,
    },
    /// `[range, body]` or `[range, filter, body]`
    Loop(Loop),
    /// A value that the optimiser worked out, and what Kubernetes would spend on it.
    Folded(Value, u64),
    /// `device.driver`, which the optimiser reads directly.
    Driver,
    /// A property whose key the optimiser knows, and what Kubernetes would spend on reaching it.
    Property(Box<Key>, Access, u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// `a.b` or `a[b]`
    Plain,
    /// `a.?b` or `a[?b]`
    Optional,
    /// `has(a.b)`
    Test,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) name: &'static str,
    pub(crate) is_method: bool,
    /// See [`crate::Environment::overwrites_quantities`].
    pub(crate) overwrites_receiver: bool,
    /// Those that the static types allow. The first that takes the values runs.
    pub(crate) overloads: Vec<&'static Overload>,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub(crate) kind: LoopKind,
    pub(crate) first: Slot,
    pub(crate) second: Option<Slot>,
    /// Set by the optimiser if the loop only looks for a property among constant strings.
    pub(crate) search: Option<Search>,
}

#[derive(Debug)]
pub(crate) struct Search {
    /// Which operand of the body is the property.
    pub(crate) operand: usize,
    pub(crate) among: BTreeSet<Rc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`
    List,
    /// `transformMap`
    Map,
    /// `transformMapEntry`
    Entries,
}

impl Node {
    /// Its value, if that does not depend on the device.
    pub(crate) fn value(&self) -> Option<&Value> {
        match &self.op {
            Op::Constant(value) | Op::Folded(value, _) => Some(value),
            _ => None,
        }
    }

    /// The function that it calls, or nothing.
    pub(crate) fn function(&self) -> &'static str {
        match &self.op {
            Op::Call(call) => call.name,
            _ => "",
        }
    }

    /// Calls `visit` on this node and then on all below it.
    pub(crate) fn walk<'n>(&'n self, visit: &mut dyn FnMut(&'n Self)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.walk(visit));
    }
}
