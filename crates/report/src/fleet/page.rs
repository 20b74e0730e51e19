//! Renders the HTML page for a list of probed endpoints: the counts by status, the endpoints
//! grouped by the fix that they need, and then their certificate chains.

use keyshare_basics::thousands;
use keyshare_endpoint::{Fix, Recipe, Status};
use maud::{Markup, html};

use super::{ENDPOINTS_FILE, Endpoint, by_fix, chains, counts, phrases};
use crate::document::styled_document;
use crate::words;

/// The most endpoints that are shown under each fix. The others are in a collapsed list, so that a
/// long group does not hide the groups after it.
const MAX_ENDPOINTS_IN_VIEW: usize = 12;

pub(super) fn render(endpoints: &[&Endpoint], is_interrupted: bool) -> String {
    let (title, groups) = (phrases::headline(endpoints), by_fix(endpoints));
    let proxied = endpoints
        .iter()
        .filter(|endpoint| endpoint.proxy.is_some() && endpoint.addresses.is_empty())
        .count();
    let partly_reached = endpoints.iter().filter(|endpoint| {
        endpoint.is_hybrid()
            && endpoint.addresses.iter().any(|(_, status)| *status == Status::Unreachable)
    });
    let partly_reached = partly_reached.count();
    let body = html! {
        h1 { (title) }
        div.shares aria-hidden="true" { @for (status, count) in counts(endpoints) { i class=(status.name()) style={ "flex-grow: " (count) } {} } }
        ul.counts { @for (status, count) in counts(endpoints) {
            li class=(status.name()) { b { (thousands(count as u64)) } " " (phrases::status(status)) }
        } }
        @if is_interrupted { p.warning { "The run was interrupted. The endpoints that it had not finished count as unknown." } }
        @if proxied > 0 { p.warning {
            "For " (words::counted(proxied, "endpoint")) " a proxy chose the address, so any other addresses were not probed."
        } }
        @if partly_reached > 0 { p.warning {
            "For " (words::counted(partly_reached, "endpoint")) " with the hybrid, some address could not be reached and does not count."
        } }
        h2 { "The plan" }
        ol.plan {
            @for (&fix, group) in groups.iter().filter(|(fix, _)| **fix != Fix::Nothing) {
                li { a href={ "#" (fix.name()) } { (phrases::fix(fix).0) } ": " (words::counted(group.len(), "endpoint")) }
            }
            li { a href="#chains" { "See what post-quantum certificates will cost each chain" } }
        }
        @for (&fix, group) in &groups { (section(fix, group)) }
        (chains::section(endpoints))
        h2 { "Method" }
        p {
            "A modern client offers X25519MLKEM768 first, and then the classical groups, as browsers do. A group counts as \
            accepted once the server's first encrypted record decrypts, whatever its certificates are worth. Every address \
            of a name is probed, and an endpoint has the hybrid if at least one answers and all that answer have it. No \
            request was sent. " a href=(ENDPOINTS_FILE) { (ENDPOINTS_FILE) } " has a row for each line of the list."
        }
    };
    styled_document(&title, include_str!("page.css"), body)
}

fn section(fix: Fix, group: &[&Endpoint]) -> Markup {
    let (heading, explanation) = phrases::fix(fix);
    let (in_view, folded) = group.split_at(group.len().min(MAX_ENDPOINTS_IN_VIEW));
    let mut recipes: Vec<&Recipe> = Vec::new();
    for recipe in group.iter().flat_map(|endpoint| endpoint.recipes) {
        if recipes.iter().all(|known| known.software != recipe.software) {
            recipes.push(recipe);
        }
    }
    html! {
        h2 id=(fix.name()) { (heading) " " span.count { (thousands(group.len() as u64)) } }
        p { (explanation) }
        (rows(in_view))
        @if !folded.is_empty() { details { summary { "The other " (thousands(folded.len() as u64)) } (rows(folded)) } }
        @if !recipes.is_empty() { details.recipes open[fix == Fix::EnableHybrid] {
            summary { "The lines that turn the hybrid on" }
            @for recipe in recipes { p { (phrases::recipe_heading(recipe)) } pre { (recipe.lines.join("\n")) } }
        } }
    }
}

fn rows(group: &[&Endpoint]) -> Markup {
    html! { dl.endpoints { @for endpoint in group {
        dt class=(endpoint.status.name()) { (endpoint.name) }
        dd {
            (endpoint.finding)
            @for remark in endpoint.remarks() { "; " (remark) }
            // For the other fixes, a single piece of advice would only repeat the group's
            // explanation above.
            @let is_own_advice = matches!(endpoint.fix, Fix::Investigate | Fix::Reach | Fix::Probe | Fix::EnableTls | Fix::Nothing);
            @for advice in endpoint.advice.iter().skip(usize::from(!is_own_advice && endpoint.advice.len() == 1)) { small { "To do: " (advice) } }
        }
    } } }
}
