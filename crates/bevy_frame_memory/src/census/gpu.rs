//! Counts GPU allocations by label, from wgpu's own report.

use bevy_ecs::prelude::*;
use bevy_render::renderer::{RenderAdapterInfo, RenderDevice};
use frame_telemetry::{Census, Group, Memory};

use super::groups::Groups;

/// A report takes time for each allocation, so one count is skipped for each this many.
const ALLOCATIONS_EACH_COUNT: usize = 1000;

#[derive(Default)]
pub(super) struct Gpu {
    groups: Groups<String>,
    counts_to_skip: usize,
}

impl Gpu {
    pub(super) fn count(&mut self, world: &World, census: &mut Census) {
        let Some(device) = world.get_resource::<RenderDevice>() else {
            return;
        };
        if let Some(fewer) = self.counts_to_skip.checked_sub(1) {
            self.counts_to_skip = fewer;
            return;
        }
        let kind = world
            .get_resource::<RenderAdapterInfo>()
            .map(|it| it.device_type);
        census.gpu_is_in_the_process = kind != Some(wgpu::DeviceType::DiscreteGpu);
        // Only Vulkan and Direct3D 12 give one.
        let Some(report) = device.wgpu_device().generate_allocator_report() else {
            let assets = census.groups.iter().map(|group| group.gpu_bytes);
            (census.gpu_bytes, census.gpu_is_estimated) = (Some(assets.sum()), true);
            return;
        };
        census.gpu_bytes = Some(report.total_allocated_bytes);
        self.counts_to_skip = report.allocations.len() / ALLOCATIONS_EACH_COUNT;
        self.groups.empty(census);
        for allocation in report.allocations {
            let index = self
                .groups
                .index(census, without_numbers(&allocation.name), |label| {
                    let mut group = Group::new(Memory::Gpu, label.clone());
                    group.is_from_assets = label == "Unlabeled texture" || label.contains(" slab ");
                    group
                });
            census.groups[index].count += 1;
            census.groups[index].gpu_bytes += allocation.size;
        }
    }
}

/// `chunk 12` and `chunk 13` are one kind. A number that ends in a letter, as in `3d`, is a word.
fn without_numbers(label: &str) -> String {
    let pieces = label.split_inclusive(|c: char| !c.is_alphanumeric());
    let pieces = pieces.flat_map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        [
            stem,
            if stem == word { "" } else { "#" },
            &piece[word.len()..],
        ]
    });
    pieces.collect()
}
