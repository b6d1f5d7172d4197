import { expect, test } from "vitest";
import { pageText, textLines } from "../../../dist/formats/html/text.js";
import { parsePage } from "../../../dist/formats/html/tree.js";

test.each([
  ["blocks and line breaks part words", "<p>a</p><p>b<br>c</p><table><td>d<td>e</table>f", "a b c d e f"],
  ["inline elements don't", "<p>un<b>believ</b><a>able</a>!", "unbelievable!"],
  ["white space is collapsed", "<pre> a&nbsp;&nbsp;b\r\n\tc\u2003d </pre>", "a b c d"],
  ["soft hyphens are not seen", "Bundes&shy;tag", "Bundestag"],
  ["code is not seen", "<title>t</title>a<script>b</script><style>c</style><template>d</template><!--e-->", "a"],
  ["fallbacks are not seen", "a<noscript>b</noscript><iframe><p>c</p></iframe><svg><title>d</title></svg>", "a"],
  ["hidden elements are not seen", 'a<p hidden>b</p><i style="color:red; DISPLAY : none !important">c</i>', "a"],
  ["what only screen readers skip is seen", '<i aria-hidden="true" style="--display:none">a</i>', "a"],
  ["a body that waits for a script is seen", '<body style="display:none">a', "a"],
  ["a frameset has no text", "<frameset><frame src=a></frameset>", ""],
])("%s", (_, page, text) => {
  expect(pageText(page)).toBe(text);
});

test("the same text comes as a line for each block", () => {
  expect(textLines(parsePage("<p>a\nb<br>c\0d<p hidden>no<p><textarea>e\0f</textarea>"))).toEqual([
    "a b",
    "cd",
    "e\ufffdf",
  ]);
});
