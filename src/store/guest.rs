//! Keeps to the number of jobs that make or Cargo allows, together with all other crosskilns that they run.
//!
//! With their jobserver, each job beyond the first takes one of its tokens. A process that waits for another's work lends
//! that one its own token, through a lock in the store; given back to make, it would only start one more that waits.
//! Before 4.4, make keeps its jobserver from most commands. Then `-j` gives a number of locks, and each job takes one.

use std::fs::{File, TryLockError};
use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Store;
use crate::base::{Result, host};

const PAUSE: Duration = Duration::from_millis(5);

struct Parent {
    server: Option<jobserver::Client>,
    /// The number after `-j`.
    jobs: Option<NonZero<usize>>,
}

static PARENT: OnceLock<Option<Parent>> = OnceLock::new();
/// Whether a job has the token that this process was started with, or it is lent.
static IS_OWN_TAKEN: AtomicBool = AtomicBool::new(false);

/// The right to run one job, until this is dropped.
#[derive(Default)]
pub struct Token {
    is_own: bool,
    _of_server: Option<jobserver::Acquired>,
    _lock: Option<File>,
}

impl Drop for Token {
    fn drop(&mut self) {
        IS_OWN_TAKEN.fetch_and(!self.is_own, Ordering::SeqCst);
    }
}

impl Token {
    fn new(is_own: bool, of_server: Option<jobserver::Acquired>, lock: Option<File>) -> Self {
        Self { is_own, _of_server: of_server, _lock: lock }
    }

    fn own() -> Option<Self> {
        (!IS_OWN_TAKEN.swap(true, Ordering::SeqCst)).then(|| Self::new(true, None, None))
    }
}

/// Call this before any file is opened, since make may name descriptors that it has closed.
pub fn join_parent() {
    PARENT.get_or_init(|| {
        let flags = ["CARGO_MAKEFLAGS", "MAKEFLAGS"].into_iter().find_map(|name| std::env::var(name).ok())?;
        // Variables of make's command line follow `--`.
        let count =
            flags.split_whitespace().take_while(|word| *word != "--").find_map(|word| word.strip_prefix("-j"))?;
        // SAFETY: this process has opened nothing yet, so the descriptors are the parent's or are closed.
        let server = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
        Some(Parent { server, jobs: count.parse().ok() })
    });
}

fn parent() -> Option<&'static Parent> {
    PARENT.get()?.as_ref()
}

/// What make's `-j` says, or else the number of cores.
pub fn usual_jobs() -> NonZero<usize> {
    let cores = || std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
    parent().and_then(|parent| parent.jobs).unwrap_or_else(cores)
}

impl Store {
    /// Waits until one more job may run.
    pub fn token(&self) -> Result<Token> {
        let Some(parent) = parent() else { return Ok(Token::default()) };
        loop {
            let token = match &parent.server {
                Some(server) => match Token::own() {
                    Some(own) => Some(own),
                    None => self.borrow()?.or_else(|| Some(Token::new(false, Some(server.try_acquire().ok()??), None))),
                },
                None => {
                    self.first_free("job", usual_jobs().get())?.map(|(_, lock)| Token::new(false, None, Some(lock)))
                }
            };
            if let Some(token) = token {
                return Ok(token);
            }
            host::halt_if_interrupted();
            std::thread::sleep(PAUSE);
        }
    }

    fn first_free(&self, kind: &str, count: usize) -> Result<Option<(usize, File)>> {
        let try_one = |number| self.try_lock(&format!("{kind}-{number}")).map(|lock| Some((number, lock?))).transpose();
        (0..count).find_map(try_one).transpose()
    }

    fn borrow(&self) -> Result<Option<Token>> {
        let offers = (0..).map_while(|number| File::open(self.root.join(format!("locks/lent-{number}"))).ok());
        for (number, offer) in offers.enumerate() {
            if matches!(offer.try_lock_shared(), Err(TryLockError::WouldBlock))
                && let Some(lock) = self.try_lock(&format!("borrowed-{number}"))?
            {
                return Ok(Some(Token::new(false, None, Some(lock))));
            }
        }
        Ok(None)
    }

    /// Lets other processes use this one's token during `wait`.
    pub(super) fn lending<T>(&self, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(_own) = parent().filter(|parent| parent.server.is_some()).and_then(|_| Token::own()) else {
            return wait();
        };
        let Some((number, offer)) = self.first_free("lent", usize::MAX)? else { return wait() };
        let outcome = wait();
        drop(offer);
        self.lock_file(&format!("borrowed-{number}"))?.lock()?;
        outcome
    }
}
