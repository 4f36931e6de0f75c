import { execFileSync } from "node:child_process";
import { chownSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { unprivileged } from "./postgres.ts";

export interface TlsFiles {
  cert_file: string;
  key_file: string;
  ca_file: string;
}

/** A certificate for `name` (such as "DNS:earmark" or "IP:127.0.0.1") from a new authority. Postgres can read it. */
export function issueCertificate(parent: string, name: string): TlsFiles {
  const cwd = mkdtempSync(join(parent, "tls-"));
  const request = (flags: string): unknown => {
    const common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    return execFileSync("openssl", `${common} ${flags}`.split(" "), { cwd, stdio: "pipe" });
  };
  request("-subj /CN=authority -keyout ca.key -out ca.pem");
  const extensions = `-addext basicConstraints=CA:FALSE -addext subjectAltName=${name}`;
  request(`-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key ${extensions}`);

  const files = { cert_file: join(cwd, "cert.pem"), key_file: join(cwd, "key.pem"), ca_file: join(cwd, "ca.pem") };
  const { uid, gid } = unprivileged();
  if (uid && gid) for (const path of [cwd, files.key_file]) chownSync(path, uid, gid);
  return files;
}
