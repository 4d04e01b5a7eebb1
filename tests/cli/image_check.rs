//! A link that exits with 0 has made an image that can work.
