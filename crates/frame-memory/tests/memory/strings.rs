//! The string builder.

use std::collections::HashSet;
use std::fmt::Write;

use frame_memory::Arena;

use crate::panic_message;

#[test]
fn a_string_agrees_with_the_standard_one() {
    let (arena, mut rng) = (Arena::with_capacity(1 << 16), fastrand::Rng::with_seed(2));
    let (mut ours, mut theirs) = (arena.string(), String::new());
    for _ in 0..5000 {
        let piece = ["", "a", "é", "日本", "🦀!"][rng.usize(..5)];
        let index = theirs.floor_char_boundary(rng.usize(..=theirs.len()));
        macro_rules! both {
            ($($call:tt)*) => { assert_eq!(ours.$($call)*, theirs.$($call)*) };
        }
        match rng.u8(..40) {
            0 => both!(truncate(index)),
            1 => both!(truncate(usize::MAX)),
            2..10 => both!(pop()),
            10..20 => both!(insert_str(index, piece)),
            20..25 => both!(extend(piece.chars())),
            25..30 => both!(extend([piece, piece])),
            _ => both!(write_fmt(format_args!("{index}{piece}"))),
        }
        assert_eq!(ours, theirs);
    }
}

#[test]
fn a_character_cannot_be_split() {
    let arena = Arena::fixed(64);
    let mut text = arena.string();
    text.push('é');
    assert!(panic_message(|| text.truncate(1)).contains("byte 1 is not between"));
    assert!(panic_message(|| text.insert_str(1, "x")).contains("byte 1 is not between"));
    assert!(panic_message(|| text.insert_str(3, "x")).contains("byte 3 is not between"));
    assert_eq!(text.leak(), "é");
}

#[test]
fn writing_to_a_full_arena_is_an_error_that_keeps_the_text() {
    let arena = Arena::fixed(6);
    let mut text = arena.string();
    assert!(text.write_str("héll").is_ok() && text.write_str("é").is_err());
    assert!(text.write_str("o").is_ok());
    assert_eq!(format!("{text:>6} {text:?}"), " héllo \"héllo\"");
}

#[test]
fn a_string_is_a_key_that_a_str_finds() {
    let arena = Arena::fixed(64);
    let [a, b] = ["a", "b"].map(|name| {
        let mut text = arena.string();
        text.push_str(name);
        text
    });
    assert!(a < b);
    assert!(HashSet::from([a, b]).contains("b"));
}
