//! Start-up code, linker scripts, and the fixes to upstream's source.
