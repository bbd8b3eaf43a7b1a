//! Builds a report's tree of whole stacks.

use std::collections::HashMap;

use super::names::Table;
use crate::report::Stacks;

/// A generic function's name can run to kilobytes, and the rest of it tells little.
const MAX_NAME_BYTES: usize = 160;

pub(super) struct Tree<'a> {
    pub(super) table: &'a Table,
    pub(super) stacks: Stacks,
    names: HashMap<&'a str, u32>,
    code: HashMap<(u32, bool), u32>,
    nodes: HashMap<(Option<u32>, u32), u32>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(table: &'a Table) -> Self {
        Self {
            table,
            stacks: Stacks::default(),
            names: HashMap::new(),
            code: HashMap::new(),
            nodes: HashMap::new(),
        }
    }

    /// Adds a stack, given from its innermost frame, and returns that frame's node.
    pub(super) fn add(&mut self, frames: &[u32], own_crates: &[&str]) -> Option<u32> {
        frames.iter().rev().fold(None, |caller, &frame| {
            let node = (caller, self.code(frame, own_crates));
            Some(
                *self
                    .nodes
                    .entry(node)
                    .or_insert_with(|| push(&mut self.stacks.nodes, node)),
            )
        })
    }

    fn code(&mut self, frame: u32, own_crates: &[&str]) -> u32 {
        let (location, origin) = &self.table.code[frame as usize];
        let is_the_games = origin.is_the_games(own_crates);
        *self.code.entry((frame, is_the_games)).or_insert_with(|| {
            let mut name = |name: &'a str| {
                let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
                let index = self.names.entry(name);
                *index.or_insert_with(|| push(&mut self.stacks.names, name.to_owned()))
            };
            let (function, file) = (name(&location.function), location.file.as_deref().map(name));
            push(
                &mut self.stacks.code,
                (function, file, location.line, is_the_games),
            )
        })
    }
}

fn push<T>(list: &mut Vec<T>, value: T) -> u32 {
    list.push(value);
    list.len() as u32 - 1
}
