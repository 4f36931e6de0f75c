const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const utcDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export function formatTime(time: string | undefined): string {
  return time ? moment.format(new Date(time)) : "";
}

export function formatDay(day: string): string {
  return utcDay.format(new Date(day));
}

export function formatCount(count: string | number | bigint): string {
  return BigInt(count).toLocaleString();
}

export function formatSize(bytes: string | number): string {
  const power = Math.min(Math.floor(Math.log10(Number(bytes) || 1) / 3), 3);
  const size = (Number(bytes) / 1000 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 });
  return `${size} ${["B", "kB", "MB", "GB"][power]}`;
}

/** "top_up_credits" as "Top up credits". */
export function sentence(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function shortId(id: string): string {
  return id.slice(-8);
}
