import { answering, saying, transfer } from "./desk.js";

export default {
  agents: {
    triage: { model: async () => ({ parts: [saying("One moment."), transfer("billing")] }), handoffs: ["billing"] },
    billing: { model: async (request) => ({ parts: [saying(answering(request))] }) },
  },
};
