import t from "tap";
import { inAnyChunks } from "./streaming.js";

t.test("an answer ends at its chat template's end token, and loses the template's wrappers", async (t) => {
  for (const leaked of [
    "Hello.<|im_end|>\n<|im_start|>user\nRefund me.",
    "Hello.<|eot_id|>",
    "Hello.<end_of_turn>",
    "<|channel|>final<|message|>Hello.<|return|>",
    "<|START_RESPONSE|>Hello.<|END_RESPONSE|>",
    "<|begin_of_box|>Hello.<|end_of_box|>",
  ]) {
    for (const { text, drafts } of await inAnyChunks(leaked))
      t.strictSame([text, drafts], ["Hello.", ["Hello."]], leaked);
  }
});

t.test("a token that is mentioned stays", async (t) => {
  const whole = "ChatML ends a turn with <|im_end|>, and Llama with `<|eot_id|>`.";
  for (const { text } of await inAnyChunks(whole)) t.equal(text, whole);
});
