// The rows that the SQL functions return. Each schema is also a component of the OpenAPI document.
export * from "./records/agents.js";
export * from "./records/conversations.js";
export * from "./records/documents.js";
export * from "./records/operations.js";
export * from "./records/replies.js";
export * from "./records/stream.js";
export * from "./records/usage.js";
