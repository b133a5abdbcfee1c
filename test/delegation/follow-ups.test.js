import t from "tap";
import { call } from "../support/world.js";
import { ask, createTeam, relaying } from "./team.js";

t.test("a sub-agent is told that it cannot set a follow-up, since it leaves before one could fire", async (t) => {
  const followUp = call("schedule_follow_up", { inSeconds: 3600, prompt: "Check the parcel" });
  const { forum } = await createTeam(t, {
    lead: { script: relaying(ask("clerk")), agents: ["clerk"] },
    clerk: { script: relaying(followUp), tools: ["schedule_follow_up"] },
  });
  t.match(await forum.ask("Remind me"), /^error: Nothing was scheduled\. .*ends with your answer/);
});
