import type { Conversation } from "../../src/core/records.js";
import { ConversationView } from "../conversation/view.js";
import { conversationLink } from "../data/place.js";
import { useListing } from "../data/resource.js";
import { count, Time, titleOf } from "../parts/format.js";
import { Empty, Listed } from "../parts/states.js";
import { NewConversation } from "./new-conversation.js";

export function Conversations({ id, branchId }: { id?: string; branchId?: string }) {
  const listing = useListing<Conversation>("/conversations");
  const none = <Empty title="No conversations yet">Those that your app creates appear here.</Empty>;
  return (
    <div class={id ? "split is-open" : "split"}>
      <nav class="forums" aria-label="Conversations">
        <header class="row">
          <h2 class="grow">Newest first</h2>
          <a class="button" href={conversationLink("new")}>
            New
          </a>
        </header>
        <Listed listing={listing} empty={none}>
          {(forums) =>
            forums.map((forum) => (
              <a
                key={forum.id}
                class="forum"
                href={conversationLink(forum.id)}
                aria-current={forum.id === id && "page"}
              >
                <strong>{titleOf(forum)}</strong>
                <span class="note">
                  {count(forum.lastSeq, "message")} · <Time at={forum.lastMessageAt ?? forum.createdAt} />
                </span>
              </a>
            ))
          }
        </Listed>
      </nav>
      <main>
        {id === "new" ? (
          <NewConversation />
        ) : id ? (
          <ConversationView key={id} id={id} branchId={branchId} />
        ) : (
          <Empty title="Choose a conversation">You will see what people see, beside what the agent did.</Empty>
        )}
      </main>
    </div>
  );
}
