import type { Quirk } from "../../exchange.js";
import { type AssistantContent, speaksChat, whenRefused, withAssistants } from "./remedy.js";

type Part = AssistantContent[number];

/** Google's own word for a call that it did not sign. */
const unsigned = "skip_thought_signature_validator";

/** Over Chat Completions, Gemini's signature is read under the provider's name, but sent only from under `google`. */
export const thoughtSignatures: Quirk = (next, model) => {
  if (!speaksChat(model)) return next;
  const signatureOf = (part: Part) =>
    Object.values(part.providerOptions ?? {}).find((fields) => fields.thoughtSignature)?.thoughtSignature as string;
  return (call) => {
    const options = withAssistants(
      call.options,
      (content) => content.some(signatureOf) && content.map((part) => signed(part, signatureOf(part))),
    );
    return next(options ? { ...call, options } : call);
  };
};

/** Gemini 3 wants one on the first call of each step, also on a step that another model took or a compaction copied. */
export const demandedSignatures = whenRefused({
  suits: speaksChat,
  clue: /thought[_ ]?signature/i,
  mend: (options) =>
    withAssistants(options, (content) => {
      const first = content.find(({ type }) => type === "tool-call");
      if (!first || first.providerOptions?.google?.thoughtSignature) return false;
      return content.map((part) => (part === first ? signed(part, unsigned) : part));
    }),
});

function signed(part: Part, thoughtSignature: string | undefined): Part {
  if (!thoughtSignature) return part;
  return { ...part, providerOptions: { ...part.providerOptions, google: { thoughtSignature } } };
}
