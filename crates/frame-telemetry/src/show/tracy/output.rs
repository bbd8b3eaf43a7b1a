//! Sends each frame of the report to Tracy.

use std::mem;

use streaming_budget::Head;
use tracy_client::Client;

use super::{
    client::{is_connected, mark_frame, on_this_threads_queue, recording},
    heap_blocks,
    messages::Messages,
    plots::{Plot, Plots},
    region::RegionPools,
    totals::{self, Totals},
};
use crate::{
    heap::{charge::as_the_audit, mirror, run},
    record::Recorder,
    report::FrameRecord,
};

#[derive(Debug, Default)]
pub(crate) struct Output {
    is_recording: bool,
    plots: Plots,
    /// The plots of the heap's running totals, while they are not lent to zones.
    totals: Option<[Plot; 2]>,
    /// Whether the totals that zones add to are this recorder's.
    has_lent_totals: bool,
    messages: Messages,
    region: Option<RegionPools>,
    sends_blocks: bool,
}

impl Output {
    pub(crate) fn show_detail(&mut self) {
        self.plots.has_detail = true;
    }

    pub(crate) fn watch_region(&mut self, head: &Head) {
        self.region = Some(RegionPools::new(head));
    }

    /// Call it when the recorder has begun a frame, or has started its count again.
    pub(crate) fn begin_frame(&mut self, recorder: &Recorder) {
        if let Some(client) = self.follow_viewer(recorder) {
            on_this_threads_queue(|| self.send_start(&client, recorder, &mut totals::lock()));
        }
    }

    /// Has the recorder end its frame, and sends that. It calls the heap only for a new plot.
    pub(crate) fn end_frame(&mut self, recorder: &mut Recorder) -> FrameRecord {
        let was_recording = self.is_recording;
        let Some(client) = self.follow_viewer(recorder) else {
            mark_frame();
            return recorder.end_frame();
        };
        // No zone may add a point from the moment that the count is taken until the next begins.
        let mut totals = totals::lock();
        if !was_recording {
            on_this_threads_queue(|| self.send_start(&client, recorder, &mut totals));
        }
        let frame = recorder.end_frame();
        on_this_threads_queue(|| {
            self.add_plots(&client, recorder);
            let cost = frame.heap_allocations.zip(frame.heap_bytes);
            if let Some((totals, cost)) = totals.as_mut().zip(cost).filter(|_| self.has_lent_totals)
            {
                totals.send(&client, cost.into());
            }
            self.plots.end_frame(&client, &recorder.report);
            as_the_audit(|| self.messages.end_frame(&recorder.report));
            mark_frame();
            self.take_back(&mut totals);
            self.send_start(&client, recorder, &mut totals);
        });
        frame
    }

    fn add_plots(&mut self, client: &Client, recorder: &Recorder) {
        let new = as_the_audit(|| self.plots.add_new(client, &recorder.report));
        self.totals = new.or(self.totals);
    }

    fn send_start(&mut self, client: &Client, recorder: &Recorder, totals: &mut Option<Totals>) {
        self.add_plots(client, recorder);
        let start = recorder.heap_at_last_end.unwrap_or_default();
        match totals.as_mut().filter(|_| self.has_lent_totals) {
            Some(totals) if totals.starts_at(start) => totals.send_so_far(client),
            _ => self.take_back(totals),
        }
        // If two recorders run at once, the first keeps the plots.
        if let Some(plots) = self.totals.take_if(|_| totals.is_none()) {
            *totals = Some(Totals::new(client, plots, start));
            self.has_lent_totals = true;
        }
        self.plots.begin_frame(client);
    }

    fn take_back(&mut self, totals: &mut Option<Totals>) {
        if mem::take(&mut self.has_lent_totals) {
            self.totals = totals.take().map(Totals::into_plots);
        }
    }

    /// Notices a viewer that has come or gone, and returns the client if it is recording.
    fn follow_viewer(&mut self, recorder: &Recorder) -> Option<Client> {
        let client = recording();
        // Zones need not ask again until the next frame.
        run::set_profiler_may_listen(client.is_some());
        if client.is_none() && !self.is_recording {
            return None;
        }
        let is_new = !mem::replace(&mut self.is_recording, client.is_some());
        if let Some(region) = &mut self.region {
            as_the_audit(|| region.follow_viewer());
        }
        if recorder.report.audit.is_some() {
            mirror::count_by_system(self.is_recording);
            let wants_blocks = mirror::has_stacks() && is_connected();
            if let Some(client) = client
                .as_ref()
                .filter(|_| wants_blocks && !self.sends_blocks)
            {
                self.sends_blocks = true;
                mirror::tell_of_blocks(heap_blocks::start(client));
            }
        }
        if !self.is_recording {
            self.take_back(&mut totals::lock());
        } else if is_new {
            self.plots.forget();
            self.totals.iter_mut().flatten().for_each(Plot::forget);
            self.messages.forget();
        }
        client
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        run::set_profiler_may_listen(true);
        if self.has_lent_totals {
            self.take_back(&mut totals::lock());
        }
    }
}
