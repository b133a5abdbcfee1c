import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { currentSession, takeSessionFromLink } from "./data/session.js";
import { Shell } from "./pages/shell.js";
import { SignIn } from "./pages/sign-in.js";

function App() {
  const [, setChanges] = useState(0);
  useEffect(() => {
    const follow = () => {
      takeSessionFromLink();
      setChanges((count) => count + 1);
    };
    for (const event of ["hashchange", "sessionchange"]) addEventListener(event, follow);
  }, []);
  const session = currentSession();
  return session ? <Shell key={session.key} tenant={session.tenant} /> : <SignIn />;
}

takeSessionFromLink();
render(<App />, document.body);
