//! Tells clang's "no" to some flags from a failure to get any answer.

use crate::base::{Error, Result};

/// The outcome of a question about flags, with their rejection as the inner error. Any other failure, such as a clang
/// that was killed or a full disk, says nothing about the flags and so is the outer one.
pub fn or_rejection<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if !is_rejection(&error) => Err(error),
        outcome => Ok(outcome),
    }
}

/// Either clang's own diagnostic, or our refusal of what clang made of the flags.
fn is_rejection(error: &Error) -> bool {
    let is_bad_input = error.exit_code() == Error::bad_input("").exit_code();
    !error.is_no_answer() && (is_bad_input || error.render("cause").contains("error: "))
}
