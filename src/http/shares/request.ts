import { whenClosed } from "../connection.js";
import type { HttpContext } from "../route.js";
import { Hold, type Holder, type MemoryBudget } from "./memory.js";

/** What a request or an open stream costs by being there: its socket, its headers and the objects around them. */
export const requestBytes = 32 * 1024;

/** The holder for requests that come with no credential. No tenant's id has U+0000 in it. */
export const strangers = (purpose: string): Required<Pick<Holder, "tenantId">> => ({ tenantId: `\0${purpose}` });

/** Counts a request against a share until `answer` has settled and the response has been sent, whichever is later. */
export async function holding<Result>(
  { env }: HttpContext,
  memory: MemoryBudget,
  holder: Holder,
  answer: (hold: Hold) => Promise<Result>,
): Promise<Result> {
  const hold = new Hold(memory, holder);
  try {
    hold.take(requestBytes);
    return await answer(hold);
  } finally {
    void whenClosed(env.outgoing).then(() => hold.close());
  }
}
