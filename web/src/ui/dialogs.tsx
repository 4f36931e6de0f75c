import { Trash2, X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { CopyButton, IconButton } from "./actions";
import { Form, type FormProps } from "./forms";

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ReactNode;
}): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    // A key meant for the page behind must not press a button that pays or deletes.
    if (document.activeElement instanceof HTMLButtonElement) dialog.current?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} tabIndex={-1} aria-labelledby={heading} onClose={onClose}>
      <h2 id={heading}>{title}</h2>
      {children}
      <IconButton label="Close" className="close" onClick={onClose}>
        <X />
      </IconButton>
    </dialog>
  );
}

interface FormDialogProps extends FormProps {
  title: string;
  /** The content of the button that opens it. */
  opener: ReactNode;
  openerClass?: string;
}

/** A button that opens a form, which closes once its action has succeeded. */
export function FormDialog({ title, opener, openerClass, action, ...form }: FormDialogProps): ReactNode {
  const [open, setOpen] = useState(false);
  const name = openerClass === "icon" ? title : undefined;
  return (
    <>
      <button type="button" className={openerClass} aria-label={name} title={name} onClick={() => setOpen(true)}>
        {opener}
      </button>
      {open && (
        <Dialog title={title} onClose={() => setOpen(false)}>
          <Form
            {...form}
            action={async (fields) => {
              await action(fields);
              setOpen(false);
            }}
          />
        </Dialog>
      )}
    </>
  );
}

export function DeleteDialog(props: Pick<FormDialogProps, "title" | "action" | "children">): ReactNode {
  return <FormDialog opener={<Trash2 />} openerClass="icon" submit="Delete" danger {...props} />;
}

export function NewKeyDialog({ apiKey, onClose }: { apiKey?: string; onClose: () => void }): ReactNode {
  if (!apiKey) return null;
  return (
    <Dialog title="Copy the key now" onClose={onClose}>
      <p>It is not stored, so it cannot be shown again.</p>
      <div className="secret">
        <code>{apiKey}</code>
        <CopyButton text={apiKey} />
      </div>
    </Dialog>
  );
}
