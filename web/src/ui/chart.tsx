import {
  BarController,
  BarElement,
  CategoryScale,
  type ChartConfiguration,
  Chart as ChartJs,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  PointElement,
  Tooltip,
} from "chart.js";
import { useContext, useEffect, useRef } from "preact/hooks";
import { color, Theme } from "./theme.js";

ChartJs.register(BarController, BarElement, LineController, LineElement, PointElement);
ChartJs.register(CategoryScale, LinearScale, LogarithmicScale, Legend, Tooltip);
Object.assign(ChartJs.defaults, { animation: false, maintainAspectRatio: false, locale: "en" });
Object.assign(ChartJs.defaults.plugins.legend.labels, { usePointStyle: true, boxHeight: 8 });
ChartJs.defaults.font.family = "Inter, system-ui, sans-serif";
ChartJs.defaults.elements.bar.borderRadius = 3;

export type ChartSpec = ChartConfiguration<"bar" | "line">;

export const titled = (text: string) => ({ title: { display: true, text } });

interface Props {
  /** What the chart shows, for those who cannot see it. */
  label: string;
  height: number;
  /** A function, as its colours change with the theme. */
  spec: () => ChartSpec;
}

export function Chart({ label, height, spec }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<ChartJs<"bar" | "line"> | undefined>(undefined);
  const theme = useContext(Theme);

  useEffect(() => {
    Object.assign(ChartJs.defaults, { color: color("muted"), borderColor: color("line") });
    chart.current = new ChartJs(canvas.current as HTMLCanvasElement, spec());
    document.fonts.ready.then(() => chart.current?.update());
    return () => {
      chart.current?.destroy();
      chart.current = undefined;
    };
  }, [theme]);

  useEffect(() => {
    const { data, options } = spec();
    if (chart.current) Object.assign(chart.current, { data, options }).update();
  }, [spec]);

  return (
    <div class="chart" style={{ height: `${height}px` }}>
      <canvas ref={canvas} role="img" aria-label={label} />
    </div>
  );
}
