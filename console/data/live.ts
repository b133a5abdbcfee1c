import type { Transcript } from "./transcript.js";
export function useLive(
  _id: string,
  _b: string | undefined,
  _t: Transcript,
): { id: string; participantId: string; text: string }[] {
  return [];
}
