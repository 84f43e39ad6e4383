import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

type Parent = { children?: ComponentChildren };

export function Intro({ title, children }: { title: string } & Parent) {
  return (
    <div class="intro">
      <h1>{title}</h1>
      <p class="lead">{children}</p>
    </div>
  );
}

export function Card({ title, note, children }: { title: string; note?: ComponentChildren } & Parent) {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {note && <p>{note}</p>}
      </div>
      {children}
    </section>
  );
}

/** A figure, in a `dl` of the class "stats". */
export function Stat({ name, value, note }: { name: string; value?: string; note?: string }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        <b>{value ?? "…"}</b>
        <span>{note}</span>
      </dd>
    </div>
  );
}

export function Scroller({ label, children }: { label: string } & Parent) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    // biome-ignore lint/a11y/useSemanticElements: it groups no form fields.
    <div class="scroller" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

export function Pixels({ image, label }: { image: ImageData; label: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => canvas.current?.getContext("2d")?.putImageData(image, 0, 0), [image]);
  return <canvas ref={canvas} class="pixels" width={image.width} height={image.height} role="img" aria-label={label} />;
}

export function Figure({ image, caption }: { image: ImageData; caption: string }) {
  return (
    <figure>
      <Pixels image={image} label={caption} />
      <figcaption>{caption}</figcaption>
    </figure>
  );
}

/** Texts in order, each with a bar from 0 to 1. */
export function Ranking({ label, rows }: { label: string; rows: { text: string; score: number; shown: string }[] }) {
  return (
    <ol class="ranking" aria-label={label}>
      {rows.map(({ text, score, shown }, place) => (
        <li key={place} style={{ "--score": `${100 * Math.max(0, score)}%` }}>
          <span>{text}</span>
          <b>{shown}</b>
        </li>
      ))}
    </ol>
  );
}
