import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { a, Capability, Log } from "../api/index.js";
import { configMap, hosted, objectOf, verdicts } from "./harness.js";

Log.level = "silent";

const STATUS = "test.pepr.dev/main";
const base64 = (text) => Buffer.from(text).toString("base64");
const onCreate = (capability) => capability.When(a.ConfigMap).IsCreated();
const breaking = (request) => {
  request.SetLabel("half", "done");
  throw new Error("it broke");
};

describe("mutations", () => {
  test("each sees the changes before it, and filters see the object as it came", async () => {
    const { outcomes, object } = await hosted((it) => {
      onCreate(it).Mutate(({ SetLabel }) => SetLabel("first", "1"));
      onCreate(it).WithLabel("first").Mutate(assert.fail);
      onCreate(it).Mutate(async (r) => {
        r.Merge({ data: { saw: `${r.HasLabel("first")} ${r.Raw.metadata.annotations[STATUS]}` } });
      });
    }).mutate(configMap());
    assert.deepEqual(verdicts(outcomes), ["patch", "skip", "patch"]);
    assert.deepEqual(object.data, { saw: "true started" });
    assert.deepEqual(object.metadata.annotations, { [STATUS]: "succeeded" });
  });

  test("a label with an empty value is removed, and an inherited name is no label", async () => {
    const { object } = await hosted((it) =>
      onCreate(it).Mutate((r) => r.RemoveLabel("x").SetLabel("had", `${r.HasLabel("toString")}`)),
    ).mutate(configMap({ labels: { x: "" } }));
    assert.deepEqual(object.metadata.labels, { had: "false" });
  });

  test("what JSON cannot hold comes out as JSON.stringify has it", async () => {
    const spec = { user: NaN, seen: new Map([[1, 2]]), at: new Date(0), gone: undefined };
    const { object } = await hosted((it) => onCreate(it).Mutate((r) => r.Merge({ spec }))).mutate(
      configMap(),
    );
    assert.deepEqual(object.spec, { user: null, seen: {}, at: "1970-01-01T00:00:00.000Z" });
  });

  test("a deletion shows the old object, and changes nothing", async () => {
    const seen = [];
    const { outcomes } = await hosted((it) =>
      it
        .When(a.ConfigMap)
        .IsDeleted()
        .Mutate((r) => seen.push(r.SetLabel("a", "b").Raw.metadata.name)),
    ).mutate(configMap(), { operation: "DELETE" });
    assert.deepEqual([seen, outcomes], [["a"], [{ allow: {} }]]);
  });

  test("under reject, an error keeps its text and no later mutation runs", async () => {
    const { outcomes } = await hosted((it) => {
      onCreate(it).Mutate(breaking);
      onCreate(it).Mutate(assert.fail);
    }).mutate(configMap());
    assert.deepEqual(outcomes[0], { failure: { cause: "it broke" } });
    assert.deepEqual(verdicts(outcomes), ["failure", "skip"]);
  });

  for (const onError of ["audit", "ignore"]) {
    test(`under ${onError}, the changes before an error stay`, async () => {
      const module = hosted((it) => onCreate(it).Alias("x").Mutate(breaking), {
        pepr: { onError },
      });
      const { outcomes, object } = await module.mutate(configMap());
      assert.deepEqual(object.metadata.labels, { half: "done" });
      assert.equal(object.metadata.annotations[STATUS], "warning");
      assert.deepEqual(outcomes[0].warnings, ["main/mutate-x failed: it broke"]);
      assert.equal("auditAnnotations" in outcomes[0], onError === "audit");
    });
  }

  test("one that times out leaves nothing for the next", async () => {
    const module = hosted((it) => {
      onCreate(it).Mutate((r) => new Promise(() => r.SetLabel("late", "yes")));
      onCreate(it).Mutate((r) => r.SetLabel("next", "yes"));
    });
    const { outcomes, object } = await module.mutate(
      configMap(),
      {},
      { deadline: Date.now() + 99 },
    );
    assert.match(outcomes[0].failure.cause, /timed out/);
    assert.deepEqual(object.metadata.labels, { next: "yes" });
  });

  test("Finalize adds its finalizer once, and not to an object that is leaving", async () => {
    const module = hosted((it) => onCreate(it).Watch(assert.fail).Finalize(assert.fail));
    const after = async (metadata) =>
      (await module.mutate(configMap(metadata), { operation: "UPDATE" })).object.metadata
        .finalizers;
    assert.deepEqual(await after({ finalizers: ["x"] }), ["x", "pepr.dev/finalizer"]);
    assert.deepEqual(await after({ finalizers: ["pepr.dev/finalizer"] }), ["pepr.dev/finalizer"]);
    assert.equal(await after({ deletionTimestamp: "2026-01-01T00:00:00Z" }), undefined);
  });

  test("any capability name gives a name of its own and a valid annotation", async () => {
    const module = hosted(() =>
      ["My Rules!", "a/b", "a/b"].map((name) => {
        const capability = new Capability({ name });
        onCreate(capability).Mutate(() => undefined);
        return capability;
      }),
    );
    const names = module.engine.description.capabilities.map((it) => it.name);
    assert.deepEqual(names, ["main", "My Rules!", "a-b", "a-b-2"]);
    const { annotations } = (await module.mutate(configMap())).object.metadata;
    assert.deepEqual(Object.keys(annotations), ["test.pepr.dev/My-Rules", "test.pepr.dev/a-b"]);
  });
});

