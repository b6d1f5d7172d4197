import type { Slice } from "./slice.js";

/** More lines than this only make a grey blot, and slow a machine without a graphics card. Zooming shows the rest. */
export const EDGES_DRAWN = 2500;
const LABELS_TRIED = 250;
const [MARGIN, LINE_HEIGHT] = [40, 15];

/** `x` and `y` are the point of the layout that lies in the middle. */
export interface Camera {
  x: number;
  y: number;
  zoom: number;
}

interface Scene {
  slice: Slice;
  names: string[];
  places: Float32Array;
  /** The node whose links stand out. */
  focus: number | undefined;
}

/** Pixels for a unit of the layout. */
export const scaleOf = (canvas: HTMLElement, { zoom }: Camera): number =>
  (Math.min(canvas.clientWidth, canvas.clientHeight) / 2 - MARGIN) * zoom;

/** Where nodes lie on the canvas. */
export function projection(
  canvas: HTMLElement,
  places: Float32Array,
  camera: Camera,
): Record<"x" | "y", (node: number) => number> {
  const [scale, left, top] = [scaleOf(canvas, camera), canvas.clientWidth / 2, canvas.clientHeight / 2];
  return {
    x: (node) => left + ((places[2 * node] ?? 0) - camera.x) * scale,
    y: (node) => top + ((places[2 * node + 1] ?? 0) - camera.y) * scale,
  };
}

export function draw(canvas: HTMLCanvasElement, { slice, names, places, focus }: Scene, camera: Camera): void {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const { x, y } = projection(canvas, places, camera);
  const inView = (node: number): boolean => x(node) > 0 && x(node) < width && y(node) > 0 && y(node) < height;
  const visible = slice.nodes.filter(inView);
  const crowded = visible.length > 1000;
  const heaviest = slice.weights[slice.nodes[0] ?? 0] ?? 1;
  const radius = (node: number): number =>
    (crowded ? 1 : 3) + 12 * Math.sqrt((slice.weights[node] ?? 0) / heaviest) ** (crowded ? 2 : 1);

  const own = slice.edges.filter(([source, target]) => source === focus || target === focus);
  const near = new Set(own.flatMap((edge) => edge.slice(0, 2)));
  function lines(edges: Slice["edges"], colour: string, context: CanvasRenderingContext2D): void {
    context.strokeStyle = colour;
    for (const [source, target, weight] of edges.slice(0, EDGES_DRAWN)) {
      context.lineWidth = edges.length > 500 ? 0.6 : 0.8 + 3 * Math.sqrt(weight / (slice.edges[0]?.[2] ?? 1));
      context.beginPath();
      context.moveTo(x(source), y(source));
      context.lineTo(x(target), y(target));
      context.stroke();
    }
  }
  lines(
    slice.edges.filter(([source, target]) => inView(source) || inView(target)),
    near.size > 0 || crowded ? "#8494a630" : "#8494a677",
    pen,
  );
  lines(own, "#d9770699", pen);

  for (const node of visible.toReversed()) {
    const size = radius(node);
    pen.fillStyle = node === focus ? "#d97706" : near.size === 0 || near.has(node) ? "#2f7cbb" : "#c3cfdb";
    if (size < 2) pen.fillRect(x(node) - size, y(node) - size, 2 * size, 2 * size);
    else {
      pen.beginPath();
      pen.arc(x(node), y(node), size, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  Object.assign(pen, {
    font: "12px system-ui",
    fillStyle: "#1c2530",
    strokeStyle: "#fffd",
    lineWidth: 3,
    lineJoin: "round",
  });
  const named =
    near.size > 0
      ? visible.filter((node) => near.has(node)).sort((a, b) => Number(b === focus) - Number(a === focus))
      : visible;
  const taken: [left: number, right: number, top: number][] = [];
  for (const node of named.slice(0, crowded ? LABELS_TRIED / 10 : LABELS_TRIED)) {
    const name = names[node] ?? "";
    const [length, gap, top] = [pen.measureText(name).width, radius(node) + 4, y(node) + 4];
    const outward = x(node) < width / 2 - 20 ? x(node) - gap - length : x(node) + gap;
    const left = Math.max(2, Math.min(outward, width - length - 2));
    if (
      taken.some(([from, to, line]) => left < to + 6 && left + length > from - 6 && Math.abs(line - top) < LINE_HEIGHT)
    )
      continue;
    taken.push([left, left + length, top]);
    pen.strokeText(name, left, top);
    pen.fillText(name, left, top);
  }
}
