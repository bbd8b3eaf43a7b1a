//! The panel beside the scene, and the damage labels over it.

mod charts;
mod labels;

use bevy_frame_memory::{FrameMemory, StreamingRegion};
use bytesize::ByteSize;
use egui::{Align, Color32, RichText, Ui};
use frame_gpu::GpuArenaStats;
use frame_memory::ArenaStats;
use glam::{UVec2, Vec2};
use streaming_budget::{BlockInfo, RegionStats};

pub use labels::{ELEMENT_COLOURS, show_labels};

use super::session::{Sample, Session};
use crate::engine::memory::Mode;
use crate::game::WARMUP_FRAMES;
use crate::game::world::Crowd;

/// The panel's size in points, which are pixels on an ordinary screen.
const SIZE: Vec2 = Vec2::new(360.0, 720.0);

/// The frames that a graph shows.
const GRAPH_FRAMES: usize = 160;

const BACKGROUND: Color32 = Color32::from_rgb(22, 25, 31);
const TROUGH: Color32 = Color32::from_rgb(40, 45, 55);
const TEXT: Color32 = Color32::from_rgb(240, 242, 246);
const FAINT: Color32 = Color32::from_rgb(176, 184, 198);
const FILL: Color32 = Color32::from_rgb(38, 122, 86);
const OVER: Color32 = Color32::from_rgb(190, 56, 50);
const HEADS: [Color32; 2] = [
    Color32::from_rgb(238, 190, 84),
    Color32::from_rgb(190, 150, 255),
];

fn mode_colour(mode: Mode) -> Color32 {
    match mode {
        Mode::Arena => Color32::from_rgb(92, 214, 150),
        Mode::Heap => Color32::from_rgb(255, 138, 101),
        Mode::Reuse => Color32::from_rgb(110, 180, 255),
        Mode::Plain => Color32::from_rgb(255, 140, 200),
    }
}

/// How a picture is divided between the scene, on the left, and the panel.
pub struct Layout {
    size: Vec2,
    /// In pixels.
    pub scene: Vec2,
    pixels_per_point: f32,
}

impl Layout {
    /// In a picture that is too small for it, the panel shrinks, so that all of it still shows.
    pub fn new(size: UVec2, scale: f32) -> Self {
        let size = size.as_vec2();
        let fit = (size / SIZE / Vec2::new(2.0, 1.0)).min_element();
        // The scale moves in sixteenths, because egui draws its glyphs again for each new one.
        let pixels_per_point = ((scale.min(fit) * 16.0).floor() / 16.0).max(0.25);
        Self {
            size,
            scene: size.with_x((size.x - SIZE.x * pixels_per_point).ceil().max(1.0)),
            pixels_per_point,
        }
    }

    pub fn input(&self) -> egui::RawInput {
        let points = (self.size / self.pixels_per_point).to_array();
        let mut input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, points.into())),
            ..Default::default()
        };
        let viewport = input.viewports.entry(input.viewport_id).or_default();
        viewport.native_pixels_per_point = Some(self.pixels_per_point);
        input
    }
}

pub fn context() -> egui::Context {
    let context = egui::Context::default();
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        style.override_font_id = Some(egui::FontId::proportional(14.0));
        style.spacing.item_spacing = egui::vec2(8.0, 4.0);
        style.spacing.interact_size.y = 16.0;
        style.visuals.override_text_color = Some(TEXT);
    });
    context
}

/// What the panel shows, apart from the session's own measurements.
pub struct Figures<'a> {
    characters: usize,
    drawn_characters: usize,
    workers: Vec<ArenaStats>,
    gpu_arena: GpuArenaStats,
    /// `None` in `plain` mode.
    region: Option<(RegionStats, Vec<BlockInfo>)>,
    adapter: &'a str,
}

impl<'a> Figures<'a> {
    pub fn gather(
        session: &mut Session,
        drawn_characters: usize,
        gpu_arena: GpuArenaStats,
        adapter: &'a str,
    ) -> Self {
        let world = session.app.world_mut();
        let workers = world.resource_mut::<FrameMemory>().stats().collect();
        let region = world.get_resource::<StreamingRegion>();
        let region = region
            .filter(|_| session.mode != Mode::Plain)
            .map(|region| {
                let mut blocks = Vec::new();
                region.bottom.snapshot(&mut blocks);
                (region.bottom.stats(), blocks)
            });
        Self {
            characters: world.resource::<Crowd>().len,
            drawn_characters,
            workers,
            gpu_arena,
            region,
            adapter,
        }
    }
}

pub fn show(ui: &mut Ui, session: &Session, figures: &Figures) {
    let frame = egui::Frame::NONE.fill(BACKGROUND).inner_margin(14);
    let panel = egui::Panel::right("panel")
        .exact_size(SIZE.x)
        .resizable(false);
    panel
        .show_separator_line(false)
        .frame(frame)
        .show(ui, |ui| {
            show_mode(ui, session, figures);
            show_costs(ui, session);
            show_arenas(ui, figures);
            show_region(ui, figures);
            ui.with_layout(egui::Layout::bottom_up(Align::Min), |ui| {
                ui.add(egui::Label::new(faint(figures.adapter).size(12.0)).truncate());
                ui.label(faint("W A S D Q E move, arrows turn, C follows"));
                ui.label(faint("1 to 4 set the memory, Space pauses, Esc closes"));
            });
        });
}

fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).color(FAINT)
}

fn bytes(bytes: usize) -> ByteSize {
    ByteSize(bytes as u64)
}

