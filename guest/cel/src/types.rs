//! Static types, and the rules by which one may stand for another.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

pub(crate) const BOOL: Type = Type::Plain("bool");
pub(crate) const INT: Type = Type::Plain("int");
pub(crate) const STRING: Type = Type::Plain("string");
const NULL: Type = Type::Plain("null");

#[derive(Clone, Debug)]
pub(crate) enum Type {
    /// Known only at run time.
    Dyn,
    /// An attribute. Like `Dyn`, but it may be a selector's result, and may not be looped over.
    Any,
    /// Not yet inferred.
    Var(usize),
    Plain(&'static str),
    /// A protobuf wrapper: a plain type that may also be null.
    Nullable(&'static str),
    /// `list`, `map`, `optional` or `type`.
    Generic(&'static str, Rc<[Type]>),
}

impl Type {
    pub(crate) fn list(item: Self) -> Self {
        Self::Generic("list", [item].into())
    }

    pub(crate) fn map(key: Self, value: Self) -> Self {
        Self::Generic("map", [key, value].into())
    }

    pub(crate) fn optional(inner: Self) -> Self {
        Self::Generic("optional", [inner].into())
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Dyn | Self::Var(_) => "dyn",
            Self::Any => "any",
            Self::Plain(name) | Self::Nullable(name) | Self::Generic(name, _) => name,
        }
    }

    pub(crate) fn params(&self) -> &[Self] {
        match self {
            Self::Generic(_, params) => params,
            _ => &[],
        }
    }

    pub(crate) fn is_dynamic(&self) -> bool {
        matches!(self, Self::Dyn | Self::Any)
    }

    /// What it holds, if it is an optional.
    pub(crate) fn optional_content(&self) -> Option<&Self> {
        self.params().first().filter(|_| self.name() == "optional")
    }

    fn takes_null(&self) -> bool {
        matches!(self, Self::Nullable(_))
            || !["bool", "bytes", "double", "int", "uint", "string", "list", "map", "type"].contains(&self.name())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        for (index, param) in self.params().iter().enumerate() {
            write!(f, "{}{param}", if index == 0 { "<" } else { ", " })?;
        }
        f.write_str(if self.params().is_empty() { "" } else { ">" })
    }
}

/// One way to call a function, written as `(int, int) -> bool` or, with a receiver, `list<A>.(A) -> int`.
pub(crate) struct Form {
    pub(crate) is_method: bool,
    /// The receiver, if any, comes first.
    pub(crate) params: Vec<Type>,
    pub(crate) result: Type,
}

/// What has been learned about each type variable.
#[derive(Default)]
pub(crate) struct Inference {
    bindings: Vec<Option<Type>>,
    undo: Vec<(usize, Option<Type>)>,
    /// Nested bindings can make a type exponentially large, so every walk over one is counted.
    steps: Cell<u32>,
    depth: Cell<u32>,
}

impl Inference {
    const MOST_STEPS: u32 = 2_000_000;
    const DEEPEST: u32 = 1000;

    /// Whether the types grew too large, after which every answer is void.
    pub(crate) fn gave_up(&self) -> bool {
        self.steps.get() > Self::MOST_STEPS
    }

    pub(crate) fn fresh(&mut self) -> Type {
        self.bindings.push(None);
        Type::Var(self.bindings.len() - 1)
    }

    /// Reads a form, with new variables for `A` and `B`.
    pub(crate) fn instantiate(&mut self, form: &'static str) -> Form {
        let variables = [self.fresh(), self.fresh()];
        let mut words = form.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        let mut params: Vec<_> = std::iter::from_fn(|| read_type(&mut words, &variables)).collect();
        let result = params.pop().unwrap_or(Type::Dyn);
        Form { is_method: form.contains('.'), params, result }
    }

    /// Whether each of `given` can stand for its partner in `wanted`. Nothing is learned from a failure.
    pub(crate) fn accepts(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        self.undo.clear();
        let fits = self.unify_all(given, wanted);
        while let Some((variable, earlier)) = self.undo.pop().filter(|_| !fits) {
            self.bindings[variable] = earlier;
        }
        fits
    }

    pub(crate) fn accepts_one(&mut self, given: &Type, wanted: &Type) -> bool {
        self.accepts(std::slice::from_ref(given), std::slice::from_ref(wanted))
    }

    /// The type with what is known so far filled in.
    pub(crate) fn known(&self, ty: &Type) -> Type {
        self.fill(ty, false)
    }

    /// The same, with `dyn` for whatever is still unknown.
    pub(crate) fn settled(&self, ty: &Type) -> Type {
        self.fill(ty, true)
    }

    pub(crate) fn same(&self, left: &Type, right: &Type) -> bool {
        self.walk(true, || match (left, right) {
            (Type::Var(left), Type::Var(right)) => left == right,
            (Type::Var(_), _) | (_, Type::Var(_)) => false,
            _ => left.name() == right.name() && left.params().iter().zip(right.params()).all(|(l, r)| self.same(l, r)),
        })
    }

    /// The one of two compatible types that says less.
    pub(crate) fn vaguer(&self, first: &Type, second: &Type) -> Type {
        if self.says_no_more(first, second) { first } else { second }.clone()
    }

    fn says_no_more(&self, left: &Type, right: &Type) -> bool {
        let is_open = |ty: &Type| ty.is_dynamic() || matches!(ty, Type::Var(_));
        let mut params = left.params().iter().zip(right.params());
        self.walk(true, || {
            is_open(left)
                || left.name() == right.name()
                    && (left.name() == "type" || params.all(|(l, r)| self.says_no_more(l, r)))
        })
    }

    fn fill(&self, ty: &Type, settle: bool) -> Type {
        self.walk(Type::Dyn, || match ty {
            Type::Var(variable) => match &self.bindings[*variable] {
                Some(bound) => self.fill(bound, settle),
                None if settle => Type::Dyn,
                None => ty.clone(),
            },
            Type::Generic(name, params) => Type::Generic(name, params.iter().map(|p| self.fill(p, settle)).collect()),
            _ => ty.clone(),
        })
    }

    fn unify_all(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        given.len() == wanted.len() && given.iter().zip(wanted).all(|(given, wanted)| self.unify(given, wanted))
    }

    fn unify(&mut self, given: &Type, wanted: &Type) -> bool {
        if !self.enter() {
            return true;
        }
        let fits = match (given, wanted) {
            (_, Type::Var(variable)) if self.bindings[*variable].is_some() => self.bind(*variable, given),
            (Type::Var(left), Type::Var(right)) => self.bind(*right, given) || self.bind(*left, wanted),
            (other, Type::Var(variable)) | (Type::Var(variable), other) => self.bind(*variable, other),
            _ if given.is_dynamic() || wanted.is_dynamic() => true,
            (null, other) | (other, null) if null.name() == NULL.name() => other.takes_null(),
            _ if given.name() != wanted.name() => false,
            _ => given.name() == "type" || self.unify_all(given.params(), wanted.params()),
        };
        self.leave();
        fits
    }

    /// Makes a variable cover `ty`, widening what it is already bound to.
    fn bind(&mut self, variable: usize, ty: &Type) -> bool {
        let earlier = self.bindings[variable].clone();
        if self.same(ty, &Type::Var(variable)) || earlier.as_ref().is_some_and(|bound| self.same(ty, bound)) {
            return true;
        }
        let wider = match &earlier {
            Some(bound) if !self.unify(ty, bound) => return false,
            Some(bound) => self.vaguer(ty, bound),
            None => ty.clone(),
        };
        if self.mentions(&wider, variable) {
            return earlier.is_some();
        }
        let replaced = self.bindings[variable].replace(wider);
        self.undo.push((variable, replaced));
        true
    }

    fn mentions(&self, ty: &Type, variable: usize) -> bool {
        self.walk(true, || match ty {
            Type::Var(other) => {
                *other == variable || self.bindings[*other].as_ref().is_some_and(|bound| self.mentions(bound, variable))
            }
            _ => ty.params().iter().any(|param| self.mentions(param, variable)),
        })
    }

    fn walk<T>(&self, void: T, step: impl FnOnce() -> T) -> T {
        if !self.enter() {
            return void;
        }
        let result = step();
        self.leave();
        result
    }

    fn enter(&self) -> bool {
        self.steps.set(if self.depth.get() > Self::DEEPEST { u32::MAX } else { self.steps.get().saturating_add(1) });
        self.depth.set(self.depth.get() + u32::from(!self.gave_up()));
        !self.gave_up()
    }

    fn leave(&self) {
        self.depth.set(self.depth.get() - 1);
    }
}

fn read_type(words: &mut dyn Iterator<Item = &'static str>, variables: &[Type; 2]) -> Option<Type> {
    Some(match words.next()? {
        "A" => variables[0].clone(),
        "B" => variables[1].clone(),
        "dyn" => Type::Dyn,
        "map" => Type::map(read_type(words, variables)?, read_type(words, variables)?),
        name @ ("list" | "optional" | "type") => Type::Generic(name, [read_type(words, variables)?].into()),
        name => Type::Plain(name),
    })
}
