export interface Session {
  tenant: string;
  key: string;
}

const slot = "yoke.session";

/** Why the console signed itself out, if it did. */
export let signOutReason: string | undefined;

/** Kept for the tab's life only. */
export function currentSession(): Session | null {
  return JSON.parse(sessionStorage.getItem(slot) ?? "null");
}

export function setSession(session: Session | null, reason?: string): void {
  sessionStorage.setItem(slot, JSON.stringify(session));
  signOutReason = reason;
  dispatchEvent(new Event("sessionchange"));
}

/** A link carries its key in the fragment, which no server sees. It must not stay in the address bar either. */
export function takeSessionFromLink(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [tenant, key] = [fragment.get("tenant"), fragment.get("key")];
  if (key === null) return;
  history.replaceState(null, "", location.pathname);
  if (tenant) setSession({ tenant, key });
}
