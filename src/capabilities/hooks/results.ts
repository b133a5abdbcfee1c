import { z } from "zod";
import { coreSettings } from "../../agents/config.js";
import { storableBytes, storedBytes } from "../../agents/storable.js";
import { parseSettings } from "../../core/settings.js";

const text = z.string().refine((value) => storedBytes(value) <= storableBytes, "must fit in a message of 1 MiB");
const words = text.regex(/\S/, "must not be blank");

const preparation = z.strictObject({
  instructions: z.string().nullish(),
  tools: z.array(z.string()).nullish(),
  model: coreSettings.model.nullish(),
  // A client refuses anything else in a header, with an error that quotes it.
  apiKey: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, "must be printable ASCII without spaces, and not empty")
    .nullish(),
  reply: words.nullish(),
});

const reason = z.string().nullish();
// Other keys are let through, since one SQL expression often builds the object for several actions.
const review = z.discriminatedUnion(
  "action",
  [
    z.object({ action: z.enum(["send", "hold", "block"]), reason }),
    z.object({ action: z.literal("replace"), text, reason }),
    z.object({ action: z.literal("retry"), feedback: words, reason }),
  ],
  "must be an object whose action is send, replace, retry, hold or block",
);

const subject = "its result is invalid";

export const readPreparation = (result: unknown) => parseSettings(preparation, result ?? {}, subject);
export const readReview = (result: unknown) => parseSettings(review, result, subject);
