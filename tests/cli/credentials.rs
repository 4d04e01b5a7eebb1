//! Credentials reach no output and no file.
