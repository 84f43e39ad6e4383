import { useEffect, useState } from "preact/hooks";

/** The address ends in "#panel?name=value". A fragment needs nothing of the host, and is never sent to it. */
function currentRoute() {
  const [panel, ...query] = location.hash.slice(1).split("?");
  return { hash: location.hash, panel, query: new URLSearchParams(query.join("?")) };
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    addEventListener("hashchange", update);
    if (location.hash !== route.hash) update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export const linkTo = (panel: string, query: Record<string, string>): string =>
  new URL(`#${panel}?${new URLSearchParams(query)}`, location.href).href;
