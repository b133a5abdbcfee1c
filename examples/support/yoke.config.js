import { defineConfig, textOf } from "yoke-pg";

/** Stands in for a model, so that the example runs offline. */
async function standIn({ messages }) {
  const say = (text) => ({ parts: [{ type: "text", text }] });
  const call = (name, id) => ({ parts: [{ type: "tool_call", toolCallId: name, name, input: { id } }] });
  const { role, body } = messages.at(-1);
  if (role === "user") {
    const id = textOf(body).match(/\d{4}/)?.[0];
    return id ? call("find_order", id) : say("Which order would you like refunded?");
  }
  const [{ output, isError }] = body.parts;
  if (isError) return say(`I could not refund it. ${output}`);
  if (output === null) return say("I cannot find that order among yours.");
  return output.id ? call("refund", output.id) : say(`I have refunded $${(output.refundedCents / 100).toFixed(2)}.`);
}

// The instructions and tools are in schema.sql. Name a real model there, and the worker needs no file.
export default defineConfig({ agents: { support: { model: process.env.MODEL || standIn } } });
