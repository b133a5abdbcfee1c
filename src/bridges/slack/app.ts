import { type BridgeHost, DeliveryError, type Piece, type Receipt } from "../../core/bridge.js";
import { envelopeSchema } from "./events.js";
import { Inbound } from "./inbound.js";
import type { SlackSettings } from "./options.js";
import { findPiece, postPiece } from "./outbound.js";
import { parseAddress, Workspace } from "./workspace.js";

/** Finds the workspace that an event or a delivery belongs to. */
export class SlackApp {
  readonly #installed = new Map<string, { workspace: Workspace; inbound: Inbound }>();

  constructor({ workspaces, apiUrl }: SlackSettings) {
    for (const [team, settings] of Object.entries(workspaces)) {
      const workspace = new Workspace(team, settings, apiUrl);
      this.#installed.set(team, { workspace, inbound: new Inbound(workspace) });
    }
  }

  async receive(payload: unknown, host: BridgeHost): Promise<void> {
    const envelope = envelopeSchema.safeParse(payload).data;
    if (!envelope) return;
    // In a shared channel, the other team ids can be the speaker's.
    const [installation] = envelope.authorizations;
    const team = installation?.team_id ?? installation?.enterprise_id ?? envelope.team_id ?? "";
    const installed = this.#installed.get(team);
    if (installed) await installed.inbound.take(envelope.event, host);
    else host.log.warn({ team }, "A Slack event was ignored: its workspace is not in the bridge's `workspaces`.");
  }

  async send(piece: Piece): Promise<Receipt> {
    return postPiece(this.#workspaceOf(piece), piece);
  }

  async find(piece: Piece): Promise<Receipt | null> {
    return findPiece(this.#workspaceOf(piece), piece);
  }

  #workspaceOf({ delivery }: Piece): Workspace {
    const { team } = parseAddress(delivery.thread ?? "");
    const workspace = this.#installed.get(team)?.workspace;
    if (workspace?.settings.tenantId === delivery.tenantId) return workspace;
    throw new DeliveryError("permanent", `workspace ${team} is not configured for this tenant`);
  }
}
