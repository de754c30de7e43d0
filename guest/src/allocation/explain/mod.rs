//! One claim on every node: the verdict, where it fits, and why it misses elsewhere.

mod advice;
mod cautions;
mod classes;
mod errors;
mod reasons;
mod trial;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use self::reasons::{Draft, Drafts};
use self::trial::{Site, Trial};
use super::admission::admit_to;
use super::claim::Admitted;
use super::fleet::Holder;
use super::solver::{Budget, Grant, Outcome};
use super::{Choice, Claim, Explanation, Fit, Fleet, Miss, Reason, Verdict};
use crate::types::Finding;
use crate::words;

/// What each further kind of node adds to a claim's search budget.
const STEPS_PER_SITE: u64 = 20_000;

impl Fleet {
    /// Gives the verdict that Kubernetes would give on `claim` if it were the next to be scheduled.
    pub(crate) fn explain(&self, claim: &Claim) -> Explanation {
        let mut explanation = match claim.holder.and_then(|holder| self.holders.get(holder as usize)) {
            Some(holder) => self.recount(holder),
            None => match admit_to(Some(self), &claim.devices, &claim.path) {
                Ok(admitted) => {
                    let mut explanation = self.judge(&admitted);
                    let mut warnings = admitted.warnings;
                    warnings.retain(|warning| !explanation.findings.iter().any(|found| is_repeat(warning, found)));
                    explanation.findings.extend(warnings);
                    explanation
                }
                Err(findings) => without_nodes(Verdict::Rejected, findings),
            },
        };
        for finding in explanation.findings.iter_mut().filter(|finding| finding.subject.kind.is_empty()) {
            finding.subject = claim.subject.clone();
        }
        explanation
    }

    fn judge(&self, claim: &Admitted) -> Explanation {
        let mut lists = Vec::new();
        for alternative in claim.requests.iter().flatten() {
            match self.classes.get(&alternative.device_class) {
                Some(Ok(class)) => lists.push([&class[..], &alternative.selectors].concat()),
                Some(Err(findings)) => return without_nodes(Verdict::Rejected, findings.clone()),
                None => return self.everywhere(Verdict::Unallocatable, errors::missing_class(self, alternative)),
            }
        }
        let Ok(trial) = Trial::new(self, claim, lists) else {
            let error = Finding::error("out-of-budget", "the selectors cost too much to run on this many devices");
            return self.everywhere(Verdict::OutOfBudget, error);
        };
        let mut tally = Tally::default();
        let mut budget = Budget::CLAIM;
        let mut samples = Vec::new();
        for site in trial.sites() {
            budget = budget.plus(STEPS_PER_SITE);
            samples.push(site.nodes[0]);
            tally.add(&trial, site, &mut budget);
        }
        tally.settle_blame(&trial, budget);
        let mut explanation = tally.finish(self);
        let cautions = trial.cautions(&explanation);
        explanation.findings.extend(cautions);
        if explanation.verdict == Verdict::Unallocatable {
            explanation.findings.extend(trial.larger_than_any_node(&samples));
        }
        if explanation.fits.is_empty() {
            explanation.findings.extend(trial.other_classes());
        }
        explanation
    }

    /// One cause that keeps a claim off every node.
    fn everywhere(&self, verdict: Verdict, cause: Finding) -> Explanation {
        let reasons = vec![Reason { summary: cause.message.clone(), details: Vec::new() }];
        let misses = vec![Miss { nodes: (0..).take(self.nodes.len()).collect(), reasons }];
        Explanation { misses, ..without_nodes(verdict, vec![cause]) }
    }

    /// Describes an allocation that Kubernetes has made.
    fn recount(&self, holder: &Holder) -> Explanation {
        let mut choices: Vec<Choice> = Vec::new();
        for (held, _) in &holder.devices {
            let mut parts = held.request.splitn(2, '/').map(String::from);
            let (request, subrequest) = (parts.next().unwrap_or_default(), parts.next());
            match choices.iter_mut().find(|choice| choice.request == request) {
                Some(choice) => choice.count += 1,
                None => choices.push(Choice { request, subrequest, count: 1 }),
            }
        }
        let published = holder.devices.iter().filter_map(|(_, device)| *device);
        let reaches: Vec<_> = published.map(|device| &self.slices[self.devices[device].slice].nodes).collect();
        let narrowest = reaches.iter().min_by_key(|nodes| nodes.len()).into_iter().copied().flatten();
        let nodes = narrowest.filter(|node| reaches.iter().all(|nodes| nodes.binary_search(node).is_ok()));
        let fits = vec![Fit { nodes: nodes.map(|&node| node as u32).collect(), choices }];

        let gone: Vec<_> = holder.devices.iter().filter(|(_, device)| device.is_none()).collect();
        let warning = (!gone.is_empty()).then(|| {
            let names = words::names(gone.iter().map(|(held, _)| format!("{}/{}", held.pool, held.device)), 3);
            let message = format!("the claim holds {names}, which no current ResourceSlice lists");
            Finding::warning("device-gone", message).at("status.allocation.devices.results")
        });
        Explanation { fits, ..without_nodes(Verdict::Allocated, warning.into_iter().collect()) }
    }
}

/// Whether `warning` foretells the fault that `found` reports.
fn is_repeat(warning: &Finding, found: &Finding) -> bool {
    (&warning.code, &warning.path, &warning.excerpt) == (&found.code, &found.path, &found.excerpt)
}

