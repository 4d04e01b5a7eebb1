//! Small headers of ours that a compile reads. They lie in the store, since the rules for make name them.

use std::path::{Path, PathBuf};

use crate::base::{Result, tree};
use crate::store::{self, Bucket, Inputs, Record, Store};

/// The folder that holds these names with these texts.
pub fn folder(store: &Store, files: &[(&str, &str)]) -> Result<PathBuf> {
    let inputs = Inputs::default().with("contents", store::digest_of(&files));
    let record = Record { name: "support headers".into(), purpose: String::new(), inputs };
    let write = |entry: &Path| {
        Ok(files.iter().try_for_each(|(name, text)| tree::write(&entry.join("include").join(name), text))?)
    };
    let folder = store.obtain(Bucket::Sysroots, &record, write)?.join("include");
    store.keep_through_exec();
    Ok(folder)
}
