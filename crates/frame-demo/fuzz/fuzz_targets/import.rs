//! Any bytes give a model or an error, and a model gives a pose and a form or an error.

#![no_main]

use frame_demo::internal::{ClipChoice, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With no folder, the importer opens no file.
    let Ok(model) = Model::parse(bytes, None) else {
        return;
    };
    if let Ok(world) = model.pose(Some(&ClipChoice::Number(0)), 0.4) {
        assert!(world.values().all(|matrix| matrix.is_finite()));
    }
    if let Ok((form, _)) = model.to_form(&Default::default()) {
        form.to_records().write(std::io::sink()).unwrap();
    }
});
