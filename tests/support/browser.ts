import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

/** The system's own Chromium, found on PATH. */
export function launchChromium(): Promise<Browser> {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], {
    encoding: "utf8",
  });
  return chromium.launch({ executablePath: executablePath.trim() });
}
