//! From the rules as an operator writes them to checked ones, with a finding for each mistake.

use berth_cel::{Gives, Record, Rule};
use serde::Deserialize;
use serde_json::Value;

use super::{Refuse, Rules, variables};
use crate::types::Finding;
use crate::words;

const MOST_RULES: usize = 256;
const REFUSE_FIELDS: [&str; 3] = ["when", "reason", "evict"];

/// Any value is taken here, since serde loses the path of an error inside a flattened field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Written {
    refuse: Value,
    prefer: Value,
    features: Value,
    block_name: Value,
}

pub(super) fn compile(written: Written) -> Rules {
    let mut reader = Reader::default();
    let refuse = reader.list("refuse", &written.refuse, Reader::refuse);
    let prefer = reader.list("prefer", &written.prefer, |reader, path, item| {
        reader.rule(path, item, &variables::of_prefer(), Gives::Rank)
    });
    let features = reader.list("features", &written.features, |reader, path, item| {
        reader.rule(path, item, &variables::of_features(), Gives::Names)
    });
    let block_name = Some(&written.block_name).filter(|rule| !rule.is_null());
    let block_name = block_name.and_then(|it| reader.rule("blockName", it, &variables::of_block_name(), Gives::Name));
    Rules { refuse, prefer, features, block_name, problems: reader.problems }
}

#[derive(Default)]
struct Reader {
    problems: Vec<Finding>,
}

impl Reader {
    fn reject<T>(&mut self, path: &str, finding: Finding) -> Option<T> {
        self.problems.push(finding.about(crate::settings::subject()).at(path));
        None
    }

    fn list<T>(&mut self, key: &str, value: &Value, read: impl Fn(&mut Self, &str, &Value) -> Option<T>) -> Vec<T> {
        let problem = match value {
            Value::Null => return Vec::new(),
            Value::Array(items) if items.len() <= MOST_RULES => {
                return items
                    .iter()
                    .enumerate()
                    .filter_map(|(at, item)| read(self, &format!("{key}[{at}]"), item))
                    .collect();
            }
            Value::Array(items) => invalid(format!("there are {} rules, and the limit is {MOST_RULES}", items.len())),
            _ => invalid(format!("`{key}` must be a list")).with_help("start each rule on a line of its own with `- `"),
        };
        self.reject(key, problem).unwrap_or_default()
    }

    fn refuse(&mut self, path: &str, item: &Value) -> Option<Refuse> {
        let help = "write `- when: CONDITION`, and below it any `reason:` and `evict:`";
        let Some(fields) = item.as_object() else {
            return self.reject(path, invalid("a `refuse` rule must be a mapping").with_help(help));
        };
        if let Some(unknown) = fields.keys().find(|key| !REFUSE_FIELDS.contains(&key.as_str())) {
            let finding = Finding::error("unknown-field", format!("a `refuse` rule has no field `{unknown}`"));
            let finding = Finding { help: words::suggestion(unknown, REFUSE_FIELDS), ..finding };
            return self.reject(&format!("{path}.{unknown}"), finding);
        }
        let when = match &item["when"] {
            Value::Null => self.reject(path, invalid("the rule has no `when`").with_help(help)),
            when => self.rule(&format!("{path}.when"), when, &variables::of_refuse(), Gives::Condition),
        };
        let evict = match item["evict"] {
            Value::Null => Some(false),
            Value::Bool(evict) => Some(evict),
            _ => self.reject(&format!("{path}.evict"), invalid("`evict` must be `true` or `false`")),
        };
        let reason = match &item["reason"] {
            Value::Null => format!("`{}` is true", words::on_one_line(when.as_ref()?.source().trim())),
            Value::String(reason) => words::on_one_line(reason.trim()),
            _ => self.reject(&format!("{path}.reason"), invalid("`reason` must be text"))?,
        };
        Some(Refuse { when: when?, reason: format!("{reason} (rule `{path}`)"), evict: evict? })
    }

    fn rule(&mut self, path: &str, value: &Value, variables: &[Record], gives: Gives) -> Option<Rule> {
        let source = match value {
            Value::String(source) => source.clone(),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            _ => {
                let help =
                    "put the expression in single quotes: YAML reads `: `, and a `[` or `{` in front, as structure";
                return self.reject(path, invalid("a rule must be text").with_help(help));
            }
        };
        match Rule::new(&source, variables, gives) {
            Ok(rule) => Some(rule),
            Err(problem) => self.reject(path, words::finding(Finding::error, &problem, &source)),
        }
    }
}

fn invalid(message: impl Into<String>) -> Finding {
    Finding::error("invalid-rule", message)
}
