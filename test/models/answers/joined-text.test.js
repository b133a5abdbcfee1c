import t from "tap";
import { block, finish, sdkModel } from "./streaming.js";

t.test("a sentence that comes in several blocks is one text", async (t) => {
  const parts = [...block("0", ["It is"]), ...block("1", [" "]), ...block("2", ["six."]), finish()];
  t.equal((await sdkModel().play(parts)).text, "It is six.");
});

t.test("blocks that the provider tells apart stay apart", async (t) => {
  const item = (itemId) => ({ providerMetadata: { openai: { itemId } } });
  const parts = [...block("a", ["One."], item("a")), ...block("b", ["Two."], item("b")), finish()];
  t.equal((await sdkModel().play(parts)).text, "One.\n\nTwo.");
});
