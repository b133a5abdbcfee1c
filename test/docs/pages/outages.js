export default async function (t, { sql, code, write, node }) {
  write("config.ts", code("export default defineConfig"));
  const started = await node(`
    import { startWorker } from "yoke-pg";
    import config from "./config.js";
    const env = { YOKE_OPENAI_COMPATIBLE_URL: "http://127.0.0.1:1" };
    const worker = await startWorker({ databaseUrl: process.env.DATABASE_URL!, config, env });
    await worker.stop();
    console.log("accepted");`);
  t.match(started, "accepted");
  await sql("yoke.model_outages");
}
