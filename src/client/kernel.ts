import { type Args, callUnchecked, type Exactly, type FunctionName, type Result } from "../db/call.js";
import type { Queryable } from "../db/query.js";

type PublicName = FunctionName extends infer Name ? (Name extends `yoke.${infer Short}` ? Short : never) : never;
type Gives<Name extends PublicName> = Result<`yoke.${Name}`>;
type First<Rows> = Rows extends (infer Row)[] ? Row : Rows;
type SetName = { [Name in PublicName]: Gives<Name> extends unknown[] ? Name : never }[PublicName];

/** The functions that take every bound argument. */
type Callable<Bound> = {
  [Name in PublicName]: keyof Bound extends keyof Args<`yoke.${Name}`> ? Name : never;
}[PublicName];
type Rest<Name extends PublicName, Bound> = Omit<Args<`yoke.${Name}`>, keyof Bound>;

/** For the functions that concern every tenant at once. */
export type UnboundKernel = Kernel<Record<never, never>>;

/** Calls the functions of schema `yoke` on one connection or pool, with some arguments already filled in. */
export class Kernel<Bound extends object = { tenantId: string }> {
  readonly #dbFor: (functionName: string) => Queryable;
  readonly #bound: Bound;

  constructor(db: Queryable | ((functionName: string) => Queryable), bound: Bound) {
    this.#dbFor = typeof db === "function" ? db : () => db;
    this.#bound = bound;
  }

  many<Name extends Callable<Bound> & SetName, Given extends Rest<Name, Bound>>(
    name: Name,
    ...args: Exactly<Given, Rest<Name, Bound>>
  ): Promise<Gives<Name>>;
  many(name: PublicName, args?: object): Promise<unknown> {
    return this.#call(name, args);
  }

  /** The result, or the first item of a set or an array. */
  one<Name extends Callable<Bound>, Given extends Rest<Name, Bound>>(
    name: Name,
    ...args: Exactly<Given, Rest<Name, Bound>>
  ): Promise<First<Gives<Name>>>;
  async one(name: PublicName, args?: object): Promise<unknown> {
    const result = await this.#call(name, args);
    return Array.isArray(result) ? result[0] : result;
  }

  run<Name extends Callable<Bound>, Given extends Rest<Name, Bound>>(
    name: Name,
    ...args: Exactly<Given, Rest<Name, Bound>>
  ): Promise<void>;
  async run(name: PublicName, args?: object): Promise<void> {
    await this.#call(name, args);
  }

  #call(name: PublicName, args: object | undefined): Promise<unknown> {
    return callUnchecked(this.#dbFor(name), `yoke.${name}`, { ...args, ...this.#bound });
  }
}

export function interval(milliseconds: number): string;
export function interval(milliseconds: number | undefined): string | undefined;
export function interval(milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : `${milliseconds} milliseconds`;
}
