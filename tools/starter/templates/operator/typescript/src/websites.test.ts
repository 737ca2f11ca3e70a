// Tests with no cluster: given these objects and this event, expect these writes.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Harness } from "@postern/sdk/testing";

import { websites } from "./websites.js";

const metadata = { name: "shop", namespace: "default" };

function website(host = "shop.example.com") {
  return { apiVersion: "example.com/v1", kind: "Website", metadata, spec: { host } };
}

test("a Website is published", async () => {
  const harness = await Harness.start(websites);
  const { applied, status } = (await harness.deliver("CREATE", website()))["websites/publish"];
  assert.deepEqual(applied?.[0].data, { "index.html": "hello" });
  assert.equal(status?.url, "https://shop.example.com");
  assert.equal(status?.conditions[0].status, "True");
});

test("someone else's ConfigMap is left alone", async () => {
  const harness = await Harness.start(websites);
  await harness.insert({ apiVersion: "v1", kind: "ConfigMap", metadata });
  const { result, applied } = (await harness.deliver("CREATE", website()))["websites/publish"];
  assert.deepEqual([result, applied], ["failed", undefined]);
});

test("a host outside example.com is denied", async () => {
  const harness = await Harness.start(websites);
  const { message } = await harness.create(website("shop.example.org"));
  assert.equal(message, "the host must end with .example.com");
});

test("a deleted Website is unpublished", async () => {
  const harness = await Harness.start(websites);
  const { events } = (await harness.finalize(website()))["websites/unpublish"];
  assert.equal(events?.[0].reason, "Unpublished");
});
