//! What a viewer received, as plain data. Times are in the client's own ticks.

use std::ops::Range;

/// All that one connection delivered. A name that never arrived reads `???`.
#[derive(Debug)]
pub struct Capture {
    /// Whether the client stopped in order and the viewer let it go. Otherwise one of them left.
    pub released: bool,
    /// The time of each frame mark.
    pub marks: Vec<i64>,
    /// The number that the real viewer gives the frame that the first mark ends.
    pub first_frame_number: u64,
    /// The plots that have a point, in the order in which the real viewer lists them.
    pub plots: Vec<Plot>,
    /// Each message's time and text, in order of arrival.
    pub messages: Vec<(i64, String)>,
    /// The zones, in order of arrival.
    pub zones: Vec<Zone>,
    /// The blocks of all memory pools, in the order that they were taken.
    pub blocks: Vec<Block>,
}

/// One plot.
#[derive(Debug, Default)]
pub struct Plot {
    /// The name that it was given.
    pub name: String,
    /// Its colour, or 0 if the viewer is to choose.
    pub colour: u32,
    /// Each point's time and value, in order of time.
    pub points: Vec<(i64, f64)>,
}

/// One zone.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Zone {
    /// The name that it was given.
    pub name: String,
    /// Its thread's name.
    pub thread: String,
    /// When it began.
    pub start: i64,
    /// When it ended, if its end arrived.
    pub end: Option<i64>,
    /// The text that was attached to it.
    pub text: String,
}

/// One block of a memory pool.
#[derive(Debug, PartialEq, Eq)]
pub struct Block {
    /// Its pool's name, which is empty for the default pool.
    pub pool: String,
    /// Its address and length.
    pub span: (usize, usize),
    /// The return addresses of its call stack, innermost first, if it has one.
    pub stack: Vec<usize>,
    /// Whether it was freed, alone or with its whole pool.
    pub freed: bool,
}

impl Capture {
    /// The time between two marks. Frame 0 is the one that the first mark ends.
    pub fn frame(&self, index: usize) -> Range<i64> {
        let start = index.checked_sub(1).map_or(i64::MIN, |it| self.marks[it]);
        start..self.marks[index]
    }

    /// The values of a plot's points within a span of time. It panics if there is no such plot.
    pub fn values(&self, plot: &str, time: Range<i64>) -> Vec<f64> {
        let found = self.plots.iter().find(|it| it.name == plot);
        let points = &found.unwrap_or_else(|| panic!("no plot {plot}")).points;
        let place = |time: i64| points.partition_point(|point| point.0 < time);
        let within = points[place(time.start)..place(time.end)].iter();
        within.map(|point| point.1).collect()
    }

    /// The last value of a plot in each frame, or 0 where the frame has none.
    pub fn by_frame(&self, plot: &str) -> Vec<f64> {
        let last = |frame| self.values(plot, self.frame(frame)).pop().unwrap_or(0.0);
        (0..self.marks.len()).map(last).collect()
    }

    /// The plots' names, in order.
    pub fn plot_names(&self) -> Vec<&str> {
        self.plots.iter().map(|plot| &*plot.name).collect()
    }

    /// The zones of one name.
    pub fn zones_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Zone> {
        self.zones.iter().filter(move |zone| zone.name == name)
    }

    /// How many messages contain `text`.
    pub fn messages_with(&self, text: &str) -> usize {
        let messages = self.messages.iter();
        messages.filter(|it| it.1.contains(text)).count()
    }

    /// How often a block with this address and length was taken, and how often it was freed.
    pub fn block_events(&self, span: (usize, usize)) -> (usize, usize) {
        let taken = self.blocks.iter().filter(|block| block.span == span);
        (taken.clone().count(), taken.filter(|it| it.freed).count())
    }
}