describe("a Secret's data", () => {
  const data = { text: base64("a\n\u00a0"), empty: "", binary: "AP/+gAE=", word: base64("héllo") };
  const after = async (...actions) => {
    const module = hosted((it) => actions.forEach(it.When(a.Secret).IsCreated().Mutate));
    const { outcomes, object } = await module.mutate(objectOf("Secret", {}, { data }));
    return outcomes.find((it) => it.failure)?.failure.cause ?? object.data;
  };

  test("is decoded where it is ASCII, and comes back as it was", async () => {
    const expected = { ...data, text: "a\n\u00a0", empty: "" };
    assert.deepEqual(await after((r) => assert.deepEqual(r.Raw.data, expected)), data);
  });

  test("stays text from one mutation to the next", async () => {
    const result = await after(
      (r) => (r.Raw.data.added = "naïve"),
      (r) => (r.Raw.data.added += " ✓"),
    );
    assert.equal(result.added, base64("naïve ✓"));
  });

  test("that was not decoded takes base64, or else text", async () => {
    const result = await after(({ Raw }) => {
      Raw.data.binary = "AAEC";
      Raw.data.word = `<${Raw.data.word}>`;
      Raw.data.text = undefined;
    });
    assert.deepEqual(result, { empty: "", binary: "AAEC", word: base64("<héllo>") });
  });

  test("takes no number", async () => {
    assert.match(await after((r) => (r.Raw.data.port = 80)), /data\["port"\].*not a string/);
  });
});

