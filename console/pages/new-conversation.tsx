import type { AgentInstance, Conversation } from "../../src/core/records.js";
import { useAction } from "../data/action.js";
import { post } from "../data/api.js";
import { conversationLink } from "../data/place.js";
import { useListing } from "../data/resource.js";
import { Listed, Problem } from "../parts/states.js";

async function create(fields: FormData): Promise<void> {
  const { id } = await post<Conversation>("/conversations", { metadata: { title: fields.get("title") } });
  for (const actorId of fields.getAll("agent")) await post(`/conversations/${id}/participants`, { actorId });
  location.hash = conversationLink(id);
}

export function NewConversation() {
  const action = useAction({ restMs: 1000 });
  const none = (
    <p class="note">
      This tenant has none yet. Create one with <code>yoke.agent_create</code>.
    </p>
  );
  return (
    <form
      class="page narrow"
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        action.run(() => create(fields));
      }}
    >
      <h1>New conversation</h1>
      <label>
        Title
        <input name="title" autocomplete="off" />
      </label>
      <fieldset class="stack">
        <legend>Agents</legend>
        <Listed listing={useListing<AgentInstance>("/agents")} empty={none}>
          {(agents) =>
            agents.map(({ actorId, name }) => (
              <label key={actorId} class="row">
                <input type="checkbox" name="agent" value={actorId} defaultChecked={agents.length === 1} />
                {name}
              </label>
            ))
          }
        </Listed>
      </fieldset>
      <div class="row">
        <button type="submit" class="primary" aria-disabled={action.isBusy}>
          Create
        </button>
        <Problem text={action.error} />
      </div>
    </form>
  );
}
