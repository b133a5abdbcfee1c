import type { Route } from "../route.js";
import { actorRoutes } from "./actors.js";
import { conversationRoutes } from "./conversations.js";
import { messageRoutes } from "./messages.js";

export const routes: Route[] = [actorRoutes, conversationRoutes, messageRoutes].flat();
