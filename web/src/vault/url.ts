/** The gateway serves it as a download, to the owner's cookie. */
export function vaultFileUrl({ vaultFileId }: { vaultFileId: string }): string {
  return `/v1/vault/files/${vaultFileId}/content`;
}
