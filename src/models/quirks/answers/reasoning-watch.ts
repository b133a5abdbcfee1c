import { LRUCache } from "lru-cache";
import type { ModelRequest } from "../../../core/model.js";

/** A model that thinks only now and then is watched for so many answers after each time. */
const answersToWatch = 20;
/** An operator may restart the server with another template. */
const testTtlMs = 600_000;

/**
 * Whether one model's answers may begin in the middle of reasoning. A tenant can make a model write anything, so what
 * its answers show holds for it alone. Only the answer to a question of Yoke's own holds for all.
 */
export class ReasoningWatch {
  #forAll = 0;
  #byTenant: LRUCache<string, number> | undefined;
  #testedAt = Number.NEGATIVE_INFINITY;

  isOn({ context }: ModelRequest): boolean {
    return this.#forAll > 0 || this.#byTenant?.has(context?.tenantId) === true;
  }

  get isTestDue(): boolean {
    return this.#forAll === 0 && Date.now() - this.#testedAt >= testTtlMs;
  }

  note({ context }: ModelRequest, hadNoOpening: boolean): void {
    const after = (left = 0) => (hadNoOpening ? answersToWatch : left - 1);
    if (this.#forAll > 0) this.#forAll = after(this.#forAll);
    const left = after(this.#byTenant?.get(context?.tenantId));
    if (left <= 0) this.#byTenant?.delete(context?.tenantId);
    else {
      this.#byTenant ??= new LRUCache({ max: 2000 });
      this.#byTenant.set(context?.tenantId, left);
    }
  }

  noteTest(hadNoOpening: boolean): void {
    this.#testedAt = Date.now();
    if (hadNoOpening) this.#forAll = answersToWatch;
  }
}
