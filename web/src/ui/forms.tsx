import { EarmarkError } from "@earmark/client";
import { type ComponentProps, type ReactNode, useState } from "react";
import { useMoney } from "../auth/viewer";
import { useAction } from "./actions";
import { Problem } from "./states";

export interface Fields {
  /** Trimmed; empty if the field is absent. */
  text(name: string): string;
  all(name: string): string[];
}

export interface FormProps {
  submit: string;
  action: (fields: Fields) => unknown;
  danger?: boolean;
  children?: ReactNode;
}

/** Keeps what was typed when the action fails, and says why it did. */
export function Form({ submit, action, danger, children }: FormProps): ReactNode {
  const [error, setError] = useState<string>();
  const [pending, run] = useAction((cause) => setError(EarmarkError.from(cause).message));
  const send = (data: FormData): void => {
    setError(undefined);
    run(() =>
      action({ text: (name) => String(data.get(name) ?? "").trim(), all: (name) => data.getAll(name).map(String) }),
    );
  };
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        send(new FormData(event.currentTarget));
      }}
    >
      {children}
      {error && <Problem message={error} />}
      <button type="submit" className={danger ? "danger" : "primary"} aria-busy={pending}>
        {submit}
      </button>
    </form>
  );
}

interface Labelled {
  label: string;
  hint?: string;
}

export function Field({ label, hint, ...input }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <input autoComplete="off" {...input} />
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function AmountField({ label, ...input }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <Field label={`${label} (${useMoney().currency.toUpperCase()})`} type="number" min="0" step="any" {...input} />
  );
}

export function Checkbox({ label, ...input }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}
