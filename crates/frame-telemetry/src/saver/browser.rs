//! Adds buttons to the game's page that download the report. A browser has no files to keep up to
//! date, and no thread to do it on.

use std::{
    mem,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use web_sys::{
    Blob, HtmlElement, Url,
    js_sys::Array,
    wasm_bindgen::{JsCast, JsValue, closure::Closure},
};

use crate::{
    heap::{Uncounted, uncounted},
    lent::Lent,
    record::{Purpose, Recorder},
    report::Report,
    show::{HtmlReport, console},
};

const CORNER: &str = "position: fixed; right: 8px; bottom: 8px; z-index: 2147483647";

#[derive(Debug, Default)]
struct Downloads {
    stems: Vec<String>,
    /// The files whose buttons have been clicked since the last frame ended.
    wanted: Vec<String>,
    /// Once the game has ended, no frame will answer a click, so its report is kept here.
    last: Option<Report>,
}

#[derive(Debug)]
pub(crate) struct Saver(Uncounted<Arc<Mutex<Downloads>>>);

fn lock(downloads: &Mutex<Downloads>) -> MutexGuard<'_, Downloads> {
    downloads.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Saver {
    pub(crate) fn start(_: &mut Lent<Recorder>) -> Self {
        Self(Uncounted::new(Arc::default))
    }

    pub(crate) fn add(&self, path: &Path) {
        uncounted(|| {
            let stem = super::stem(path);
            let stem = stem.file_name().unwrap_or("memory".as_ref());
            let stem = stem.to_string_lossy().into_owned();
            if !lock(&self.0).stems.contains(&stem) {
                console::print(match self.add_buttons(&stem) {
                    Ok(()) => "The buttons in the page's corner download the memory report.",
                    Err(_) => "The memory report needs a page to put its buttons on. Use `to_json`.",
                });
                lock(&self.0).stems.push(stem);
            }
        });
    }

    fn add_buttons(&self, stem: &str) -> Result<(), JsValue> {
        let corner = element("div")?;
        corner.set_attribute("style", CORNER)?;
        for extension in ["html", "json"] {
            let (name, downloads) = (format!("{stem}.{extension}"), Arc::clone(&self.0));
            let button = element("button")?;
            button.set_text_content(Some(&format!("Save {name}")));
            let click = Closure::<dyn Fn()>::new(move || {
                let downloads = &mut *lock(&downloads);
                uncounted(|| match &downloads.last {
                    Some(report) => download(&name, report),
                    None => downloads.wanted.push(name.clone()),
                });
            });
            button.set_onclick(Some(click.as_ref().unchecked_ref()));
            // The button outlives the game.
            click.forget();
            corner.append_child(&button)?;
        }
        let body = web_sys::window().and_then(|it| it.document()?.body());
        body.ok_or(JsValue::NULL)?.append_child(&corner).map(drop)
    }

    /// Answers the clicks so far. With none, it makes no heap call.
    pub(crate) fn serve(&self, recorder: &Recorder) {
        let wanted = mem::take(&mut lock(&self.0).wanted);
        if !wanted.is_empty() {
            uncounted(|| {
                let mut report = recorder.draft(usize::MAX).finish(Purpose::FileSoFar);
                report.is_unfinished = true;
                wanted.into_iter().for_each(|it| download(&it, &report));
            });
        }
    }

    pub(crate) fn save_the_last(&self, report: &Report) {
        uncounted(|| {
            let downloads = &mut *lock(&self.0);
            downloads.wanted.drain(..).for_each(|it| download(&it, report));
            downloads.last = Some(report.clone());
        });
    }
}

fn element(tag: &str) -> Result<HtmlElement, JsValue> {
    let document = web_sys::window().and_then(|it| it.document());
    let element = document.ok_or(JsValue::NULL)?.create_element(tag)?;
    Ok(element.unchecked_into())
}

fn download(name: &str, report: &Report) {
    let title = web_sys::window().and_then(|it| Some(it.document()?.title()));
    let title = title.as_deref().filter(|it| !it.is_empty()).unwrap_or("Game");
    let text = match name.ends_with(".json") {
        true => report.to_json(),
        false => HtmlReport::new(title).with_run("This run", report).to_string(),
    };
    let start = || {
        let blob = Blob::new_with_str_sequence(&Array::of1(&text.into()))?;
        let (link, address) = (element("a")?, Url::create_object_url_with_blob(&blob)?);
        link.set_attribute("href", &address)?;
        link.set_attribute("download", name)?;
        link.click();
        Url::revoke_object_url(&address)
    };
    if let Err(error) = start() {
        console::print(&format!("Cannot download {name}: {error:?}"));
    }
}
