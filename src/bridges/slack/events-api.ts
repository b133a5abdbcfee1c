import { createHmac, timingSafeEqual } from "node:crypto";
import { YokeError } from "../../core/errors.js";

const toleranceSeconds = 300;

/** Acknowledges an event only once `receive` has committed it, so that Slack sends again whatever was not. */
export async function answerEventsApi(
  request: Request,
  signingSecret: string,
  receive: (payload: unknown) => Promise<void>,
): Promise<Response> {
  const body = Buffer.from(await request.arrayBuffer());
  checkSignature(request.headers, body, signingSecret);
  let payload: { type?: unknown; challenge?: unknown } | null;
  try {
    payload = JSON.parse(body.toString());
  } catch {
    throw new YokeError("YK400", "the body is not JSON");
  }
  if (payload?.type === "url_verification") return Response.json({ challenge: payload.challenge });
  await receive(payload);
  return new Response(null, { status: 200 });
}

function checkSignature(headers: Headers, body: Buffer, secret: string): void {
  const timestamp = headers.get("x-slack-request-timestamp") ?? "";
  const given = Buffer.from(headers.get("x-slack-signature") ?? "");
  const expected = Buffer.from(
    `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:`).update(body).digest("hex")}`,
  );
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
    throw new YokeError("YK403", "X-Slack-Signature does not match the signing secret");
  }
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= toleranceSeconds)) {
    throw new YokeError("YK403", "X-Slack-Request-Timestamp is more than five minutes from this server's clock");
  }
}
