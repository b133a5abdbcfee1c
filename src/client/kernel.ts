import { callFunction, type Queryable } from "../db/query.js";

type Args = Record<string, unknown>;

/** Calls SQL functions on one connection or pool, with some arguments already filled in. */
export class Kernel {
  readonly #dbFor: (functionName: string) => Queryable;
  readonly #bound: Args;

  constructor(db: Queryable | ((functionName: string) => Queryable), bound: Args = {}) {
    this.#dbFor = typeof db === "function" ? db : () => db;
    this.#bound = bound;
  }

  many<Row>(name: string, args: Args = {}): Promise<Row[]> {
    return callFunction(this.#dbFor(name), name, { ...args, ...this.#bound });
  }

  async one<Row>(name: string, args?: Args): Promise<Row> {
    return (await this.many<Row>(name, args))[0] as Row;
  }

  async run(name: string, args?: Args): Promise<void> {
    await this.many(name, args);
  }
}

export function interval(milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : `${milliseconds} milliseconds`;
}
