import type { TurnResources } from "../../actors/turn/dependencies.js";
import { resolveModels } from "../../agents/model-list.js";
import { ModelError, SetupError } from "../../core/errors.js";
import type { Model } from "../../core/model.js";
import type { Plan } from "./prepare.js";

/** The model that a prepare hook chose. Its key lives only in this object. */
export function chosenModel({ model, apiKey }: NonNullable<Plan["choice"]>, worker: TurnResources): Model {
  const { config, resolveModel } = worker;
  if (apiKey === undefined) return resolveModels(model, config, resolveModel);
  if (typeof model !== "string" || !model.includes(":")) {
    throw new SetupError('A prepare hook gave an apiKey, so its model must be one "provider:model"');
  }
  const keyed = resolveModel(model, apiKey);
  return {
    ...keyed,
    call: (request) =>
      keyed.call(request).catch((error: unknown) => {
        if (!(error instanceof ModelError && error.outage?.kind === "key")) throw error;
        // No deploy will mend this key, so there is nothing to wait for. The provider's words may quote it.
        const status = error.outage.status ? ` (HTTP ${error.outage.status})` : "";
        throw new ModelError("permanent", `The apiKey that a prepare hook gave for ${model} was refused${status}`);
      }),
  };
}
