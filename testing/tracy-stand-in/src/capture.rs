//! What a viewer received, as plain data.

use std::collections::BTreeMap;

/// All that one connection delivered. A name that never arrived reads `???`.
#[derive(Debug)]
pub struct Capture {
    /// Whether the client stopped in order and the viewer let it go. Otherwise one of them left.
    pub released: bool,
    /// The number of frame marks.
    pub frames: u64,
    /// Each plot's points, by its name.
    pub plots: BTreeMap<String, Vec<f64>>,
    /// The messages, in order of arrival.
    pub messages: Vec<String>,
    /// The zones, in order of arrival.
    pub zones: Vec<Zone>,
    /// The blocks of all memory pools, in the order that they were taken.
    pub blocks: Vec<Block>,
}

/// One zone.
#[derive(Debug, PartialEq, Eq)]
pub struct Zone {
    /// The name that it was given.
    pub name: String,
    /// Its thread's name.
    pub thread: String,
    /// Whether its end arrived.
    pub ended: bool,
}

/// One block of a memory pool.
#[derive(Debug, PartialEq, Eq)]
pub struct Block {
    /// Its pool's name.
    pub pool: String,
    /// Its address and length.
    pub span: (usize, usize),
    /// Whether it was freed, alone or with its whole pool.
    pub freed: bool,
}

impl Capture {
    /// How many messages contain `text`.
    pub fn messages_with(&self, text: &str) -> usize {
        self.messages.iter().filter(|it| it.contains(text)).count()
    }

    /// How often a block with this address and length was taken, and how often it was freed.
    pub fn block_events(&self, span: (usize, usize)) -> (usize, usize) {
        let taken = self.blocks.iter().filter(|block| block.span == span);
        (taken.clone().count(), taken.filter(|it| it.freed).count())
    }
}
