//! Rewrites the old flat dialect, in which a property was `attributes["domain/name"]`.

use cel::common::ast::{Expr, IdedExpr, operators};

use crate::diagnostic::{Diagnostic, Span, on_one_line};
use crate::syntax::{Syntax, children, member, string_literal};

/// Rewrites the old flat dialect (`attributes["a/b"]`, `capacity["a/b"]`, `version()`) as a DRA selector. Gives `None`
/// if the expression uses none of it.
pub fn rewrite_flat_dialect(source: &str) -> Option<String> {
    Rewrite::of(&Syntax::parse(source).ok()?).text()
}

/// Turns a problem that the flat dialect caused into one that says so, with the rewrite.
pub(crate) fn blame_flat_dialect(syntax: &Syntax, problem: Diagnostic) -> Diagnostic {
    let rewrite = Rewrite::of(syntax);
    let overlaps = |edit: &Span| problem.span.as_ref().is_some_and(|at| at.start < edit.end && edit.start < at.end);
    let (Some((span, _)), Some(text)) = (rewrite.edits.iter().find(|(edit, _)| overlaps(edit)), rewrite.text()) else {
        return problem;
    };
    Diagnostic::new("flat-dialect", "this is the old flat dialect, which DRA does not take")
        .at(span)
        .help(format!("write `{}`", on_one_line(&text)))
}

struct Rewrite<'s> {
    syntax: &'s Syntax<'s>,
    /// Names that a macro declares, which may happen to be those of the flat dialect.
    declared: Vec<&'s str>,
    /// From left to right.
    edits: Vec<(Span, String)>,
}

impl<'s> Rewrite<'s> {
    fn of(syntax: &'s Syntax<'s>) -> Self {
        let mut rewrite = Self { syntax, declared: Vec::new(), edits: Vec::new() };
        rewrite.visit(&syntax.root);
        rewrite.edits.sort_unstable_by_key(|(span, _)| span.start);
        rewrite
    }

    fn text(&self) -> Option<String> {
        let (mut text, mut done) = (String::new(), 0);
        for (span, replacement) in &self.edits {
            text.extend([self.syntax.source.get(done..span.start)?, replacement]);
            done = span.end;
        }
        (!self.edits.is_empty()).then_some(text + self.syntax.source.get(done..)?)
    }

    fn visit(&mut self, expr: &'s IdedExpr) {
        if let Some(replacement) = self.replacement(expr) {
            return self.edits.push((self.syntax.span(expr), replacement));
        }
        if let Expr::Call(call) = &expr.expr {
            if call.target.is_none() && call.func_name == "version" {
                self.edits.push((self.syntax.name_span(expr), "semver".to_owned()));
            }
            let variables = call.args.split_last().map_or(&[][..], |(_, leading)| leading);
            if call.target.is_some() {
                self.declared.extend(variables.iter().map_while(identifier));
            }
        }
        children(expr).into_iter().for_each(|child| self.visit(child));
    }

    fn replacement(&self, expr: &IdedExpr) -> Option<String> {
        let Expr::Call(call) = &expr.expr else {
            return self.bare_field(expr).map(|field| format!("device.{field}"));
        };
        match (call.func_name.as_str(), call.args.as_slice()) {
            (operators::INDEX, [map, key]) => self.flat_key(map, key).map(|(domain, name)| member(&domain, name)),
            (operators::IN, [key, map]) => {
                self.flat_key(map, key).map(|(domain, name)| format!("{name:?} in {domain}"))
            }
            ("has", [arg]) => match &arg.expr {
                Expr::Call(index) if index.func_name == operators::INDEX => {
                    let (domain, name) = self.flat_key(index.args.first()?, index.args.get(1)?)?;
                    Some(format!("has({})", member(&domain, name)))
                }
                _ => None,
            },
            // Versions and capacities are already parsed.
            ("version" | "quantity", [arg]) if call.target.is_none() => self.replacement(arg).or_else(|| {
                let text = self.syntax.source.get(self.syntax.span(arg))?;
                (call.func_name == "version" && text.starts_with("device.attributes")).then(|| text.to_owned())
            }),
            _ => None,
        }
    }

    fn bare_field<'e>(&self, expr: &'e IdedExpr) -> Option<&'e str> {
        identifier(expr)
            .filter(|name| ["attributes", "capacity", "driver"].contains(name) && !self.declared.contains(name))
    }

    /// The DRA expression for the domain, and the name within it.
    fn flat_key<'e>(&self, map: &IdedExpr, key: &'e IdedExpr) -> Option<(String, &'e str)> {
        let key = string_literal(key)?;
        let field = match &map.expr {
            Expr::Select(select) if identifier(&select.operand) == Some("device") && key.contains('/') => &select.field,
            _ => self.bare_field(map)?,
        };
        match key.split_once('/') {
            Some((domain, name)) => Some((format!("device.{field}[{domain:?}]"), name)),
            None if key.contains('.') => None,
            None => Some((format!("device.{field}[device.driver]"), key)),
        }
    }
}

fn identifier(expr: &IdedExpr) -> Option<&str> {
    match &expr.expr {
        Expr::Ident(name) => Some(name),
        _ => None,
    }
}
