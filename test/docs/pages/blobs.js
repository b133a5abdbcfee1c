import { png } from "../../blobs/png.js";
import { program } from "../../support/programs.js";
import { serve } from "../../support/server.js";

export default async function (t, { world, folder, code, sql, set, write, withClient, shell }) {
  const upload = code("curl -X POST");
  await t.test("curl uploads a file", { skip: program("curl").skip }, async (t) => {
    const { url, key } = await serve(t, world, { env: { YOKE_STORAGE_DIR: folder } });
    write("receipt.png", png(8, 6));
    t.match(JSON.parse(await shell(upload, { YOKE: url, KEY: key })), { mimeType: "image/png", width: 8, height: 6 });
  });

  const readBack = await withClient(`
    import { createReadStream } from "node:fs";
    import { text } from "node:stream/consumers";
    import { openBlobStorage } from "yoke-pg";
    const path = ${JSON.stringify(write("terms.pdf", "%PDF-1.7"))};
    ${code("openBlobStorage()")}
    console.log(await text(stream!));`);
  t.equal(readBack, "%PDF-1.7\n");

  await set({ bytes: "''%PDF-1.7''" });
  t.match(await sql("blob_register("), "|tenants/61636d65/invoices/17.pdf");
}
