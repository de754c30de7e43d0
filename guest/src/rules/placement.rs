//! `refuse` and `prefer`, joined with a policy's own hooks for one placement.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use berth_cel::{Answer, Record, Rule, RuntimeError};

use super::variables::{self, CANDIDATE, CLASS, POOL, RACK};
use super::{Refuse, failure};
use crate::placement::{Candidate, Deployment, PlacementInput, Pool, Restriction, Target};
use crate::types::Finding;
use crate::{FieldEffect, Policy, SliceField, words};

/// A policy with its rules applied. Placement asks this in the policy's place.
pub(crate) struct Ruled<'a, P> {
    policy: &'a P,
    refuse: &'a [Refuse],
    prefer: &'a [Rule],
    input: &'a PlacementInput,
    deployments: Vec<OnceCell<Side<1>>>,
    pools: Vec<OnceCell<Side<3>>>,
    /// The first failure of each rule on each deployment.
    failures: RefCell<BTreeMap<(usize, usize), Finding>>,
}

/// The variables of a deployment or of a pool, and the answer of each rule that they decide by themselves. Most rules
/// are decided by one side, and so run once for each object and not for each pair.
struct Side<const N: usize> {
    records: [Record; N],
    answers: Vec<Option<Answer>>,
}

/// A deployment and a pool, with the values that only ranking has.
struct Pair<'p> {
    deployment: (usize, &'p Side<1>),
    pool: (&'p Pool, &'p Side<3>),
    candidate: Option<&'p Candidate<'p>>,
    figures: OnceCell<(Option<Record>, Option<Record>)>,
}

impl<'a, P: Policy> Ruled<'a, P> {
    pub fn new(policy: &'a P, input: &'a PlacementInput) -> Self {
        let deployments = input.deployments.iter().map(|_| OnceCell::new()).collect();
        let pools = input.pools.iter().map(|_| OnceCell::new()).collect();
        let (refuse, prefer) = policy.rules().map(|rules| (&*rules.refuse, &*rules.prefer)).unwrap_or_default();
        Self { policy, refuse, prefer, input, deployments, pools, failures: RefCell::default() }
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        self.unknown_names().into_iter().chain(self.failures.into_inner().into_values())
    }

    /// A rule that misspells a pool's name is valid, and reserves nothing.
    fn unknown_names(&self) -> Vec<Finding> {
        let pools = || self.input.pools.iter();
        let known: [(_, _, BTreeSet<&str>); 2] = [
            ("pool", POOL, pools().map(|pool| pool.name.as_str()).collect()),
            ("class", CLASS, pools().map(|pool| pool.class_name.as_str()).collect()),
        ];
        let mut findings = Vec::new();
        for (index, rule) in self.all().enumerate() {
            for (kind, variable, known) in known.iter().filter(|(.., known)| !known.is_empty()) {
                for name in rule.compared_with(*variable, "name").into_iter().filter(|name| !known.contains(name)) {
                    let message =
                        format!("the rule `{}` names the {kind} `{name}`, and there is none", self.name(index));
                    let finding = Finding::warning("rule-unknown-name", message).about(crate::settings::subject());
                    findings.push(Finding { help: words::suggestion(name, known.iter().copied()), ..finding });
                }
            }
        }
        findings
    }

    fn name(&self, index: usize) -> String {
        index
            .checked_sub(self.refuse.len())
            .map_or_else(|| format!("refuse[{index}]"), |index| format!("prefer[{index}]"))
    }

