/** A guess that needs no tokenizer: four ASCII characters to a token, down to one Han character. */
export function estimateTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil((text.length + extraBytes * 1.5) / 4);
}

/** Replaces the middle of a text with a marker, so that it measures at most `limit` or only the marker is left. */
export function clip(text: string, limit: number, measure: (text: string) => number = estimateTokens): string {
  let clipped = text;
  let kept = text.length;
  for (let size = measure(text); size > limit && kept > 0; size = measure(clipped)) {
    kept = Math.max(0, Math.floor((kept * limit * 0.98) / size));
    const tail = Math.floor(kept / 4);
    const marker = `[… clipped: ${text.length - kept} characters left out …]`;
    clipped = `${text.slice(0, kept - tail)}${marker}${text.slice(text.length - tail)}`.toWellFormed();
  }
  return clipped.length < text.length ? clipped : text;
}
