use super::load;

/// The rendered problems, and whether they stop the load.
fn report(when: &str, fields: &str) -> (String, bool) {
    let (_, problems) = load(when, &format!("{{podSecurity: {{{fields}}}}}"));
    (problems.render(false), problems.has_errors())
}

#[test]
fn a_wrong_word_is_an_error_with_its_line_and_the_nearest_known_one() {
    let excluding = |entry: &str| format!("level: baseline, exclude: [{{{entry}}}]");
    for (fields, help) in [
        ("level: restrcted".into(), "`restricted`"),
        ("version: latest".into(), "`level`"),
        ("level: baseline, version: lastest".into(), "did you mean `latest`?"),
        ("level: baseline, version: '1.30'".into(), "did you mean `v1.30`?"),
        ("level: baseline, version: 1.30".into(), "string"),
        ("level: baseline, version: v1.30.2".into(), "did you mean `v1.30`?"),
        ("level: baseline, version: v1.08".into(), "did you mean `v1.8`?"),
        ("level: baseline, version: v2.0".into(), "such as `v1.34`"),
        (excluding("control: hostPrts"), "did you mean `hostPorts`?"),
        (excluding("control: Host Ports"), "did you mean `hostPorts`?"),
        (
            excluding("control: Capabilities"),
            "`capabilities_baseline` or `capabilities_restricted`",
        ),
        (excluding("control: ''"), "the controls are privileged,"),
        (excluding("control: privileged, image: [a]"), "`images`"),
        (excluding("control: privileged, images: []"), "`images` is empty"),
        (excluding("control: privileged, images: null"), "`images` is empty"),
        (excluding("control: privileged, images: ['^a.*']"), "bad image pattern"),
    ] {
        let (text, fails) = report("{kind: Pod}", &fields);
        assert!(fails && text.contains("rule.yaml:8") && text.contains(help), "{fields}\n{text}");
    }
}

#[test]
fn a_rule_that_would_never_see_a_pod_is_an_error() {
    for (when, message) in [
        ("{kind: Service}", "no kind of this rule has a Pod template"),
        ("{kind: Pod, events: [delete]}", "no request of this rule writes"),
        ("{kind: Deployment, subresources: [scale]}", "no request of this rule writes"),
    ] {
        let (text, fails) = report(when, "level: baseline");
        assert!(fails && text.contains(message), "{when}\n{text}");
    }
}

#[test]
fn a_part_with_no_effect_is_a_warning() {
    let (text, fails) = report("{kind: [Pod, Service]}", "level: baseline");
    assert!(!fails && text.contains("`Service` has no Pod template"), "{text}");
    let (text, fails) = report("{kind: Pod}", "level: baseline, exclude: [{control: runAsUser}]");
    assert!(!fails && text.contains("level restricted, from v1.23"), "{text}");
}

#[test]
fn an_expression_beside_it_is_an_error() {
    let (_, problems) = load("{kind: Pod}", "{expression: 'true', podSecurity: {level: baseline}}");
    assert!(problems.has_errors() && problems.render(false).contains("cannot have both"));
}
