//! Writes the JavaScript that loads a module, as `bindgen MODULE.wasm FOLDER`. Unlike the
//! `wasm-bindgen` command, it always has the lock file's version.

fn main() {
    let [_, module, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        panic!("give a module and a folder");
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    let bindgen = bindgen.input_path(module).web(true).unwrap();
    bindgen.generate(folder).unwrap();
}
