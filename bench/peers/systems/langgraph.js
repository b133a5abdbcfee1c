import { MessagesAnnotation } from "@langchain/langgraph";
import { startGraph } from "../lib/langgraph.js";

export const start = (options) => startGraph(options, MessagesAnnotation);
