import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, figure } from "../../../model/figures.js";
import { type Camera, COMMUNITY_COLOURS, DARK, draw, EDGES_DRAWN, projection, scaleOf } from "./draw.js";
import { type Drawn, type Scene, useScene } from "./scene.js";

const WHOLE: Camera = { x: 0, y: 0, zoom: 1 };
const REACH = 14;
const PANS: Record<string, [number, number]> = {
  ArrowLeft: [-60, 0],
  ArrowRight: [60, 0],
  ArrowUp: [0, -60],
  ArrowDown: [0, 60],
};
const ZOOMS: Record<string, number> = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

interface Props {
  /** The graph of all time, which decides the places and the colours. */
  whole: Drawn;
  graph: Drawn;
  /** A domain's name. */
  selected: string | undefined;
  onSelect(label: string | undefined): void;
}

/** The largest communities, each named by its heaviest domain in the period. */
function Legend({ scene: { graph, communities }, hasFocus }: { scene: Scene; hasFocus: boolean }): JSX.Element {
  const swatch = (colour: string): JSX.Element => <i style={{ background: `var(${colour})` }} />;
  const entries = COMMUNITY_COLOURS.map((colour, community) => {
    const others = communities.filter((own) => own === community).length - 1;
    const label = graph.domains[communities.indexOf(community)]?.[1];
    return (
      label && (
        <li key={colour}>
          {swatch(colour)} {label} {others > 0 && `and ${figure(others)} more`}
        </li>
      )
    );
  });
  return (
    <ol class="key quiet" aria-label="Colours">
      <li>Arrows point to the domain that is linked to. Communities:</li>
      {entries}
      {communities.some((own) => !COMMUNITY_COLOURS[own]) && <li>{swatch("--border")} others</li>}
      {hasFocus && (
        <li class="lines">
          Edges: {swatch("--ink")} in {swatch("--mark")} out
        </li>
      )}
    </ol>
  );
}

export function GraphCanvas({ whole, graph, selected, onSelect }: Props): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const dragged = useRef(0);
  const { scene, settled } = useScene(whole, graph);
  const [camera, setCamera] = useState(WHOLE);
  const [hovered, setHovered] = useState<string>();
  const focus = graph.domains.findIndex(([name]) => name === (hovered ?? selected));
  const [, label, linksIn = 0, linksOut = 0] = graph.domains[focus] ?? [];
  const legend = useMemo(() => scene && <Legend scene={scene} hasFocus={selected !== undefined} />, [scene, selected]);
  useEffect(() => {
    const element = canvas.current;
    if (!element || !scene) return;
    const redraw = (): void => draw(element, scene, camera, focus);
    // An observer reports once when it starts, before the next frame, and again at each change of size.
    const observer = new ResizeObserver(redraw);
    observer.observe(element);
    DARK.addEventListener("change", redraw);
    return () => {
      observer.disconnect();
      DARK.removeEventListener("change", redraw);
    };
  }, [scene, camera, focus]);

  /** Pans by pixels, and zooms around a point that lies so many pixels from the middle. */
  function move([right, down]: [number, number], factor = 1, [aroundX, aroundY] = [0, 0]): void {
    setCamera((last) => {
      const zoom = Math.min(Math.max(last.zoom * factor, 0.5), 500);
      const scale = scaleOf(canvas.current as HTMLElement, last);
      const pull = 1 - last.zoom / zoom;
      return { x: last.x + (right + aroundX * pull) / scale, y: last.y + (down + aroundY * pull) / scale, zoom };
    });
  }

  function domainAt({ offsetX, offsetY }: MouseEvent): Drawn["domains"][number] | undefined {
    if (!scene || !canvas.current) return undefined;
    const { x, y } = projection(canvas.current, scene.places, camera);
    const apart = (node: number): number => (x(node) - offsetX) ** 2 + (y(node) - offsetY) ** 2;
    const near = [...graph.domains.keys()].filter((node) => apart(node) < REACH ** 2);
    return graph.domains[near.sort((a, b) => apart(a) - apart(b))[0] ?? -1];
  }

  function onPointerMove(event: PointerEvent): void {
    setHovered(event.buttons === 0 ? domainAt(event)?.[0] : undefined);
    if (event.buttons !== 1) return;
    dragged.current += Math.abs(event.movementX) + Math.abs(event.movementY);
    move([-event.movementX, -event.movementY]);
  }

  function onWheel(event: WheelEvent): void {
    // The wheel scrolls the page until the graph has been clicked.
    if (!event.ctrlKey && document.activeElement !== canvas.current) return;
    event.preventDefault();
    const { clientWidth, clientHeight } = canvas.current as HTMLElement;
    move([0, 0], Math.exp(-event.deltaY / 400), [event.offsetX - clientWidth / 2, event.offsetY - clientHeight / 2]);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in PANS || event.key in ZOOMS)) return;
    event.preventDefault();
    move(PANS[event.key] ?? [0, 0], ZOOMS[event.key]);
  }

  return (
    <div>
      <div class="graph">
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="The domain graph. Arrow keys move it, and plus and minus zoom."
          onPointerDown={() => Object.assign(dragged, { current: 0 })}
          onPointerMove={onPointerMove}
          onPointerLeave={() => setHovered(undefined)}
          onClick={(event) => dragged.current < 5 && onSelect(domainAt(event)?.[1])}
          onWheel={onWheel}
          onKeyDown={onKeyDown}
        />
        <span class="actions">
          <button type="button" aria-label="Zoom in" onClick={() => move([0, 0], ZOOMS["+"])}>
            +
          </button>
          <button type="button" aria-label="Zoom out" onClick={() => move([0, 0], ZOOMS["-"])}>
            −
          </button>
          <button type="button" onClick={() => setCamera(WHOLE)}>
            Fit
          </button>
        </span>
        <p class="quiet" role="status">
          {label && `${label}: ${counted(linksIn, "link")} in, ${figure(linksOut)} out. `}
          {!settled && "Laying out… "}
          {graph.edges.length > EDGES_DRAWN && `The ${figure(EDGES_DRAWN)} heaviest edges in view are drawn.`}
        </p>
      </div>
      {legend}
    </div>
  );
}
