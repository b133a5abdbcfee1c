import type { ToolContext } from "./actors/turn/tools/tool-context.js";
import { definers } from "./agents/config.js";
import type { BlobStorage } from "./core/blobs.js";
import type { Environment } from "./core/settings.js";
import type { RunningServer, ServerOptions } from "./http/server.js";
import type { RunningWorker, WorkerOptions } from "./worker/start-worker.js";

export type { InferRequest, ToolContext } from "./actors/turn/tools/tool-context.js";
export type { WorkerConfigInput as Config } from "./actors/worker-config.js";
export type { AgentConfig } from "./agents/config.js";
export type { SlackOptions } from "./bridges/slack/options.js";
export { slackBridge } from "./bridges/slack/slack.js";
export { type WebhookOptions, webhookBridge } from "./bridges/webhook/webhook.js";
// Brings in the types of the settings that capabilities declare.
export type {} from "./capabilities/all.js";
export type { ScheduleOptions } from "./client/agents.js";
export { type ClientOptions, createClient, type TenantOptions, type YokeClient } from "./client/client.js";
export type { Conversations, ListOptions, PostOptions, RecallOptions, SearchOptions } from "./client/conversations.js";
export type { TenantClient } from "./client/tenant.js";
export type { WatchOptions } from "./client/watch.js";
export type * from "./core/blobs.js";
export * from "./core/body.js";
export * from "./core/bridge.js";
export { type ErrorCode, ModelError, type Outage, SetupError, YokeError } from "./core/errors.js";
export type * from "./core/hooks.js";
export { ExactNumber, parseJson, stringifyJson } from "./core/json.js";
export type * from "./core/live.js";
export type * from "./core/model.js";
export type * from "./core/records.js";
export type { Attachment, AttachOptions, ToolFile } from "./core/tool-files.js";
export { migrate, migrationSql } from "./db/schema/migrate.js";
export type { RunningServer, RunningWorker, ServerOptions, WorkerOptions };

export const { defineConfig, defineTool } = definers<ToolContext>();

/**
 * Starts a worker in this process. Its code is loaded here, so that an app that only uses the client never pays for
 * it.
 */
export async function startWorker(options: WorkerOptions): Promise<RunningWorker> {
  return (await import("./worker/start-worker.js")).startWorker(options);
}

/** The file storage that the environment names, for uploading and reading without the HTTP API. */
export async function openBlobStorage(env?: Environment): Promise<BlobStorage> {
  return (await import("./blobs/storage.js")).openBlobStorage(env);
}

/** Starts the HTTP API in this process. Like the worker, it is loaded only when asked for. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  return (await import("./http/server.js")).startServer(options, await openBlobStorage(options.env));
}
