import type { MediaPart } from "./body.js";

/** The type of the part that holds a file of this MIME type. */
export function mediaPartType(mimeType: string): MediaPart["type"] {
  return (["image", "audio", "video"] as const).find((kind) => mimeType.startsWith(`${kind}/`)) ?? "file";
}
