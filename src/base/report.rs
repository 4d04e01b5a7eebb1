//! All that goes to stderr: status lines, warnings, and a progress bar when it is a terminal.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::Error;

/// One bar for all running work, and the number of `Progress` values that hold it.
static BAR: Mutex<Option<(ProgressBar, usize)>> = Mutex::new(None);

fn with_bar<T>(action: impl FnOnce(&mut Option<(ProgressBar, usize)>) -> T) -> T {
    action(&mut BAR.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn line(text: &str) {
    super::host::halt_if_interrupted();
    // In one write, so that the lines of parallel commands do not mix. A closed stderr is no reason to stop a build.
    let write = || drop(std::io::stderr().write_all(format!("{text}\n").as_bytes()));
    with_bar(|bar| match bar {
        Some((bar, _)) => bar.suspend(write),
        None => write(),
    });
}

pub fn status(text: impl AsRef<str>) {
    line(&format!("crosskiln: {}", text.as_ref()));
}

pub fn note(text: impl AsRef<str>) {
    line(&format!("note: {}", text.as_ref()));
}

pub fn warning(problem: &Error) {
    line(&problem.render("warning"));
}

/// A share of the bar. The bar goes away with its last share.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(what: &str, steps: usize) -> Self {
        with_bar(|shared| {
            let (bar, holders) = shared.get_or_insert_with(|| (new_bar(), 0));
            *holders += 1;
            bar.inc_length(steps as u64);
            bar.set_message(what.to_owned());
            Self(bar.clone())
        })
    }

    /// Puts the text beside the bar. False if there is no terminal to show it.
    pub fn say(&self, text: &str) -> bool {
        self.0.set_message(text.to_owned());
        !self.0.is_hidden()
    }

    pub fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        with_bar(|shared| {
            if let Some((_, holders)) = shared {
                *holders -= 1;
                if *holders == 0 {
                    self.0.finish_and_clear();
                    *shared = None;
                }
            }
        });
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
    let bar =
        ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> "));
    if !bar.is_hidden() {
        // `enable_steady_tick` panics if it gets no thread. Without one, the bar just moves with each step.
        let ticking = bar.downgrade();
        let _ = super::parallel::spawn(move || {
            while ticking.upgrade().filter(|bar| !bar.is_finished()).map(|bar| bar.tick()).is_some() {
                std::thread::sleep(Duration::from_millis(120));
            }
        });
    }
    bar
}
