import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

type ThemeName = "light" | "dark";

export const Theme = createContext<ThemeName>("light");

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme, until the visitor switches. */
export function useThemeChoice(): [ThemeName, () => void] {
  const [isDark, setDark] = useState(prefersDark.matches);
  useEffect(() => {
    prefersDark.onchange = ({ matches }) => setDark(matches);
  }, []);
  const theme = isDark ? "dark" : "light";
  // Before the charts draw, since they read their colours from the page.
  document.documentElement.dataset.theme = theme;
  return [theme, () => setDark(!isDark)];
}

/** A colour of styles/base.css, as a canvas takes it. */
export const color = (name: string): string => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
