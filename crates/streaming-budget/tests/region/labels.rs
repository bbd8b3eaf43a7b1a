//! Labels, and users' text in messages.

use std::{
    fmt, io,
    sync::{Arc, Mutex},
};

use streaming_budget::{Label, Region, RegionEvent, Request};

use crate::heads;

#[test]
fn errors_name_the_file() {
    let (level, _) = heads(64);
    let named = |len, name: &str| Request::new(len).with_label(format!("tiles/{name}.bin"));
    let hole = level.try_alloc(16).unwrap();
    let block = level.try_alloc_with(named(16, "3_4")).unwrap();
    drop(hole);

    assert_eq!(
        level
            .try_alloc_with(named(100, "3_5"))
            .unwrap_err()
            .to_string(),
        "level needs 100 B for \"tiles/3_5.bin\" but 32 B of 64 B is free (level holds 32 B, form \
         0 B); level's \"tiles/3_4.bin\" (16 B at offset 16) pins 16 B of dropped bytes"
    );
    assert_eq!(
        block.load(&[0; 3][..]).unwrap_err().to_string(),
        "loading \"tiles/3_4.bin\" stopped after 3 of 16 bytes: unexpected end of file"
    );
}

#[test]
fn a_new_label_reaches_snapshots_and_observers() {
    let (level, _) = heads(64);
    let mut block = level
        .try_alloc_with(Request::new(16).with_label("spare"))
        .unwrap();
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&heard);
    let _guard = level.add_observer(Arc::new(move |event: RegionEvent<'_>| {
        if let RegionEvent::Relabelled(block) = event {
            log.lock().unwrap().push(*block);
        }
    }));
    block.relabel(format_args!("tile {}", 7));

    let mut snapshot = Vec::new();
    level.snapshot(&mut snapshot);
    assert_eq!(block.info().label, "tile 7");
    assert_eq!(snapshot, [block.info()]);
    assert_eq!(*heard.lock().unwrap(), snapshot);
}

#[test]
fn a_label_is_whole_if_it_fits_and_otherwise_keeps_both_ends_however_it_is_written() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in (0..300).cycle().take(3000) {
        let alphabet = &['a', 'b', 'é', '森', '🐺'][..random.usize(2..=5)];
        let chars: Vec<char> = (0..count)
            .map(|_| *random.choice(alphabet).unwrap())
            .collect();
        let text = String::from_iter(&chars);
        let label = Label::new(&text);
        for piece_len in [1, random.usize(2..150)] {
            let in_pieces = fmt::from_fn(|f| {
                let mut pieces = chars.chunks(piece_len).map(String::from_iter);
                pieces.try_for_each(|piece| f.write_str(&piece))
            });
            assert_eq!(label, Label::new(in_pieces));
        }
        match label.split_once('…') {
            Some((start, end)) => {
                assert!(text.len() > Label::MAX_LEN);
                assert_eq!(start, &text[..text.floor_char_boundary(16)]);
                assert!(text.ends_with(end) && label.len() + '🐺'.len_utf8() > Label::MAX_LEN);
            }
            None => assert_eq!(label, *text),
        }
    }
}

#[test]
fn a_label_lines_up_in_a_column() {
    let label = Label::new("wolf");
    assert_eq!(format!("{label:6}|{label:>6}"), "wolf  |  wolf");
}

#[test]
fn names_in_messages_cannot_steer_a_terminal() {
    const NAME: &str = "\u{1b}[2J\n\u{202e}";
    struct Failing;
    impl io::Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other(NAME))
        }
    }
    let builder = Region::builder().names(NAME, NAME).minimums(0, 16);
    let (level, _) = builder.build(64).unwrap().split();
    let request = Request::new(16).with_label(NAME);
    let [hole, block, _last] = [(); 3].map(|()| level.try_alloc_with(request).unwrap());
    drop(hole);
    let too_long = Request::new(32).with_label(NAME);
    let refusal = level.try_alloc_with(too_long).unwrap_err().to_string();
    let failure = block.load(Failing).unwrap_err().to_string();
    for (message, names) in [(refusal, 7), (failure, 2)] {
        assert_eq!(
            message.matches(r"\u{1b}[2J\n\u{202e}").count(),
            names,
            "{message}"
        );
    }
}
