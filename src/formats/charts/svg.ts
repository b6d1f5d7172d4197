// What all charts draw in the same way.
import { escaped } from "../markup.js";

/** To one decimal place. */
export const rounded = (value: number): number => Math.round(value * 10) / 10;

export const text = (x: number, y: number, content: string, attributes = ""): string =>
  `<text x="${rounded(x)}" y="${rounded(y)}"${attributes}>${escaped(content)}</text>`;

/** A whole picture on a white ground. `shapes` is markup. */
export const svgDocument = (title: string, width: number, height: number, fontSize: number, shapes: string): string =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="system-ui, sans-serif" font-size="${fontSize}" fill="#57606a">
<title>${escaped(title)}</title>
<rect width="100%" height="100%" fill="#fff"/>
${shapes}
</svg>
`;
