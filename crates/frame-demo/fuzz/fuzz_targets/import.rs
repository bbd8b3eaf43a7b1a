//! No input makes the importer panic or hang, and every pose that it returns is finite.

#![no_main]

use std::path::Path;

use frame_demo::internal::{ClipChoice, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With no folder, the importer opens no file.
    let parse = || Model::parse(bytes, None);
    let Ok(mut model) = parse() else {
        return;
    };
    // The file is also its own source of extra clips, which sends them through the matching of names.
    let _ = model.add_clips(parse().unwrap(), Path::new("walk.glb"));
    for clip in [ClipChoice::Number(0), ClipChoice::Name("walk".into())] {
        if let Ok(world) = model.pose(Some(&clip), 0.4) {
            assert!(world.values().all(|matrix| matrix.is_finite()));
        }
    }
    if let Ok((form, _)) = model.to_form(&Default::default()) {
        form.to_records().write(std::io::sink()).unwrap();
    }
});
