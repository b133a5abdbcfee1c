import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Transcript } from "../data/transcript.js";
import { Pending } from "../parts/states.js";

interface LogProps {
  label: string;
  transcript: Transcript;
  empty: ComponentChildren;
  children: ComponentChildren;
}

/** A scrolling list that follows its end until the reader scrolls away, or points at a decision. */
export function Log({ label, transcript, empty, children }: LogProps) {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = frame.current as HTMLDivElement;
    let lastEnd = 0;
    const observer = new ResizeObserver(() => {
      if (element.clientHeight === 0) return;
      const wasAtEnd = element.scrollTop >= Math.min(lastEnd, element.scrollHeight - element.clientHeight) - 40;
      lastEnd = element.scrollHeight - element.clientHeight;
      if (wasAtEnd && !element.querySelector(".is-source:focus, .decision button:hover")) element.scrollTop = lastEnd;
    });
    for (const watched of [element, ...element.children]) observer.observe(watched);
    return () => observer.disconnect();
  }, []);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div ref={frame} class="log" role="log" aria-label={label} tabIndex={0}>
      <div class="entries">
        <Pending of={transcript} />
        {transcript.showEarlier && (
          <button type="button" class="quiet more" onClick={transcript.showEarlier}>
            Show earlier messages
          </button>
        )}
        {transcript.data?.messages.length === 0 && empty}
        {children}
      </div>
    </div>
  );
}
