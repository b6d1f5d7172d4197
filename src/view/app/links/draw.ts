import type { Drawn, Scene } from "./scene.js";

/** More lines than this only make a grey blot, and slow a machine without a graphics card. Zooming shows the rest. */
export const EDGES_DRAWN = 2500;
export const COMMUNITY_COLOURS = [1, 2, 3, 4, 5, 6, 7, 8].map((rank) => `--community-${rank}`);
const LABELS_TRIED = 250;
const [MARGIN, LINE_HEIGHT] = [40, 15];

/** `x` and `y` are the point of the layout that lies in the middle. */
export interface Camera {
  x: number;
  y: number;
  zoom: number;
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

export const DARK = matchMedia("(prefers-color-scheme: dark)");
const resolved = new Map<string, string>();

/** A canvas takes no variable, so the theme's colour is read through the element's own. */
function colourOf(canvas: HTMLElement, variable: string): string {
  const key = `${variable} ${DARK.matches}`;
  if (!resolved.has(key)) {
    canvas.style.color = `var(${variable})`;
    resolved.set(key, getComputedStyle(canvas).color);
  }
  return resolved.get(key) ?? "";
}

type NodeMeasure = (node: number) => number;

/** Arrows that end at their targets' rims. If there are few, they bend to their left, so that the two directions lie apart. */
function drawEdges(
  pen: CanvasRenderingContext2D,
  edges: Drawn["edges"],
  {
    x,
    y,
    radius,
    heaviest,
    hasHeads,
  }: Record<"x" | "y" | "radius", NodeMeasure> & { heaviest: number; hasHeads: boolean },
): void {
  const areFew = edges.length <= 500;
  for (const [source, target, links] of edges.slice(0, EDGES_DRAWN)) {
    const [fromX, fromY, toX, toY, bend] = [x(source), y(source), x(target), y(target), areFew ? 0.1 : 0];
    const [viaX, viaY] = [(fromX + toX) / 2 + (toY - fromY) * bend, (fromY + toY) / 2 - (toX - fromX) * bend];
    const length = Math.hypot(toX - viaX, toY - viaY) || 1;
    const [alongX, alongY] = [(toX - viaX) / length, (toY - viaY) / length];
    const thickness = areFew ? 0.6 + 3 * Math.sqrt((links / heaviest) * Math.min(1, 30 / edges.length)) : 0.6;
    pen.lineWidth = thickness;
    const [rim, head] = [radius(target) + 1, hasHeads ? 4 + 2.5 * thickness : 0];
    const [baseX, baseY] = [toX - alongX * (rim + head), toY - alongY * (rim + head)];
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    if (areFew) pen.quadraticCurveTo(viaX, viaY, baseX, baseY);
    else pen.lineTo(baseX, baseY);
    pen.stroke();
    if (!hasHeads) continue;
    pen.beginPath();
    pen.moveTo(toX - alongX * rim, toY - alongY * rim);
    for (const side of [0.4, -0.4]) pen.lineTo(baseX + alongY * head * side, baseY - alongX * head * side);
    pen.fill();
  }
}

/** `focus` is the node whose links stand out, or -1. */
export function draw(
  canvas: HTMLCanvasElement,
  { graph, places, communities }: Scene,
  camera: Camera,
  focus: number,
): void {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.dataset.period = graph.period;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const { x, y } = projection(canvas, places, camera);
  const inView = (node: number): boolean => x(node) > 0 && x(node) < width && y(node) > 0 && y(node) < height;
  const visible = [...graph.domains.keys()].filter(inView);
  const crowded = visible.length > 1000;
  const weightOf = (node: number): number => (graph.domains[node]?.[2] ?? 0) + (graph.domains[node]?.[3] ?? 0);
  // Dots shrink where each has little room.
  const room = Math.max(0.4, Math.min(1, scaleOf(canvas, camera) / Math.sqrt(visible.length) / 24));
  const radius = (node: number): number =>
    crowded ? 1 + (12 * weightOf(node)) / weightOf(0) : room * (3 + 12 * Math.sqrt(weightOf(node) / weightOf(0)));

  const [seen, inward, outward]: [Drawn["edges"], Drawn["edges"], Drawn["edges"]] = [[], [], []];
  for (const edge of graph.edges) {
    if (seen.length < EDGES_DRAWN && (inView(edge[0]) || inView(edge[1]))) seen.push(edge);
    if (edge[0] === focus) outward.push(edge);
    if (edge[1] === focus) inward.push(edge);
  }
  const near = new Set([...inward, ...outward].flatMap((edge) => edge.slice(0, 2)));
  for (const [edges, variable, globalAlpha] of [
    [seen, "--quiet", near.size > 0 || crowded ? 0.14 : 0.45],
    [inward, "--ink", 0.8],
    [outward, "--mark", 0.8],
  ] as const) {
    const colour = colourOf(canvas, variable);
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, globalAlpha });
    // In a crowd the dots would hide them, so heads come with a closer look.
    const hasHeads = !crowded || edges !== seen;
    drawEdges(pen, edges, { x, y, radius, heaviest: graph.edges[0]?.[2] ?? 1, hasHeads });
  }

  const colours = COMMUNITY_COLOURS.map((variable) => colourOf(canvas, variable));
  const [other, ink, paper] = [colourOf(canvas, "--border"), colourOf(canvas, "--ink"), colourOf(canvas, "--paper")];
  Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
  // A change of colour is slow, so a crowd's smallest dots go by community.
  const layerOf = (node: number): number =>
    radius(node) < 2 ? Math.min(communities[node] ?? 0, colours.length) + 1 : colours.length + 2;
  const layers = Array.from({ length: colours.length + 3 }, (): number[] => []);
  for (const node of visible.toReversed()) layers[crowded ? layerOf(node) : 0]?.push(node);
  let filling = "";
  pen.globalAlpha = 1;
  for (const node of layers.flat()) {
    const [size, colour] = [radius(node), colours[communities[node] ?? -1] ?? other];
    if (colour !== filling) pen.fillStyle = colour;
    filling = colour;
    if (near.size > 0) pen.globalAlpha = near.has(node) ? 1 : 0.25;
    if (size < 2 && node !== focus) pen.fillRect(x(node) - size, y(node) - size, 2 * size, 2 * size);
    else {
      pen.beginPath();
      pen.arc(x(node), y(node), size, 0, 2 * Math.PI);
      pen.fill();
      if (node === focus) pen.stroke();
    }
  }

  Object.assign(pen, {
    font: "12px system-ui",
    fillStyle: ink,
    strokeStyle: paper,
    lineWidth: 3,
    lineJoin: "round",
    globalAlpha: 1,
  });
  const named =
    near.size > 0
      ? visible.filter((node) => near.has(node)).sort((a, b) => Number(b === focus) - Number(a === focus))
      : visible;
  const taken: [left: number, right: number, top: number][] = [];
  for (const node of named.slice(0, crowded ? LABELS_TRIED / 10 : LABELS_TRIED)) {
    const name = graph.domains[node]?.[1] ?? "";
    const [length, gap, top] = [pen.measureText(name).width, radius(node) + 4, y(node) + 4];
    const aside = x(node) < width / 2 - 20 ? x(node) - gap - length : x(node) + gap;
    const left = Math.max(2, Math.min(aside, width - length - 2));
    if (
      taken.some(([from, to, line]) => left < to + 6 && left + length > from - 6 && Math.abs(line - top) < LINE_HEIGHT)
    )
      continue;
    taken.push([left, left + length, top]);
    pen.strokeText(name, left, top);
    pen.fillText(name, left, top);
  }
}
