//! The bare-metal C libraries do what the standard says.
