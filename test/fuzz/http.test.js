import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import fc from "fast-check";
import t from "tap";
import { shapeOf } from "../../dist/core/json-shape.js";
import { fuzz, recipes, textFrom, timeout, withinCpu } from "./fuzz.js";
import { startApi } from "./served.js";

t.setTimeout(timeout);
const { callers, samples, document, logs } = await startApi(t);
const forum = samples.conversation_id;
const ajv = addFormats(new Ajv2020({ strict: false }));
const validators = new Map();

/** Sends a request, and checks that it is answered in time, with no fault, and as the document says. */
async function send(caller, method, template, path, init) {
  const { status, type, text } = await withinCpu(1500, async () => {
    const response = await callers[caller].fetch(path, { method, signal: AbortSignal.timeout(60_000), ...init });
    const type = response.headers.get("content-type");
    const text = type === "application/json" ? await response.text() : await response.body?.cancel();
    return { status: response.status, type, text };
  });
  assert.ok(status < 500, `${status}: ${JSON.stringify(logs.at(-1))}`);
  const { responses } = document.paths[template][method.toLowerCase()];
  assert.ok(status >= 400 || status in responses, `${status} is not in the document`);
  const schema = (responses[status] ?? responses.default).content?.[type]?.schema;
  if (!schema) return assert.ok(status < 400, `${status} is not an error in JSON`);
  if (!validators.has(schema)) validators.set(schema, ajv.compile({ ...schema, components: document.components }));
  const validate = validators.get(schema);
  assert.ok(validate(JSON.parse(text)), JSON.stringify(validate.errors));
}

const caller = fc.constantFrom("key", "token");
const below = (path) => `/v1/tenants/{tenant_id}${path}`;

t.test("any body is refused or stored", { timeout }, async (t) => {
  const messages = ["/conversations/{conversation_id}/messages", `/conversations/${forum}/messages`];
  const chat = (parts) => `{"id": "${forum}", "messages": [{"id": "${Math.PI}", "role": "user", "parts": [${parts}]}]}`;
  /** Where the text goes: each gives the path's template, the path and the body. */
  const places = {
    whole: (text) => [...messages, text],
    text: (text) => [...messages, `{"body": {"parts": [{"type": "text", "text": "${text}"}]}}`],
    data: (text) => [...messages, `{"body": {"parts": [{"type": "text", "text": "", "providerData": [${text}0]}]}}`],
    parts: (text) => [...messages, `{"body": {"parts": [${text}0]}}`],
    relations: (text) => [...messages, `{"body": {"parts": [{"type": "text", "text": ""}]}, "relations": [${text}0]}`],
    metadata: (text) => ["/actors", "/actors", `{"metadata": {${text}"a": 0}}`],
    names: (text) => ["/tool-calls/claim", "/tool-calls/claim", `{"names": [${text}"a"]}`],
    chatParts: (text) => ["/chat", "/chat", chat(`${text}0`)],
    chatUrl: (text) => ["/chat", "/chat", chat(`{"type": "file", "mediaType": "a/b", "url": "${text}"}`)],
  };
  const pieces = [
    ...[...'[]{},:"\\ aé😀', "{},", "[],", "0,", '"",', '"a":0,', '"__proto__":{},', "null,", "true,"],
    ...["1e308,", "1e99999,", "0e-9999,", "9", "\\u0000", "\\ud800", "\\n", `/blobs/${forum}?`, '{"type":"text"},'],
  ];
  const given = (place, ...stretches) => ["key", place, { stretches, maxLength: Infinity }];
  const examples = [
    given("chatUrl", [`/blobs/${forum}?`, 20_000], ["\\n", 1]),
    given("names", ["0,", 240_000]),
    given("chatParts", ["{},", 120_000]),
    given("data", ["1e99999,", 100_000]),
  ];
  const inputs = fc.tuple(caller, fc.constantFrom(...Object.keys(places)), recipes(pieces, 700_000));
  await fuzz(t, inputs, { runs: 100, examples }, ([caller, place, recipe]) => {
    const [template, path, body] = places[place](textFrom(recipe));
    return send(caller, "POST", below(template), path, { body });
  });
});

t.test("a JSON text's measure covers all that parsing makes of it", async (t) => {
  const children = (value) => (value !== null && typeof value === "object" ? Object.values(value) : undefined);
  const count = (value) => (children(value) ?? []).reduce((sum, child) => sum + 1 + count(child), 0);
  const depth = (value) => (children(value) ? 1 + Math.max(0, ...children(value).map(depth)) : 0);
  const property = fc.property(fc.jsonValue({ stringUnit: fc.constantFrom(...'"\\[{,:e1') }), (value) => {
    const shape = shapeOf(JSON.stringify(value));
    return shape.depth === depth(value) && shape.values >= count(value) && shape.values <= 3 * count(value) + 1;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 500 }));
});

const operations = Object.entries(document.paths).flatMap(([template, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ template, method: method.toUpperCase(), ...operation })),
);
const filled = (template, lookUp) =>
  template.replace(below(""), "").replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(lookUp(name)));
const numbers = ["0", "1", "-1", "1e3", "1e30", "2147483647", "2147483648", "9007199254740991", "9999999999", "0x10"];

