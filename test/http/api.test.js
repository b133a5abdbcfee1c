import t from "tap";
import { serve } from "../support/server.js";
import { createWorld, text } from "../support/world.js";

const world = await createWorld(t);
const server = await serve(t, world);
const { api } = server;

t.test("a key sets a forum up, and an actor's token posts in it", async (t) => {
  const { body: ada } = await api.post("/actors", { key: "ada" });
  const { body: forum } = await api.post("/conversations");
  const { body: stint } = await api.post(`/conversations/${forum.id}/participants`, { actorId: ada.id });
  const member = server.as((await api.post(`/actors/${ada.id}/tokens`)).body.token);
  const posted = await member.post(`/conversations/${forum.id}/messages`, {
    body: text("Hi"),
    authorParticipantId: stint.id,
  });
  t.match(posted, { status: 201, body: { seq: 1, authorParticipantId: stint.id } });
  t.match(await member.post("/conversations"), { status: 403, body: { error: { code: "YK403" } } });
  t.match(await server.as().get("/nothing"), { status: 404, body: { error: { code: "YK404" } } });
  t.equal((await (await fetch(`${server.url}/openapi.json`)).json()).openapi, "3.1.0");
});
