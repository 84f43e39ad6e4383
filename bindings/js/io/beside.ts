// Files that another file names: shards, the parts of a split model, external data.
import { malformed, quote } from "./refusal.js";
import type { Source, Stream } from "./source.js";

/** Windows takes a backslash for a slash and a colon for a drive, and drops the dots and spaces that end a name. */
const isPlainName = (part: string): boolean => !/^[. ]*$|[\\:\0]|\p{Surrogate}/u.test(part);

/**
 * The file that `name` stands for in the folder of `stream`, or below it. A URL keeps its origin and its query.
 * `name` comes from a file, so anything that leads elsewhere is refused. `what` is its kind, such as "the shard".
 */
export function fileBeside({ location }: Pick<Stream, "location">, name: string, what: string): Source {
  const parts = name.replace(/^(\.\/)+/, "").split("/");
  if (!parts.every(isPlainName)) malformed(`${what} ${quote(name)} lies outside this file's folder`);
  if (!location) malformed(`${what} ${quote(name)} cannot be found from bytes alone; give this file's path or URL`);
  if (typeof location === "string") return location.replace(/[^/\\]*$/, () => parts.join("/"));
  return new URL(parts.map(encodeURIComponent).join("/") + location.search, location);
}
