//! No input and no environment causes a panic.
