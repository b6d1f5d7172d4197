import { escaped } from "../markup.js";
import { type DayCount, type HeatMap, heatMaps, WEEKDAYS, type Year } from "./calendar.js";

const SHADES = ["#ebedf0", "#bcd7ee", "#72aed8", "#2f7cbb", "#0b3d78"];
const [STEP, SIDE, MARGIN, LEFT] = [15, 13, 20, 58];
const [HEADING, YEAR_HEIGHT, LEGEND] = [48, 7 * STEP + 32, 40];

const text = (x: number, y: number, content: string, attributes = ""): string =>
  `<text x="${x}" y="${y}"${attributes}>${escaped(content)}</text>`;

const square = (x: number, y: number, shade: number, title: string): string =>
  `<rect x="${x}" y="${y}" width="${SIDE}" height="${SIDE}" rx="2" fill="${SHADES[shade]}"><title>${escaped(title)}</title></rect>`;

function yearShapes({ year, squares, months }: Year, top: number): string[] {
  return [
    text(MARGIN, top + 12, year, ' font-weight="bold" fill="#1f2328"'),
    ...months.map(({ name, week }) => text(LEFT + week * STEP, top + 12, name)),
    ...WEEKDAYS.flatMap((name, row) => (name ? text(MARGIN, top + 29 + row * STEP, name) : [])),
    ...squares.map(({ week, weekday, shade, day, captures }) =>
      square(LEFT + week * STEP, top + 18 + weekday * STEP, shade, `${day}: ${captures}`),
    ),
  ];
}

function mapShapes({ url, summary, years, legend }: HeatMap, top: number): string[] {
  const bottom = top + HEADING + years.length * YEAR_HEIGHT;
  return [
    text(
      MARGIN,
      top + 14,
      url.length > 90 ? `${url.slice(0, 89)}…` : url,
      ' font-size="15" font-weight="bold" fill="#1f2328"',
    ),
    text(MARGIN, top + 33, summary, ' font-size="12"'),
    ...years.flatMap((year, index) => yearShapes(year, top + HEADING + index * YEAR_HEIGHT)),
    text(MARGIN, bottom + 11, "Captures a day"),
    ...legend.flatMap(({ shade, label }, index) => {
      const x = MARGIN + 100 + index * 76;
      return [square(x, bottom, shade, label), text(x + SIDE + 5, bottom + 11, label)];
    }),
  ];
}

/** The rows of `calendar` as a picture. */
export function calendarSvg(days: readonly DayCount[]): string {
  const maps = heatMaps(days);
  let [width, height] = [540, MARGIN];
  const drawn = maps.map((map) => {
    const shapes = mapShapes(map, height);
    width = Math.max(width, LEFT + map.weeks * STEP + MARGIN, Math.min(map.url.length, 90) * 9 + 2 * MARGIN);
    height += HEADING + map.years.length * YEAR_HEIGHT + LEGEND;
    return shapes.join("\n");
  });
  if (maps.length === 0) height += LEGEND;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="system-ui, sans-serif" font-size="11" fill="#57606a">
<title>Captures by day</title>
<rect width="100%" height="100%" fill="#fff"/>
${drawn.join("\n") || text(MARGIN, MARGIN + 14, "Nothing to draw.")}
</svg>
`;
}
