import type { Route } from "../route.js";
import { actorRoutes } from "./actors.js";
import { blobRoutes } from "./blobs.js";
import { conversationRoutes } from "./conversations.js";
import { messageRoutes } from "./messages.js";

export const routes: Route[] = [actorRoutes, blobRoutes, conversationRoutes, messageRoutes].flat();
