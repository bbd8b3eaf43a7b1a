//! What `testing/page/web.test.js` runs as WebAssembly. Each export that is named as a claim is a test.

#![cfg(target_family = "wasm")]
#![allow(missing_docs, reason = "the exports are tests")]

mod game;
mod gpu;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(text: &str);
}

#[wasm_bindgen(start)]
fn show_panics() {
    std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
}
