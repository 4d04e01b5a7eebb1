//! A tool that was killed gave no answer.
