//! Tries again after a fault that may pass, each time after a longer pause.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::fault::{Fault, Outlook};
use crate::base::{Error, Result, report};

/// Jitter keeps the machines of one CI run from all coming back at once.
const PAUSES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(5).with_jitter();
const FIRST_ANSWER_TIME: Duration = Duration::from_secs(8);

/// How much trouble a transfer puts up with.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// The least that must move in each `period`.
    pub least_bytes: u64,
    pub period: Duration,
    /// The longest that the pauses between two gains may add up to.
    pub most_waiting: Duration,
    /// How often a server that gave no sign of life is asked again.
    pub silences: u32,
}

impl Patience {
    /// For what could also be built here, which is faster than a slower transfer.
    pub const SHORT: Self = Self {
        least_bytes: 500_000,
        period: Duration::from_secs(10),
        most_waiting: Duration::from_secs(60),
        silences: 0,
    };
    /// For a transfer that is needed, from a server that may not be there at all.
    pub const LONG: Self = Self {
        least_bytes: 10_000,
        period: Duration::from_secs(60),
        most_waiting: Duration::from_secs(300),
        silences: 0,
    };
    /// For a server that has answered before, or that nothing can stand in for.
    pub const INSISTENT: Self = Self { silences: 2, ..Self::LONG };

    /// `attempt` gets the time that the server has to answer, which doubles after each silence.
    pub fn retrying<T>(&self, title: &str, mut attempt: impl FnMut(Duration) -> Result<T, Fault>) -> Result<T> {
        let fresh = || (PAUSES.build(), Duration::ZERO, 0);
        let (mut pauses, mut waited, mut silences) = fresh();
        loop {
            let Fault { error, outlook, has_gained } = match attempt(FIRST_ANSWER_TIME * (1 << silences)) {
                Ok(outcome) => return Ok(outcome),
                Err(fault) => fault,
            };
            if has_gained {
                (pauses, waited, silences) = fresh();
            }
            let asked = match outlook {
                Outlook::Passing(asked) => asked.unwrap_or_default(),
                Outlook::Silent if has_gained || silences < self.silences => Duration::ZERO,
                Outlook::Silent | Outlook::Lasting => return Err(error),
            };
            silences += u32::from(outlook == Outlook::Silent);
            let Some(pause) = pauses.next().map(|pause| pause.max(asked)) else { return Err(error) };
            waited = waited.saturating_add(pause);
            if waited > self.most_waiting {
                let fact = format!("{}, and asks for a wait of {} s", error.summary(), asked.as_secs());
                return Err(Error::failed(fact).hint("run the command again after that"));
            }
            report::status(format!("{title}: {}; trying again in {:.1} s", error.summary(), pause.as_secs_f32()));
            std::thread::sleep(pause);
        }
    }
}
