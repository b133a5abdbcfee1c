import { useRef, useState } from "preact/hooks";
import { refresh } from "./resource.js";

export interface Action {
  isBusy: boolean;
  error?: string;
  /** Does nothing while an earlier run is under way or resting. */
  run(work: () => Promise<unknown>): void;
}

/** `restMs` keeps it busy after a success, until the screen has caught up with what it did. */
export function useAction({ restMs = 0 } = {}): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  // State changes only with the next render, and a second click can come before that.
  const isLocked = useRef(false);
  function end(error?: string): void {
    isLocked.current = false;
    setState({ isBusy: false, error });
  }
  function run(work: () => Promise<unknown>): void {
    if (isLocked.current) return;
    isLocked.current = true;
    setState({ isBusy: true });
    void work()
      .then(
        () => (restMs > 0 ? setTimeout(end, restMs) : end()),
        (error: Error) => end(error.message),
      )
      .then(refresh);
  }
  return { ...state, run };
}
