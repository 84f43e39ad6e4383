// scripts/demo.js defines these.
declare const VERSION: string;

/** The libraries in peers/, beside the page, if this build has them. */
declare const PEERS: { files: Record<string, string>; versions: Record<string, string>; bytes: number } | null;
