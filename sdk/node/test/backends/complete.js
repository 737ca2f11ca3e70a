// One of everything that the protocol has.

import { approve, Backend, Capability, deny } from "../../dist/index.js";

const all = new Capability("all").schedule({ name: "tick", everySeconds: 60 }, () => {});
all
  .when("Pod")
  .mutate((request) => request.setLabel("first", "yes"))
  .mutate((request) => request.setLabel("second", request.label("first") ?? "no"))
  .validate(({ object }) => (object.spec?.hostNetwork ? deny("no") : approve()))
  .validate(approve)
  .watch(() => {})
  .finalize(() => {});
await new Backend("complete").add(all).run();
