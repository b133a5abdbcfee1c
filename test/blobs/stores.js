// The two kinds of storage, each with the environment that names it and a view of its contents that bypasses Yoke.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { dirname, join, relative } from "node:path";
import { S3 } from "@aws-sdk/client-s3";
import { createFolder } from "../support/cli.js";
import { until } from "../support/until.js";

process.env.AWS_EC2_METADATA_DISABLED = "true";

export function startFolder(t) {
  const folder = createFolder(t);
  const files = () =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  return {
    env: { YOKE_STORAGE_DIR: folder },
    paths: async () => files().filter((path) => !path.startsWith("incoming/")),
    unfinished: async () => files().filter((path) => path.startsWith("incoming/")).length,
    async put(path, bytes) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), bytes);
    },
  };
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** MinIO behind a proxy that, like some compatible servers, refuses CRC32 headers. `refuse` names a method to deny. */
export async function startMinio(t, path) {
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  const credentials = { accessKeyId: "test", secretAccessKey: "testsecret" };
  const folder = createFolder(t);
  const minio = spawn(
    path,
    ["server", join(folder, "data"), "--address", `127.0.0.1:${port}`, "--certs-dir", join(folder, "certs"), "--quiet"],
    {
      stdio: "ignore",
      env: {
        HOME: folder,
        MINIO_ROOT_USER: credentials.accessKeyId,
        MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
        MINIO_UPDATE: "off",
        MINIO_BROWSER: "off",
        MINIO_CALLHOME_ENABLE: "off",
      },
    },
  );
  const exited = once(minio, "exit");
  t.teardown(() => minio.kill("SIGKILL") && exited);

  const s3 = new S3({ endpoint: `http://127.0.0.1:${port}`, forcePathStyle: true, region: "us-east-1", credentials });
  t.teardown(() => s3.destroy());
  const Bucket = "files";
  await until(() => s3.createBucket({ Bucket }).catch(() => false));

  const proxy = createServer((incoming, outgoing) => {
    const { method, url, headers } = incoming;
    if (method === store.refuse || Object.entries(headers).some((header) => /crc32/i.test(header))) {
      return outgoing.writeHead(403, { connection: "close" }).end("<Error><Code>AccessDenied</Code></Error>");
    }
    const onward = request({ host: "127.0.0.1", port, method, path: url, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => outgoing.writableFinished || onward.destroy());
  });
  t.teardown(() => proxy.close().closeAllConnections());

  const store = {
    env: {
      YOKE_STORAGE: "s3",
      YOKE_S3_BUCKET: Bucket,
      YOKE_S3_ENDPOINT: `http://127.0.0.1:${await listen(proxy)}`,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    },
    refuse: undefined,
    paths: async () => ((await s3.listObjectsV2({ Bucket })).Contents ?? []).map(({ Key }) => Key),
    unfinished: async () => (await s3.listMultipartUploads({ Bucket })).Uploads?.length ?? 0,
    put: (Key, Body) => s3.putObject({ Bucket, Key, Body }),
  };
  return store;
}
