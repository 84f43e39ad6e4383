// The other libraries, which scripts/demo.js puts in peers/, beside the page.

export const urlOfPeer = (pageUrl: string, path: string): string => new URL(`peers/${path}`, pageUrl).href;

export async function loadPeer(pageUrl: string, name: string) {
  const module = await import(/* @vite-ignore */ urlOfPeer(pageUrl, PEERS?.files[name] ?? name));
  return Object.keys(module).length > 1 ? module : module.default;
}
