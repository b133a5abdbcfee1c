import { demand, demandPairs, namedSse, piecesOf, sign } from "./rules.js";

/** The calls of one step are items of their own, so they are put together again. */
function stepsOf(input) {
  const steps = [];
  for (const { type, call_id } of input) {
    if (type === "function_call" && steps.at(-1)?.calls) steps.at(-1).calls.push(call_id);
    else if (type === "function_call") steps.push({ calls: [call_id] });
    else steps.push({ result: type === "function_call_output" ? call_id : undefined });
  }
  return steps;
}

/** OpenAI's and Azure's. Nothing was stored, as for an account that allows no retention. */
export const responses = {
  path: /\/responses(\?|$)/,
  error: (message) => ({ error: { type: "invalid_request_error", message, param: null, code: null } }),
  blocks: ({ input }) => input,

  check({ input, store, max_output_tokens = 16 }, headers) {
    demand(headers.authorization || headers["api-key"], "Missing bearer authentication in header", 401);
    demand(store === false, "store must be false for this organization");
    demand(max_output_tokens >= 16, "Invalid 'max_output_tokens': integer below minimum value");
    demandPairs(
      stepsOf(input),
      ({ calls }) => calls ?? [],
      ({ result }) => (result ? [result] : []),
    );
    for (const [index, { type, id, call_id = "", encrypted_content }] of input.entries()) {
      demand(type !== "item_reference", `Item with id '${id}' not found`, 404);
      demand(call_id.length <= 64, `Invalid 'input[${index}].call_id': string too long`);
      if (type !== "reasoning") continue;
      demand(encrypted_content === sign(id), `The encrypted content for item ${id} could not be verified`);
      const { role, type: next } = input[index + 1] ?? {};
      demand(role === "assistant" || next === "function_call", `Item '${id}' was provided without its following item`);
    }
  },

  stream({ reasoning, text, calls = [] }, body, number) {
    const items = [];
    const deltas = (type, whole, more) => piecesOf(whole).map((delta) => ({ type, delta, ...more }));
    if (reasoning) {
      const id = `rs_${number}`;
      const events = [
        { type: "response.reasoning_summary_part.added", summary_index: 0 },
        ...deltas("response.reasoning_summary_text.delta", reasoning, { summary_index: 0 }),
        { type: "response.reasoning_summary_part.done", summary_index: 0 },
      ];
      items.push([{ type: "reasoning", id }, events, { encrypted_content: sign(id) }]);
    }
    if (text) items.push([{ type: "message", id: `msg_${number}` }, deltas("response.output_text.delta", text)]);
    for (const { id, name, input } of calls) {
      const item = { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: "" };
      items.push([item, deltas("response.function_call_arguments.delta", input), { arguments: input }]);
    }
    return [
      { type: "response.created", response: { id: "resp_1", created_at: 1, model: body.model } },
      ...items.flatMap(([item, events, whole], output_index) => [
        { type: "response.output_item.added", output_index, item },
        ...events.map((event) => ({ ...event, item_id: item.id, output_index })),
        { type: "response.output_item.done", output_index, item: { ...item, ...whole, status: "completed" } },
      ]),
      { type: "response.completed", response: { usage: { input_tokens: 70, output_tokens: 9 } } },
    ].map(namedSse);
  },
};
