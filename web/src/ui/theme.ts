import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";
import { recall, remember } from "../lib/storage.js";

type ThemeName = "light" | "dark";

export const Theme = createContext<ThemeName>("light");

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme, until the visitor switches. The choice is remembered. */
export function useThemeChoice(): [ThemeName, () => void] {
  const [isSystemDark, setSystemDark] = useState(prefersDark.matches);
  const [chosen, setChosen] = useState(() => recall<ThemeName>("localStorage", "theme"));
  useEffect(() => {
    prefersDark.onchange = ({ matches }) => setSystemDark(matches);
  }, []);
  const theme = chosen ?? (isSystemDark ? "dark" : "light");
  // Before the charts draw, since they read their colours from the page.
  document.documentElement.dataset.theme = theme;

  function switchTheme() {
    const other = theme === "dark" ? "light" : "dark";
    remember("localStorage", "theme", other);
    setChosen(other);
  }
  return [theme, switchTheme];
}

/** A colour of styles/base.css, as a canvas takes it. */
export const color = (name: string): string => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
