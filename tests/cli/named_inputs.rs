//! Nothing that the manifest names is left out or added in silence.
