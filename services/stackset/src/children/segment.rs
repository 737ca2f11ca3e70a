//! Where a segment keeps its range. Only [`shift`] changes one: regenerating a segment keeps it.

use serde_json::{Value, json};

use super::{Action, Child, Family, Want, routing};
use crate::{
    api::{Stack, keys},
    object::{ANNOTATIONS, Kind, Object, Write, at, items, put},
    traffic::segments::{Range, Ranges},
};

/// The kinds of segment, in the order of writing.
pub const KINDS: [Kind; 2] = [Kind::Ingress, Kind::RouteGroup];

pub fn name(stack: &Stack) -> String {
    format!("{}-traffic-segment", stack.name())
}

/// The ranges of a Stack's existing segments.
pub fn ranges(family: Family) -> Result<Ranges, String> {
    let name = name(family.stack);
    let readable = readable_ranges(family);
    for (kind, range) in KINDS.into_iter().zip([readable.ingress, readable.route_group]) {
        if range.is_none() && family.owned(kind, &name).is_some() {
            return Err(format!(
                "{} {name} has no readable TrafficSegment; delete it to have it rebuilt",
                kind.name()
            ));
        }
    }
    Ok(readable)
}

fn readable_ranges(family: Family) -> Ranges {
    let segment = |kind| family.owned(kind, &name(family.stack));
    let annotated = |key| Some(Range::find(segment(Kind::Ingress)?.entry(ANNOTATIONS, key)?)?.0);
    Ranges {
        ingress: annotated(keys::SKIPPER_PREDICATE),
        route_group: segment(Kind::RouteGroup).and_then(route_group_range),
        left_behind: annotated(keys::ROUTEGROUP_RANGE),
    }
}

/// Ours is the last `TrafficSegment` of each route, and they must agree.
fn route_group_range(segment: &Object) -> Option<Range> {
    let of_route = |route| {
        items(at(route, "/predicates")).iter().rev().find_map(|text| Range::find(text.as_str()?))
    };
    let mut ranges =
        items(segment.at("/spec/routes")).iter().filter_map(of_route).map(|(range, _)| range);
    ranges.next().filter(|first| ranges.all(|range| range == *first))
}

/// A segment with that range, else with the one that it or its twin has.
pub fn child(family: Family, kind: Kind, range: Option<Range>) -> Child {
    let name = name(family.stack);
    let ranges = readable_ranges(family);
    let own = if kind == Kind::Ingress { ranges.ingress } else { ranges.route_group };
    let hosts =
        routing::route(&family.stack.spec.routing, kind).map_or(&[][..], |(hosts, _)| hosts);
    let want = routing::generate(family, kind, hosts).map(|want| {
        let Want::Present(mut wanted) = want else { return want };
        if own.is_none() && family.owned(kind, &name).is_some() {
            return Want::Untouched;
        }
        let live_annotations = routing::route(&family.set.spec.routing, kind)
            .map(|(_, metadata)| &metadata.annotations);
        for key in &family.settings.synced_annotations {
            match live_annotations.and_then(|annotations| annotations.get(key)) {
                Some(value) => wanted.annotations.insert(key.clone(), value.clone()),
                None => wanted.annotations.remove(key),
            };
        }
        wanted.unwanted_annotations.clone_from(&family.settings.synced_annotations);

        let range = range.or(own).unwrap_or(ranges.hull());
        if kind == Kind::RouteGroup {
            for route in
                wanted.content.get_mut("routes").and_then(Value::as_array_mut).into_iter().flatten()
            {
                let predicates = items(at(route, "/predicates"))
                    .iter()
                    .cloned()
                    .chain([json!(range.to_string())]);
                put(route, "/predicates", predicates.collect::<Value>());
            }
            return Want::Present(wanted);
        }
        let predicate = wanted.annotations.entry(keys::SKIPPER_PREDICATE.to_owned()).or_default();
        *predicate = if predicate.is_empty() {
            range.to_string()
        } else {
            format!("{range} && {predicate}")
        };
        // Only a difference of our own making is marked, and only while it lasts.
        let behind = if ranges.differ() {
            ranges.left_behind
        } else {
            ranges.route_group.filter(|twin| *twin != range)
        };
        wanted
            .annotations
            .extend(behind.map(|twin| (keys::ROUTEGROUP_RANGE.to_owned(), twin.to_string())));
        Want::Present(wanted)
    });
    let failure = if kind == Kind::Ingress {
        "FailedManageIngressSegment"
    } else {
        "FailedManageRouteGroupSegment"
    };
    Child { kind, name, failure, want }
}

/// The write that gives one segment that range. An existing segment changes in nothing else, so
/// that traffic can leave a Stack whose spec no longer gives a valid one.
pub fn shift(family: Family, child: &Child, range: Range) -> Result<Option<Write>, String> {
    let Some(live) = family.owned(child.kind, &child.name) else {
        return match if range.is_empty() { None } else { family.action(child)? } {
            Some(Action::Write(write)) => Ok(Some(write)),
            _ => Ok(None),
        };
    };
    let replace = |text: &mut String| {
        Range::find(text).map(|(_, place)| text.replace_range(place, &range.to_string()))
    };
    let mut next = live.json.clone();
    if child.kind == Kind::Ingress {
        let mut annotations = live.strings(ANNOTATIONS);
        annotations.get_mut(keys::SKIPPER_PREDICATE).and_then(replace);
        // Should the controller stop before the RouteGroup follows, this explains the difference.
        let behind = readable_ranges(family).route_group.filter(|twin| *twin != range);
        annotations
            .extend(behind.map(|twin| (keys::ROUTEGROUP_RANGE.to_owned(), twin.to_string())));
        put(&mut next, ANNOTATIONS, json!(annotations));
    } else {
        for route in
            next.pointer_mut("/spec/routes").and_then(Value::as_array_mut).into_iter().flatten()
        {
            let predicates =
                route.get_mut("predicates").and_then(Value::as_array_mut).into_iter().flatten();
            predicates.rev().find_map(|predicate| {
                if let Value::String(text) = predicate { replace(text) } else { None }
            });
        }
    }
    Ok((next != live.json).then_some(Write::Replace(next)))
}
