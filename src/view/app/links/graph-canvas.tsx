import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiResponses } from "../server-types.js";
import { figure } from "../words.js";
import { type Camera, draw, EDGES_DRAWN, projection, scaleOf } from "./draw.js";
import type { GraphLayout, LayoutTask } from "./layout-worker.js";
import type { Slice } from "./slice.js";

const WHOLE: Camera = { x: 0, y: 0, zoom: 1 };
const REACH = 14;
const PANS: Record<string, [number, number]> = {
  ArrowLeft: [-60, 0],
  ArrowRight: [60, 0],
  ArrowUp: [0, -60],
  ArrowDown: [0, 60],
};
const ZOOMS: Record<string, number> = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** One layout for all periods, so that a domain keeps its place while the slider moves. */
function useLayout(graph: ApiResponses["graph"]): GraphLayout | undefined {
  const [layout, setLayout] = useState<GraphLayout>();
  useEffect(() => {
    const worker = new Worker("/app/layout-worker.js", { type: "module" });
    worker.onmessage = ({ data }) => setLayout(data);
    worker.postMessage({
      nodes: graph.nodes.length,
      edges: graph.edges.map(([, source, target]) => [source, target]),
    } satisfies LayoutTask);
    setLayout(undefined);
    return () => worker.terminate();
  }, [graph]);
  return layout;
}

interface Props {
  graph: ApiResponses["graph"];
  slice: Slice;
  selected: number | undefined;
  onSelect(node: number | undefined): void;
}

export function GraphCanvas({ graph, slice, selected, onSelect }: Props): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const dragged = useRef(0);
  const layout = useLayout(graph);
  const [camera, setCamera] = useState(WHOLE);
  const [hovered, setHovered] = useState<number>();
  useEffect(() => {
    const element = canvas.current;
    if (!element || !layout) return;
    const scene = { slice, names: graph.nodes, places: layout.places, focus: hovered ?? selected };
    // An observer reports once when it starts, before the next frame, and again at each change of size.
    const observer = new ResizeObserver(() => draw(element, scene, camera));
    observer.observe(element);
    return () => observer.disconnect();
  }, [slice, layout, camera, hovered, selected]);

  /** Pans by pixels, and zooms around a point that lies so many pixels from the middle. */
  function move([right, down]: [number, number], factor = 1, [aroundX, aroundY] = [0, 0]): void {
    setCamera((last) => {
      const zoom = Math.min(Math.max(last.zoom * factor, 0.5), 500);
      const scale = scaleOf(canvas.current as HTMLElement, last);
      const pull = 1 - last.zoom / zoom;
      return { x: last.x + (right + aroundX * pull) / scale, y: last.y + (down + aroundY * pull) / scale, zoom };
    });
  }

  function nodeAt({ offsetX, offsetY }: MouseEvent): number | undefined {
    if (!layout || !canvas.current) return undefined;
    const { x, y } = projection(canvas.current, layout.places, camera);
    const apart = (node: number): number => (x(node) - offsetX) ** 2 + (y(node) - offsetY) ** 2;
    return slice.nodes.filter((node) => apart(node) < REACH ** 2).sort((a, b) => apart(a) - apart(b))[0];
  }

  function onPointerMove(event: PointerEvent): void {
    setHovered(event.buttons === 0 ? nodeAt(event) : undefined);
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
    <div class="graph">
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label="The domain graph. Arrow keys move it, and plus and minus zoom."
        onPointerDown={() => Object.assign(dragged, { current: 0 })}
        onPointerMove={onPointerMove}
        onPointerLeave={() => setHovered(undefined)}
        onClick={(event) => dragged.current < 5 && onSelect(nodeAt(event))}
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
        {!layout?.settled && "Laying out… "}
        {slice.edges.length > EDGES_DRAWN && `The ${figure(EDGES_DRAWN)} heaviest edges in view are drawn.`}
      </p>
    </div>
  );
}
