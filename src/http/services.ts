import type pg from "pg";
import type { YokeClient } from "../client/client.js";
import type { BlobStorage } from "../core/blobs.js";
import type { Log } from "../core/log.js";
import type { CallerLookup } from "../db/credentials.js";
import type { Feeds } from "./live/feeds.js";

/** What all the requests of one server share. */
export interface Services {
  yoke: YokeClient;
  pool: pg.Pool;
  blobs: BlobStorage;
  log: Log;
  findCaller: CallerLookup;
  feeds: Feeds;
  stalledReaderMs: number;
}
