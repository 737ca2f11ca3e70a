// The contract that every SDK keeps. See proto/cases/README.md.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { parseExact } from "../../dist/core/json/exact.js";
import { approve, Backend, Capability, CustomKind, deny } from "../../dist/index.js";
import { InvalidBackend, PermanentError } from "../../dist/index.js";
import { Harness } from "../../dist/testing/index.js";
import { described } from "../support/objects.js";

function eachCase(file, check) {
  const cases = parseExact(
    readFileSync(new URL(`../../../../proto/cases/${file}.json`, import.meta.url), "utf8"),
  );
  test(`${file}.json`, async (t) => {
    assert.ok(cases.length > 0);
    for (const one of cases) await t.test(one.name ?? one.cron, () => check(one));
  });
}

function backendOf({ settings = {}, namespaces }, write) {
  const { ignoredNamespaces: ignoreNamespaces, ...others } = settings;
  const app = new Capability("app", { namespaces });
  write(app);
  return new Backend("test", { ...others, ignoreNamespaces }).add(app);
}

function customKind(name, plural) {
  const [, apiVersion, kind] = /(.*)\/(.*)/.exec(name);
  return new CustomKind({ apiVersion, kind, plural });
}

const EVENTS = { create: "Created", update: "Updated", delete: "Deleted", connect: "Connected" };
const LISTS = {
  subresources: "subresource",
  name: "withName",
  nameRegex: "withNameRegex",
  namespaces: "inNamespace",
  namespaceRegex: "inNamespaceRegex",
};

function filtered(app, { kind, plural, events = [], labels, annotations, deleting, ...lists }) {
  let when = app.when(plural ? customKind(kind, plural) : kind);
  for (const event of events) when = when[`is${EVENTS[event]}`]();
  for (const [word, list] of Object.entries(lists))
    for (const item of list) when = when[LISTS[word]](item);
  for (const pair of Object.entries(labels ?? {})) when = when.withLabel(...pair);
  for (const pair of Object.entries(annotations ?? {})) when = when.withAnnotation(...pair);
  return deleting === undefined ? when : when.deleting(deleting);
}

function assertLike(text, expected) {
  const parts = expected.split("*").map((it) => it.replace(/[^\w ]/g, "\\$&"));
  assert.match(text, new RegExp(`^${parts.join(".*")}$`, "s"));
}

const sorted = (items) => items.map((it) => JSON.stringify(it)).sort();

eachCase("merge", async ({ apiVersion, kind, object, patch, result, error, definition }) => {
  const head = { apiVersion, kind };
  const backend = backendOf({}, (app) => {
    if (definition) app.defines(definition);
    const mutate = (it) => it.merge(structuredClone(patch));
    const twice = (it) => mutate(mutate(it));
    const when = app.when(definition ? `${apiVersion}/${kind}` : "*");
    when.mutate((it) => (it.dryRun ? twice(it) : mutate(it)));
  });
  const harness = await Harness.start(backend);
  for (const dryRun of [false, true]) {
    const admitted = await harness.create({ ...head, ...object }, { dryRun });
    if (error) assertLike(admitted.message, `*${error}*`);
    else assert.deepEqual([admitted.message, admitted.object], ["", { ...head, ...result }]);
  }
});

eachCase("targets", (one) => {
  const describe = () =>
    described(backendOf(one, (it) => filtered(it, one.when)[one.action](approve)));
  if (one.error) return assert.throws(describe, InvalidBackend);
  const { targets } = describe().capabilities[0].bindings[0].filter;
  const words = (operations) => operations.map((it) => it.slice(10).toLowerCase());
  const row = (it) => [
    it.group,
    it.version,
    it.kind,
    it.resource,
    it.subresource,
    it.events.sort(),
  ];
  assert.deepEqual(
    sorted(targets.map((it) => row({ ...it, events: words(it.operations) }))),
    sorted(one.targets.map(row)),
  );
});

