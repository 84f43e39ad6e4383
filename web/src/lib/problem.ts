/** A failure whose message is written for the visitor. Only an error's name survives the way from a worker. */
export class Problem extends Error {
  override name = "Problem";
}

/** The library's refusals name the op and what would be right. */
const READABLE = /^(Problem|(Shape|DType|Index|Argument|Format)Error)$/;

const UNREADABLE_FILE = "The file could not be read. It may be a folder, or have changed since it was chosen.";

const MESSAGES: Record<string, string> = {
  InitError: "The page could not load its WebAssembly. Check the connection, and that the browser is up to date.",
  OutOfMemoryError: "This device lacks the memory for that.",
  NotFoundError: UNREADABLE_FILE,
  NotReadableError: UNREADABLE_FILE,
};

export const nameOf = (error: unknown): string => String(Object(error).name);

/** What to tell the visitor. A browser's own words go only to the console. */
export function messageOf(error: unknown): string {
  if (READABLE.test(nameOf(error))) return (error as Error).message;
  console.warn(error);
  return MESSAGES[nameOf(error)] ?? "Something went wrong. The browser’s console has the details.";
}
