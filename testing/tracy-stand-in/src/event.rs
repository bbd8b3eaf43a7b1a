//! Parses the client's events. The tags and sizes are those of protocol 83.

use crate::state::Query;

/// An event. A `u64` that names something is the address of that name in the client, which the
/// viewer must ask for. A `delay` is the time since the thread's previous event.
#[derive(Debug)]
pub(crate) enum Event {
    /// The zones that follow belong to this thread.
    Thread(u64),
    ZoneBegin {
        delay: i64,
        location: u64,
    },
    ZoneEnd {
        delay: i64,
    },
    ZoneText,
    FrameMark {
        time: i64,
    },
    Plot {
        name: u64,
        delay: i64,
        value: f64,
    },
    PlotStyle {
        name: u64,
        colour: u32,
    },
    /// The text of the `Message` or `ZoneText` that follows.
    Text(String),
    Message {
        time: i64,
    },
    /// The call stack of the `Alloc` that follows.
    Stack(Vec<usize>),
    /// The pool of the `Alloc` or `Free` that follows, unless that is the default pool.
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
            0 => Self::ZoneText,
            2 | 3 => Self::Message {
                time: word(0).cast_signed(),
            },
            19..=21 => Self::ZoneBegin {
                delay: delay(&body[..body.len() - 8]),
                location: word(body.len() - 8),
            },
            25..=27 => Self::ZoneEnd { delay: delay(body) },
            35 | 36 | 39 | 40 => Self::Alloc {
                address: word(12),
                len: number(&body[20..]),
            },
            37 | 38 => Self::Free { address: word(12) },
            43 => Self::Discard { pool: word(12) },
            57 => Self::Plot {
                name: word(0),
                delay: word(8).cast_signed(),
                value: f64::from_bits(word(16)),
            },
            73 => Self::Terminate,
            75 => Self::Thread(number(body)),
            83 => Self::FrameMark {
                time: word(0).cast_signed(),
            },
            87 => Self::Location { name: word(0) },
            106 => Self::PlotStyle {
                name: word(0),
                colour: number(&body[11..]) as u32,
            },
            // The long form leaves out the 256 lengths that the short form covers.
            112 => Self::Text(text(number(body) + 256)),
            114 => Self::Text(text(number(body))),
            116 => Self::Pool(word(0)),
            119 => Self::Name(Query::String, word(0), text(number(&body[8..]))),
            120 => Self::Name(Query::Thread, word(0), text(number(&body[8..]))),
            121 => Self::Name(Query::Plot, word(0), text(number(&body[8..]))),
            123 => {
                let addresses = take(bytes, number(&body[8..]) as usize).chunks(8);
                Self::Stack(addresses.map(|it| number(it) as usize).collect())
            }
            _ => Self::Other,
        }
    }
}

/// The bytes between an event's tag and its text, if it has any.
fn body_len(tag: u8) -> usize {
    match tag {
        0 | 9 => 0,              // zone text, use of a call stack
        2 => 9,                  // message
        3 => 12,                 // with a colour
        19 => 16,                // zone begin, with a time of 8 bytes
        20 => 12,                // of 4
        21 => 10,                // of 2
        25 => 8,                 // zone end, with a time of 8 bytes
        26 => 4,                 // of 4
        27 => 2,                 // of 2
        35 | 36 | 39 | 40 => 26, // allocation
        37 | 38 | 43 => 20,      // free, discard
        57 => 24,                // plot point
        73 | 74 => 0,            // terminate, keep-alive
        75 => 4,                 // thread
        83 => 16,                // frame mark
        87 => 31,                // source location
        97 => 12,                // processor load
        98 => 24,                // power use
        106 => 15,               // plot format
        111 => 16,               // processor layout
        112 => 2,                // long text
        114 => 1,                // short text
        116 => 8,                // pool
        119..=121 => 10,         // a string, a thread's name, a plot's name
        123 => 10,               // a call stack
        _ => panic!("the stand-in does not know Tracy's event {tag}"),
    }
}

/// A zone's delay, in 2, 4 or 8 bytes. Each form leaves out the values that the shorter ones cover.
fn delay(bytes: &[u8]) -> i64 {
    match (bytes.len(), number(bytes).cast_signed()) {
        (2, delay) | (_, delay @ ..0) => delay,
        (4, delay) => delay + (1 << 16),
        (_, delay) => delay + (1 << 16) + (1 << 32),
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
