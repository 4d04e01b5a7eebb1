//! Every hunk of a patch applies, or the build stops.