fn without_nodes(verdict: Verdict, findings: Vec<Finding>) -> Explanation {
    Explanation { verdict, fits: Vec::new(), misses: Vec::new(), findings }
}

/// The outcomes so far, with equal ones merged.
#[derive(Default)]
struct Tally {
    fits: Vec<Fit>,
    misses: BTreeMap<Vec<Draft>, Missed>,
    /// Kinds of node whose reasons blame other claims. They join `misses` once it is known whether anything fits.
    blaming: Vec<(Vec<u32>, Drafts)>,
    /// The first error at each field.
    errors: BTreeMap<String, Finding>,
    /// Whether some search was cut short.
    is_undecided: bool,
    /// Whether such a search could have ended in an error, which would outweigh a fit on another node.
    may_hide_error: bool,
}

struct Missed {
    nodes: Vec<u32>,
    is_error: bool,
    /// For each reason, the claims that hold what it needs.
    holders: Vec<BTreeSet<usize>>,
}

impl Tally {
    fn add(&mut self, trial: &Trial, site: Site, budget: &mut Budget) {
        let outcome = site.problem.solve(budget);
        let (drafts, is_error) = match (&outcome, trial.error(&site, &outcome)) {
            (Outcome::Allocated(grants), _) => return self.add_fit(trial.claim, &site, grants),
            (Outcome::Unallocatable(shortfalls), _) => (trial.reasons(&site, shortfalls), false),
            (_, Some((draft, error))) => {
                self.errors.entry(error.path.clone()).or_insert(error);
                (vec![(draft, Vec::new())], true)
            }
            (_, None) => {
                self.is_undecided = true;
                self.may_hide_error |= site.problem.is_hazardous();
                (vec![(Draft::new("the search ran out of steps before it had an answer".into()), Vec::new())], false)
            }
        };
        if drafts.iter().any(|(_, held)| !held.is_empty()) {
            self.blaming.push((site.nodes, drafts));
        } else {
            self.add_miss(trial, &site.nodes, drafts, is_error);
        }
    }

    /// Where a stuck claim would not fit even with every device free, gives that cause in place of the holders.
    fn settle_blame(&mut self, trial: &Trial, mut budget: Budget) {
        for (nodes, mut drafts) in std::mem::take(&mut self.blaming) {
            if self.fits.is_empty() {
                let site = trial.site(nodes.clone(), true);
                budget = budget.plus(STEPS_PER_SITE);
                if let Outcome::Unallocatable(shortfalls) = site.problem.solve(&mut budget) {
                    drafts = trial.reasons(&site, &shortfalls);
                }
            }
            self.add_miss(trial, &nodes, drafts, false);
        }
    }

    fn add_miss(&mut self, trial: &Trial, nodes: &[u32], drafts: Drafts, is_error: bool) {
        let (drafts, held): (Vec<_>, Vec<Vec<usize>>) = drafts.into_iter().unzip();
        let holders = vec![BTreeSet::new(); drafts.len()];
        let missed = self.misses.entry(drafts).or_insert(Missed { nodes: Vec::new(), is_error, holders });
        missed.nodes.extend(nodes);
        for (holders, positions) in missed.holders.iter_mut().zip(held).filter(|(_, held)| !held.is_empty()) {
            holders.extend(trial.holders(nodes, &positions));
        }
    }

    fn add_fit(&mut self, claim: &Admitted, site: &Site, grants: &[Grant]) {
        let choices = claim.requests.iter().zip(grants).map(|(alternatives, grant)| {
            let chosen = &alternatives[grant.alternative];
            let count = grant.devices.len() as u32;
            Choice { request: chosen.request.clone(), subrequest: chosen.subrequest.clone(), count }
        });
        let choices: Vec<_> = choices.collect();
        match self.fits.iter_mut().find(|fit| fit.choices == choices) {
            Some(fit) => fit.nodes.extend(&site.nodes),
            None => self.fits.push(Fit { nodes: site.nodes.clone(), choices }),
        }
    }

    fn finish(mut self, fleet: &Fleet) -> Explanation {
        let verdict = if !self.errors.is_empty() {
            Verdict::RuntimeError
        } else if !self.fits.is_empty() && !self.may_hide_error {
            Verdict::Allocated
        } else if self.is_undecided {
            Verdict::OutOfBudget
        } else {
            Verdict::Unallocatable
        };
        self.fits.iter_mut().for_each(|fit| fit.nodes.sort());
        let mut misses: Vec<_> = self.misses.into_iter().collect();
        misses.sort_by_key(|(drafts, missed)| {
            let nearness = drafts.iter().map(|draft| draft.nearness).min();
            let can_be_freed = missed.holders.iter().any(|holders| !holders.is_empty());
            Reverse((missed.is_error, can_be_freed, nearness, missed.nodes.len()))
        });
        let miss = |(drafts, Missed { mut nodes, holders, .. }): (Vec<Draft>, Missed)| {
            nodes.sort();
            let reasons = drafts.into_iter().zip(holders).map(|(draft, holders)| draft.finish(fleet, &holders));
            Miss { nodes, reasons: reasons.collect() }
        };
        let misses = misses.into_iter().map(miss).collect();
        Explanation { verdict, fits: self.fits, misses, findings: self.errors.into_values().collect() }
    }
}
