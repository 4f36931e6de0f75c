import type { ReactNode } from "react";
import { earmark } from "../earmark";
import { Field, type Fields, Form } from "../ui/forms";

async function signIn(fields: Fields): Promise<void> {
  await earmark.login(fields.text("key"));
  // Nothing that was fetched under an earlier key may stay on the screen.
  location.reload();
}

export function SignIn({ admin }: { admin?: boolean }): ReactNode {
  return (
    <div className="sign-in">
      <div className="card">
        <img src="/icon.svg" alt="" width={40} height={40} />
        <h1>{admin ? "Operator sign-in" : "Sign in to Earmark"}</h1>
        <Form submit="Sign in" action={signIn}>
          <Field
            label={admin ? "Admin key" : "API key"}
            hint={admin ? undefined : "Operators sign in with the admin key."}
            name="key"
            type="password"
            autoComplete="current-password"
            required
            autoFocus
          />
        </Form>
      </div>
    </div>
  );
}
