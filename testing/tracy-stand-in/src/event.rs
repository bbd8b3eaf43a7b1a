//! Parses the client's events. The tags and sizes are those of protocol 83.

use crate::state::Query;

/// An event, without its time. A `u64` that names something is the address of that name in the
/// client, which the viewer must ask for.
#[derive(Debug)]
pub(crate) enum Event {
    /// The zones that follow belong to this thread.
    Thread(u64),
    ZoneBegin {
        location: u64,
    },
    ZoneEnd,
    FrameMark,
    Plot {
        name: u64,
        value: f64,
    },
    /// The text of the message that follows.
    Text(String),
    Message,
    /// The pool of the `Alloc` or `Free` that follows.
    Pool(u64),
    Alloc {
        address: u64,
        len: u64,
    },
    Free {
        address: u64,
    },
    Discard {
        pool: u64,
    },
    /// The answer to the oldest unanswered `Query::Location`.
    Location {
        name: u64,
    },
    /// The answer to any other query.
    Name(Query, u64, String),
    /// The client is stopping.
    Terminate,
    /// Something that no test looks at, such as the machine's processor layout.
    Other,
}

impl Event {
    /// Takes one event from the front of `bytes`.
    pub(crate) fn parse(bytes: &mut &[u8]) -> Self {
        let tag = take(bytes, 1)[0];
        let body = take(bytes, body_len(tag));
        let word = |at: usize| number(&body[at..at + 8]);
        let mut text = |len| String::from_utf8(take(bytes, len as usize).to_vec()).unwrap();
        match tag {
            2 => Self::Message,
            19..=21 => Self::ZoneBegin {
                location: word(body.len() - 8),
            },
            25..=27 => Self::ZoneEnd,
            36 => Self::Alloc {
                address: word(12),
                len: number(&body[20..]),
            },
            38 => Self::Free { address: word(12) },
            43 => Self::Discard { pool: word(12) },
            57 => Self::Plot {
                name: word(0),
                value: f64::from_bits(word(16)),
            },
            73 => Self::Terminate,
            75 => Self::Thread(number(body)),
            83 => Self::FrameMark,
            87 => Self::Location { name: word(0) },
            // The long form leaves out the 256 lengths that the short form covers.
            112 => Self::Text(text(number(body) + 256)),
            114 => Self::Text(text(number(body))),
            116 => Self::Pool(word(0)),
            119 => Self::Name(Query::String, word(0), text(number(&body[8..]))),
            120 => Self::Name(Query::Thread, word(0), text(number(&body[8..]))),
            121 => Self::Name(Query::Plot, word(0), text(number(&body[8..]))),
            _ => Self::Other,
        }
    }
}

/// The bytes between an event's tag and its text, if it has any.
fn body_len(tag: u8) -> usize {
    match tag {
        2 => 9,          // message
        19 => 16,        // zone begin, with a time of 8 bytes
        20 => 12,        // of 4
        21 => 10,        // of 2
        25 => 8,         // zone end, with a time of 8 bytes
        26 => 4,         // of 4
        27 => 2,         // of 2
        36 => 26,        // allocation
        38 | 43 => 20,   // free, discard
        57 => 24,        // plot point
        73 | 74 => 0,    // terminate, keep-alive
        75 => 4,         // thread
        83 => 16,        // frame mark
        87 => 31,        // source location
        97 => 12,        // processor load
        98 => 24,        // power use
        106 => 15,       // plot format
        111 => 16,       // processor layout
        112 => 2,        // long text
        114 => 1,        // short text
        116 => 8,        // pool
        119..=121 => 10, // a string, a thread's name, a plot's name
        _ => panic!("the stand-in does not know Tracy's event {tag}"),
    }
}

fn take<'a>(bytes: &mut &'a [u8], len: usize) -> &'a [u8] {
    (bytes.split_off(..len)).expect("an event lies within one packet")
}

/// A little-endian number of up to 8 bytes.
fn number(bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(padded)
}
