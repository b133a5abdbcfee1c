import { finderOf, type Markup } from "./markup.js";

const findTags = finderOf(/<message(?=[\s>])[^>\n]{0,600}(?:>\n?|$)|\n?<\/message>/);

/** Small models copy the tags that Yoke puts around input: around their answer, or to repeat or invent a message. */
export const echoedTags: Markup = {
  markers: /<\/?message/,
  read(reading) {
    const { text, request } = reading;
    // A summary may well quote them.
    if (request.purpose === "summary") return;
    const others = new Set(request.messages.map(({ author }) => author));
    const own = [request.context?.agent, "assistant", "you", "[you]"];
    const spoken = { own: "", others: "" };
    let speaker: keyof typeof spoken = "own";
    let foreignDepth = 0;
    let at = 0;

    for (const { token, start, end, isMention } of findTags(reading)) {
      const isClosing = token.endsWith("</message>");
      const from = /^<message from="([^"]*)"/.exec(token)?.[1];
      const isUnfinished = !reading.ending && !token.includes(">");
      const isOurs = from !== undefined && (start === 0 || others.has(from) || own.includes(from));
      if (isMention) continue;
      if (isClosing ? foreignDepth > 0 : !isOurs && !isUnfinished) {
        foreignDepth += isClosing ? -1 : 1;
        continue;
      }
      spoken[speaker] += text.slice(at, start);
      speaker = from !== undefined && others.has(from) ? "others" : "own";
      at = end;
    }
    spoken[speaker] += text.slice(at);
    // A model may also copy the asker's tag to put its own answer in.
    reading.text = spoken.own.trim() || !reading.ending ? spoken.own : spoken.others;
  },
};
