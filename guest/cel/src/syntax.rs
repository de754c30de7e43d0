//! Parses an expression, and finds the text that each node of its tree covers.

use std::collections::BTreeMap;

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo, operators};

use crate::diagnostic::{Diagnostic, Span, excerpt};

const MOST_BYTES: usize = 10 * 1024;
const DEEPEST: u16 = 250;

/// A parsed expression. Macros are left as the calls that they are written as.
pub(crate) struct Syntax<'s> {
    pub(crate) source: &'s str,
    pub(crate) root: IdedExpr,
    extents: BTreeMap<u64, Extent>,
}

#[derive(Clone, Default)]
struct Extent {
    whole: Span,
    /// The name or operator at the node's heart.
    name: Span,
    /// How deep Kubernetes' parser goes into its rules for comparisons and for arithmetic, which it limits apart.
    depths: [u16; 2],
}

impl<'s> Syntax<'s> {
    pub(crate) fn parse(source: &'s str) -> Result<Self, Diagnostic> {
        if source.len() > MOST_BYTES {
            let message = format!("the expression is {} bytes long, and the limit is {MOST_BYTES}", source.len());
            return Err(Diagnostic::new("too-long", message).help("split it into several expressions".to_owned()));
        }
        if source.trim().is_empty() {
            return Err(Diagnostic::new("syntax", "the expression is empty"));
        }
        let parser = cel::Env::default().parser().max_recursion_depth(DEEPEST - 1);
        let (root, tokens) = parser.parse_with_source_info(source).map_err(|errors| refusal(source, &errors))?;
        let mut survey = Survey { source, tokens, extents: BTreeMap::new() };
        let extent = survey.measure(&root);
        if survey.with_parentheses(extent, 0).depths.iter().any(|depth| *depth >= DEEPEST) {
            return Err(too_deep());
        }
        Ok(Self { source, root, extents: survey.extents })
    }

    pub(crate) fn span(&self, expr: &IdedExpr) -> Span {
        self.extents.get(&expr.id).map(|extent| extent.whole.clone()).unwrap_or_default()
    }

    /// Only the function's name, the field or the operator.
    pub(crate) fn name_span(&self, expr: &IdedExpr) -> Span {
        self.extents.get(&expr.id).map(|extent| extent.name.clone()).unwrap_or_default()
    }
}

/// The text under a span, fit for a message.
pub(crate) fn quote(source: &str, span: &Span) -> String {
    excerpt(source.get(span.clone()).unwrap_or_default())
}

/// The operands of a node, from left to right.
pub(crate) fn children(expr: &IdedExpr) -> Vec<&IdedExpr> {
    let entries = match &expr.expr {
        Expr::Call(call) => return call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Select(select) => return vec![&select.operand],
        Expr::List(list) => return list.elements.iter().collect(),
        Expr::Map(map) => &map.entries,
        Expr::Struct(message) => &message.entries,
        _ => return Vec::new(),
    };
    let parts = entries.iter().flat_map(|entry| match &entry.expr {
        EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
        EntryExpr::StructField(field) => vec![&field.value],
    });
    parts.collect()
}

pub(crate) fn string_literal(expr: &IdedExpr) -> Option<&str> {
    match &expr.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// Whether `name` can follow a dot.
pub(crate) fn is_field_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(is_word)
        && !["in", "true", "false", "null"].contains(&name)
}

