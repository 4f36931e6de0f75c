import { hasCode, type Identity } from "@earmark/client";
import { createContext, use } from "react";
import { mutate } from "swr";
import { earmark } from "../earmark";
import { reportFailure } from "../ui/actions";
import { Money } from "../ui/money";
import { type Query, useQuery } from "../ui/queries";

/** A browser can hold a user's cookie, the admin's, or both. */
export interface Viewer {
  user?: Identity;
  operator: boolean;
  currency: string;
}

const KEY = ["viewer"];
const formats = new Map<string, Money>();

export const ViewerContext = createContext<Viewer>({ operator: false, currency: "usd" });

export function useViewer(): Viewer {
  return use(ViewerContext);
}

export function useScope(scope: string): boolean {
  return useViewer().user?.scopes.includes(scope) ?? false;
}

export function useMoney(): Money {
  const { currency } = useViewer();
  const money = formats.get(currency) ?? new Money(currency);
  formats.set(currency, money);
  return money;
}

export function useViewerQuery(): Query<Viewer> {
  return useQuery(KEY, async () => {
    const [user, admin] = await Promise.all([
      earmark.getIdentity().catch(signedOut),
      earmark.admin.getIdentity().catch(signedOut),
    ]);
    return { user, operator: admin?.admin ?? false, currency: (user ?? admin)?.currency ?? "usd" };
  });
}

function signedOut(error: unknown): undefined {
  if (!hasCode(error, "unauthenticated", "permission_denied")) throw error;
}

export function recheckViewer(): void {
  mutate(KEY);
}

/** Swaps the keys of a `/#key=...&admin=...` link for cookies, and keeps them out of the address bar and the history. */
export async function signInFromLink(): Promise<void> {
  const link = new URLSearchParams(location.hash.slice(1));
  const credentials = [...link.getAll("key"), ...link.getAll("admin")];
  if (credentials.length > 0) history.replaceState(null, "", location.pathname + location.search);
  await Promise.all(credentials.map((credential) => earmark.login(credential).catch(reportFailure)));
}

/** Loading the page afresh drops all that the app knew. */
export async function signOut(): Promise<void> {
  await earmark.logout();
  sessionStorage.clear();
  location.assign("/");
}
