//! The panel's graphs and bars. Each takes the panel's whole width.

use egui::{Align2, Color32, FontId, Rect, Stroke, Ui, pos2, vec2};
use streaming_budget::{BlockInfo, RegionStats, Side};

use super::{BACKGROUND, FAINT, FILL, HEADS, OVER, TEXT, TROUGH};

const ROUNDING: f32 = 3.0;
const GAP: f32 = 3.0;

fn take(ui: &mut Ui, height: f32) -> Rect {
    ui.allocate_space(vec2(ui.available_width(), height)).1
}

/// A cell of an even grid over `area`.
fn cell(
    area: Rect,
    (column, columns): (usize, usize),
    (row, rows): (usize, usize),
    gap: f32,
) -> Rect {
    let step = (area.size() + vec2(gap, gap)) / vec2(columns as f32, rows as f32);
    Rect::from_min_size(
        area.min + step * vec2(column as f32, row as f32),
        step - vec2(gap, gap),
    )
}

/// Names side by side. The chosen one has a colour.
pub fn tabs(ui: &mut Ui, tabs: Vec<(String, Option<Color32>)>) {
    let (area, len) = (take(ui, 26.0), tabs.len());
    for (index, (name, colour)) in tabs.into_iter().enumerate() {
        let tab = cell(area, (index, len), (0, 1), GAP);
        let (fill, text) = colour.map_or((TROUGH, FAINT), |colour| (colour, Color32::BLACK));
        ui.painter().rect_filled(tab, ROUNDING, fill);
        ui.painter().text(
            tab.center(),
            Align2::CENTER_CENTER,
            name,
            FontId::proportional(16.0),
            text,
        );
    }
}

/// A column for each of up to `slots` values, with the latest at the right.
pub fn graph(
    ui: &mut Ui,
    values: impl ExactSizeIterator<Item = (f32, Color32)> + Clone,
    slots: usize,
    unit: &str,
) {
    let area = take(ui, 70.0);
    let (painter, font) = (ui.painter(), FontId::proportional(12.0));
    let top = round_up(values.clone().fold(0.0, |top, (value, _)| value.max(top)));
    let plot = area.with_min_x(area.left() + 46.0);
    painter.rect_filled(plot, 0.0, TROUGH);
    let margin = vec2(5.0, 0.0);
    painter.text(
        plot.left_top() - margin,
        Align2::RIGHT_TOP,
        format!("{top}{unit}"),
        font.clone(),
        FAINT,
    );
    painter.text(
        plot.left_bottom() - margin,
        Align2::RIGHT_BOTTOM,
        "0",
        font,
        FAINT,
    );

    // As one mesh, the columns have no seams between them.
    let mut mesh = egui::Mesh::default();
    for (slot, (value, colour)) in (slots - values.len()..).zip(values) {
        // Zero shows as a line along the bottom.
        let height = 2.0 + (plot.height() - 2.0) * value / top;
        let column = cell(plot, (slot, slots), (0, 1), 0.0);
        mesh.add_colored_rect(column.with_min_y(plot.bottom() - height), colour);
    }
    painter.add(mesh);
}

/// The first of 1, 2, 5, 10, 20 and so on that is at least `value`.
fn round_up(value: f32) -> f32 {
    let mut steps = (0..30).flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10_f32.powi(power)));
    steps.find(|&step| step >= value).unwrap_or(value)
}

pub struct Bar {
    pub name: String,
    pub value: String,
    /// Past 1, the bar turns red.
    pub share: f32,
}

/// Up to three rows of bars. More go into columns, and lose their text as they get narrow.
pub fn bars(ui: &mut Ui, bars: Vec<Bar>) {
    let rows = bars.len().min(3).max(bars.len().isqrt());
    let columns = bars.len().div_ceil(rows.max(1));
    let area = take(ui, rows.clamp(1, 3) as f32 * (20.0 + GAP) - GAP);
    let (painter, font) = (ui.painter(), FontId::proportional(14.0));
    for (index, Bar { name, value, share }) in bars.into_iter().enumerate() {
        let bar = cell(area, (index / rows, columns), (index % rows, rows), GAP);
        let filled = bar.with_max_x(bar.left() + bar.width() * share.min(1.0));
        painter.rect_filled(bar, ROUNDING, TROUGH);
        painter.rect_filled(filled, ROUNDING, if share > 1.0 { OVER } else { FILL });
        let inside = bar.shrink2(vec2(6.0, 0.0));
        if columns <= 2 {
            painter.text(
                inside.left_center(),
                Align2::LEFT_CENTER,
                name,
                font.clone(),
                TEXT,
            );
        }
        if columns <= 4 {
            painter.text(
                inside.right_center(),
                Align2::RIGHT_CENTER,
                value,
                font.clone(),
                TEXT,
            );
        }
    }
}

/// The region from end to end: each block where it lies, and an arrow at each head.
pub fn region(ui: &mut Ui, region: &RegionStats, blocks: &[BlockInfo]) {
    let area = take(ui, 26.0);
    let painter = ui.painter();
    let x = |offset: usize| area.left() + area.width() * (offset as f32 / region.capacity as f32);
    let span = |from: usize, to: usize| Rect::from_x_y_ranges(x(from)..=x(to), area.y_range());
    let (bottom, top) = (
        region.bottom.held_bytes,
        region.capacity - region.top.held_bytes,
    );
    painter.rect_filled(area, 0.0, TROUGH);
    // What a head holds but no block uses is a hole.
    painter.rect_filled(span(0, bottom), 0.0, HEADS[0].gamma_multiply(0.25));
    painter.rect_filled(
        span(top, region.capacity),
        0.0,
        HEADS[1].gamma_multiply(0.25),
    );
    for block in blocks {
        let colour = HEADS[usize::from(block.side == Side::Top)];
        painter.rect_filled(span(block.offset, block.offset + block.len), 0.0, colour);
    }
    for block in blocks {
        let inner = if block.side == Side::Top {
            block.offset
        } else {
            block.offset + block.len
        };
        painter.vline(x(inner), area.y_range(), Stroke::new(1.0, BACKGROUND));
    }
    for (offset, towards) in [(bottom, 7.0), (top, -7.0)] {
        let base = pos2(x(offset), area.center().y);
        let arrow = vec![
            base - vec2(0.0, towards),
            base + vec2(towards, 0.0),
            base + vec2(0.0, towards),
        ];
        painter.add(egui::Shape::convex_polygon(arrow, TEXT, Stroke::NONE));
    }
}
