import { ProtocolError, ProtocolErrorCode, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { clip } from "../../../core/clip.js";
import { Failure } from "../failure.js";
import { ownErrorCode } from "./wire.js";

const inputCodes = [ProtocolErrorCode.MissingRequiredClientCapability, ProtocolErrorCode.UrlElicitationRequired];
/** With these, nothing was sent. */
const unreachable = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;

/** Puts what the client threw into words of Yoke's own, since its messages quote URLs and whole error pages. */
export function explain(error: unknown, hasSession = false): Failure {
  if (error instanceof Failure) return error;
  if (asksForInput(error)) return new Failure("asked for input from a person, which cannot be given here");
  if (error instanceof ProtocolError) {
    const { code, message } = error;
    const words = code === ownErrorCode ? message : `answered with the error "${clip(message, 500)}"`;
    const isBroken = code === ProtocolErrorCode.UnsupportedProtocolVersion;
    return new Failure(words, { mayHaveRun: !isBroken, isBroken });
  }
  if (error instanceof SdkHttpError) {
    const { status } = error;
    // The protocol asks for 404, but many servers say 400.
    const isSessionLost = hasSession && (status === 404 || status === 400);
    const isBroken = status < 500 && status !== 429;
    return new Failure(`answered with HTTP ${status}`, { mayHaveRun: status >= 500, isBroken, isSessionLost });
  }
  const code = systemCodeOf(error);
  if (code && error instanceof Error && "spawnargs" in error) return new Failure(`could not be started (${code})`);
  if (code && unreachable.test(code)) return new Failure(`could not be reached (${code})`);
  if (code) return new Failure(`could not be heard (${code})`, { mayHaveRun: true });
  const isClosed = error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;
  return new Failure(isClosed ? "has ended" : "gave no valid answer", { mayHaveRun: true });
}

function asksForInput(error: unknown): boolean {
  if (error instanceof ProtocolError) return inputCodes.includes(error.code);
  return error instanceof SdkError && Object(error.data).resultType === "input_required";
}

/** Such as ECONNRESET, which lies some causes deep. */
function systemCodeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const isOwn = !(error instanceof SdkError) && "code" in error && typeof error.code === "string";
  return isOwn ? String(error.code) : systemCodeOf(error.cause);
}
