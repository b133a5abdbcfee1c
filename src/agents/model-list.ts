import type { Model, ModelChoice, ModelResolver, ModelSetting } from "../core/model.js";

interface ConfigFile {
  agents: Readonly<Record<string, { model?: ModelSetting }>>;
  defaults?: { model?: ModelSetting };
}

export const choicesOf = (setting: ModelSetting | undefined): readonly ModelChoice[] => [setting ?? []].flat();

/** The first model of a `model` setting, with the others as its fall-backs. */
export function resolveModels(setting: ModelSetting, file: ConfigFile, resolveModel: ModelResolver): Model {
  const choices = choicesOf(setting);
  const models = choices.map((choice) => resolveModel(choice));
  return models
    .map((model, index): Model => {
      const choice = choices[index] as ModelChoice;
      if (typeof choice === "string") return model;
      // An object or a function does not show its address or key, so it is known by where the file has it.
      const namesakes = models.slice(0, index).filter(({ name }) => name === model.name).length;
      const limitedAs = `${model.identity} #${namesakes + 1}`;
      const place = placeOf(choice, file);
      return { ...model, identity: place ? `${model.identity} ${place}` : limitedAs, limitedAs };
    })
    .reduceRight((fallBack, model) => ({ ...model, fallBack }));
}

/** The same in every worker that has this file, and for all the agents that share the model. */
function placeOf(choice: ModelChoice, { agents, defaults }: ConfigFile): string | undefined {
  const inDefaults = choicesOf(defaults?.model).indexOf(choice);
  if (inDefaults >= 0) return `[${inDefaults}]`;
  for (const name of Object.keys(agents).sort()) {
    const index = choicesOf(agents[name]?.model).indexOf(choice);
    if (index >= 0) return `${name}[${index}]`;
  }
}
