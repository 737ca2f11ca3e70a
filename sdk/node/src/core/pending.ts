/** Work under way, which can be waited for however it ends. */
export class Pending {
  readonly #running = new Set<Promise<unknown>>();

  add(work: Promise<unknown>): void {
    const forget = (): boolean => this.#running.delete(ended);
    const ended: Promise<unknown> = work.then(forget, forget);
    this.#running.add(ended);
  }

  /** Waits for what has been added so far. */
  soFar(): Promise<unknown> {
    return Promise.all(this.#running);
  }

  /** Also waits for what is added meanwhile. */
  async ended(): Promise<void> {
    while (this.#running.size > 0) await this.soFar();
  }
}