/// A line with one text at each end.
fn row(ui: &mut Ui, left: RichText, right: RichText) {
    ui.horizontal(|ui| {
        ui.label(left);
        ui.with_layout(egui::Layout::right_to_left(Align::Center), |ui| {
            ui.label(right)
        });
    });
}

fn heading(ui: &mut Ui, title: &str, note: String) {
    ui.add_space(11.0);
    row(ui, RichText::new(title).size(17.0), faint(note));
}

fn show_mode(ui: &mut Ui, session: &Session, figures: &Figures) {
    let state = if session.is_paused {
        "Paused at frame"
    } else {
        "Frame"
    };
    row(
        ui,
        RichText::new(format!("{state} {}", session.frames)),
        faint(format!(
            "{} of {} drawn",
            figures.drawn_characters, figures.characters
        )),
    );
    let tabs = (1..).zip(Mode::ALL).map(|(key, mode)| {
        (
            format!("{key}  {}", mode.name()),
            (mode == session.mode).then(|| mode_colour(mode)),
        )
    });
    charts::tabs(ui, tabs.collect());
}

fn show_costs(ui: &mut Ui, session: &Session) {
    let Some(last) = session.samples.back() else {
        return;
    };
    // Warm-up frames are left out, as their large values would flatten both graphs.
    let steady = session.frames.saturating_sub(WARMUP_FRAMES);
    let shown = steady.min(GRAPH_FRAMES).min(session.samples.len());
    let samples = session.samples.range(session.samples.len() - shown..);
    let graph = |ui: &mut Ui, value: fn(&Sample) -> f32, unit| {
        let bars = samples
            .clone()
            .map(|sample| (value(sample), mode_colour(sample.mode)));
        charts::graph(ui, bars, GRAPH_FRAMES, unit);
    };
    let simulation = |ui: &mut Ui, value: String| {
        let [name, value] = ["Simulation".into(), value]
            .map(|text| RichText::new(text).color(mode_colour(last.mode)).size(16.0));
        row(ui, name, value);
    };

    heading(ui, "Heap calls", "in each frame".into());
    simulation(ui, last.heap_calls.to_string());
    graph(ui, |sample| sample.heap_calls as f32, "");
    row(
        ui,
        faint("Renderer and this panel"),
        faint(session.drawing.heap_calls.to_string()),
    );

    heading(ui, "Frame time", "on the CPU".into());
    simulation(ui, format!("{:.2} ms", last.ms));
    graph(ui, |sample| sample.ms, " ms");
    row(
        ui,
        faint("Renderer and this panel"),
        faint(format!("{:.2} ms", session.drawing.ms)),
    );
}

fn show_arenas(
    ui: &mut Ui,
    Figures {
        workers, gpu_arena, ..
    }: &Figures,
) {
    let capacity = workers.first().map_or(0, |arena| arena.capacity);
    // Bars are scaled to the recommended capacity: against the default 8 MiB they would not show.
    let full = workers
        .iter()
        .map(ArenaStats::recommended_capacity)
        .max()
        .unwrap_or(0)
        .min(capacity);
    let note = match capacity {
        0 => "not used".into(),
        _ => format!("{} each", bytes(capacity)),
    };
    heading(ui, "Workers' arenas", note);
    let bars = workers
        .iter()
        .enumerate()
        .map(|(worker, arena)| charts::Bar {
            name: format!("Worker {worker}"),
            value: bytes(arena.peak_bytes).to_string(),
            share: arena.peak_bytes as f32 / full.max(1) as f32,
        });
    charts::bars(ui, bars.collect());
    ui.label(faint(match full {
        0 => "Only the arena mode uses them".into(),
        _ => format!("This frame's peaks; a full bar is {}", bytes(full)),
    }));

    heading(
        ui,
        "GPU arena",
        format!("{}, and can grow", ByteSize(gpu_arena.capacity)),
    );
    let bar = charts::Bar {
        name: format!("Sparks, {} refused", gpu_arena.refusals),
        value: ByteSize(gpu_arena.wanted_bytes).to_string(),
        share: gpu_arena.wanted_bytes as f32 / gpu_arena.capacity as f32,
    };
    charts::bars(ui, vec![bar]);
}

fn show_region(ui: &mut Ui, figures: &Figures) {
    let Some((region, blocks)) = &figures.region else {
        heading(ui, "Streaming region", "not used".into());
        ui.label(faint("The plain mode reads files into new vectors"));
        return;
    };
    let note = format!(
        "{} of {} free",
        bytes(region.free_bytes),
        bytes(region.capacity)
    );
    heading(ui, "Streaming region", note);
    charts::region(ui, region, blocks);
    let [bottom, top] =
        [(&region.bottom, HEADS[0]), (&region.top, HEADS[1])].map(|(head, colour)| {
            let plural = if head.blocks == 1 { "" } else { "s" };
            let text = format!(
                "{} {}, {} block{plural}",
                head.name,
                bytes(head.held_bytes),
                head.blocks
            );
            RichText::new(text).color(colour)
        });
    row(ui, bottom, top);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_panel_fits_a_small_picture_and_the_scene_is_never_empty() {
        for (width, height, scale, scene_width) in [
            (1280, 720, 1.0, 920.0),
            (2560, 1440, 2.0, 1840.0),
            (1280, 360, 2.0, 1100.0),
            (360, 720, 1.0, 180.0),
            (1, 1, 1.0, 1.0),
        ] {
            assert_eq!(
                Layout::new(UVec2::new(width, height), scale).scene,
                Vec2::new(scene_width, height as f32)
            );
        }
    }
}
