//! The audit's part of the page: its findings, who holds memory over time, and its rows.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::{
    charts,
    parts::{key, name_first},
};
use crate::{
    analyse::NOTABLE_BYTES,
    report::{Audit, CallSite, Report, Row},
    show::{
        audit::{self, LISTED_ROWS},
        findings,
        text::{Printable, change, label, size},
    },
};

/// How many of a row's sites are shown, for each of calls and live bytes.
const LISTED_SITES: usize = 4;

pub(super) fn findings(report: &Report, audit: &Audit) -> Markup {
    html! {
        @for warning in audit::warnings(audit) { p.warning { (warning) } }
        @for section in findings::sections(report, audit) { section.card {
            h2 { (section.title) } span.meaning { (section.meaning) }
            (items(&section.items))
            @if section.more > 0 { p.note { "And " (section.more) " more." } }
            @if !section.small.is_empty() { details {
                summary { (section.small.len()) " under " (size(NOTABLE_BYTES)) }
                (items(&section.small))
            } }
        } }
    }
}

fn items(items: &[findings::Item]) -> Markup {
    html! { ol.findings { @for item in items { li.own[item.is_the_games_own] {
        strong { (item.figure) }
        div {
            code { (Printable(&item.name)) }
            @for detail in &item.details { p { (Printable(detail)) } }
        }
    } } } }
}

/// The rows whose live bytes changed most, past the first frames of loading.
pub(super) fn owners(audit: &Audit) -> Markup {
    let range = |row: &Row| {
        let settled = &row.live_history[row.live_history.len() / 8..];
        Some(settled.iter().max()? - settled.iter().min()?)
    };
    let rows = audit.outer_rows().filter(|row| !row.is_the_audit());
    let mut rows: Vec<_> = rows.filter(|row| row.live_history.len() > 1).collect();
    rows.sort_by_key(|row| Reverse((range(row), row.live_bytes)));
    rows.truncate(charts::PALETTE.len());
    html! { @if !rows.is_empty() { section.card {
        h2 { "Live bytes by owner" }
        (charts::owners(audit, &rows))
        ul.legend.column { @for (row, color) in rows.iter().zip(charts::PALETTE) {
            (key(color, 1.0, &format!("{}: {}", size(row.live_bytes), label(row))))
        } }
        p.note { "By frame number, for the rows that changed most. Each point is the lowest value in its stretch of frames." }
    } } }
}

pub(super) fn rows(audit: &Audit) -> Markup {
    let rows = audit::listed(audit);
    let (shown, rest) = rows.split_at(rows.len().min(LISTED_ROWS));
    html! {
        @if audit.counter_installed && audit.frames > 0 { section.card {
            h2 { "Heap allocations a frame, by row" }
            (name_first(audit::table(audit, shown)))
            @if !rest.is_empty() {
                details { summary { (audit::remainder(rest)) } (name_first(audit::table(audit, rest))) }
            }
            p.note { "Over " (audit.frames) " frames, with the game's own code first. " (audit::clean_systems(audit).unwrap_or_default()) }
        } }
        (sites(audit, shown))
    }
}

/// The sites of the rows in the table, and of those that hold the most.
fn sites(audit: &Audit, shown: &[&Row]) -> Markup {
    let mut holders: Vec<_> = (audit.outer_rows().filter(|row| row.live_bytes > 0)).collect();
    holders.sort_by_key(|row| Reverse(row.live_bytes));
    holders.truncate(LISTED_ROWS / 3);
    holders.retain(|row| !shown.iter().any(|other| std::ptr::eq(*row, *other)));
    let rows = shown.iter().chain(&holders);
    let rows: Vec<_> = rows.filter(|row| !row.sites.is_empty()).collect();
    html! { @if !rows.is_empty() { section.card {
        h2 { "Call sites" } span.meaning { "open a row for its lines, and a line for its callers" }
        div.sites { @for row in rows { details {
            summary { code { (Printable(&label(row))) } " " span.meaning { (size(row.live_bytes)) " live" } }
            @for site in chief_sites(row) { details {
                summary {
                    b { (format!("{:.2}", site.total as f64 / audit.frames.max(1) as f64)) " a frame, "
                        (size(site.live_bytes)) " live (" (change(site.growth_bytes)) ") " }
                    (site)
                }
                ul { @for caller in &site.callers { li { (caller) } } }
            } }
        } } }
    } } }
}

fn chief_sites(row: &Row) -> Vec<&CallSite> {
    let (busiest, rest) = row.sites.split_at(row.sites.len().min(LISTED_SITES));
    let mut holders: Vec<_> = rest.iter().filter(|site| site.live_bytes > 0).collect();
    holders.sort_by_key(|site| Reverse(site.live_bytes));
    (busiest.iter().chain(holders.into_iter().take(LISTED_SITES))).collect()
}
