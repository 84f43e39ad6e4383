import type { LoadOptions } from "smolder-tensor/io";

/** Gives a file of a model by its name. On a page: `(name) => fetch(folderUrl + name)`. */
export type ModelFiles = (name: string) => Promise<Response>;

/** What every model's `load` takes. The progress is that of the weights. */
export type LoadSettings = NonNullable<LoadOptions>;

export async function readJson<Content>(files: ModelFiles, name: string): Promise<Content> {
  const response = await files(name);
  if (!response.ok) throw new Error(`cannot get ${name}: the server answered HTTP ${response.status}`);
  return response.json().catch((cause: Error) => {
    throw new Error(`${name} is not JSON: ${cause.message}`, { cause });
  });
}
