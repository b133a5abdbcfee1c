/**
 * Aborts on SIGINT, SIGTERM or SIGHUP, which then no longer end the process by themselves.
 * Repeats are ignored: under npm, one Ctrl-C arrives twice.
 */
export function abortOnStopSignal(): AbortController {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => controller.abort());
  return controller;
}
