/** A flag that one waiter sleeps on. Setting it many times before the waiter looks counts once. */
export class Wakeup {
  #isSet = false;
  #resume: (() => void) | undefined;

  get isSet(): boolean {
    return this.#isSet;
  }

  set(): void {
    this.#isSet = true;
    this.#resume?.();
  }

  clear(): void {
    this.#isSet = false;
  }

  /** Resolves with true once the flag is set, or with false when the time is up. */
  async wait(timeoutMs?: number): Promise<boolean> {
    if (this.#isSet) return true;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#resume = resolve;
      if (timeoutMs !== undefined) timer = setTimeout(resolve, timeoutMs);
    });
    clearTimeout(timer);
    this.#resume = undefined;
    return this.#isSet;
  }
}