t.test("any cursor, range or position is refused or followed", { timeout }, async (t) => {
  const lists = operations.filter(({ parameters }) => parameters.some(({ name }) => name === "cursor"));
  const pieces = [...numbers, "after-", "before-", "bytes=", "-", ",", " ", "%", "\0", "f", forum, samples.message_id];
  const texts = fc.oneof(recipes(pieces, 1200).map(textFrom), fc.uuid(), fc.constantFrom(...numbers));
  const inList = fc.tuple(
    fc.nat(lists.length - 1),
    fc.constantFrom("cursor", "cursor", "limit", "afterSeq", "beforeSeq"),
  );
  const places = fc.oneof({ weight: 4, arbitrary: inList }, fc.constantFrom("Range", "Last-Event-ID"));
  await fuzz(t, fc.tuple(caller, places, texts), { runs: 200 }, ([caller, place, text]) => {
    if (typeof place === "string") {
      const template = below(place === "Range" ? "/blobs/{blob_id}" : "/conversations/{conversation_id}/events");
      const headers = { [place]: text.replace(/[^ -~]/g, "") };
      return send(
        caller,
        "GET",
        template,
        filled(template, (name) => samples[name]),
        { headers },
      );
    }
    const { template, operationId } = lists[place[0]];
    const question = { query: "hello", viewerActorId: samples.viewer_actor_id };
    const needed = { searchMessages: question, recallMessages: question }[operationId];
    const query = new URLSearchParams({ ...needed, [place[1]]: text });
    return send(caller, "GET", template, `${filled(template, (name) => samples[name])}?${query}`);
  });
});

t.test("any request that is made from the OpenAPI document is answered as it says", { timeout }, async (t) => {
  const snakeCase = (name) => name.replace(/[A-Z]/g, "_$&").toLowerCase();
  const oddText = fc.constantFrom("", " ", "\0", "\ud800", "x".repeat(300), "0000-01-01", "9999-12-31T23:59:59Z");
  const odd = fc.oneof(oddText, fc.constantFrom(...numbers).map(Number), fc.jsonValue({ maxDepth: 2 }));

  /** Mostly what the schema asks for, with ids that exist. */
  function valueFor(schema, name = "") {
    const usual = samples[snakeCase(name)] === undefined ? fitting(schema) : fc.constant(samples[snakeCase(name)]);
    return fc.oneof({ weight: 8, arbitrary: usual }, { weight: 2, arbitrary: fitting(schema) }, odd);
  }
  function fitting(schema) {
    const { anyOf = schema.oneOf, properties, required = [], type, items, format } = schema;
    if (anyOf) return fc.oneof(...anyOf.map(fitting));
    if (schema.enum || "const" in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
    if (properties) {
      const fields = Object.entries(properties).map(([name, field]) => [name, valueFor(field, name)]);
      return fc.record(Object.fromEntries(fields), { requiredKeys: required });
    }
    if (type === "array") return fc.array(fitting(items ?? {}), { maxLength: 3 });
    if (type === "integer") return fc.oneof(fc.nat(2000), fc.maxSafeInteger());
    if (format === "uuid") return fc.uuid();
    if (format?.startsWith("date")) {
      return fc.date({ noInvalidDate: true }).map((date) => date.toISOString().slice(0, format === "date" ? 10 : 99));
    }
    return { string: fc.string({ unit: "binary" }), boolean: fc.boolean(), null: fc.constant(null) }[type] ?? odd;
  }

  // These would take away what the other requests work on.
  const sparing = ["deleteTenant", "deleteConversation", "leaveParticipant"];
  const requests = operations.map(({ operationId, parameters, requestBody }, index) => {
    const group = (place) => {
      const chosen = parameters.filter((one) => one.in === place && one.name !== "tenant_id");
      const properties = Object.fromEntries(chosen.map(({ name, schema }) => [name, schema]));
      return fitting({ properties, required: chosen.flatMap(({ name, required }) => (required ? name : [])) });
    };
    const body = requestBody ? fitting(requestBody.content["application/json"]?.schema ?? {}) : fc.constant(undefined);
    return sparing.includes(operationId) ? [] : fc.tuple(fc.constant(index), group("path"), group("query"), body);
  });
  await fuzz(
    t,
    fc.tuple(caller, fc.oneof(...requests.flat())),
    { runs: 500 },
    ([caller, [index, params, query, body]]) => {
      const { method, template } = operations[index];
      const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value)).toWellFormed();
      // A URL parser would resolve a segment that is empty or all dots, and so ask for another route.
      const path = filled(template, (name) => asText(params[name]).replace(/^\.*$/, "x"));
      const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, asText(value)]));
      return send(caller, method, template, `${path}?${search}`, { body: JSON.stringify(body) });
    },
  );
});

t.test("an empty parameter is not the number 0", async (t) => {
  t.match((await callers.key.get("/set-aside?cursor=")).body, { error: { message: "cursor: must be a number" } });
});

t.test("the document says which bodies are optional, and a method that it lacks gets 405", async (t) => {
  const isRequired = (id) => operations.find(({ operationId }) => operationId === id).requestBody.required;
  t.same(["createConversation", "uploadBlob", "postMessage"].map(isRequired), [false, false, true]);
  const { status, headers } = await callers.key.put("/conversations", {});
  t.same([status, headers.get("allow")], [405, "POST, GET"]);
  t.equal((await callers.key.get("/blobs/register")).status, 405);
});
