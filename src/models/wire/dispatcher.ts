import { type Dispatcher, EnvHttpProxyAgent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import type { Environment } from "../../core/settings.js";
import type { Exchange } from "../exchange.js";
import { proxiesIn } from "./proxies.js";

/** undici ends a silent request after five minutes. A model call has `modelTimeoutMs` for that. */
export const noTimeouts = { headersTimeout: 0, bodyTimeout: 0 };

const proxyAgents = new WeakMap<Environment, Dispatcher | undefined>();

/** With no proxy variable, calls go the way of the process's `fetch`, which the app may have configured. */
export function dispatcherFor(env: Environment): Dispatcher {
  return proxyAgentFor(env) ?? getGlobalDispatcher();
}

function proxyAgentFor(env: Environment): Dispatcher | undefined {
  if (!proxyAgents.has(env)) {
    const proxies = proxiesIn(env);
    // Many proxies allow a tunnel only to port 443, so plain HTTP is forwarded.
    proxyAgents.set(env, proxies && new EnvHttpProxyAgent({ ...proxies, proxyTunnel: false }));
  }
  return proxyAgents.get(env);
}

const marker = "x-yoke-model-call";
let watched: Dispatcher | undefined;

/**
 * The app's own AI SDK model calls the global `fetch`, and takes no dispatcher. So its calls carry a header, by which
 * the global dispatcher gives them the same timeouts and proxies. The app's other requests pass through unchanged.
 */
export function throughGlobalFetch(next: Exchange): Exchange {
  return (call) => {
    if (getGlobalDispatcher() !== watched) {
      watched = getGlobalDispatcher().compose(routeMarked);
      setGlobalDispatcher(watched);
    }
    return next({ ...call, options: { ...call.options, headers: { ...call.options.headers, [marker]: "1" } } });
  };
}

const routeMarked: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) => {
  if (!options.headers || !(marker in options.headers)) return dispatch(options, handler);
  const proxy = proxyAgentFor(process.env);
  const patient = { ...options, ...noTimeouts };
  return proxy ? proxy.dispatch(patient, handler) : dispatch(patient, handler);
};
