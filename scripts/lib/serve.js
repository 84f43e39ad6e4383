// A static file server on the loopback address, for tests and the benchmark.
import { once } from "node:events";
import { createServer } from "node:http";
import sirv from "sirv";

/** The headers that make a page cross-origin isolated, which threads need. */
export const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/**
 * @param {Record<string, string | import("node:http").RequestListener>} routes A folder or a handler for each
 *   path prefix. The first that matches serves.
 * @param {Record<string, string>} headers
 */
export async function serve(routes, headers = {}) {
  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    const [prefix, target] = Object.entries(routes).find(([prefix]) => request.url?.startsWith(prefix)) ?? [];
    if (!target) return void response.writeHead(404).end();
    if (typeof target !== "string") return target(request, response);
    request.url = request.url?.replace(prefix ?? "", "/");
    sirv(target, { dev: true })(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, close: () => server.close().closeAllConnections() };
}
