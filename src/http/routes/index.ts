import type { Route } from "../route.js";
import { actorRoutes } from "./actors.js";
import { agentRoutes } from "./agents.js";
import { blobRoutes } from "./blobs.js";
import { chatRoutes } from "./chat.js";
import { conversationRoutes } from "./conversations.js";
import { deliveryRoutes } from "./deliveries.js";
import { documentRoutes } from "./documents.js";
import { eventRoutes } from "./events.js";
import { messageRoutes } from "./messages.js";
import { operationRoutes } from "./operations.js";
import { replyRoutes } from "./replies.js";
import { scheduleRoutes } from "./schedules.js";
import { toolRoutes } from "./tools.js";
import { turnRoutes } from "./turns.js";
import { usageRoutes } from "./usage.js";

export const routes: Route[] = [
  actorRoutes,
  agentRoutes,
  blobRoutes,
  chatRoutes,
  conversationRoutes,
  deliveryRoutes,
  documentRoutes,
  eventRoutes,
  messageRoutes,
  operationRoutes,
  replyRoutes,
  scheduleRoutes,
  toolRoutes,
  turnRoutes,
  usageRoutes,
].flat();
