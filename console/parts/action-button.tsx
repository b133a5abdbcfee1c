import { type Action, useAction } from "../data/action.js";
import { isMisplaced } from "../data/aim.js";
import { notify } from "./notices.js";

interface ActionButtonProps {
  label: string;
  kind?: string;
  /** What it acts on, for the message if it fails. */
  subject?: string;
  /** For buttons of which only one may act. */
  action?: Action;
  work(): Promise<unknown>;
}

export const useButtonAction = (): Action => useAction({ restMs: 1000 });

/** Acts once for a double click, and never on a row that has slid under the pointer. */
export function ActionButton({ label, kind, subject, action: shared, work }: ActionButtonProps) {
  const own = useButtonAction();
  const action = shared ?? own;
  const name = subject ? `${label} ${subject}` : label;
  function onClick(click: MouseEvent): void {
    if (click.detail > 1) return;
    if (isMisplaced(click)) {
      notify(`${label} moved under the pointer, so nothing was done. Check the row, then click again.`);
      return;
    }
    action.run(() =>
      work().catch((error: Error) => {
        notify(`${name} failed. ${error.message}`);
        throw error;
      }),
    );
  }
  return (
    <button type="button" class={kind} aria-disabled={action.isBusy} onClick={onClick}>
      {label}
    </button>
  );
}
