// The part of the SDK that imports nothing but Node's own modules, and takes and gives plain data.

export * from "./definition.js";
export { Engine } from "./engine.js";
export type * from "./host.js";
export { Draft } from "./json/draft.js";
export { lazyCopy } from "./json/lazy.js";
export { diff, type PatchOperation } from "./json/patch.js";
export { copy, field, isObject, setField, type Json, type JsonObject } from "./json/value.js";
export type * from "./messages.js";
export { andThen, type Job } from "./runner.js";
export type { Scope } from "./scope.js";
export { Store, type Change, type StoreOptions, type WriteOptions } from "./store/store.js";
export * from "./store/transport.js";
export { textOf } from "./thrown.js";
export { StoreLink } from "./store/link.js";