/// `map.name`, or `map["name"]` where a dot would not do.
pub(crate) fn member(map: &str, name: &str) -> String {
    if is_field_name(name) { format!("{map}.{name}") } else { format!("{map}[{name:?}]") }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn too_deep() -> Diagnostic {
    Diagnostic::new("too-deep", format!("the expression nests more than {DEEPEST} levels deep"))
}

fn refusal(source: &str, errors: &cel::ParseErrors) -> Diagnostic {
    if errors.errors.iter().any(|error| error.msg.contains("Recursion limit") || error.msg == "UNKNOWN") {
        return too_deep();
    }
    let Some(error) = errors.errors.first() else { return Diagnostic::new("syntax", "the expression does not parse") };
    let [line, column] = [error.pos.0, error.pos.1].map(|n| usize::try_from(n - 1).unwrap_or(0));
    let line_start: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
    let start = source.char_indices().skip_while(|(at, _)| *at < line_start).nth(column).map(|(at, _)| at);
    let rest = start.and_then(|start| source.get(start..)).unwrap_or_default();
    let (Some(start), Some(first)) = (start, rest.chars().next()) else {
        let end = source.trim_end().len();
        let last = source.floor_char_boundary(end.saturating_sub(1));
        return Diagnostic::new("syntax", "the expression ends too soon").at(&(last..end));
    };
    let span = start..start + rest.find(|c| !is_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
    let token = quote(source, &span);
    let message = match error.msg.split(':').next().unwrap_or_default() {
        "Syntax error" if matches!(first, '"' | '\'') && error.msg.contains("token recognition") => {
            "this string is not closed, or holds an unknown escape".to_owned()
        }
        "Syntax error" => format!("unexpected `{token}`"),
        "reserved identifier" => format!("`{token}` is a reserved word"),
        problem => excerpt(problem),
    };
    let help = match token.as_str() {
        _ if source.get(..start).is_some_and(|before| before.ends_with("not ")) => Some("negate with `!`"),
        "=" => Some("compare with `==`"),
        "&" | "and" | "AND" => Some("join conditions with `&&`"),
        "|" | "or" | "OR" => Some("join alternatives with `||`"),
        "\u{201c}" | "\u{201d}" | "\u{2018}" | "\u{2019}" => Some("use straight quotes"),
        "Ki" | "Mi" | "Gi" | "Ti" | "M" | "G" | "T" | "GB" => Some("write an amount as `quantity(\"80Gi\")`"),
        _ if message.contains("unknown escape") => Some("double each backslash, or write a raw string: `r\"\\d+\"`"),
        _ => None,
    };
    Diagnostic::new("syntax", message).at(&span).help(help.map(str::to_owned))
}

/// The parser places only one token of each node. This works out the rest from the text around it.
struct Survey<'s> {
    source: &'s str,
    tokens: SourceInfo,
    extents: BTreeMap<u64, Extent>,
}

impl Survey<'_> {
    fn measure(&mut self, expr: &IdedExpr) -> Extent {
        let (start, last) = self.tokens.offset_for(expr.id).unwrap_or_default();
        let token = start as usize..self.source.ceil_char_boundary(last as usize + 1);
        let closer = match (&expr.expr, self.after(token.start).chars().next()) {
            (Expr::Literal(_), _) => None,
            (_, Some('(')) => Some(')'),
            (_, Some('[')) => Some(']'),
            (_, Some('{')) => Some('}'),
            _ => None,
        };
        let name = self.name(expr, &token);
        let mut extent =
            Extent { whole: name.start.min(token.start)..name.end.max(token.end), name, ..Extent::default() };
        for child in children(expr) {
            let inner = self.measure(child);
            let follows = inner.whole.start >= token.end;
            let inner = self.with_parentheses(inner, if follows { token.end } else { 0 });
            extent.whole = extent.whole.start.min(inner.whole.start)..extent.whole.end.max(inner.whole.end);
            for (rule, (depth, inner)) in extent.depths.iter_mut().zip(inner.depths).enumerate() {
                let enters = follows && (closer.is_some() || recursive_rule(expr) == Some(rule));
                *depth = (*depth).max(inner + u16::from(enters));
            }
        }
        if let Some(at) = closer.and_then(|closer| self.after(extent.whole.end).find(closer)) {
            extent.whole.end += at + 1;
        }
        self.extents.insert(expr.id, extent.clone());
        extent
    }

    fn name(&self, expr: &IdedExpr, token: &Span) -> Span {
        let before = self.before(token.start).trim_end();
        let word_after = || {
            let rest = self.after(token.end).trim_start_matches(|c: char| c == '?' || c.is_whitespace());
            self.source.len() - rest.len()..self.source.len() - rest.trim_start_matches(is_word).len()
        };
        let is_negative = |literal: &LiteralValue| match literal {
            LiteralValue::Int(n) => n.inner().is_negative(),
            LiteralValue::Double(n) => n.inner().is_sign_negative(),
            _ => false,
        };
        match &expr.expr {
            Expr::Select(_) => word_after(),
            Expr::Call(call) if call.func_name == operators::OPT_SELECT => word_after(),
            Expr::Call(_) if self.after(token.start).starts_with('(') => {
                before.trim_end_matches(is_word).len()..before.len()
            }
            Expr::Struct(_) => before.trim_end_matches(|c| is_word(c) || c == '.').len()..before.len(),
            Expr::Literal(literal) if is_negative(literal) && before.ends_with('-') => before.len() - 1..token.end,
            _ => token.clone(),
        }
    }

    /// Takes in the parentheses around a node that open at `floor` or later.
    fn with_parentheses(&self, mut extent: Extent, floor: usize) -> Extent {
        loop {
            let opening = self.before(extent.whole.start).trim_end().strip_suffix('(').map(str::len);
            let closing = self.after(extent.whole.end).trim_start().strip_prefix(')').map(str::len);
            let (Some(start), Some(rest)) = (opening.filter(|start| *start >= floor), closing) else { return extent };
            extent.whole = start..self.source.len() - rest;
            extent.depths = extent.depths.map(|depth| depth + 1);
        }
    }

    fn before(&self, at: usize) -> &str {
        self.source.get(..at).unwrap_or_default()
    }

    fn after(&self, at: usize) -> &str {
        self.source.get(at..).unwrap_or_default()
    }
}

/// Which of `Extent::depths` the right operand of this operator adds to.
fn recursive_rule(expr: &IdedExpr) -> Option<usize> {
    let Expr::Call(call) = &expr.expr else { return None };
    match call.func_name.as_str() {
        "_==_" | "_!=_" | "_<_" | "_<=_" | "_>_" | "_>=_" | "@in" => Some(0),
        "_+_" | "_-_" | "_*_" | "_/_" | "_%_" => Some(1),
        _ => None,
    }
}
