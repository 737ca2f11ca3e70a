use super::capability;
use crate::Limits;
use crate::testing::compile;

fn problems(when: &str, more: &str, object: &str) -> (bool, String) {
    let rule =
        format!("name: a, when: {{kind: Pod, {when}}}, {more} generate: {{object: {{{object}}}}}");
    let (_, problems) = compile(&capability(&[&rule]), "", &Limits::default());
    (problems.has_errors(), problems.to_string())
}

#[test]
fn what_cannot_work_in_a_generate_rule_is_refused_at_load() {
    let map = "apiVersion: v1, kind: ConfigMap, metadata: {name: a}";
    assert_eq!(problems("namespaces: [kube-system]", "mode: audit,", map), (false, String::new()));
    for (when, more, object, is_error, text) in [
        (
            "",
            "",
            "apiVersion: v1, kind: '${object.kind}', metadata: {name: a}",
            true,
            "literal `kind`",
        ),
        ("", "", "kind: ConfigMap, metadata: {name: a}", true, "literal `apiVersion`"),
        ("", "", "apiVersion: v1, kind: ConfigMap", true, "needs a `metadata.name`"),
        (
            "",
            "",
            "apiVersion: v1, kind: Secret, metadata: {name: a, lables: {}}",
            true,
            "`labels`?",
        ),
        ("", "", "apiVersion: v1, kind: Configmap, metadata: {name: a}", false, "`ConfigMap`?"),
        ("", "onError: ignore,", map, true, "cannot have `onError`"),
        ("", "validate: {expression: 'true'},", map, true, "cannot both `validate` and `generate`"),
        ("events: [delete]", "", map, true, "cannot have `events: delete`"),
        ("subresources: [status]", "", map, true, "cannot have `subresources`"),
        ("events: [create]", "", map, false, "does not narrow"),
    ] {
        let (has_errors, shown) = problems(when, more, object);
        assert!(has_errors == is_error && shown.contains(text), "{text}: {shown}");
    }
}
