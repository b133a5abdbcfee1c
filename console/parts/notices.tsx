import { useEffect, useState } from "preact/hooks";

/** Shows a message until it is dismissed, even if the row or the page that it is about goes away. */
export function notify(text: string): void {
  dispatchEvent(new CustomEvent("notice", { detail: text }));
}

/** They lie over the page, so that nothing moves when one comes. */
export function Notices() {
  const [texts, setTexts] = useState<string[]>([]);
  useEffect(() => {
    const add = (event: Event) => setTexts((before) => [...new Set([...before, (event as CustomEvent).detail])]);
    addEventListener("notice", add);
    return () => removeEventListener("notice", add);
  }, []);
  return (
    <div class="notices stack">
      {texts.map((text) => (
        <div key={text} class="problem row" role="alert">
          <span class="grow">{text}</span>
          <button type="button" onClick={() => setTexts((before) => before.filter((other) => other !== text))}>
            Dismiss
          </button>
        </div>
      ))}
    </div>
  );
}
