import type { Quirk } from "../../exchange.js";
import { alternatingRoles } from "./alternating-roles.js";
import { shortCallIds } from "./call-ids.js";
import { callsWithoutTools } from "./calls-without-tools.js";
import { failedRequests } from "./failed-request.js";
import { fileNames } from "./file-names.js";
import { missingFinish } from "./missing-finish.js";
import { demandedReasoning, refusedReasoning } from "./reasoning-field.js";
import { refusedFiles } from "./refused-files.js";
import { refusedSignatures } from "./refused-signatures.js";
import { responsesDefaults } from "./responses-defaults.js";
import { completionTokens, fixedTemperature, noStreamOptions } from "./settings.js";
import { noSystemRole } from "./system-role.js";
import { demandedSignatures, thoughtSignatures } from "./thought-signatures.js";
import { toolSchemas } from "./tool-schemas.js";

/** Outermost first. A refusal meets them from the last up, so those that lose the least are tried first. */
export const requestQuirks: Quirk[] = [
  toolSchemas,
  refusedFiles,
  refusedSignatures,
  responsesDefaults,
  fileNames,
  callsWithoutTools,
  alternatingRoles,
  thoughtSignatures,
  noSystemRole,
  fixedTemperature,
  refusedReasoning,
  demandedReasoning,
  demandedSignatures,
  shortCallIds,
  completionTokens,
  noStreamOptions,
  failedRequests,
  missingFinish,
];
