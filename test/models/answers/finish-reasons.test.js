import t from "tap";
import { finish, sdkModel } from "./streaming.js";

const cutOffFor = async (unified, raw) => (await sdkModel().say(["Hello"], finish(unified, raw))).cutOff;

t.test("a server's own word for a normal end is no cut", async (t) => {
  for (const raw of ["eos", "eos_token", "end_turn", "stop_sequence", "STOP", "COMPLETE"])
    t.equal(await cutOffFor("other", raw), undefined, raw);
});

t.test("any other reason is a cut", async (t) => {
  for (const [raw, cutOff] of Object.entries({
    model_length: "length",
    MAX_TOKENS: "length",
    refusal: "content-filter",
    sensitive: "content-filter",
    MALFORMED_FUNCTION_CALL: "error",
    incomplete: "unknown",
    abort: "unknown",
  }))
    t.equal(await cutOffFor("other", raw), cutOff, raw);
});
