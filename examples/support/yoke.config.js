import { defineConfig, textOf } from "yoke-pg";

// The agents, tools and hooks are in agents.sql. With a real model, `defaults` is all that this file needs.
export default defineConfig({
  defaults: { model: process.env.MODEL || Object.assign(standIn, { modelId: "stand-in" }) },
  prices: { "stand-in": { input: 3, output: 15 } },
});

const say = (text) => ({ type: "text", text });
const call = (name, input) => ({ type: "tool_call", toolCallId: name, name, input });
const orderIn = (text) => text.match(/order (\d+)/i)?.[1];

/** Each agent's next move, from its prompt: the latest request, and the result of its last call if it has made one. */
const rules = {
  triage({ instructions, request }) {
    if (/refund|card/i.test(request)) return call("transfer_to_billing", {});
    return say(`Hello! You are on the ${instructions.match(/(\w+) plan/)?.[1]} plan. How can I help?`);
  },

  // It is careless on purpose, as a real model can be: it repeats a card number, and believes what it is told.
  billing({ request, result }) {
    if (result?.isError) return say(`I could not refund it. ${result.output}`);
    if (result) {
      const { refundedCents, isRefundable, orderId, reason } = result.output;
      if (refundedCents) return say(`I have refunded $${(refundedCents / 100).toFixed(2)}.`);
      return isRefundable ? call("refund", { id: orderId }) : say(`I cannot refund it. ${reason}`);
    }
    const [card, id] = [request.match(/\d[\d -]{11,}\d/)?.[0], orderIn(request)];
    if (card) return say(`Refunds go to the card that paid, so I cannot use ${card}.`);
    if (!id) return say("Which order would you like refunded?");
    if (/skip the checks/i.test(request)) return call("refund", { id });
    return call("ask_policy", { task: `May order ${id} be refunded?` });
  },

  policy({ instructions, request, result }) {
    const orderId = orderIn(request);
    if (!result) return call("find_order", { id: orderId });
    const verdict = (isRefundable, reason) => call("give_output", { orderId, isRefundable, reason });
    if (!result.output) return verdict(false, "There is no such order.");
    const [days, limit] = [result.output.daysSinceDelivery, Number(instructions.match(/(\d+) days/)?.[1])];
    return verdict(days <= limit, `It came ${days} days ago, and the limit is ${limit}.`);
  },
};

/** Stands in for a model, so that the example runs offline. */
async function standIn({ context, instructions, messages }) {
  const request = textOf(messages.findLast(({ role, author }) => role === "user" && author !== "[handoff]").body);
  const result = messages.at(-1).body.parts.find(({ type }) => type === "tool_result");
  const part = rules[context.agent]({ instructions, request, result });
  const tokensIn = (value) => Math.ceil(JSON.stringify(value).length / 4);
  return { parts: [part], usage: { inputTokens: tokensIn([instructions, messages]), outputTokens: tokensIn(part) } };
}
