//! The syntax that `slurm.conf` and `topology.conf` share: `Key=value` pairs, comments, continued lines and `Include`.

use std::ops::Range;
use std::sync::Arc;

use berth_engine::types::Finding;
use berth_input::Source;
use berth_input::report::Problem;

/// Stops a file that includes itself.
const MAX_INCLUDES: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 16;

/// Finds the file that an `Include` line names, or says why it cannot.
pub type Include<'a> = &'a dyn Fn(&str) -> Result<Arc<Source>, String>;

/// A file with all that it includes.
#[derive(Default)]
pub struct Conf {
    pub statements: Vec<Statement>,
    /// Every line of every file, in the order in which Slurm reads them.
    pub text: String,
    /// The names in its `Include` lines.
    pub included: Vec<String>,
}

/// One line, with those that continue it.
pub struct Statement {
    /// Never empty. Keys are in lower case.
    pub pairs: Vec<(String, String)>,
    /// Its part of [`Conf::text`].
    pub span: Range<usize>,
    source: Arc<Source>,
    bytes: Range<usize>,
}

impl Statement {
    /// The last value of a lower-case key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs.iter().rev().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub fn problem(&self, message: String) -> Problem {
        invalid(message, &self.source, self.bytes.clone())
    }
}

fn invalid(message: String, source: &Arc<Source>, bytes: Range<usize>) -> Problem {
    Problem::at(Finding::error("invalid-topology", message), source, bytes)
}

impl Conf {
    pub fn read(source: &Arc<Source>, include: Include) -> Result<Self, Problem> {
        let mut conf = Self::default();
        conf.add(source, include, 0)?;
        Ok(conf)
    }

    /// The statements that begin with a lower-case key, as those of partitions do.
    pub fn headed<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Statement> {
        self.statements.iter().filter(move |statement| statement.pairs[0].0 == key)
    }

    /// The last value of a setting of the whole cluster.
    pub fn get(&self, key: &str) -> Option<&str> {
        let is_record = |statement: &Statement| {
            ["nodename", "nodeset", "partitionname", "downnodes"].contains(&statement.pairs[0].0.as_str())
        };
        self.statements.iter().rev().filter(|statement| !is_record(statement)).find_map(|statement| statement.get(key))
    }

    fn add(&mut self, source: &Arc<Source>, include: Include, depth: usize) -> Result<(), Problem> {
        let (mut lines, mut end) = (source.text.split_inclusive('\n').peekable(), 0);
        while lines.peek().is_some() {
            let (start, mut code) = (end, String::new());
            for line in lines.by_ref() {
                end += line.len();
                if !append_code(line, &mut code) {
                    break;
                }
            }
            let (raw, from) = (&source.text[start..end], self.text.len());
            self.text.push_str(raw);
            let bytes = start..start + raw.trim_end().len();
            let fail = |message| invalid(message, source, bytes.clone());
            if let Some(name) = included(&code) {
                if depth == MAX_INCLUDE_DEPTH || self.included.len() == MAX_INCLUDES {
                    return Err(fail(format!("too many files are included; does `{name}` include itself?")));
                }
                let name = name.replace("%c", &self.get("clustername").unwrap_or_default().to_lowercase());
                self.included.push(name.clone());
                // Slurm passes over a pattern.
                if !name.contains('*') {
                    self.add(&include(&name).map_err(fail)?, include, depth + 1)?;
                }
            } else if !code.trim().is_empty() {
                let pairs = pairs(&code).map_err(|word| fail(format!("`{word}` is not a `Key=value` pair")))?;
                self.statements.push(Statement { pairs, span: from..self.text.len(), source: source.clone(), bytes });
            }
        }
        Ok(())
    }
}

/// Adds a line without its comment and its escapes, and says whether the next line continues it.
fn append_code(line: &str, code: &mut String) -> bool {
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '#' => break,
            '\\' if characters.as_str().trim_start().is_empty() => return true,
            '\\' if !characters.as_str().starts_with('#') && characters.as_str().trim_start().starts_with('#') => {
                return true;
            }
            '\\' => code.extend(characters.next()),
            _ => code.push(character),
        }
    }
    false
}

fn included(code: &str) -> Option<&str> {
    let mut words = code.split_whitespace();
    words.next().filter(|word| word.eq_ignore_ascii_case("include")).and_then(|_| words.next())
}

/// An error is the word that is no pair.
fn pairs(code: &str) -> Result<Vec<(String, String)>, &str> {
    let (mut pairs, mut rest) = (Vec::new(), code.trim());
    while !rest.is_empty() {
        let after_key = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
        let key = &rest[..rest.len() - after_key.len()];
        let value = after_key.trim_start().strip_prefix('=').filter(|_| !key.is_empty());
        let value = value.ok_or(rest.split_whitespace().next().unwrap_or(rest))?.trim_start();
        let quoted = value.strip_prefix('"').and_then(|inner| inner.split_once('"'));
        let (value, after) = quoted.or_else(|| value.split_once(char::is_whitespace)).unwrap_or((value, ""));
        pairs.push((key.to_ascii_lowercase(), value.into()));
        rest = after.trim_start();
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Conf, Problem> {
        let source = |text: &str| Arc::new(Source { name: "conf".into(), text: text.into() });
        Conf::read(&source(text), &|name| match name {
            "lab.inc" => Ok(source("B=2\n")),
            "self" => Ok(source("Include self\n")),
            _ => Err(format!("no `{name}`")),
        })
    }

    #[test]
    fn pairs_are_read_as_slurm_reads_them() {
        let text = "ClusterName = Lab # note\r\nA=\"x y\" b=n[1-2],\\ # more\nn3 c=a\\#b\ninclude %c.inc\nD=4";
        let conf = read(text).unwrap();
        let pairs = conf.statements.iter().flat_map(|statement| &statement.pairs).map(|(k, v)| format!("{k}={v}"));
        assert_eq!(Vec::from_iter(pairs), ["clustername=Lab", "a=x y", "b=n[1-2],n3", "c=a#b", "b=2", "d=4"]);
        assert_eq!(conf.text, text.replace("D=4", "B=2\nD=4"));
    }

    #[test]
    fn an_error_has_its_line() {
        let error = |text| read(text).err().unwrap().to_string();
        assert_eq!(error("A=1\nB=2 stray\n"), "conf:2: `stray` is not a `Key=value` pair");
        assert_eq!(error("\nInclude gone\n"), "conf:2: no `gone`");
        assert!(error("Include self\n").contains("does `self` include itself?"));
    }
}
