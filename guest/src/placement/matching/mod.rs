//! Matches node selectors against InferenceClasses: which device class serves each request, and what a pod takes of a
//! node that is known only by its class.

mod matcher;
mod mismatch;
mod selector;
mod stock;
mod translate;
mod verdict;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use self::matcher::Matcher;
pub(super) use self::mismatch::remarks;
pub(super) use self::selector::{NodeSelector, NodeSelectors, field};
pub(super) use self::stock::{Match, Slots, Stock};
pub(super) use self::translate::claim;
use self::verdict::{Verdict, judge};
use super::catalog::Class;
use super::reason::Reason;

type ByVerdicts = BTreeMap<Vec<Verdict>, u32>;

/// Every match found so far. Most selectors and classes differ only in figures that leave the verdicts the same, and
/// those share one match.
#[derive(Default)]
pub(super) struct Matches {
    found: RefCell<Vec<Option<Rc<Match>>>>,
    /// Positions in `found`, by the selector's form, the class's form and the verdicts.
    known: RefCell<BTreeMap<(usize, usize), ByVerdicts>>,
    verdicts: RefCell<Vec<Verdict>>,
}

impl Matches {
    /// None where an empty node of the class lacks what the selector asks for.
    pub fn get(&self, selector: &NodeSelector, class: &Class) -> Option<Rc<Match>> {
        let slot = &selector.by_class[class.position];
        let position = slot.get().or_else(|| self.find(selector, class))?;
        slot.set(Some(position));
        self.found.borrow()[position as usize].clone()
    }

    /// None when the selector's budget is spent.
    fn find(&self, selector: &NodeSelector, class: &Class) -> Option<u32> {
        let mut verdicts = self.verdicts.borrow_mut();
        verdicts.clear();
        for (request, alternatives) in selector.admitted.requests.iter().enumerate() {
            for alternative in 0..alternatives.len() {
                for device in &class.devices {
                    verdicts.push(judge(selector, (request, alternative), device)?);
                }
            }
        }
        // Constraints read attributes, which a class's form leaves out.
        let form = if selector.admitted.constraints.is_empty() { class.form } else { class.position };
        let mut known = self.known.borrow_mut();
        let known = known.entry((selector.form, form)).or_default();
        if let Some(&position) = known.get(&verdicts[..]) {
            return Some(position);
        }
        let mut found = self.found.borrow_mut();
        let position = found.len() as u32;
        found.push(solve(selector, class, position).ok().map(Rc::new));
        known.insert(verdicts.clone(), position);
        Some(position)
    }
}

/// Why [`Matches::get`] finds nothing.
pub(super) fn explain(selector: &NodeSelector, class: &Class) -> Reason {
    solve(selector, class, 0).err().map_or_else(Reason::out_of_budget, |reason| reason())
}

/// A reason costs more to put into words than to find, and most are never shown.
type LazyReason<'a> = Box<dyn FnOnce() -> Reason + 'a>;

fn solve<'a>(selector: &'a NodeSelector<'a>, class: &'a Class<'a>, id: u32) -> Result<Match, LazyReason<'a>> {
    let strict = Matcher::new(selector, class).ok_or_else(|| Box::new(Reason::out_of_budget) as LazyReason)?;
    let failure = match strict.solve(id) {
        Ok(matched) => return Ok(matched),
        Err(failure) => failure,
    };
    // Replicas that run on partitions already keep them, so the match is made and only barred to new ones.
    if let Some((lenient, unasked)) = strict.with_partitions()
        && let Ok(matched) = lenient.solve(id)
    {
        return Ok(matched.barred(mismatch::unasked(unasked)));
    }
    Err(Box::new(move || mismatch::of_failure(&strict, &failure)))
}
