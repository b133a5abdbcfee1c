type LogMethod = (fields: object, message: string) => void;

/** The part of pino's interface that Yoke uses. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

/** What may be logged of an error: its kind and where it arose. Its message could quote a conversation. */
export function loggable(error: unknown): { error: string; code?: unknown; at?: string } {
  if (!(error instanceof Error)) return { error: typeof error };
  const at = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length).match(/^ +at (.*)$/m)?.[1];
  return { error: error.constructor.name, code: "code" in error ? error.code : undefined, at };
}
