import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";

/** Serves `respond(request, response, url)` on this machine until the file's tests end, and gives the origin. */
export async function listen(respond) {
  const server = createServer((request, response) => respond(request, response, new URL(request.url, origin)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  after(() => server.close().closeAllConnections());
  return origin;
}
