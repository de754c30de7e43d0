//! Regular expressions with RE2's syntax and meaning, matched in linear time.

mod class;
mod parse;

use std::cell::RefCell;
use std::rc::Rc;

use regex_automata::Input;
use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::nfa::thompson::{Compiler, Config};

use crate::meter::{Cause, Meter};

#[derive(Debug)]
pub(crate) struct Regex {
    source: Rc<str>,
    machine: PikeVM,
    /// About how many states can be live at once. A Unicode class has hundreds, but only one is live.
    breadth: usize,
    scratch: RefCell<Cache>,
}

impl Regex {
    /// `most_bytes` limits the automaton.
    pub(crate) fn new(source: &Rc<str>, most_bytes: usize, meter: &mut Meter) -> Result<Self, Cause> {
        let (tree, copies) = parse::parse(source, meter)?;
        let built = Compiler::new().configure(Config::new().nfa_size_limit(Some(most_bytes))).build_from_hir(&tree);
        meter.allocate(2, built.as_ref().map_or(most_bytes, |automaton| automaton.memory_usage()))?;
        let machine = built.and_then(PikeVM::new_from_nfa).map_err(|_| Cause::WorkLimit)?;
        let breadth = machine.get_nfa().states().len().min(source.len().saturating_mul(copies as usize));
        Ok(Self { source: source.clone(), breadth, scratch: machine.create_cache().into(), machine })
    }

    pub(crate) fn bytes_held(&self) -> usize {
        self.machine.get_nfa().memory_usage() + self.scratch.borrow().memory_usage()
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn is_match(&self, text: &str, meter: &mut Meter) -> Result<bool, Cause> {
        self.pay_for_search(text.len(), meter)?;
        Ok(self.machine.is_match(&mut self.scratch.borrow_mut(), text))
    }

    /// The first `most` matches. An empty match right after another does not count.
    pub(crate) fn find_all<'t>(&self, text: &'t str, most: usize, meter: &mut Meter) -> Result<Vec<&'t str>, Cause> {
        let (mut found, mut from, mut last_end) = (Vec::new(), 0, None);
        while found.len() < most && from <= text.len() {
            self.pay_for_search(text.len() - from, meter)?;
            let Some(next) = self.machine.find(&mut self.scratch.borrow_mut(), Input::new(text).range(from..)) else {
                break;
            };
            if !next.is_empty() || last_end != Some(next.start()) {
                found.extend(text.get(next.range()));
            }
            last_end = Some(next.end());
            from = next.end() + usize::from(next.is_empty());
        }
        Ok(found)
    }

    fn pay_for_search(&self, bytes: usize, meter: &mut Meter) -> Result<(), Cause> {
        meter.work(1 + (4 + self.breadth).saturating_mul(bytes + 1) / 8)
    }
}
