//! Where the memory is at the end of a report.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::trend::NOTABLE_BYTES;
use crate::report::{Census, Memory, Report, RowKind};

/// Something that holds memory, from [`Report::holders`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Holder {
    /// The view that it is in.
    pub memory: Memory,
    /// A row's name, entities' components, an asset's path or type, or a GPU label.
    pub name: String,
    /// How many entities, assets or GPU allocations it is.
    pub count: Option<u64>,
    /// All its bytes. An asset's are those on the heap and those on the GPU together.
    pub bytes: u64,
    /// The part of an asset's bytes that is on the GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_bytes: Option<u64>,
    /// The type of an asset that has a path, or the row of a site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
}

impl Holder {
    fn new(memory: Memory, name: &str, bytes: u64) -> Self {
        let name = name.to_owned();
        Self {
            memory,
            name,
            bytes,
            ..Self::default()
        }
    }
}

impl Report {
    /// The live heap as the last frame ended, if it was counted.
    #[must_use]
    pub fn heap_bytes(&self) -> Option<u64> {
        // Another thread may free a block between the reading of the rows and that of the counter.
        let rows = self.audit.iter().flat_map(|audit| audit.outer_rows());
        let audited = rows.fold(0, |sum: u64, row| sum.saturating_add(row.live_bytes));
        Some(self.history.back()?.live_bytes?.max(audited))
    }

    /// Who holds the memory, largest first within each view.
    ///
    /// Those of the heap sum to [`heap_bytes`](Self::heap_bytes). They are the audit's rows and what
    /// is older than the audit. A thread's large sites stand apart, since one thread does many jobs.
    /// Assets with no path are one holder for each type.
    #[must_use]
    pub fn holders(&self) -> Vec<Holder> {
        let mut holders = self.heap_holders();
        if let Some(census) = &self.census {
            holders.extend(things(census));
            let gpu = census.gpu_bytes.filter(|_| census.gpu_is_in_the_process);
            let seen = [
                self.heap_bytes(),
                gpu,
                Some(census.own_bytes),
                Some(census.file_bytes),
            ]
            .into_iter()
            .flatten();
            if let Some(process) = census.process_bytes {
                let rest = seen.fold(process, u64::saturating_sub);
                holders.push(Holder::new(Memory::Process, "unexplained", rest));
                holders.push(Holder::new(
                    Memory::Process,
                    "code and mapped files",
                    census.file_bytes,
                ));
                holders.push(Holder::new(
                    Memory::Process,
                    "the report itself",
                    census.own_bytes,
                ));
            }
        }
        holders.retain(|it| it.bytes > 0 || it.count > Some(0));
        holders.sort_by_key(|it| (it.memory, Reverse(it.bytes)));
        holders
    }

    fn heap_holders(&self) -> Vec<Holder> {
        let (Some(mut rest), mut holders) = (self.heap_bytes(), Vec::new()) else {
            return Vec::new();
        };
        for row in self.audit.iter().flat_map(|audit| audit.outer_rows()) {
            let mut own = row.live_bytes;
            let is_a_thread = matches!(row.kind, RowKind::Thread | RowKind::Background);
            for site in row
                .sites
                .iter()
                .filter(|it| is_a_thread && it.live_bytes >= NOTABLE_BYTES)
            {
                let bytes = site.live_bytes.min(own);
                own -= bytes;
                holders.push(Holder {
                    within: Some(row.name.clone()),
                    ..Holder::new(Memory::Heap, &site.place().function, bytes)
                });
            }
            holders.push(Holder::new(Memory::Heap, &row.name, own));
            rest = rest.saturating_sub(row.live_bytes);
        }
        let name = if self.audit.is_some() {
            "older than the audit"
        } else {
            "not audited"
        };
        holders.push(Holder::new(Memory::Heap, name, rest));
        holders
    }
}

fn things(census: &Census) -> impl Iterator<Item = Holder> {
    let mut kinds = BTreeMap::<_, [u64; 3]>::new();
    for group in &census.groups {
        let sums = kinds.entry((group.memory, &group.name)).or_default();
        let figures = [group.count, group.heap_bytes, group.gpu_bytes];
        sums.iter_mut()
            .zip(figures)
            .for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }
    let holder = |memory, name: &str, [count, heap, gpu]: [u64; 3]| Holder {
        count: Some(count),
        gpu_bytes: (memory == Memory::Assets).then_some(gpu),
        ..Holder::new(memory, name, heap.saturating_add(gpu))
    };
    let mut holders = Vec::new();
    for asset in census.assets.values() {
        let Some(group) = census.groups.get(asset.group) else {
            continue;
        };
        let figures = [1, asset.heap_bytes, asset.gpu_bytes];
        let sums = kinds.entry((group.memory, &group.name)).or_default();
        sums.iter_mut()
            .zip(figures)
            .for_each(|(sum, less)| *sum = sum.saturating_sub(less));
        holders.push(Holder {
            within: Some(group.name.clone()),
            ..holder(Memory::Assets, &asset.path, figures)
        });
    }
    holders.into_iter().chain(
        kinds
            .into_iter()
            .map(move |((memory, name), sums)| holder(memory, name, sums)),
    )
}
