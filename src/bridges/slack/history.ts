import type { PlatformMessage } from "../../core/bridge.js";
import type { SlackMessage } from "./events.js";
import { missingFile } from "./files.js";
import { plainText } from "./plain-text.js";
import type { Workspace } from "./workspace.js";

/** The event has to be acknowledged within three seconds. */
const timeoutMs = 1200;
const maxCharacters = 100_000;
const maxNames = 20;

/** What a thread held before this message, other apps' posts included. Empty if Slack does not say in time. */
export async function threadHistory(workspace: Workspace, message: SlackMessage): Promise<PlatformMessage[]> {
  const { channel, thread_ts: root, ts: latest } = message;
  if (!root || root === latest) return [];
  const answer = await workspace
    .client(AbortSignal.timeout(timeoutMs))
    .conversations.replies({ channel, ts: root, latest, limit: 100 })
    .catch(() => undefined);
  let room = maxCharacters;
  const earlier = (answer?.messages ?? []).filter(({ ts, text = "" }) => {
    room -= text.length;
    return room >= 0 && Number(ts) < Number(latest);
  });
  const names = await workspace.namesOf([...new Set(earlier.flatMap(({ user }) => user ?? []))].slice(0, maxNames));

  return earlier.flatMap(({ ts, text, files = [], bot_id, bot_profile, user = bot_id }) => {
    const parts = files.map(({ id = "", name }) => missingFile({ id, name }));
    if (text) parts.unshift({ type: "text", text: plainText(text, names) });
    if (!user || parts.length === 0) return [];
    return {
      id: workspace.address(channel, ts),
      at: Number(ts),
      user,
      userName: names.get(user) ?? bot_profile?.name,
      parts,
    };
  });
}
