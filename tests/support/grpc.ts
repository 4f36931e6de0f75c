import { execFileSync } from "node:child_process";
import { createServer } from "node:http2";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import * as protobuf from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, type ConnectRouter, type HandlerContext, type Transport } from "@connectrpc/connect";
import { connectNodeAdapter, createGrpcTransport, createGrpcWebTransport } from "@connectrpc/connect-node";
import { type Listener, listen } from "./network.ts";
import type { Json } from "./stream.ts";

let compiled: protobuf.FileRegistry | undefined;

function registry(): protobuf.FileRegistry {
  if (compiled) return compiled;
  const buf = createRequire(import.meta.url).resolve("@bufbuild/buf/bin/buf");
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  const image = execFileSync(buf, ["build", "--as-file-descriptor-set", "--exclude-source-info", "-o", "-"], { cwd });
  compiled = protobuf.createFileRegistry(protobuf.fromBinary(FileDescriptorSetSchema, image));
  return compiled;
}

/** Every RPC of `proto/`, by a name such as "TurnService/GetTurn". */
export function rpcs(): Map<string, protobuf.DescMethod> {
  const methods = [...registry()].flatMap((type) => (type.kind === "service" ? type.methods : []));
  return new Map(methods.map((method) => [`${method.parent.name}/${method.name}`, method]));
}

function rpc(name: string): Json {
  const method = rpcs().get(name);
  if (!method) throw new Error(`No such RPC: ${name}`);
  return method;
}

function toJson(type: protobuf.DescMessage, message: protobuf.Message): Json {
  return protobuf.toJson(type, message, { alwaysEmitImplicit: true });
}

/** A failed call. `status` is a name such as "NotFound", and `detail` an ErrorDetail or a BillingBlockEnvelope. */
export class GrpcError extends Error {
  readonly status: string;
  readonly detail: Json;

  constructor(error: ConnectError) {
    super(error.message);
    this.status = Code[error.code];
    const [detail] = error.findDetails(registry());
    this.detail = detail && toJson(registry().getMessage(detail.$typeName) as protobuf.DescMessage, detail);
  }
}

/** Calls any RPC with messages in protobuf's standard JSON form. */
export class Grpc {
  private readonly transport: Transport;

  constructor(
    baseUrl: string,
    private readonly metadata: Record<string, string> = {},
    protocol: "grpc" | "grpc-web" = "grpc",
  ) {
    this.transport =
      protocol === "grpc" ? createGrpcTransport({ baseUrl }) : createGrpcWebTransport({ baseUrl, httpVersion: "1.1" });
  }

  /** The replies as they come. A client stream takes several requests. */
  async *stream(name: string, ...requests: Json[]): AsyncGenerator<Json> {
    const method = rpc(name);
    async function* input(): AsyncGenerator<Json> {
      for (const request of requests.length > 0 ? requests : [{}]) yield protobuf.fromJson(method.input, request);
    }
    try {
      const reply = await this.transport.stream(method, undefined, undefined, this.metadata, input());
      for await (const message of reply.message) yield toJson(method.output, message);
    } catch (error) {
      throw error instanceof ConnectError ? new GrpcError(error) : error;
    }
  }

  /** Every reply. */
  async collect(name: string, ...requests: Json[]): Promise<Json[]> {
    const replies: Json[] = [];
    for await (const reply of this.stream(name, ...requests)) replies.push(reply);
    return replies;
  }

  /** The only reply. */
  async call(name: string, ...requests: Json[]): Promise<Json> {
    return (await this.collect(name, ...requests))[0];
  }

  /** The error of a call that must fail. */
  async failure(name: string, ...requests: Json[]): Promise<GrpcError> {
    const outcome = await this.collect(name, ...requests).catch((error) => error);
    if (outcome instanceof GrpcError) return outcome;
    throw new Error(`${name} gave no gRPC error: ${JSON.stringify(outcome)}`, { cause: outcome });
  }
}

/** Serves one unary RPC, such as a worker's or a tool's. Throw a ConnectError to answer with a status. */
export function serveGrpc(name: string, handle: (request: Json, context: HandlerContext) => Json): Promise<Listener> {
  const method = rpc(name);
  const answer: Json = async (request: protobuf.Message, context: HandlerContext) =>
    protobuf.fromJson(method.output, (await handle(toJson(method.input, request), context)) ?? {});
  const routes = (router: ConnectRouter): unknown => router.rpc(method, answer);
  return listen(createServer(connectNodeAdapter({ routes })));
}
