//! Shares variants out among machines, so that no component is built on two of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Chosen, Toolchain, plan};
use crate::base::Result;

/// A variant's components, each with a rough cost.
type Parts = Vec<(String, usize)>;

/// A bitcode library takes about as long as a variant with C++, which has this many components.
const GPU_LIBRARY: usize = 7;

impl Toolchain<'_> {
    /// The share `index` of `count`. The split depends on the manifest alone, and not on what a store holds.
    pub fn shard<'a>(&self, chosen: Chosen<'a>, (index, count): (usize, usize)) -> Result<Chosen<'a>> {
        let mut parts: Vec<Parts> = Vec::new();
        for task in self.tasks(&chosen.cpus, &self.sources(&chosen.cpus)?)? {
            let work = plan::distinct(std::slice::from_ref(&task)).into_iter().filter(|task| task.is_work());
            parts.push(work.map(|task| (task.key.to_string(), 1)).collect());
        }
        for gpu in &chosen.gpus {
            parts.push(gpu.libraries.iter().map(|library| (library.file_name(), GPU_LIBRARY)).collect());
        }
        let mut is_ours = shares(&parts, count).into_iter().map(|share| share == index);
        let cpus = chosen.cpus.into_iter().filter(|_| is_ours.next() == Some(true)).collect();
        Ok(Chosen { cpus, gpus: chosen.gpus.into_iter().filter(|_| is_ours.next() == Some(true)).collect() })
    }
}

/// Each variant's share. Variants that have a part in common stay together.
fn shares(variants: &[Parts], count: usize) -> Vec<usize> {
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (variant, parts) in variants.iter().enumerate() {
        parts.iter().for_each(|(part, _)| users.entry(part).or_default().push(variant));
    }
    let (mut groups, mut placed) = (Vec::new(), BTreeSet::new());
    for first in 0..variants.len() {
        let (mut members, mut cost, mut to_visit) = (Vec::new(), 1, vec![first]);
        while let Some(variant) = to_visit.pop() {
            if placed.insert(variant) {
                members.push(variant);
                for (part, own_cost) in variants.get(variant).into_iter().flatten() {
                    cost += users.remove(part.as_str()).map(|others| to_visit.extend(others)).map_or(0, |()| *own_cost);
                }
            }
        }
        groups.extend((!members.is_empty()).then_some((Reverse(cost), members)));
    }
    groups.sort();
    let mut loads = BTreeSet::from_iter((0..count.min(groups.len())).map(|share| (0, share)));
    let mut share_of = BTreeMap::new();
    for (Reverse(cost), members) in groups {
        let (load, share) = loads.pop_first().unwrap_or_default();
        loads.insert((load + cost, share));
        share_of.extend(members.into_iter().map(|variant| (variant, share)));
    }
    share_of.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_with_a_common_part_stay_together_and_the_rest_even_out() {
        let variants = ["a", "xy", "b", "yz", "zw", "c", ""]
            .map(|parts| parts.chars().map(|part| (part.to_string(), 1)).collect());
        assert_eq!(shares(&variants, 2), [1, 0, 1, 0, 0, 1, 0]);
        assert_eq!(shares(&variants, usize::MAX), [1, 0, 2, 0, 0, 3, 4]);
    }
}
