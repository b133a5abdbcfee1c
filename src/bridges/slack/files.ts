import type { PartInput } from "../../core/body.js";
import type { BridgeHost } from "../../core/bridge.js";
import { YokeError } from "../../core/errors.js";
import { mediaPartType } from "../../core/media-type.js";
import type { SlackFile } from "./events.js";
import type { Workspace } from "./workspace.js";

const timeoutMs = 120_000;

/** Its message completes "was not fetched: ". */
class Unavailable extends Error {}

export function missingFile({ name, id }: SlackFile, reason = "it came before the mention"): PartInput {
  return { type: "text", text: `[The file ${JSON.stringify(name ?? id)} was not fetched: ${reason}.]` };
}

/** A file that cannot be had becomes a note, so that its message is still answered. A fault of Yoke's own is thrown. */
export async function fetchFile(workspace: Workspace, given: SlackFile, host: BridgeHost): Promise<PartInput> {
  try {
    // In a shared channel, an event carries only the file's id.
    const file = given.url_private ? given : await describe(workspace, given);
    const mimeType = file.mimetype || "application/octet-stream";
    const response = await download(workspace, file);
    const blob = await host
      .storeFile({
        tenantId: workspace.settings.tenantId,
        ...{ mimeType, filename: file.name, declaredBytes: file.size ?? undefined, body: chunksOf(response) },
      })
      .finally(() => response.body?.cancel().catch(() => {}));
    return { type: mediaPartType(mimeType), blobId: blob.id };
  } catch (error) {
    if (!(error instanceof Unavailable || error instanceof YokeError)) throw error;
    host.log.warn({ team: workspace.team, fileId: given.id, reason: error.message }, "A Slack file was not fetched.");
    return missingFile(given, error.message);
  }
}

async function describe(workspace: Workspace, file: SlackFile): Promise<SlackFile> {
  const answer = await workspace
    .client()
    .files.info({ file: file.id })
    .catch(() => undefined);
  return { ...file, ...answer?.file };
}

async function download({ settings, apiUrl }: Workspace, file: SlackFile): Promise<Response> {
  const url = URL.canParse(file.url_private ?? "") ? new URL(file.url_private as string) : undefined;
  const api = new URL(apiUrl);
  const isSlacks = url?.origin === api.origin || (url?.protocol === api.protocol && url.host.endsWith(`.${api.host}`));
  if (!url || !isSlacks) throw new Unavailable("Slack does not host it");

  const response = await fetch(url, {
    headers: { authorization: `Bearer ${settings.botToken}` },
    redirect: "manual",
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => {
    throw new Unavailable("Slack did not answer");
  });
  const isPage = response.headers.get("content-type")?.startsWith("text/html") && file.mimetype !== "text/html";
  if (response.ok && !isPage) return response;
  await response.body?.cancel().catch(() => {});
  throw new Unavailable(
    response.status < 400 || response.status === 403
      ? "Slack asked for a login, so check that the bot token has the files:read scope"
      : `Slack answered ${response.status}`,
  );
}

async function* chunksOf({ body }: Response): AsyncGenerator<Uint8Array> {
  try {
    yield* body ?? [];
  } catch {
    throw new Unavailable("the download broke off");
  }
}
