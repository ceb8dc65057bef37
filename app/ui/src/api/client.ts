import { reportReachable } from "./connection";
import { parseJson, stringifyJson } from "./json";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Problem = Schemas["Problem"];

/** A refusal from the server. With `status` 0, there was no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly problems: Problem[] = [],
  ) {
    super(message);
  }

  get transient(): boolean {
    return [0, 502, 503, 504].includes(this.status);
  }
}

type Method = "get" | "post" | "put" | "patch" | "delete";
type PathWith<M extends Method> = {
  [P in keyof paths]: paths[P] extends Record<M, object> ? P : never;
}[keyof paths];
type JsonOf<T> = T extends { content: { "application/json": infer Body } } ? Body : undefined;
type Answer<O> = O extends { responses: { 200: infer Ok } } ? JsonOf<Ok> : undefined;
type Options<O> = (O extends { parameters: infer P } ? Omit<P, "header" | "cookie"> : never) & {
  body?: O extends { requestBody?: infer Body } ? JsonOf<NonNullable<Body>> : never;
  /** Sent as it is, in place of `body`: a definition's YAML, or a file that holds JSON. */
  text?: string;
  signal?: AbortSignal;
};
type Untyped = { path?: object; query?: object; body?: unknown; text?: string; signal?: AbortSignal };

// Longer than any answer should take, so that a connection that hangs counts as lost.
const PATIENCE_MS = 30_000;

function address(template: string, { path = {}, query = {} }: Untyped): string {
  const search = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given ?? []].flat()) search.append(name, value);
  }
  const filled = template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(Reflect.get(path, name)));
  return search.size ? `${filled}?${search}` : filled;
}

async function exchange(method: Method, template: string, options: Untyped): Promise<string> {
  const json = options.body === undefined ? undefined : stringifyJson(options.body);
  let response: Response;
  let text: string;
  try {
    response = await fetch(address(template, options), {
      method: method.toUpperCase(),
      headers: json ? { "Content-Type": "application/json" } : {},
      body: options.text ?? json,
      signal: AbortSignal.any([
        AbortSignal.timeout(PATIENCE_MS),
        ...(options.signal ? [options.signal] : []),
      ]),
    });
    text = await response.text();
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new ApiError(0, "server_unreachable", "The server does not answer. Check that it is running.");
  }
  if (response.ok) return text;
  if (!response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    throw new ApiError(response.status, "unexpected_answer", `The server answered ${response.status}.`);
  }
  const problem = parseJson(text) as Schemas["ProblemDocument"];
  throw new ApiError(response.status, problem.code, problem.detail, problem.errors);
}

function caller<M extends Method>(method: M) {
  return async <P extends PathWith<M>>(template: P, options?: Options<paths[P][M]>) => {
    try {
      const text = await exchange(method, template, (options ?? {}) as Untyped);
      reportReachable(true);
      return (text ? parseJson(text) : undefined) as Answer<paths[P][M]>;
    } catch (error) {
      if (error instanceof ApiError) reportReachable(!error.transient);
      throw error;
    }
  };
}

/** `api.get("/v1/runs/{run_id}", { path: { run_id } })` gives the answer, or throws an `ApiError`. */
export const api = {
  get: caller("get"),
  post: caller("post"),
  put: caller("put"),
  patch: caller("patch"),
  delete: caller("delete"),
};

/** A file's text. One that is cut off, as a damaged one is, is not asked for again. */
export async function downloadText(url: string, signal: AbortSignal): Promise<string> {
  return exchange("get", url, { signal }).catch((error) => {
    throw error instanceof ApiError && error.transient ? new Error("The file did not arrive whole.") : error;
  });
}

/** A key by which the server knows a repeated request. `randomUUID` is missing on plain HTTP. */
export function newKey(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).reduce((key, part) => key + part.toString(36), "ui-");
}
