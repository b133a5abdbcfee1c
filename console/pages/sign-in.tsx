import { useAction } from "../data/action.js";
import { request } from "../data/api.js";
import { setSession, signOutReason } from "../data/session.js";
import { Problem } from "../parts/states.js";

async function signIn(fields: FormData): Promise<void> {
  const session = { tenant: String(fields.get("tenant")).trim(), key: String(fields.get("key")).trim() };
  if (!/^[!-~]+$/.test(session.key)) throw new Error("That is not a key: it holds a space or an unusual character.");
  const caller: { actorId: string | null } = await (await request("/me", { session })).json();
  if (caller.actorId) throw new Error("That is an actor's token. The console needs a key.");
  setSession(session);
}

export function SignIn() {
  const action = useAction();
  return (
    <main class="sign-in">
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          const fields = new FormData(event.currentTarget);
          action.run(() => signIn(fields));
        }}
      >
        <h1 class="brand">
          <img src="icon.svg" alt="" />
          Sign in to Yoke
        </h1>
        <label>
          Tenant
          <input name="tenant" required autocomplete="username" autocapitalize="off" />
        </label>
        <label>
          API key
          <input name="key" required type="password" autocomplete="current-password" />
        </label>
        <Problem text={action.error ?? signOutReason} />
        <button type="submit" class="primary" aria-disabled={action.isBusy}>
          Sign in
        </button>
        <p class="note">
          Make a key with <code>yoke key create --tenant NAME</code>
        </p>
      </form>
    </main>
  );
}
