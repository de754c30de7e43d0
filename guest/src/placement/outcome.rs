//! A deployment's outcome, once every deployment has been placed: its claims, and why the other pools are not used.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::job::Job;
use super::reason::Reason;
use super::room::{GangAsk, Pods, Room, Scope};
use super::shapes::{Shapes, for_role};
use super::{Outcome, PodClaim, matching};
use crate::types::Finding;
use crate::words::{self, counted};

/// How many classes get a reason of their own in one answer. Each member of each deployment gets at least the second.
const EXPLAINED_CLASSES: [usize; 2] = [8_000, 4];
const NAMED_HOLDERS: usize = 3;

/// A pool, and each member's shape or match with its pods; the copies; and `within`.
type Ask<'a> = (usize, Vec<(usize, u32)>, u32, Option<&'a str>);

pub(super) struct Outcomes<'a, 'r> {
    room: &'r mut Room<'a>,
    findings: &'r mut Vec<Finding>,
    classes_explained: usize,
    /// By pool, those who hold its devices, most first.
    holders: BTreeMap<usize, Vec<String>>,
    /// Nothing takes room any more, so deployments that ask for the same get the same reason.
    shortages: BTreeMap<Ask<'a>, Option<Reason>>,
}

impl<'a, 'r> Outcomes<'a, 'r> {
    pub fn new(room: &'r mut Room<'a>, jobs: &[Job<'a>], findings: &'r mut Vec<Finding>) -> Self {
        let holders = if jobs.iter().any(|job| job.missing() > 0) { holders(room, jobs) } else { BTreeMap::new() };
        let classes_explained = (EXPLAINED_CLASSES[0] / jobs.len().max(1)).max(EXPLAINED_CLASSES[1]);
        Self { room, findings, classes_explained, holders, shortages: BTreeMap::new() }
    }

    pub fn of(&mut self, mut job: Job<'a>) -> Outcome {
        let mut claims = Vec::new();
        self.explain_classes(&mut job);
        for engine in 0..job.workload.engines.len() {
            let used: BTreeSet<_> = job.replicas.iter().map(|replica| replica.pools[engine]).collect();
            // A spared replica that is what is wanted may still get its pods, so they need their claim.
            let spared = job.spared.iter().map(|&it| &job.workload.spec.earlier[it as usize]).filter(|it| it.unchanged);
            let spared: BTreeSet<_> = spared.filter_map(|replica| replica.former_pools(&job)[engine]).collect();
            let suits = |&pool: &usize| job.shapes.check(&job.workload.engines[engine], pool, false).is_ok();
            let claimed = spared.into_iter().filter(suits).map(|pool| pool as u32).chain(used.iter().copied());
            claims.extend(self.claims(&job, engine, &claimed.collect()));
            let waits: BTreeSet<_> = job.misses[engine]
                .iter()
                .filter(|(it, _)| matches!(it.code, "no-pods" | "timed-out"))
                .flat_map(|it| it.1)
                .copied()
                .collect();
            for pool in std::mem::take(&mut job.eligible[engine]) {
                if (job.missing() > 0 || !used.contains(&pool))
                    && !waits.contains(&pool)
                    && let Some(reason) = self.why_not(&job, engine, pool as usize)
                {
                    job.miss(engine, pool as usize, &reason);
                }
            }
        }
        let misses = job.misses.into_iter().enumerate();
        Outcome {
            deployment: job.workload.position,
            replicas: job.replicas,
            claims,
            spared: job.spared,
            stopped: job.stopped,
            setbacks: job.setbacks,
            notes: job.notes.into_iter().collect(),
            misses: misses
                .flat_map(|(engine, all)| all.into_iter().map(move |(it, pools)| it.into_miss(engine, pools)))
                .collect(),
        }
    }

    fn explain_classes(&self, job: &mut Job<'a>) {
        let catalog = job.shapes.catalog;
        for ((engine, member), pools) in std::mem::take(&mut job.lacking) {
            let (kind, mut reasons, mut rest) = (&job.workload.engines[engine][member], BTreeMap::new(), Vec::new());
            for (pool, class) in pools.into_iter().filter_map(|pool| Some((pool, catalog.class_of(pool as usize)?))) {
                if reasons.len() < self.classes_explained {
                    reasons.entry(class.position).or_insert_with(|| Shapes::explain(kind, class));
                }
                match reasons.get(&class.position) {
                    Some(reason) => job.miss(engine, pool as usize, reason),
                    None => rest.push(pool),
                }
            }
            if !rest.is_empty() {
                let reason = Reason::new("no-device", "their nodes lack what a pod needs");
                let reason = for_role(kind, reason).with_help("give fewer deployments to see each class's reason");
                job.misses[engine].entry(reason).or_default().extend(rest);
            }
        }
    }

    fn claims(&mut self, job: &Job<'a>, engine: usize, pools: &BTreeSet<u32>) -> Vec<PodClaim> {
        let (catalog, mut by_class, mut claims) = (job.shapes.catalog, BTreeMap::new(), Vec::new());
        for (pool, class) in pools.iter().filter_map(|&pool| Some((pool, catalog.class_of(pool as usize)?))) {
            by_class.entry(class.name).or_insert((class, Vec::new())).1.push(pool);
        }
        let has_new = job.replicas.iter().any(|replica| replica.earlier.is_none());
        for (class, pools) in by_class.into_values() {
            for (kind, member) in job.workload.engines[engine].iter().zip(0..) {
                let (Some(selector), Some(matched)) = (&kind.selector, job.shapes.matched(kind, class)) else {
                    continue;
                };
                let unchecked = matched.unchecked.iter().filter(|_| !self.room.pools[pools[0] as usize].is_live);
                self.findings.extend(unchecked.map(|&constraint| {
                    let rule = &selector.admitted.constraints[constraint];
                    let message =
                        format!("the constraint is unchecked: `{}` does not declare `{}`", class.name, rule.key);
                    Finding::warning("unchecked-constraint", message)
                        .about(job.workload.spec.subject())
                        .at(matching::field(&format!("{}.nodeSelector", kind.spec.path), &rule.path))
                        .with_help("it is passed on, and the pod waits if the real devices do not meet it")
                }));
                let is_full = |&pool: &u32| {
                    let pods = job.shapes.member(job.workload, (engine, member as usize), pool as usize, true);
                    pods.is_ok_and(|pods| !self.has_room(pool as usize, &[pods.with_count(1)], 1))
                };
                claims.push(PodClaim {
                    engine: engine as u32,
                    member,
                    full: pools.iter().copied().filter(|_| has_new).filter(is_full).collect(),
                    pools: pools.clone(),
                    claim: matching::claim(selector.written, &matched),
                    served: matched.served.clone(),
                    remarks: matching::remarks(selector, class),
                });
            }
        }
        claims
    }

    fn has_room(&mut self, pool: usize, members: &[Pods], copies: u32) -> bool {
        let start = self.room.mark();
        let has_room = (0..copies).all(|_| self.room.seat_all(pool, members, Scope::NEW));
        self.room.undo(start);
        has_room
    }

    /// Why a pool with the right hardware has no more of an engine. Once all replicas are placed, other deployments'
    /// use of it does not count, so that their coming and going does not rewrite this one's reasons.
    fn why_not(&mut self, job: &Job<'a>, engine: usize, pool: usize) -> Option<Reason> {
        let (spec, room) = (&job.workload.spec.engines[engine], &self.room.pools[pool]);
        let copies = spec.copies * if room.down > 0 && job.missing() == 0 { job.wanted.max(1) as u32 } else { 1 };
        let pods = u64::from(copies) * spec.members.iter().map(|member| u64::from(member.pods)).sum::<u64>();
        let is_asked = job.missing() > 0 || (room.is_live && job.replicas.iter().any(|it| it.earlier.is_none()));
        if !is_asked {
            let each =
                (0..spec.members.len()).map(|it| job.shapes.member(job.workload, (engine, it), pool, false).ok());
            let members = (pods > room.usable).then(|| each.collect::<Option<Vec<_>>>())??;
            return self.too_small(pool, &members, copies);
        }
        let members = match job.members(engine, pool) {
            Ok(members) => members,
            Err(reason) => return Some(reason),
        };
        if job.missing() == 0 {
            return self.unsuitable(job, engine, pool, &members).or_else(|| self.too_small(pool, &members, copies));
        }
        if job.ran_out_of_budget || members.iter().flat_map(|it| &it.matched).any(|it| it.ran_out_of_budget.get()) {
            return Some(Reason::out_of_budget());
        }
        let identity = |pods: &Pods| match (&pods.shape, &pods.matched) {
            (Some(shape), _) => Rc::as_ptr(shape).addr(),
            (None, matched) => matched.as_ref().map_or(0, |matched| Rc::as_ptr(matched).addr()),
        };
        let ask =
            (pool, members.iter().map(|pods| (identity(pods), pods.count)).collect(), copies, spec.within.as_deref());
        if !self.shortages.contains_key(&ask) {
            let reason =
                self.unsuitable(job, engine, pool, &members).or_else(|| self.shortage(job, engine, pool, &members));
            self.shortages.insert(ask.clone(), reason);
        }
        let own = format!("{}/{}", job.workload.spec.namespace, job.workload.spec.name);
        match self.shortages[&ask].clone() {
            Some(mut reason) if reason.code == "no-room" => {
                let others = self.holders.get(&pool).into_iter().flatten().filter(|name| **name != own);
                let mut named: Vec<_> = others.clone().take(NAMED_HOLDERS).map(|name| format!("`{name}`")).collect();
                named.sort();
                named.extend(others.clone().nth(NAMED_HOLDERS).map(|_| "others".into()));
                let held = (!named.is_empty()).then(|| format!("its devices are held by {}", words::listed(named, 4)));
                reason.causes.extend(held.map(|text| (text, None)));
                Some(reason)
            }
            None if job.avoids(pool) || !job.avoided_racks(pool).is_empty() => Some(Reason::new(
                "timed-out",
                "its pods were not bound here in time; it is tried again later or after an edit",
            )),
            None if job.workload.engines.len() > 1 && !job.is_stalled => Some(Reason::new(
                "no-room",
                "there is room for this engine, but not for all of a replica's in this cluster",
            )),
            reason => reason,
        }
    }

    fn unsuitable(&self, job: &Job, engine: usize, pool: usize, members: &[Pods]) -> Option<Reason> {
        members.iter().find_map(|pods| {
            let reason = self.room.selector_error(pool, pods).or_else(|| self.room.unsuitable(pool, pods))?;
            Some(for_role(&job.workload.engines[engine][pods.member as usize], reason))
        })
    }

    fn too_small(&mut self, pool: usize, members: &[Pods], copies: u32) -> Option<Reason> {
        let needed = self.room.nodes_needed(pool, members, copies)?;
        let (usable, down) = (self.room.pools[pool].usable, self.room.pools[pool].down);
        let nodes = match down {
            0 => format!("the pool has {}", counted(usable, "node")),
            _ => format!("with {usable} of {} usable", counted(usable + down, "node")),
        };
        let text = format!("the hardware matches, {nodes}, and the engine needs {needed}");
        (usable < needed).then(|| Reason::new("too-few-nodes", text))
    }

    /// None if the pool has room for the engine.
    fn shortage(&mut self, job: &Job, engine: usize, pool: usize, members: &[Pods<'a>]) -> Option<Reason> {
        let spec = &job.workload.spec.engines[engine];
        let (start, ask) =
            (self.room.mark(), GangAsk { pool, members, within: spec.within.as_deref(), avoided: Vec::new() });
        let mut copy = || match spec.is_gang() {
            true => self.room.seat_gang(&ask, |rack| vec![rack.nodes_left]).is_some(),
            false => self.room.seat_all(pool, members, Scope::NEW),
        };
        let has_room = (0..spec.copies).all(|_| copy());
        let by_rack = (!has_room && spec.is_gang()).then(|| self.room.lack_of_racks(&ask)).flatten();
        self.room.undo(start);
        if has_room {
            return None;
        }
        by_rack.or_else(|| self.too_small(pool, members, spec.copies)).or_else(|| {
            let homeless = members.iter().find(|pods| !self.has_room(pool, &[pods.with_count(1)], 1));
            Some(Reason::new("no-room", self.room.fullness(pool, homeless.or(members.first())?)))
        })
    }
}

fn holders(room: &Room, jobs: &[Job]) -> BTreeMap<usize, Vec<String>> {
    let mut holders = room.holders();
    for job in jobs {
        let (spec, mut planned) = (job.workload.spec, BTreeMap::<_, u64>::new());
        for (engine, &pool) in job.replicas.iter().flat_map(|replica| replica.pools.iter().enumerate()) {
            let members = 0..spec.engines[engine].members.len();
            let members =
                members.filter_map(|it| job.shapes.member(job.workload, (engine, it), pool as usize, false).ok());
            let devices: u64 = members.map(|pods| u64::from(pods.size()) * u64::from(pods.count)).sum();
            *planned.entry(pool as usize).or_default() += devices * u64::from(spec.engines[engine].copies);
        }
        for (pool, devices) in planned {
            let held = holders.entry(pool).or_default().entry(format!("{}/{}", spec.namespace, spec.name)).or_default();
            *held = devices.max(*held);
        }
    }
    let largest = |held: BTreeMap<String, u64>| {
        let mut held: Vec<_> = held.into_iter().collect();
        held.sort_by_key(|(_, devices)| Reverse(*devices));
        held.into_iter().take(NAMED_HOLDERS + 2).map(|(name, _)| name).collect()
    };
    holders.into_iter().map(|(pool, held)| (pool, largest(held))).collect()
}
