// The visitor's programs. The first edit of an example or a link starts a new one, so that none replaces another.
import { useEffect, useState } from "preact/hooks";
import { keysIn, recall, remember } from "../../lib/storage.js";

export interface Program {
  code: string;
  /** It came from a link, and the visitor has not yet run it. */
  isForeign?: boolean;
  /** Only a draft has these. */
  key?: string;
  savedAt?: number;
}

const PREFIX = "draft:";

const stored = (key: string) => recall<Program>("localStorage", key);

const storedDrafts = (): Program[] =>
  keysIn("localStorage")
    .flatMap((key) => (key.startsWith(PREFIX) && stored(key)) || [])
    .sort((a, b) => Number(b.savedAt) - Number(a.savedAt));

/** The drafts, newest first. */
export function useDrafts() {
  const [drafts, setDrafts] = useState(storedDrafts);
  // Those that the browser would not store. They last as long as the page, which asks before it is left.
  const [unstored] = useState(new Set<string>());
  useEffect(() => addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault()), []);

  /** Gives the draft that `before` has become. If another tab has changed it meanwhile, both versions are kept. */
  function save(before: Program, changes: Partial<Program>): Program {
    const isOwn = before.key && (unstored.has(before.key) || stored(before.key)?.code === before.code);
    const key = (isOwn && before.key) || `${PREFIX}${Date.now()}${Math.random()}`;
    const draft = { ...before, ...changes, key, savedAt: Date.now() };
    if (remember("localStorage", key, draft)) unstored.delete(key);
    else unstored.add(key);
    setDrafts((all) => [draft, ...all.filter((other) => other.key !== key)]);
    return draft;
  }

  function remove(key: string): void {
    remember("localStorage", key, undefined);
    unstored.delete(key);
    setDrafts((all) => all.filter((other) => other.key !== key));
  }

  return { drafts, save, remove, areStored: unstored.size === 0 };
}

/** Its time, and its first line that tells it from others. */
export function titleOf({ code, savedAt = 0 }: Program): string {
  const line = code.split("\n").find((text) => !/^\s*(import |await init|$)/.test(text)) ?? "Empty";
  const time = new Date(savedAt).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return `${line.trim().slice(0, 32)} (${time})`;
}
