// Requests whose headers, which are often secrets, reach one origin alone.
import { ArgumentError } from "../core/errors.js";
import { refuse } from "../core/wasm.js";
import { malformed } from "./refusal.js";

/** As in the Fetch standard. */
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 20;

/** What the `headers` of `fetch` may be. */
export type RequestHeaders = ConstructorParameters<typeof Headers>[0];

export const absolute = (location: string): URL => new URL(location, globalThis.location?.href);

function parseHeaders(given: RequestHeaders): Headers {
  try {
    return new Headers(given);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    // The engine's own message would show the value.
    return refuse(ArgumentError, "headers must be what fetch takes: names with values of one line of Latin-1 text");
  }
}

/** The requests of one load. */
export class Requests {
  private readonly headers?: Headers;
  /** The origin that the headers are for: that of the first URL. Null if it cannot be known. */
  private origin?: string | null;
  /** Why some headers were held back. */
  private loss?: string;

  constructor(
    headers?: RequestHeaders,
    private readonly signal?: AbortSignal,
  ) {
    if (headers != null) this.headers = parseHeaders(headers);
  }

  /** Notes a response that the caller fetched. After a redirect, its URL is the server's choice. */
  noteResponse({ url, redirected }: Response): void {
    if (this.origin !== undefined || !url) return;
    this.origin = redirected ? null : new URL(url).origin;
    if (redirected) this.loss = "headers are not sent after a redirected Response, so give its URL";
  }

  /** Why a server may have refused a request, if this load is the cause. */
  get hint(): string {
    if (!this.headers) return "; credentials go in the option `headers`";
    return this.loss ? `; ${this.loss}` : "";
  }

  async fetch(location: string): Promise<Response> {
    const { headers, signal } = this;
    let url = absolute(location);
    // fetch refuses these too, but with a message that shows the password.
    if (url.username || url.password) malformed("a URL cannot hold a user and password; send an Authorization header");
    if (this.origin === undefined) this.origin = url.origin;
    // Left to itself, fetch would carry every header but Authorization to any origin that a redirect names.
    for (let redirects = 0; headers && url.origin === this.origin; redirects++) {
      const response = await fetch(url.href, { headers, signal, redirect: "manual" });
      if (response.type === "opaqueredirect") return this.followUnseen(url, headers);
      const target = REDIRECT_STATUSES.includes(response.status) && response.headers.get("location");
      if (!target) return response;
      await response.body?.cancel();
      url = new URL(target, url);
      if (!/^https?:$/.test(url.protocol)) malformed(`the server redirects to a ${url.protocol} URL`);
      if (redirects === MOST_REDIRECTS) malformed(`the server redirects more than ${MOST_REDIRECTS} times`);
    }
    return fetch(url.href, { signal });
  }

  /** A page is not told where a redirect leads. It can hold a request to its own origin, but to no other. */
  private async followUnseen(url: URL, headers: Headers): Promise<Response> {
    const { signal } = this;
    try {
      if (url.origin === globalThis.location?.origin)
        return await fetch(url.href, { headers, signal, mode: "same-origin" });
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    this.loss = "only Authorization follows a redirect on a page, so give the final URL";
    const authorization = headers.get("authorization");
    return fetch(url.href, { headers: authorization === null ? {} : { authorization }, signal });
  }
}
