//! A record of our standard input, for a command that clang may have to run more than once.

use std::cell::OnceCell;
use std::io::{PipeWriter, Read, Seek};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use tempfile::NamedTempFile;

use crate::base::{Error, Result, parallel};

const MOST_MIB: u64 = 256;

#[derive(Default)]
pub struct RecordedStdin {
    file: OnceCell<NamedTempFile>,
    /// Why clang did not get the whole input.
    failure: Arc<OnceLock<Error>>,
}

impl RecordedStdin {
    /// Our standard input the first time, and after that the record of it. Clang starts at once, so that it can refuse
    /// its arguments without waiting for the input's end.
    pub fn replay(&self) -> Result<Stdio> {
        if let Some(file) = self.file.get() {
            return Ok(file.reopen()?.into());
        }
        let file = NamedTempFile::new()?;
        let (mut copy, (for_clang, mut to_clang)) = (file.reopen()?, std::io::pipe()?);
        self.file.get_or_init(|| file);
        let failure = self.failure.clone();
        parallel::spawn(move || {
            // The failure is noted before the pipe closes, and so before clang can end.
            if let Err(error) = record_and_pass_on(&mut copy, &mut to_clang) {
                failure.get_or_init(|| error);
            }
        })?;
        Ok(for_clang.into())
    }

    pub fn is_recorded(&self) -> bool {
        self.file.get().is_some()
    }

    /// Call this after clang ends, since clang cannot tell an input that broke off from a whole one.
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

fn record_and_pass_on(copy: &mut std::fs::File, to_clang: &mut PipeWriter) -> Result<()> {
    let lost = |error: std::io::Error| Error::failed(format!("cannot keep a copy of the standard input: {error}"));
    if std::io::copy(&mut std::io::stdin().take((MOST_MIB << 20) + 1), copy).map_err(lost)? > MOST_MIB << 20 {
        let fact = format!(
            "the standard input is larger than the {MOST_MIB} MiB that crosskiln keeps for a second run of clang"
        );
        return Err(Error::bad_input(fact).hint("put it in a file"));
    }
    copy.rewind().map_err(lost)?;
    match std::io::copy(copy, to_clang) {
        // Clang has ended, and its status says why.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        copied => copied.map(drop).map_err(lost),
    }
}
