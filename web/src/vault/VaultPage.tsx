import type { VaultFile } from "@earmark/client";
import { Archive } from "lucide-react";
import type { ReactNode } from "react";
import { earmark } from "../earmark";
import { DeleteDialog } from "../ui/dialogs";
import { formatSize, formatTime } from "../ui/format";
import { Page } from "../ui/layout";
import { useList } from "../ui/queries";
import { Empty } from "../ui/states";
import { type Column, PagedTable } from "../ui/Table";
import { vaultFileUrl } from "./url";

const COLUMNS: Column<VaultFile>[] = [
  {
    title: "Name",
    cell: (file) => (
      <a href={vaultFileUrl(file)} download={file.name}>
        {file.name}
      </a>
    ),
  },
  { title: "Type", kind: "detail", cell: (file) => file.mediaType },
  { title: "Saved", kind: "detail", cell: (file) => formatTime(file.createdAt) },
  { title: "Size", kind: "number", cell: (file) => formatSize(file.sizeBytes) },
  {
    title: "Delete",
    kind: "actions",
    cell: ({ name, vaultFileId }) => (
      <DeleteDialog title="Delete file" action={() => earmark.deleteVaultFile({ vaultFileId })}>
        <p>“{name}” is removed for good.</p>
      </DeleteDialog>
    ),
  },
];

export function VaultPage(): ReactNode {
  return (
    <Page title="Vault" lead="Files that tools have made for you. Only you can open them.">
      <PagedTable
        query={useList(["vault"], earmark.listVaultFiles)}
        rows={(page) => page.files}
        id={(file) => file.vaultFileId}
        columns={COLUMNS}
        empty={
          <Empty icon={Archive} title="No files yet">
            Ask the agent to save a report or a note, and it appears here.
          </Empty>
        }
      />
    </Page>
  );
}
