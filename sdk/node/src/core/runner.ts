// Runs the user's code under a deadline and a limit. A callback that returns no promise costs none,
// and no timer.

import type { Callback, MaybePromise } from "./definition.js";
import type { Scope } from "./scope.js";
import { textOf } from "./thrown.js";

export const TIMED_OUT = "timed out: it did not finish before the deadline";

/** `setTimeout` takes a longer wait for none. */
const LONGEST_TIMER = 2 ** 31 - 1;
const ANSWER_MARGIN = 250;

/** When to stop waiting for callbacks, so that the answer still arrives before `deadline`. */
export function inTimeFor(deadline: number): number {
  return deadline - Math.min(ANSWER_MARGIN, Math.max(0, deadline - Date.now()) / 4);
}

/** Sets no timer for a time that is too far off to matter. */
export function at(time: number, act: () => void): NodeJS.Timeout | undefined {
  const wait = Math.max(0, Math.ceil(time - Date.now()));
  return wait > LONGEST_TIMER ? undefined : setTimeout(act, wait);
}

function isThenable<T>(value: MaybePromise<T>): value is PromiseLike<T> {
  return typeof (value as Partial<PromiseLike<T>> | undefined)?.then === "function";
}

/** As `await` would, but at once for what is no promise. */
export function andThen<T, U>(value: MaybePromise<T>, next: (value: T) => U): MaybePromise<U> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

export type Result<T> = { value: T; cause?: undefined } | { cause: string };

/** One run of a callback. */
export interface Job {
  /** Says whether it goes on after this returns. */
  begin(): boolean;
  /** Fails it, unless it has ended, and aborts its signal. */
  abandon(cause: string): void;
}

/** Begins a job, now or soon. */
export type Launch = (job: Job) => void;

/** The runs of one callback. */
interface Places {
  readonly limit: number;
  readonly launch: Launch;
  taken: number;
  readonly waiting: Set<{ take(): void }>;
}

export class Runner {
  readonly #places = new Map<object, Places>();

  constructor(
    private readonly concurrency: number,
    private readonly launch: Launch,
  ) {}

  /** Calls `done` once, perhaps before it returns. */
  start<In, Out>(
    callback: Callback<In, Out>,
    input: In,
    scope: Scope,
    done: (result: Result<Out>) => void,
  ): Job {
    let places = this.#places.get(callback);
    if (!places) {
      places = { limit: this.concurrency, launch: this.launch, taken: 0, waiting: new Set() };
      this.#places.set(callback, places);
    }
    const run = new Run(callback, input, scope, places, done);
    if (places.taken < places.limit) run.take();
    else run.wait();
    return run;
  }

  /** Never rejects. */
  run<In, Out>(callback: Callback<In, Out>, input: In, scope: Scope): Promise<Result<Out>> {
    return new Promise((resolve) => this.start(callback, input, scope, resolve));
  }
}

/** One that is given up on loses its place, as it may never settle. */
class Run<In, Out> implements Job {
  #state: "waiting" | "placed" | "ended" = "waiting";
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly callback: Callback<In, Out>,
    private readonly input: In,
    private readonly scope: Scope,
    private readonly places: Places,
    private readonly done: (result: Result<Out>) => void,
  ) {}

  wait(): void {
    this.places.waiting.add(this);
    this.#limitTime();
  }

  take(): void {
    this.#state = "placed";
    this.places.taken += 1;
    this.places.launch(this);
  }

  begin(): boolean {
    if (this.#state === "ended") return false;
    const { callback, input, scope } = this;
    let result: Result<Out>;
    try {
      const value = callback(input, scope);
      if (isThenable(value) || scope.hasStore) {
        this.#limitTime();
        void this.#finish(value);
        return true;
      }
      result = { value };
    } catch (thrown) {
      result = { cause: textOf(thrown) };
    }
    this.#end(result);
    return false;
  }

  abandon(cause: string): void {
    if (this.#state === "ended") return;
    this.#end({ cause });
    this.scope.abort(new Error(cause));
  }

  async #finish(returned: MaybePromise<Out>): Promise<void> {
    let result: Result<Out>;
    try {
      result = { value: await returned };
      if (this.scope.hasStore) await this.scope.store.writesEnded();
    } catch (thrown) {
      result = { cause: textOf(thrown) };
    }
    this.#end(result);
  }

  #limitTime(): void {
    this.#timer ??= at(this.scope.deadline, () => {
      const count = String(this.places.limit);
      const crowded = `timed out: ${count} earlier calls are still running, which is the limit (POSTERN_MAX_CONCURRENCY)`;
      this.abandon(this.#state === "waiting" ? crowded : TIMED_OUT);
    });
  }

  #end(result: Result<Out>): void {
    const { places } = this;
    if (this.#state === "ended") return;
    if (this.#state === "waiting") places.waiting.delete(this);
    else places.taken -= 1;
    this.#state = "ended";
    if (this.#timer) clearTimeout(this.#timer);
    if (places.waiting.size > 0 && places.taken < places.limit) {
      const [next] = places.waiting;
      if (next && places.waiting.delete(next)) next.take();
    }
    this.done(result);
  }
}
