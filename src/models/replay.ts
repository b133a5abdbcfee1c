import type { Part } from "../core/body.js";

/** The `providerData` of a part that an AI SDK model wrote. Its JSON is kept as text, since jsonb reorders keys. */
export type Replay = {
  provider: string;
  /** Signatures, encrypted reasoning and item ids. */
  metadata?: string;
  /** A call's input as the model wrote it. */
  input?: string;
};

/** What `provider` left on a part. Another provider's data is of no use to it. */
export function replayOf({ providerData }: Part, provider: string | null): Replay | undefined {
  const replay = providerData as Replay | null | undefined;
  return provider !== null && replay?.provider === provider ? replay : undefined;
}
