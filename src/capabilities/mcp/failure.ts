interface Particulars {
  /** The server may have acted on the request. */
  mayHaveRun?: boolean;
  /** The connection is of no more use. */
  isBroken?: boolean;
  /** The server has forgotten the session, and so has refused the request. */
  isSessionLost?: boolean;
  /** For the log alone. */
  detail?: string;
}

/** What went wrong with a server, in words that follow its name. Models read them, so they hold no URL or header. */
export class Failure extends Error {
  readonly particulars: Particulars;

  constructor(words: string, particulars: Particulars = {}) {
    super(words);
    this.particulars = particulars;
  }

  /** As the error result of a call. */
  resultFor(server: string): Error {
    const cause = `MCP server "${server}" ${this.message}`;
    return new Error(
      this.particulars.mayHaveRun
        ? `The ${cause}. The call may have taken effect, so check before you repeat it.`
        : `The tool did not run, because the ${cause}.`,
    );
  }
}
