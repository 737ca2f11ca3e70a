// Makes every Pod name its team.

import { approve, Backend, Capability, deny } from "@postern/sdk";

const SEEN_BY = "example.com/seen-by";

const teams = new Capability("teams");
teams
  .when("Pod")
  .mutate(
    (request) => request.setAnnotation(SEEN_BY, `${request.annotation(SEEN_BY) ?? ""},typescript`),
    { name: "sign" },
  )
  .validate((request) => (request.label("team") ? approve() : deny("the label team is missing")), {
    name: "labelled",
  });

await new Backend("typescript").add(teams).run();
