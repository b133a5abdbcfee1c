import type { ReasoningWatch } from "../reasoning-watch.js";
import { anyOf, finderOf, type Marker, type Markup, markerAt, type Reading } from "./markup.js";

const opening = anyOf(
  /<(?:\w{1,10}:)?(?:think|thinking|thought|reasoning)>/,
  /\[THINK\]|◁think▷|<\|(?:START_THINKING|begin_of_thought)\|>/,
  /<\|channel>|(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)/,
);
const closing = anyOf(
  /<\/(?:\w{1,10}:)?(?:think|thinking|thought|reasoning)>/,
  /\[\/THINK\]|◁\/think▷|<\|(?:END_THINKING|end_of_thought)\|>/,
  // The last is what remains of gpt-oss's markers when a server drops special tokens.
  /<channel\|>|<\|channel\|>final<\|message\|>|assistantfinal/,
);
const markers = anyOf(opening, closing);
const findMarkers = finderOf(markers);
const closings = new RegExp(closing, "g");

/** Reasoning that a server leaves in the text. Many templates write its opening marker into the prompt instead. */
export function leakedReasoning(watch: ReasoningWatch): Markup {
  return {
    markers,
    isExpected: (_, request) => watch.isOn(request),
    read(reading) {
      const { request, ending, text } = reading;
      const startsInReasoning = watch.isOn(request) && (ending !== "whole" || closingFrom(text, 0));
      const hadNoOpening = takeOutReasoning(reading, Boolean(startsInReasoning));
      if (ending) watch.note(request, hadNoOpening);
    },
  };
}

/** True if some of it had no opening marker. */
export function takeOutReasoning(reading: Reading, startsInReasoning: boolean): boolean {
  const { text } = reading;
  const thoughts: string[] = [];
  let answer = "";
  let at = 0;
  let hadNoOpening = false;

  while (at < text.length) {
    const marker = nextMarker(reading, at, answer === "");
    const isOpened = marker !== undefined && opening.test(marker.token);
    const before = text.slice(at, marker?.start);
    if (startsInReasoning && at === 0 && !(isOpened && before.trim() === "")) {
      const closed = closingFrom(text, 0);
      thoughts.push(text.slice(0, closed?.start));
      hadNoOpening = true;
      at = closed?.end ?? text.length;
    } else if (!marker) {
      answer += before;
      break;
    } else if (!isOpened) {
      thoughts.push(answer + before);
      hadNoOpening ||= at === 0 && before.trim() !== "";
      answer = "";
      at = marker.end;
    } else {
      answer += answer || before.trim() ? before : "";
      const closed = closingFrom(text, marker.end);
      // A whole answer that goes on with a word after a lone opening marker is about that marker.
      if (!closed && answer && reading.ending === "whole" && text[marker.end] === " ")
        answer += text.slice(marker.start);
      else thoughts.push(text.slice(marker.end, closed?.start));
      at = closed?.end ?? text.length;
    }
    while (answer === "" && /\s/.test(text.charAt(at))) at++;
  }
  reading.text = answer;
  reading.reasoning = thoughts.join("\n").trim();
  return hadNoOpening;
}

/** Passes over markers that a sentence is about, and over the closing ones that go with those. */
function nextMarker(reading: Reading, from: number, isAtStart: boolean): Marker | undefined {
  let isQuoting = false;
  for (const marker of findMarkers(reading, from)) {
    const isOpening = opening.test(marker.token);
    if (marker.token === "assistantfinal" && !(isAtStart && reading.text.startsWith("analysis"))) continue;
    if (isOpening ? !marker.followsWords : !isQuoting && !marker.isMention) return marker;
    isQuoting = isOpening;
  }
}

/** Reasoning is not tidy Markdown, so code in it hides no marker. */
function closingFrom(text: string, from: number): Marker | undefined {
  closings.lastIndex = from;
  for (let match = closings.exec(text); match; match = closings.exec(text)) {
    const marker = markerAt(text, match.index, closings.lastIndex);
    if (!marker.isMention) return marker;
  }
}
