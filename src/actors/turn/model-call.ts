import { withDeadline } from "../../core/deadline.js";
import { ModelError } from "../../core/errors.js";
import type { Model, ModelRequest, ModelResponse } from "../../core/model.js";
import { toModelError } from "../../core/model-failure.js";
import { OutputMeter } from "./output-meter.js";
import type { TurnScope } from "./scope.js";

export interface ModelCall {
  scope: TurnScope;
  model: Model;
  /** `step`, `tool`, or a capability's own word. */
  purpose: string;
  request: ModelRequest;
  /** The answer's text is bound for the forum, so people may see it while it is written. */
  isPublic: boolean;
}

export type ModelCaller = (call: ModelCall) => Promise<ModelResponse>;

/** May change the call, call `next` any number of times, and change the response. */
export type ModelMiddleware = (call: ModelCall, next: ModelCaller) => Promise<ModelResponse>;

/** Middleware with a lower order sees only ModelErrors and aborts. That with a higher one also sees late answers. */
const deadlineOrder = 50;

/** The one way to call a model. It throws a ModelError, or the signal's reason. */
export function modelCaller(layers: readonly { order: number; middleware?: ModelMiddleware }[]): ModelCaller {
  return [{ order: deadlineOrder, middleware: underDeadline }, ...layers]
    .sort((a, b) => a.order - b.order)
    .reduceRight<ModelCaller>((next, { middleware }) => (middleware ? (call) => middleware(call, next) : next), invoke);
}

async function underDeadline(call: ModelCall, next: ModelCaller): Promise<ModelResponse> {
  const { request } = call;
  const ms = call.scope.agent.definition.modelTimeoutMs;
  const expired = () =>
    new ModelError("transient", `The model timed out after ${ms} ms (modelTimeoutMs)`, { outage: { kind: "down" } });
  const meter = new OutputMeter(call.scope.memory);
  try {
    return await withDeadline({ ms, signal: request.signal, expired }, (signal, stop, untimed) => {
      const onOutput = (characters: number): void => {
        request.onOutput?.(characters);
        const excess = meter.count(characters);
        if (!excess) return;
        meter.close();
        stop(excess);
      };
      const onText = (delta: string): void => {
        if (!call.model.isProvider) onOutput(String(delta).length);
        // A call that was given up on must not go on writing.
        if (!signal.aborted && !meter.isClosed) request.onText?.(delta);
      };
      const admit = request.beforeRequest;
      const beforeRequest = admit && ((each: ModelRequest) => untimed(admit(each)));
      return next({ ...call, request: { ...request, signal, onText, onOutput, beforeRequest } });
    });
  } catch (error) {
    request.signal.throwIfAborted();
    throw toModelError(error, call.model);
  } finally {
    meter.close();
  }
}

async function invoke({ scope, model, request }: ModelCall): Promise<ModelResponse> {
  // They may say where data is processed, so a summary or a tool's call has them too.
  const { providerOptions } = scope.agent.definition;
  const whole = providerOptions ? { providerOptions, ...request } : request;
  return model.isProvider ? model.call(whole) : callFunction(model, whole);
}

/** A function's call counts as one request. A provider's adapter reports its own. */
async function callFunction(model: Model, request: ModelRequest): Promise<ModelResponse> {
  if (request.beforeRequest) await request.beforeRequest(request);
  let response: ModelResponse;
  try {
    response = await model.call(request);
  } catch (error) {
    if (error instanceof ModelError && error.usage) await request.onUsage?.(error.usage, request);
    throw error;
  }
  if (response?.usage) await request.onUsage?.(response.usage, request);
  if (!Array.isArray(response?.parts)) {
    throw new ModelError("permanent", "The model function must return { parts: [...] }");
  }
  return response;
}
