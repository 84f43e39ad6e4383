import type { ModelFiles } from "../../../../examples/models/files.js";
import type { Blobs } from "../../lib/downloads.js";

/** Downloaded files, as the models of examples/ take them. */
export const filesOf =
  (blobs: Blobs): ModelFiles =>
  async (name) =>
    new Response(blobs[name], { status: blobs[name] ? 200 : 404 });
