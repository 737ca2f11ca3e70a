//! The link from a delivery's span to the admission that caused it.

use postern_tests::{Admission, Postern, eventually};
use serde_json::json;

use super::Site;
use crate::gateway::collector::{Collector, attribute};

const RULES: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: rules}
spec:
  namespaces: [$NS]
  rules:
    - name: companion
      when: {kind: ServiceAccount}
      generate:
        object:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: '${object.metadata.name}'}
          data: {namespace: '${namespaceObject.metadata.uid}'}
";

#[test]
fn a_delivery_links_to_its_admission_and_the_object_is_untouched() {
    let (site, collector) = (Site::new("links", RULES), Collector::start());
    let traced = |command: Postern| {
        let command = command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
        command.env("OTEL_TRACES_SAMPLER", "always_on").env("OTEL_BSP_SCHEDULE_DELAY", "50")
    };
    let _evaluator = site.evaluator();
    let flags = ["--evaluator", &format!("http://{}", site.evaluator)];
    let watcher = traced(site.watcher_command(&site.watcher)).args(flags).start();
    watcher.wait_for_log("listed a kind");
    let gateway = Postern::new(["gateway", "--watcher", &format!("http://{}", site.watcher)]);
    let gateway = Admission::start(traced(gateway).args(flags));
    let [_, validating] = gateway.webhooks(&site.name);
    let _registration = site.plane.register([validating]);

    // On a busy machine a decision may come too late for its delivery, so each try is a new object.
    let mut created = Vec::new();
    let name = eventually("a delivery links to the admission of its own object", || {
        let account = site.object("ServiceAccount", &format!("a{}", created.len()), json!({}));
        created.push(site.plane.create(&account).ok());
        let spans: Vec<_> = collector.spans().into_iter().map(|(_, span)| span).collect();
        spans.iter().find_map(|delivery| {
            let link = delivery.links.first()?;
            let cause = spans
                .iter()
                .find(|it| it.trace_id == link.trace_id && it.span_id == link.span_id)?;
            let name = attribute(&cause.attributes, "postern.name")?;
            assert_eq!(
                (&*delivery.name, &*cause.name),
                ("deliver rules/companion", "POST /validate")
            );
            assert_eq!(
                attribute(&delivery.attributes, "postern.object"),
                Some(format!("{}/{name}", site.name))
            );
            Some(name)
        })
    });
    let account = created.iter().find(|it| it["metadata"]["name"] == *name).unwrap();
    assert_eq!(&site.plane.get(&site.plane.path_of(account)).ok(), account);
    let companion = site.plane.path_of(&site.object("ConfigMap", &name, json!({})));
    eventually("the rule has read the live Namespace", || site.plane.get(&companion).is_ok());
}