eachCase("matching", async (one) => {
  let runs = 0;
  const callback = () => ((runs += 1), one.action === "validate" ? approve() : undefined);
  const backend = backendOf(one, (app) => filtered(app, one.when)[one.action](callback));
  const harness = await Harness.start(backend);
  for (const request of one.requests) {
    const { event, object, oldObject, fields, matches } = request;
    runs = 0;
    if (one.action === "finalize") await harness.finalize(object);
    else if (!one.action.endsWith("ate")) await harness.deliver(event.toUpperCase(), object);
    else if (event === "update") await harness.update(oldObject, object, fields);
    else await harness[event](object, fields);
    assert.equal(runs > 0, matches, JSON.stringify(request));
  }
});

function callbackOf(action, does) {
  return (request) => {
    const { data } = request.object;
    if (does.append) data.log += does.append;
    const warnings = [does.warn ?? [], does.warnLog ? data.log : []].flat();
    if (does.fail) throw new Error(does.fail);
    if (action === "mutate") return warnings.forEach((it) => request.warn(it));
    const verdict = does.deny === undefined ? approve() : deny(does.deny, { code: does.code });
    return warnings.reduce((it, warning) => it.warn(warning), verdict);
  };
}

eachCase("admission", async (one) => {
  const backend = backendOf(one, (app) => {
    for (const { action, does, ...options } of one.bindings)
      app.when("v1/ConfigMap")[action](callbackOf(action, does), options);
  });
  const admitted = await (await Harness.start(backend)).create(one.object);
  const { allowed, code, message, warnings, data } = one.expect;
  assert.deepEqual([admitted.allowed, admitted.code], [allowed, code]);
  assertLike(admitted.message, message);
  assert.equal(admitted.warnings.length, warnings.length, admitted.warnings.join());
  for (const [index, warning] of warnings.entries()) assertLike(admitted.warnings[index], warning);
  if (data) assert.deepEqual(admitted.object.data, data);
});

eachCase("cron", ({ cron }) => {
  const backend = backendOf({}, (app) => app.schedule({ name: "tick", cron }, () => {}));
  const { capabilities, strict } = described(backend);
  assert.deepEqual([capabilities[0].schedules[0].cron, strict], [cron, true]);
});

const STEPS = {
  applyChildren: (event, children) => event.applyChildren(children),
  updateStatus: (event, status) => event.updateStatus(status),
  setCondition: (event, condition) => event.setCondition(condition),
  recordEvent: (event, it) => event.recordEvent(it.reason, it.message, { warning: it.warning }),
  fail: (_, text) => Promise.reject(new Error(text)),
  failPermanently: (_, text) => Promise.reject(new PermanentError(text)),
};

function assertWritten(got, expect, owner) {
  const nameOf = ({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`;
  for (const part of ["applied", "deleted", "conflicts"])
    assert.deepEqual(sorted((got[part] ?? []).map(nameOf)), sorted(expect[part] ?? []), part);
  for (const { metadata } of got.applied ?? [])
    assert.equal(metadata.ownerReferences.find((it) => it.controller).uid, owner.metadata.uid);
  for (const it of got.status?.conditions ?? [])
    if (Date.now() - Date.parse(it.lastTransitionTime) < 600_000) it.lastTransitionTime = "now";
  assert.deepEqual([got.status, got.events], [expect.status, expect.events]);
}

eachCase("operators", async ({ owns, writesStatus, objects = [], deliveries }) => {
  let steps;
  const backend = backendOf({}, (app) => {
    const websites = app.when(customKind("example.com/v1/Website", "websites"));
    const owning = owns.reduce((when, kind) => when.owns(kind), websites);
    (writesStatus ? owning.writesStatus() : owning).reconcile(async (event) => {
      for (const [step, input] of steps.flatMap(Object.entries)) await STEPS[step](event, input);
    });
  });
  const harness = await Harness.start(backend);
  for (const object of objects) await harness.insert(object);
  for (const { object, expect, ...delivery } of deliveries) {
    steps = delivery.steps;
    const got = (await harness.deliver("CREATE", object))["app/reconcile-website"];
    assert.deepEqual([got.result, got.permanent], [expect.result, expect.permanent], got.cause);
    if (expect.cause) assertLike(got.cause, expect.cause);
    assertWritten(got, expect, object);
  }
});
