import { EarmarkError } from "@earmark/client";
import { Check, Copy, X } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { refresh } from "./queries";
import { Problem } from "./states";
import { Store, useStore } from "./store";

const failure = new Store<string | undefined>(undefined);

export function reportFailure(error: unknown): void {
  failure.set(EarmarkError.from(error).message);
}

/** The latest failure that had no place of its own on the page. */
export function Toast(): ReactNode {
  const message = useStore(failure);
  if (!message) return null;
  return (
    <div className="toast">
      <Problem message={message}>
        <IconButton label="Dismiss" onClick={() => failure.set(undefined)}>
          <X />
        </IconButton>
      </Problem>
    </div>
  );
}

export function IconButton({
  label,
  className = "",
  ...props
}: { label: string } & ComponentProps<"button">): ReactNode {
  return <button type="button" className={`icon ${className}`} aria-label={label} title={label} {...props} />;
}

/** Runs one change at a time, and refreshes the screen after it. */
export function useAction(onError: (error: unknown) => void): [boolean, (work: () => unknown) => Promise<void>] {
  const [pending, setPending] = useState(false);
  const run = async (work: () => unknown): Promise<void> => {
    if (pending) return;
    setPending(true);
    try {
      await work();
      refresh();
    } catch (error) {
      onError(error);
    } finally {
      setPending(false);
    }
  };
  return [pending, run];
}

export function ActionButton({ action, ...props }: { action: () => unknown } & ComponentProps<"button">): ReactNode {
  const [error, setError] = useState<string>();
  const [pending, run] = useAction((cause) => setError(EarmarkError.from(cause).message));
  const onClick = (): void => {
    setError(undefined);
    run(action);
  };
  return (
    <>
      <button type="button" aria-busy={pending} onClick={onClick} {...props} />
      {error && (
        <span className="failure sentence" role="alert">
          {error}
        </span>
      )}
    </>
  );
}

export function CopyButton({ text }: { text: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!isSecureContext) return null;
  const copy = (): Promise<void> => navigator.clipboard.writeText(text).then(() => setCopied(true), reportFailure);
  return (
    <IconButton label={copied ? "Copied" : "Copy"} onClick={copy} onBlur={() => setCopied(false)}>
      {copied ? <Check /> : <Copy />}
    </IconButton>
  );
}
