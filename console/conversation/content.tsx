import type { ComponentChildren } from "preact";
import type { Part, ToolCallPart } from "../../src/core/body.js";
import type { Entry } from "../data/transcript.js";
import { Code } from "../parts/code.js";
import { Attachment } from "./attachment.js";

interface ContentProps {
  message: Entry;
  /** How a call went, to show under it. */
  aboutCall?(part: ToolCallPart): ComponentChildren;
}

/** A message's parts. Text is only ever a text node: Markdown and HTML show as they were typed. */
export function Content({ message, aboutCall }: ContentProps) {
  if (message.erasedAt) return <p class="note">This message was erased.</p>;
  function show(part: Part) {
    switch (part.type) {
      case "text":
        return (
          <p class="text" dir="auto">
            {part.text}
          </p>
        );
      case "reasoning":
        return (
          <details>
            <summary>Reasoning</summary>
            <p class="text note">{part.text || "The provider withheld it."}</p>
          </details>
        );
      case "tool_call":
        return (
          <div class="card stack call">
            <code class="name">{part.name}</code>
            <Code value={part.checkedInput === undefined ? part.input : part.checkedInput} />
            {aboutCall?.(part)}
          </div>
        );
      case "tool_result":
        return (
          <div class={part.isError ? "result is-error" : "result"}>
            <Code value={part.output} />
          </div>
        );
      default:
        return <Attachment part={part} />;
    }
  }
  return <>{message.body.parts.map(show)}</>;
}
