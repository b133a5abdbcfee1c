import t from "tap";
import { block, finish, sdkModel } from "./streaming.js";

const source = (url, title) => ({ type: "source", sourceType: "url", id: url, url, title });
const answerWith = async (text, ...sources) =>
  (await sdkModel().play([...sources, ...block("0", [text]), finish()])).text;

t.test("each source is listed once, as a link that its title and address cannot break out of", async (t) => {
  const odd = source("https://example.com/a_(b) c", "A](https://evil.example)\n# <b>");
  const file = { type: "source", sourceType: "document", id: "f", mediaType: "text/plain", title: "terms.txt" };
  t.equal(
    await answerWith("Yes.", odd, odd, source("javascript:alert(1)", "Run"), source("https://example.org/"), file),
    "Yes.\n\n1. [A\\](https://evil.example) # \\<b\\>](https://example.com/a_%28b%29%20c)\n" +
      "2. [example.org](https://example.org/)\n3. terms.txt",
  );
});

t.test("sources that the answer links itself are not repeated, and sources alone are no answer", async (t) => {
  const linked = "Yes ([here](https://example.org/a)).";
  t.equal(await answerWith(linked, source("https://example.org/a")), linked);
  t.equal(await answerWith("", source("https://example.org/a")), "");
});
