import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { a, RegisterKind } from "../api/index.js";
import { asRe2 } from "../api/matching/re2.js";
import { configMap, hosted, objectOf, verdicts } from "./harness.js";

const approve = (request) => request.Approve();
const validating = (filter, options, model = a.ConfigMap) =>
  hosted((it) => filter(it.When(model).IsCreated()).Validate(approve), options);
const runs = async (module, object, fields) =>
  verdicts(await module.validate(object, fields))[0] === "allow";

describe("a filter", () => {
  test("keeps a regular expression's flags, but no state", async () => {
    const module = validating((it) => it.WithNameRegex(/^web-(?!old)/gi));
    for (const name of ["WEB-1", "web-2"]) assert.ok(await runs(module, configMap({ name })));
    assert.ok(!(await runs(module, configMap({ name: "web-old" }))));
  });

  test("takes a missing name for the empty text, and asks Postern for all names then", async () => {
    const module = validating((it) => it.WithNameRegex(/^[a-z]*$/));
    assert.ok(await runs(module, configMap({ name: undefined }), { name: "1" }));
    assert.deepEqual(module.bindings[0].filter.nameRegexes, []);
  });

  test("takes a label's empty value for any", async () => {
    const module = validating((it) => it.WithLabel("zone").WithLabel("tier", "gold"));
    assert.ok(await runs(module, configMap({ labels: { zone: "", tier: "gold" } })));
    assert.ok(!(await runs(module, configMap({ labels: { zone: "a", tier: "" } }))));
    assert.ok(!(await runs(module, configMap({ labels: { tier: "gold" } }))));
  });

  test("is bounded by its capability, in which a Namespace counts by its name", async () => {
    const bounded = (model) => validating((it) => it, { namespaces: ["a"] }, model);
    assert.ok(await runs(bounded(a.Namespace), objectOf("Namespace", { namespace: undefined })));
    assert.ok(!(await runs(bounded(a.Node), objectOf("Node", { namespace: undefined }))));
    assert.ok(!(await runs(bounded(a.ConfigMap), configMap())));
  });

  test("reads admission.alwaysIgnore only when alwaysIgnore is empty", async () => {
    const admission = { alwaysIgnore: { namespaces: ["n"] } };
    const under = (options) =>
      runs(
        validating((it) => it, options),
        configMap(),
      );
    assert.ok(!(await under({ pepr: { admission, alwaysIgnore: { namespaces: [] } } })));
    assert.ok(await under({ pepr: { admission, alwaysIgnore: { namespaces: ["other"] } } }));
    assert.ok(!(await under({ env: { PEPR_ADDITIONAL_IGNORED_NAMESPACES: "x, n," } })));
  });
});

describe("targets", () => {
  const targetsOf = (...kind) =>
    hosted((it) =>
      it
        .When(...kind)
        .IsCreatedOrUpdated()
        .Validate(approve),
    ).bindings[0].filter.targets.map((it) =>
      [it.group, it.version, it.kind, it.resource, it.subresource].join("|"),
    );

  test("a Pod's cover its ephemeral containers", () => {
    assert.deepEqual(targetsOf(a.Pod), ["|v1|Pod|pods|", "|v1|Pod|pods|ephemeralcontainers"]);
  });

  test("a custom kind is registered, or given in place", () => {
    class Gadget extends a.GenericKind {}
    assert.throws(() => targetsOf(Gadget), /When\(Gadget\).*RegisterKind/);
    RegisterKind(Gadget, { group: "g", version: "v1", kind: "Gadget", plural: "gadgetry" });
    assert.deepEqual(targetsOf(Gadget), ["g|v1|Gadget|gadgetry|"]);
    assert.deepEqual(targetsOf(a.GenericKind, { group: "g", kind: "Gizmo" }), ["g||Gizmo|gizmos|"]);
  });

  test("a plural can name a subresource", () => {
    const eviction = { group: "", version: "v1", kind: "Eviction", plural: "pods/eviction" };
    assert.deepEqual(targetsOf(a.GenericKind, eviction), ["|v1||pods|eviction"]);
  });
});

test("a binding that can never match is left out, with a warning", () => {
  const cases = [
    [(it) => it.When(a.Pod).IsDeleted().WithDeletionTimestamp(), /IsUpdated/],
    [(it) => it.When(a.Pod).IsCreated().InNamespace("a", "z"), /"z"/],
    [(it) => it.When(a.Pod).IsCreated().InNamespaceRegex(/^z/), /none of a, ignored/],
    [(it) => it.When(a.Pod).IsCreated().InNamespace("ignored"), /are ignored/],
    [(it) => it.When(a.Namespace).IsCreated().InNamespace("a"), /use WithName/],
    [(it) => it.When(a.GenericKind, { group: "*", kind: "Pod" }).IsCreated(), /no wildcard/],
  ];
  const options = {
    namespaces: ["a", "ignored"],
    pepr: { alwaysIgnore: { namespaces: ["ignored"] } },
  };
  for (const [chain, reason] of cases) {
    const { bindings, warnings } = hosted((it) => chain(it).Validate(approve), options);
    assert.deepEqual([bindings, warnings.length], [[], 1]);
    assert.match(warnings[0], reason);
  }
});

test("a binding's name does not depend on the others, unless they are alike", () => {
  const names = (...labels) =>
    hosted((it) => {
      for (const label of labels) it.When(a.Pod).IsCreated().WithLabel(label).Validate(approve);
    }).bindings.map((it) => it.name);
  const [alone] = names("b");
  assert.match(alone, /^validate-pod-[\da-f]{4}$/);
  assert.deepEqual(names("a", "b", "b").slice(1), [alone, `${alone}-2`]);
});

test("Postern gets a regular expression only where RE2 reads it the same way", () => {
  for (const pattern of [/^a-\d+$/, /^(?:a|b)[\w.-]{1,63}\.x/, /[^-a-z]\b/]) {
    assert.deepEqual(asRe2([pattern]), [pattern.source, "[^ -~]"]);
  }
  assert.equal(asRe2([/a/i])[0], "(?i)a");
  const foreign = ["(?=a)a", "(?<!a)b", "(a)\\1", "a[^]", "a[]", "[[:a:]]", "a{", "a{01}", "é"];
  for (const source of [...foreign, "\\Aa", "\\u0061", "[\\w-a]", "(a{40}){40}", "a*"]) {
    assert.deepEqual(asRe2([/a/, new RegExp(source)]), [], source);
  }
});
