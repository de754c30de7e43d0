//! When slurmctld started, for a slurmrestd that shows only its statistics.

use serde::Deserialize;

use crate::nodes::Seconds;

const DAY: u64 = 86_400;
/// The statistics begin anew this soon after midnight, UTC.
const RESET_WINDOW: u64 = 120;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Statistics {
    req_time: Seconds,
    req_time_start: Seconds,
    rpcs_by_message_type: Vec<Calls>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Calls {
    count: u64,
}

#[derive(Default)]
pub(super) struct StartTime {
    started: u64,
    calls: u64,
}

impl StartTime {
    /// The statistics begin when slurmctld does, and again each midnight. Only a start resets the counts of calls.
    pub fn update(&mut self, statistics: &Statistics) -> u64 {
        // Their start reads 0 for the first moments.
        let Seconds(since) =
            if statistics.req_time_start.0 == 0 { statistics.req_time } else { statistics.req_time_start };
        let calls = statistics.rpcs_by_message_type.iter().map(|calls| calls.count).sum();
        if self.started == 0 || since % DAY > RESET_WINDOW || calls <= self.calls {
            self.started = since;
        }
        self.calls = calls;
        self.started
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn midnight_is_no_restart() {
        let mut start = StartTime::default();
        let mut at = |since, count| {
            start.update(&Statistics {
                req_time_start: Seconds(since),
                rpcs_by_message_type: vec![Calls { count }],
                ..Default::default()
            })
        };
        assert_eq!(
            [at(5000, 10), at(DAY + 1, 90), at(DAY + 1, 91), at(DAY + 9, 2), at(DAY + 900, 50)],
            [5000, 5000, 5000, DAY + 9, DAY + 900]
        );
    }
}
