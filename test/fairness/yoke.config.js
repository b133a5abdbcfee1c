import { agents, tools } from "./agents.js";

export default { agents, tools };
