/**
 * As `yoke.blob_path`. Hexadecimal keeps tenants apart on file systems that ignore case. A long id is cut into
 * folders, each but the last ending in a dash, so that no tenant's prefix begins another's.
 */
export function blobPath(tenantId: string, storageKey: string): string {
  const hex = Buffer.from(tenantId).toString("hex");
  return `tenants/${hex.replace(/.{200}(?!$)/g, "$&-/")}/${storageKey}`;
}
