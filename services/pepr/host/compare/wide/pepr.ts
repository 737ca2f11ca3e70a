// Binds every mix of kind, event and filter, and takes its orders from the object's annotations.

import { a, Capability, PeprModule, PeprUtils, R, RegisterKind, sdk } from "pepr";

import cfg from "./package.json";

class Gadget extends a.GenericKind {}
RegisterKind(Gadget, { group: "example.com", version: "v1", kind: "Gadget" });

const KINDS = {
  map: [a.ConfigMap],
  secret: [a.Secret],
  pod: [a.Pod],
  namespace: [a.Namespace],
  role: [a.ClusterRole],
  gadget: [Gadget],
  gizmo: [a.GenericKind, { group: "example.com", kind: "Gizmo" }],
};

const FILTERS = {
  none: (it) => it,
  name: (it) => it.WithName("team-a"),
  prefix: (it) => it.WithNameRegex(/^(web|db)-\d{1,3}$/),
  notWeb: (it) => it.WithNameRegex(/^(?!web)/),
  twice: (it) => it.WithNameRegex(/(\d)\1/),
  anyName: (it) => it.WithNameRegex(/^[a-z-]*$/),
  listed: (it) => it.InNamespace("team-a", "team-b"),
  stray: (it) => it.InNamespace("team-a", "other"),
  skipped: (it) => it.InNamespace("sandbox"),
  pattern: (it) => it.InNamespaceRegex(/^team-[ac]/, /her$/),
  anyPlace: (it) => it.InNamespaceRegex(/^(team-b)?$/),
  both: (it) => it.InNamespace("team-a").WithName("web-1").WithLabel("tier"),
  label: (it) => it.WithLabel("tier", "gold").WithLabel("zone"),
  note: (it) => it.WithAnnotation("note", "on").Alias("noted"),
  leaving: (it) => it.WithDeletionTimestamp(),
};

const EDITS = {
  merge: (r) => r.Merge({ spec: { list: [3, { a: null }], deep: { "x/y~": [] } } }),
  shift: (r) => r.Raw.spec?.list?.unshift("first", { second: true }),
  cut: (r) => r.Raw.spec?.list?.splice(1, 1),
  drop: (r) => delete r.Raw.spec,
  unlabel: (r) => r.RemoveLabel("tier").RemoveAnnotation("note").RemoveLabel("absent"),
  loose: (r) =>
    r.Merge({ odd: { no: undefined, nan: NaN, date: new Date(0), holes: [undefined] } }),
  replace: (r) => (r.Raw = R.assocPath(["metadata", "labels", "replaced"], "yes", r.Raw)),
  wipe: (r) => (r.Raw.metadata.annotations = {}),
  data: (r) => Object.assign((r.Raw.data ??= {}), { plain: `${r.Raw.data.plain}✓`, empty: "" }),
  binary: (r) => r.Raw.data?.binary && (r.Raw.data.binary = PeprUtils.base64Encode("né")),
  images: (r) => sdk.containers(r).forEach((it) => (it.image = sdk.sanitizeResourceName(it.image))),
  facts: (r) => r.SetAnnotation("facts", facts(r)),
  slow: (r) => new Promise(setImmediate).then(() => r.SetLabel("slow", "yes")),
  fail: (r) => r.SetLabel("half", "done").Raw.absent.field,
};

const JUDGEMENTS = {
  deny: (r) => r.Deny("denied; twice over", undefined, ["a warning"]),
  facts: (r) => r.Approve([facts(r)]),
  plain: () => ({ allowed: false, statusMessage: "a plain object" }),
  taint: (r) => Object.assign(r.Raw.metadata.annotations, { tainted: "yes" }) && r.Approve(),
  fail: () => Promise.reject(new Error("broken")),
  nothing: () => undefined,
};

function facts(r) {
  const { Raw, OldResource, IsDryRun, PermitSideEffects } = r;
  const has = [r.HasLabel("zone"), r.HasAnnotation("tainted")];
  const data = [Raw.data, OldResource?.data, r.Request.object?.data];
  return JSON.stringify([has, data, IsDryRun, PermitSideEffects, sdk.getOwnerRefFrom(Raw, true)]);
}

const orders = (r, key) => (r.Request.object ?? r.OldResource).metadata.annotations[key].split(",");

const capabilities = [[], ["team-a", "team-b", "sandbox"]].map((namespaces, index) => {
  const capability = new Capability({ name: `filters-${index}`, description: "", namespaces });
  for (const kind of Object.values(KINDS)) {
    for (const event of ["IsCreated", "IsUpdated", "IsCreatedOrUpdated", "IsDeleted"]) {
      for (const [name, filter] of Object.entries(FILTERS)) {
        const mark = `${index}.${event}.${name}`;
        filter(capability.When(...kind)[event]())
          .Mutate((r) => r.SetAnnotation("trail", `${r.Raw.metadata.annotations.trail} ${mark}`))
          .Validate((r) => r.Approve([mark]));
      }
    }
  }
  return capability;
});

const actions = new Capability({ name: "actions", description: "" });
for (const kind of Object.values(KINDS)) {
  for (const event of ["IsCreatedOrUpdated", "IsDeleted"]) {
    for (const turn of [0, 1, 2]) {
      const when = actions.When(...kind);
      when[event]()
        .Mutate((r) => EDITS[orders(r, "edits")[turn]]?.(r))
        .Validate((r) => (JUDGEMENTS[orders(r, "judgements")[turn]] ?? (() => r.Approve()))(r));
    }
  }
  const finalized = actions.When(...kind).IsCreated();
  finalized
    .WithNameRegex(/^(?!web)/)
    .WithLabel("zone")
    .Reconcile(R.T)
    .Finalize(R.T);
}

const hooks = {
  beforeHook: (request) => void (request.userInfo.username = "hooked"),
  afterHook: (response) => void (response.warnings ??= []).push(`hook ${response.allowed}`),
};

new PeprModule(cfg, [...capabilities, actions], process.env.HOOKS ? hooks : {});
