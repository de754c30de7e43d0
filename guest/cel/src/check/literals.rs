//! The rules on literals that the API server applies once all types are known.

use super::shown;
use crate::diagnostic::Diagnostic;
use crate::library::printf::{self, Piece};
use crate::tree::{Node, Op};
use crate::types::{Inference, Type};
use crate::value::Value;

/// `may_mix` lifts the rule that the items of a list or a map have one type. It holds anywhere inside a `format` call.
pub(super) fn validate(node: &Node, types: &Inference, may_mix: bool) -> Result<(), Diagnostic> {
    match &node.op {
        Op::List(marks) if !may_mix => alike(node.args.iter().zip(marks.iter().copied()), types)?,
        // The fields of a message are held in a map without a map's type.
        Op::Map(marks) if !may_mix && node.ty.name() == "map" => {
            alike(node.args.iter().step_by(2).map(|key| (key, false)), types)?;
            alike(node.args.iter().skip(1).step_by(2).zip(marks.iter().copied()), types)?;
        }
        Op::Local(_) if node.ty.name() == "type" => {
            return Err(Diagnostic::new("type-mismatch", "a variable cannot hold a type").at(&node.span));
        }
        Op::Call(call) if call.name == "format" => format_call(node)?,
        _ => {}
    }
    node.args.iter().try_for_each(|arg| validate(arg, types, may_mix || node.function() == "format"))
}

/// Each member comes with whether it is marked `?`.
fn alike<'n>(members: impl Iterator<Item = (&'n Node, bool)>, types: &Inference) -> Result<(), Diagnostic> {
    let mut first: Option<&Type> = None;
    for (member, optional) in members {
        let problem = |message: String| Diagnostic::new("type-mismatch", message).at(&member.span);
        let ty = if optional { member.ty.optional_content() } else { Some(&member.ty) };
        let ty = ty.ok_or_else(|| problem("only an optional can be marked with `?`".to_owned()))?;
        let first = first.get_or_insert(ty);
        if !types.same(first, ty) {
            let message = format!("a literal cannot mix `{}` with `{}`", shown(first), shown(ty));
            return Err(problem(message).help("convert the items to one type, or wrap each in `dyn()`".to_owned()));
        }
    }
    Ok(())
}

fn format_call(node: &Node) -> Result<(), Diagnostic> {
    let [Node { op: Op::Constant(Value::Str(template)), .. }, list @ Node { op: Op::List(_), .. }] = &node.args[..]
    else {
        return Ok(());
    };
    let problem = |message: &str, at: &Node| Diagnostic::new("invalid-format", message).at(&at.span);
    let mut args = list.args.iter();
    for piece in printf::pieces(template) {
        let Piece::Clause(verb, _) = piece.map_err(|reason| problem(reason, node))? else { continue };
        let arg = args.next().ok_or_else(|| problem("the format has more clauses than values", list))?;
        if let Some(unfit) = unfit_for(verb, arg) {
            return Err(problem(&format!("`%{verb}` cannot format `{}`", shown(&unfit.ty)), unfit));
        }
    }
    args.next().map_or(Ok(()), |extra| Err(problem("the format has no clause for this value", extra)))
}

fn unfit_for(verb: char, arg: &Node) -> Option<&Node> {
    let takes: &[&str] = match verb {
        'd' | 'o' => &["int", "uint"],
        'b' => &["int", "uint", "bool"],
        'x' | 'X' => &["int", "uint", "string", "bytes"],
        'e' | 'f' => &["double", "string"],
        _ => &[
            "int",
            "uint",
            "double",
            "bool",
            "string",
            "bytes",
            "list",
            "map",
            "timestamp",
            "duration",
            "type",
            "null",
        ],
    };
    match arg.op {
        _ if arg.ty.name() != "dyn" && !takes.contains(&arg.ty.name()) => Some(arg),
        Op::List(_) | Op::Map(_) => arg.args.iter().find_map(|member| unfit_for(verb, member)),
        _ => None,
    }
}
