import { SetupError } from "../../core/errors.js";
import type { Environment } from "../../core/settings.js";

/** A proxy's `localhost` is not the worker's, where a local model runs. */
const ownHost = "localhost,127.0.0.1,[::1]";

/** What the proxy variables say, or undefined if they name no proxy. */
export function proxiesIn(env: Environment): Record<"httpProxy" | "httpsProxy" | "noProxy", string> | undefined {
  const read = (name: string) => (env[name.toLowerCase()] || env[name] || "").trim();
  const address = (name: string) => {
    // curl takes `host:port`, so people write that.
    const url = read(name).replace(/^(?!\w+:\/\/|$)/, "http://");
    if (url && !(/^(https?|socks5?):/i.test(url) && URL.canParse(url)))
      throw new SetupError(`${name} must be a URL that starts with http://, https:// or socks5://`);
    return url;
  };
  const [httpProxy, httpsProxy, noProxy] = [address("HTTP_PROXY"), address("HTTPS_PROXY"), read("NO_PROXY")];
  if (noProxy === "*" || !(httpProxy || httpsProxy)) return undefined;
  return { httpProxy, httpsProxy, noProxy: `${noProxy},${ownHost}` };
}
