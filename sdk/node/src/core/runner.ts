// Runs the user's code under a deadline and a limit.

import type { Callback } from "./definition.js";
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

export type Result<T> = { value: T; cause?: undefined } | { cause: string };

/** Begins a callback, now or soon. `abandon` fails it, should it be cut short. */
export type Launch = (begin: () => void, abandon: (cause: string) => void) => void;

interface Places {
  taken: number;
  waiting: Set<() => void>;
}

export class Runner {
  readonly #places = new WeakMap<object, Places>();

  constructor(
    private readonly concurrency: number,
    private readonly launch: Launch,
  ) {}

  /** Never rejects. A callback that is given up on loses its place, as it may never settle. */
  run<In, Out>(callback: Callback<In, Out>, input: In, scope: Scope): Promise<Result<Out>> {
    const places = this.#placesOf(callback);
    return new Promise((resolve) => {
      let ended = false;
      const end = (result: Result<Out>): void => {
        if (ended) return;
        ended = true;
        clearTimeout(timer);
        if (!places.waiting.delete(take)) release(places);
        resolve(result);
      };
      const abandon = (cause: string): void => {
        if (ended) return;
        end({ cause });
        scope.abort(new Error(cause));
      };
      const begin = (): void => {
        if (!ended) void attempt(callback, input, scope).then(end);
      };
      const take = (): void => {
        places.taken += 1;
        this.launch(begin, abandon);
      };
      const timer = at(scope.deadline, () => {
        abandon(places.waiting.has(take) ? this.#crowded() : TIMED_OUT);
      });
      if (places.taken < this.concurrency) take();
      else places.waiting.add(take);
    });
  }

  #crowded(): string {
    const count = String(this.concurrency);
    return `timed out: ${count} earlier calls are still running, which is the limit (POSTERN_MAX_CONCURRENCY)`;
  }

  #placesOf(callback: object): Places {
    let places = this.#places.get(callback);
    if (!places) this.#places.set(callback, (places = { taken: 0, waiting: new Set() }));
    return places;
  }
}

function release(places: Places): void {
  places.taken -= 1;
  const [next] = places.waiting;
  if (next && places.waiting.delete(next)) next();
}

async function attempt<In, Out>(
  callback: Callback<In, Out>,
  input: In,
  scope: Scope,
): Promise<Result<Out>> {
  try {
    const value = await callback(input, scope);
    await scope.writesEnded();
    return { value };
  } catch (thrown) {
    return { cause: textOf(thrown) };
  }
}
