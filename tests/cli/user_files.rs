//! What crosskiln does to files in the user's folders.