describe("validations", () => {
  const judged = async (action) =>
    (await hosted((it) => onCreate(it).Validate(action)).validate(configMap()))[0];

  test("a denial keeps its code if that is an error's, and always has a text", async () => {
    const fallback = ["Validation failed for configmap/a in n namespace."];
    assert.deepEqual(await judged((r) => r.Deny("no", 409, ["w"])), {
      deny: { messages: ["no"], code: 409 },
      warnings: ["w"],
    });
    assert.deepEqual((await judged(({ Deny }) => Deny())).deny, { messages: fallback, code: 422 });
    assert.deepEqual((await judged((r) => r.Deny("", 200))).deny, {
      messages: fallback,
      code: 422,
    });
  });

  test("an error or a missing answer rejects, whatever onError says", async () => {
    const thrown = await judged(() => Promise.reject("a bare string"));
    assert.deepEqual(thrown.failure, { cause: "a bare string", code: 422 });
    assert.match((await judged(() => undefined)).failure.cause, /returned nothing/);
    const lenient = hosted(
      (it) =>
        onCreate(it)
          .Alias("x")
          .Validate(() => assert.fail("broke")),
      {
        pepr: { onError: "ignore" },
      },
    );
    const [{ deny }] = await lenient.validate(configMap());
    assert.deepEqual(deny, { messages: ["main/validate-x failed: broke"], code: 422 });
  });

  test("one that hangs follows onError, unless a webhook of the module fails closed", () => {
    const onError = (pepr) =>
      hosted((it) => onCreate(it).Validate(assert.fail), { pepr }).bindings[0].onError;
    const additionalWebhooks = [{ namespace: "n", failurePolicy: "Fail" }];
    assert.equal(onError({ onError: "ignore" }), "ON_ERROR_IGNORE");
    assert.equal(onError({ onError: "ignore", additionalWebhooks }), "ON_ERROR_REJECT");
  });

  test("they take turns with one object", async () => {
    const outcomes = await hosted((it) => {
      onCreate(it).Validate(async (r) => {
        await new Promise(setImmediate);
        r.Raw.note = "from the first";
        return r.Deny("no");
      });
      onCreate(it).Validate((r) => r.Approve([r.Raw.note, String(r.Request.object.note)]));
    }).validate(configMap());
    assert.deepEqual(outcomes[1].warnings, ["from the first", "undefined"]);
  });
});

describe("hooks", () => {
  const both = (it) =>
    onCreate(it)
      .WithName("a")
      .Mutate((r) => r.SetLabel("x", "y"))
      .Validate((r) => r.Approve());

  test("they see each request of a bound kind once, and what came of it", async () => {
    const seen = [];
    const beforeHook = (request) => seen.push(request.name);
    const module = hosted(both, { hooks: { beforeHook, afterHook: (it) => seen.push(it) } });
    assert.deepEqual(Object.keys(module.bindings.at(-1).filter), ["targets"]);
    await module.mutate(configMap({ name: "other" }));
    await module.validate(configMap());
    await module.mutate(configMap());
    assert.match(atob(seen.pop().patch), /"path":"\/metadata\/labels"/);
    const allowed = { uid: "1", allowed: true };
    assert.deepEqual(seen, ["other", { ...allowed, warnings: [] }, "a", allowed, "a"]);
  });

  test("afterHook can overturn an answer", async () => {
    const afterHook = (it) => Object.assign(it, { allowed: false, warnings: ["hooked"] });
    const module = hosted(both, { hooks: { afterHook } });
    const last = (await module.mutate(configMap())).outcomes.at(-1);
    for (const outcome of [last, ...(await module.validate(configMap()))]) {
      assert.deepEqual([verdicts([outcome]), outcome.warnings], [["deny"], ["hooked"]]);
    }
  });

  test("afterHook can change the patch", async () => {
    const afterHook = (it) => (it.patch = btoa(atob(it.patch).replace('"y"', '"hooked"')));
    const { object } = await hosted(both, { hooks: { afterHook } }).mutate(configMap());
    assert.deepEqual(object.metadata.labels, { x: "hooked" });
  });

  for (const hooks of [{}, { beforeHook: () => undefined }]) {
    test(`Request is whole and apart from Raw, with ${Object.keys(hooks).length} hooks`, async () => {
      const object = configMap({ managedFields: [{ manager: "m" }] }, { data: { a: "1" } });
      const check = ({ Request, Raw, Approve }) => {
        assert.deepEqual(Request.object, object);
        Request.object.data.a = "2";
        assert.deepEqual(Raw, object);
        return Approve();
      };
      const module = hosted((it) => it.When(a.ConfigMap).IsCreated().Validate(check), { hooks });
      assert.deepEqual((await module.validate(object))[0], { allow: {} });
    });
  }

  test("no callback runs after beforeHook throws", async () => {
    const module = hosted(both, { hooks: { beforeHook: () => assert.fail("closed") } });
    const failure = { failure: { cause: "beforeHook threw: closed" } };
    assert.deepEqual(await module.validate(configMap()), [failure, failure]);
  });
});
