import type { BlobStorage } from "../core/blobs.js";
import type { Log } from "../core/log.js";
import type { Admit } from "../db/credentials.js";
import type { OpenStreams } from "../db/open-streams.js";
import type { Feeds } from "./live/feeds.js";
import type { SharedDatabase } from "./shares/database.js";
import type { Intake } from "./shares/intake.js";
import type { MemoryBudget } from "./shares/memory.js";
import type { Pace } from "./shares/pace.js";

/** What all the requests of one server share. */
export interface Services {
  database: SharedDatabase;
  memory: MemoryBudget;
  pace: Pace;
  intake: Intake;
  blobs: BlobStorage;
  log: Log;
  admit: Admit;
  openStreams: OpenStreams;
  feeds: Feeds;
  stalledReaderMs: number;
}
