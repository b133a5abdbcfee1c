/** Where the pointer last was, and the button that it was on. */
let last: { x: number; y: number; button: Element | null } | undefined;
/** The button under the pointer came to the pointer, and not the pointer to it. */
let hasSlid = false;

function follow({ clientX: x, clientY: y, target }: PointerEvent): void {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button !== last?.button) hasSlid = last !== undefined && document.elementFromPoint(last.x, last.y) === button;
  last = { x, y, button };
}

for (const type of ["pointermove", "pointerdown"] as const) addEventListener(type, follow, true);
// Whoever scrolls sees what comes under the pointer.
for (const type of ["wheel", "pointercancel"]) {
  addEventListener(type, () => {
    last = undefined;
  });
}

/** Whether a click is on a button that took the place of something else. The click after it counts as meant. */
export function isMisplaced(click: MouseEvent): boolean {
  const isByPointer = click.detail > 0;
  const wasMisplaced = isByPointer && hasSlid;
  hasSlid = false;
  return wasMisplaced;
}
