//! Shows how far a transfer is: on the progress bar, or in a log as a line now and then.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::DecimalBytes;

use crate::base::{Progress, report};

pub const TICK: Duration = Duration::from_millis(200);
const FIRST_LINE: Duration = Duration::from_secs(3);
const LONGEST_GAP: Duration = Duration::from_secs(30);

pub struct Gauge {
    title: String,
    started: Instant,
    next_line: Duration,
    /// Made at the first tick, so that a quick transfer shows nothing.
    bar: Option<Progress>,
}

impl Gauge {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), started: Instant::now(), next_line: FIRST_LINE, bar: None }
    }

    /// `total` is 0 if it is not known.
    pub fn show(&mut self, done: u64, total: u64) {
        let of_total = if total > 0 { format!(" of {}", DecimalBytes(total)) } else { String::new() };
        let text = format!("{}: {}{of_total}", self.title, DecimalBytes(done));
        let is_on_screen = self.bar.get_or_insert_with(|| Progress::start(&text, 0)).say(&text);
        let elapsed = self.started.elapsed();
        if !is_on_screen && done > 0 && elapsed >= self.next_line {
            self.next_line = elapsed + elapsed.min(LONGEST_GAP);
            report::status(text);
        }
    }
}

/// For a download that another program makes: shows the size of what is below `folder` while `job` runs.
pub fn of_folder<T>(title: &str, folder: &Path, job: impl FnOnce() -> T) -> T {
    let (finished, watch) = mpsc::channel::<()>();
    let show = move || {
        let mut gauge = Gauge::new(title);
        while watch.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|item| item.file_type().is_file());
            gauge.show(files.filter_map(|file| Some(file.metadata().ok()?.len())).sum(), 0);
        }
    };
    std::thread::scope(|scope| {
        // Without a thread to spare, the download is just not shown.
        let _ = std::thread::Builder::new().spawn_scoped(scope, show);
        let _finished = finished;
        job()
    })
}
