// An agent whose replies are held. The hook that STOP_AT names says that it was reached, and never returns.
const hook = (place, result) => () => {
  if (process.env.STOP_AT !== place) return result;
  console.log(`reached ${place}`);
  return new Promise(() => {});
};

export default {
  agents: { fragile: { model: "demo", prepare: hook("prepare"), review: hook("review", { action: "hold" }) } },
  hookTimeoutMs: 600_000,
};