    /// The rules of both kinds, in the order of a side's answers.
    fn all(&self) -> impl Iterator<Item = &'a Rule> {
        self.refuse.iter().map(|refuse| &refuse.when).chain(self.prefer)
    }

    fn pair<'p>(
        &'p self,
        deployment: &Deployment,
        pool: &Pool,
        candidate: Option<&'p Candidate<'p>>,
    ) -> Option<Pair<'p>> {
        let (input, answers) =
            (self.input, |values: &[Option<&Record>]| self.all().map(|it| it.evaluate(values).ok()).collect());
        let same = |it: &Deployment| (&it.namespace, &it.name) == (&deployment.namespace, &deployment.name);
        let at = input.deployments.element_offset(deployment).or_else(|| input.deployments.iter().position(same))?;
        let own = self.deployments[at].get_or_init(|| {
            let record = variables::deployment(deployment);
            Side { answers: answers(&[Some(&record)]), records: [record] }
        });
        let same = |it: &Pool| (it.cluster, &it.name) == (pool.cluster, &pool.name);
        let index = input.pools.element_offset(pool).or_else(|| input.pools.iter().position(same))?;
        let cluster = input.clusters.get(pool.cluster as usize)?;
        let side = self.pools[index].get_or_init(|| {
            let records = variables::pool(cluster, pool);
            let [cluster, pool, class] = records.each_ref().map(Some);
            Side { answers: answers(&[None, cluster, pool, class]), records }
        });
        Some(Pair { deployment: (at, own), pool: (&input.pools[index], side), candidate, figures: OnceCell::new() })
    }

    /// The answer of the rule at `index` of [`Self::all`]. An error is recorded.
    fn answer(&self, index: usize, rule: &Rule, pair: &Pair) -> Result<Answer, RuntimeError> {
        let ((at, deployment), (pool, side)) = (pair.deployment, pair.pool);
        if let Some(answer) = side.answers[index].as_ref().or(deployment.answers[index].as_ref()) {
            return Ok(answer.clone());
        }
        let figures = pair.candidate.filter(|_| rule.reads(CANDIDATE) || rule.reads(RACK)).map(|candidate| {
            let make = || (Some(variables::candidate(candidate)), candidate.rack.as_ref().map(variables::gang_rack));
            pair.figures.get_or_init(make)
        });
        let [cluster, own, class] = side.records.each_ref().map(Some);
        let (candidate, rack) = figures.map_or((None, None), |(candidate, rack)| (candidate.as_ref(), rack.as_ref()));
        let values = [Some(&deployment.records[0]), cluster, own, class, candidate, rack];
        rule.evaluate(&values).inspect_err(|_| {
            self.failures.borrow_mut().entry((at, index)).or_insert_with(|| {
                let consequence =
                    if index < self.refuse.len() { "no new replica goes there" } else { "it is ranked last" };
                let finding =
                    failure(&self.name(index), &format!("the pool `{}`", pool.name), rule.error(&values), consequence);
                finding.about(self.input.deployments[at].subject())
            });
        })
    }

    /// One key for each `prefer` rule, lowest first. A rule about racks has no say among pools.
    fn preferences(&self, candidate: &Candidate) -> Vec<i64> {
        let has_rules = !self.prefer.is_empty();
        let Some(pair) = has_rules.then(|| self.pair(candidate.deployment, candidate.pool, Some(candidate))).flatten()
        else {
            return vec![i64::MAX; self.prefer.len()];
        };
        let key = |(index, rule): (usize, &Rule)| {
            if rule.reads(RACK) && candidate.rack.is_none() {
                return 0;
            }
            match self.answer(index, rule, &pair) {
                Ok(Answer::Bool(truth)) => i64::from(!truth),
                Ok(Answer::Number(number)) => number,
                _ => i64::MAX,
            }
        };
        (self.refuse.len()..).zip(self.prefer).map(key).collect()
    }

    /// The first rule that evicts, or else the first that refuses. A rule that fails refuses, and never evicts.
    fn refusal(&self, target: &Target) -> Option<Restriction> {
        if self.refuse.is_empty() {
            return None;
        }
        let Some(pair) = self.pair(target.deployment, target.pool, None) else {
            return Some(Restriction { reason: "the rules do not know this pool".into(), evict: false });
        };
        let mut first = None;
        for (index, rule) in self.refuse.iter().enumerate() {
            match self.answer(index, &rule.when, &pair) {
                Ok(Answer::Bool(false)) => {}
                Ok(_) if rule.evict => return Some(Restriction { reason: rule.reason.clone(), evict: true }),
                Ok(_) => _ = first.get_or_insert_with(|| rule.reason.clone()),
                Err(_) => _ = first.get_or_insert_with(|| format!("the rule `refuse[{index}]` raised an error")),
            }
        }
        first.map(|reason| Restriction { reason, evict: false })
    }
}

impl<P: Policy> Policy for Ruled<'_, P> {
    fn judge_slice_field(&self, field: &SliceField) -> FieldEffect {
        self.policy.judge_slice_field(field)
    }

    fn restrict_pool(&self, target: &Target) -> Option<Restriction> {
        let both = [self.refusal(target), self.policy.restrict_pool(target)];
        both.into_iter().flatten().min_by_key(|restriction| !restriction.evict)
    }

    fn rank_pool(&self, candidate: &Candidate) -> Vec<i64> {
        ahead_of(self.preferences(candidate), self.policy.rank_pool(candidate))
    }

    fn rank_rack(&self, candidate: &Candidate) -> Vec<i64> {
        ahead_of(self.preferences(candidate), self.policy.rank_rack(candidate))
    }

    fn explain_choice(&self, chosen: &Candidate, other: &Candidate) -> Option<String> {
        let (ours, theirs) = (self.preferences(chosen), self.preferences(other));
        let Some(index) = (0..ours.len()).find(|&index| ours[index] != theirs[index]) else {
            return self.policy.explain_choice(chosen, other);
        };
        let name = |it: &Candidate| match &it.rack {
            Some(rack) => rack.name.to_owned(),
            None if chosen.cluster.name == other.cluster.name => it.pool.name.clone(),
            None => format!("{}/{}", it.cluster.name, it.pool.name),
        };
        let source = words::on_one_line(self.prefer[index].source().trim());
        let line =
            format!("`{}` is preferred to `{}` by the rule `prefer[{index}]`: {source}", name(chosen), name(other));
        (ours[index] < theirs[index]).then_some(line)
    }
}

fn ahead_of(mut preferences: Vec<i64>, rank: Vec<i64>) -> Vec<i64> {
    if preferences.is_empty() {
        return rank;
    }
    preferences.extend(rank);
    preferences
}
