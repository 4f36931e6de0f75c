import { useEffect } from "react";
import useSWR, { type SWRConfiguration } from "swr";
import useSWRInfinite from "swr/infinite";
import { Store } from "./store";

export interface Query<T> {
  data?: T;
  error?: Error;
}

export interface ListQuery<Page> extends Query<Page[]> {
  /** Set while there is another page. */
  more?: () => Promise<unknown>;
}

const changes = new Store(undefined);

/** Fetches everything on the screen again, after something has changed on the server. */
export function refresh(): void {
  changes.notify();
}

/** `key` names the call and its arguments; null skips it. */
export function useQuery<T>(key: unknown[] | null, fetch: () => Promise<T>, options?: SWRConfiguration<T>): Query<T> {
  const { data, error, mutate } = useSWR(key, fetch, options);
  useEffect(() => changes.subscribe(() => mutate()), [mutate]);
  return { data, error };
}

export function useList<Page extends { nextPageToken: string }>(
  key: unknown[],
  fetch: (page: { pageToken?: string }) => Promise<Page>,
  refreshInterval = 0,
): ListQuery<Page> {
  const { data, error, mutate, setSize } = useSWRInfinite(
    (_, previous: Page | null) => (previous?.nextPageToken === "" ? null : { key, pageToken: previous?.nextPageToken }),
    ({ pageToken }) => fetch({ pageToken }),
    { revalidateAll: true, refreshInterval },
  );
  useEffect(() => changes.subscribe(() => mutate()), [mutate]);
  return { data, error, more: data?.at(-1)?.nextPageToken ? () => setSize(data.length + 1) : undefined };
}
