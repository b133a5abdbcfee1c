import type { Step } from "../../actors/turn/step/step.js";
import { PersonalScreen } from "../../agents/personal-screen.js";
import { isJsonObject } from "../../agents/storable.js";
import type { Part } from "../../core/body.js";
import type { MonologueEntry, PersonalMark } from "../../core/monologue.js";
import { toolNames } from "./tools.js";
import type { StoredMemory, View } from "./view.js";

type Entries = readonly MonologueEntry[];

export function isSubAgent({ turn }: Step): boolean {
  return turn.rootId !== null && "callId" in turn.conversation.metadata;
}

/** What one pass may see of a person's own things, and what it has seen of them. */
export class Sight {
  readonly view: View | undefined;
  readonly screen: PersonalScreen;
  /** For earlier monologues, which may be read between two pages of this one. */
  readonly earlier: PersonalScreen;
  /** The memories in its prompt. */
  memories: StoredMemory[] = [];

  constructor(view: View | undefined, step: Step) {
    this.view = view;
    this.screen = new PersonalScreen(view, { keepsText: !isSubAgent(step) });
    this.earlier = new PersonalScreen(view, { keepsText: !isSubAgent(step) });
  }

  async *pages(pages: AsyncIterable<Entries>): AsyncIterable<Entries> {
    for await (const page of pages) yield this.screen.show(page);
  }

  /** The mark for what is written from the history alone, as a summary is. Undefined if that is not personal. */
  historyMark(): PersonalMark | undefined {
    return this.screen.hasShown || this.earlier.hasShown ? this.#mark(false) : undefined;
  }

  /** The mark for a step with these parts. It may bring in something personal by a call of its own. */
  stepMark(parts: readonly Part[] = []): PersonalMark | undefined {
    const calls = parts.filter((part) => part.type === "tool_call");
    const searches = calls.some(
      ({ name, input }) => name === "search_history" && isJsonObject(input) && input.otherConversations,
    );
    const newest = this.memories.at(-1);
    const writes = calls.some(({ name }) => toolNames.includes(name));
    if (!(newest || searches || writes || this.screen.hasShown)) return undefined;
    const mark = this.#mark(searches);
    return mark && newest ? { ...mark, through: newest.id, shown: this.memories.length } : mark;
  }

  #mark(searches: boolean): PersonalMark | undefined {
    if (!this.view) return undefined;
    const { personId, forgotten, departures } = this.view;
    const isFromOtherForums = searches || this.screen.hasShownOtherForums || this.earlier.hasShownOtherForums;
    return { personId, forgotten, departures: isFromOtherForums ? departures : undefined };
  }
}
