import { anyOf, finderOf, type Markup } from "./markup.js";

const endOfTurn = /<\|(?:im_end|im_start|eot_id|endoftext|end|return)\|>|<end_of_turn>|<｜end▁of▁sentence｜>/;
const wrappers = /<\|(?:(?:START|END)_RESPONSE|(?:begin|end)_of_(?:box|solution))\|>/;
const markers = anyOf(endOfTurn, wrappers);
const findMarkers = finderOf(markers);

/** A chat template's own tokens. A model that is not stopped at the end of its turn goes on to invent the next. */
export const templateTokens: Markup = {
  markers,
  read(reading) {
    let kept = "";
    let at = 0;
    for (const { token, start, end, isMention } of findMarkers(reading)) {
      if (isMention) continue;
      kept += reading.text.slice(at, start);
      at = endOfTurn.test(token) ? reading.text.length : end;
      if (at === reading.text.length) break;
    }
    reading.text = kept + reading.text.slice(at);
  },
};
