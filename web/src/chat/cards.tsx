import type { JsonValue, VaultFileEvent } from "@earmark/client";
import { Check, ChevronRight, CircleAlert, CircleSlash, Download, FileText, ShieldQuestionMark } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useMoney } from "../auth/viewer";
import { earmark } from "../earmark";
import { ActionButton } from "../ui/actions";
import { formatSize } from "../ui/format";
import { useQuery } from "../ui/queries";
import { Spinner } from "../ui/states";
import { vaultFileUrl } from "../vault/url";
import type { ToolPart } from "./exchange";

interface FileChipProps {
  name: string;
  sizeBytes: string | number;
  pending?: boolean;
  children?: ReactNode;
}

export function FileChip({ name, sizeBytes, pending, children }: FileChipProps): ReactNode {
  return (
    <span className="chip">
      {pending ? <Spinner /> : <FileText />}
      <span>{name}</span>
      <small>{formatSize(sizeBytes)}</small>
      {children}
    </span>
  );
}

export function VaultCard({ file }: { file: VaultFileEvent }): ReactNode {
  return (
    <a className="card vault-card" href={vaultFileUrl(file)} download={file.name}>
      <FileText />
      <span>
        <strong>{file.name}</strong>
        <small>Saved to your Vault · {formatSize(file.sizeBytes)}</small>
      </span>
      <Download />
    </a>
  );
}

/** Invisible characters are spelt out, so that what the user approves is what they read. */
export function JsonView({ label, value }: { label: string; value?: JsonValue }): ReactNode {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2);
  return (
    <div className="json">
      <small>{label}</small>
      <pre>
        {text.replace(
          /[\u200b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu,
          (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`,
        )}
      </pre>
    </div>
  );
}

function Price({ toolName }: { toolName: string }): ReactNode {
  const money = useMoney();
  const tool = useQuery(["tools"], () => earmark.listTools()).data?.tools.find(({ name }) => name === toolName);
  return tool && tool.priceMicros !== "0" && <small>Costs {money.exact(tool.priceMicros)} if it succeeds</small>;
}

function statusOf({ outcome }: ToolPart, live: boolean, asking: boolean): [string, ReactNode, string] {
  if (outcome)
    return outcome.isError ? ["Failed", <CircleAlert key="icon" />, "bad"] : ["Done", <Check key="icon" />, "good"];
  if (!live) return ["Not finished", <CircleSlash key="icon" />, ""];
  return asking
    ? ["Needs your approval", <ShieldQuestionMark key="icon" />, "warn"]
    : ["Running", <Spinner key="icon" />, ""];
}

export function ToolCard({ turnId, part, live }: { turnId: string; part: ToolPart; live: boolean }): ReactNode {
  const { call, outcome } = part;
  const [answered, setAnswered] = useState(false);
  const [expanded, setExpanded] = useState(false);
  const asking = live && part.needsApproval === true && !answered && !outcome;
  const [status, icon, tone] = statusOf(part, live, asking);
  const open = expanded || asking;
  const answer = async (approved: boolean): Promise<void> => {
    await earmark.approveToolCall({ turnId, toolCallId: call.toolCallId, approved });
    setAnswered(true);
  };
  return (
    <section className={`card tool-card ${tone}`} aria-label={`Tool ${call.toolName}`}>
      <button type="button" className="summary" aria-expanded={open} onClick={() => setExpanded(!expanded)}>
        {icon}
        <code>{call.toolName}</code>
        <span>{status}</span>
        <ChevronRight />
      </button>
      {open && <JsonView label="Arguments" value={call.arguments} />}
      {open && outcome && <JsonView label="Result" value={outcome.result} />}
      {asking && (
        <div className="actions">
          <ActionButton className="primary" action={() => answer(true)}>
            Approve
          </ActionButton>
          <ActionButton action={() => answer(false)}>Decline</ActionButton>
          <Price toolName={call.toolName} />
        </div>
      )}
    </section>
  );
}
